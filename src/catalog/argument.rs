use std::sync::Arc;

use serde_json::Value;

use super::comparison::Comparison;
use super::declaration::{ArgumentDeclaration, Fields, Mistake, Operator, Reading};
use super::fit::{Operand, check_filter, check_omit, check_split, check_switch};
use super::scale::Scale;
use super::schema::Schema;
use super::shape::Shape;
use super::{Condition, FieldPath, Origin, Test, claim, glob};
use crate::protocol::Identity;

#[derive(Debug, PartialEq)]
pub struct Argument {
    pub name: Arc<str>,
    pub schema: Value,
    pub required: bool,
    pub effect: Effect,
    pub comparison: Comparison,
    pub is_negated: bool,
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    /// Any of the fields must match the argument.
    Filter(Vec<FieldPath>),
    /// When the argument equals `when`, any of the fields must match the operand.
    Switch {
        fields: Vec<FieldPath>,
        when: bool,
        operand: Operand,
    },
    Split {
        fields: Vec<FieldPath>,
        separator: String,
    },
    Omit(Vec<FieldPath>),
}

impl Effect {
    fn of(declared: ArgumentDeclaration) -> Result<Self, Mistake> {
        let switch = match (declared.when, declared.value, declared.claim) {
            (None, None, None) => None,
            (Some(when), Some(value), None) => Some((when, Operand::Constant(value))),
            (Some(when), None, Some(claim)) => Some((when, Operand::Claim(claim))),
            _ => {
                return Err(Mistake::new(
                    "when",
                    "a switch has when, and either value or claim",
                ));
            }
        };
        let needing_field = [
            ("when", switch.is_some()),
            ("negate", declared.negate),
            ("as", declared.reading.is_some()),
            (
                "ignore_case",
                declared.ignore_case && declared.fields.is_none(),
            ),
        ];
        if let Some((key, _)) = needing_field
            .iter()
            .find(|(_, is_set)| *is_set && declared.field.is_none())
        {
            return Err(Mistake::new(
                *key,
                "goes with field; add one, or remove this",
            ));
        }
        match (
            declared.field,
            declared.operator,
            declared.fields,
            declared.separator,
            declared.omit,
        ) {
            (Some(Fields(fields)), _, None, None, None) => Ok(match switch {
                Some((when, operand)) => Self::Switch {
                    fields,
                    when,
                    operand,
                },
                None => Self::Filter(fields),
            }),
            (None, None, Some(fields), Some(separator), None) => {
                Ok(Self::Split { fields, separator })
            }
            (None, None, None, None, Some(fields)) => Ok(Self::Omit(fields)),
            _ => {
                let remedy = "give exactly one of: field (with an optional match), fields with separator, or omit";
                Err(Mistake::new("field", remedy))
            }
        }
    }
}

impl Argument {
    pub fn build(name: &str, mut declared: ArgumentDeclaration) -> Result<Self, Mistake> {
        let mut schema = declared.schema.take().unwrap_or_default();
        let description = declared.description.take();
        schema.extend(description.map(|text| ("description".to_owned(), text.into())));
        if declared.operator() == Operator::Glob && declared.when.is_none() {
            let own = schema.get("description").and_then(Value::as_str);
            let sentences = Vec::from_iter(own.into_iter().chain([glob::SYNTAX]));
            schema.insert("description".into(), sentences.join(" ").into());
        }
        let scale = declared.reading.map(|reading| match reading {
            Reading::Decimal => Scale::Decimal,
            Reading::Time => Scale::Time,
            Reading::Enum => Scale::Enum(declared.resolved.order.as_slice().into()),
        });
        Ok(Self {
            name: name.into(),
            schema: schema.into(),
            required: declared.required,
            comparison: Comparison {
                operator: declared.operator(),
                ignores_case: declared.ignore_case,
                in_array: declared.resolved.in_array,
                scale,
            },
            is_negated: declared.negate,
            effect: Effect::of(declared)?,
        })
    }

    pub fn check(&self, payload: &Shape) -> Result<(), Mistake> {
        let in_schema = |remedy: String| Mistake::new("schema", remedy);
        let schema = Schema::new(&self.schema).map_err(in_schema)?;
        schema.compile().map_err(in_schema)?;
        if annotates_header(&self.schema) {
            return Err(in_schema("x-mcp-header is not supported; remove it".into()));
        }
        if let Some(default) = self.schema.get("default")
            && let Err(mismatch) = schema.check(&default.to_string())
        {
            return Err(Mistake::new(
                "schema.default",
                format!("make it fit the schema: {}", mismatch.problem),
            ));
        }
        let given = Shape::of(&self.schema);
        match &self.effect {
            Effect::Filter(fields) => {
                check_filter(fields, &self.comparison, &given, payload)?;
                let default = self
                    .schema
                    .get("default")
                    .filter(|default| !default.is_null());
                let test = default
                    .map(|default| self.comparison.with(default))
                    .transpose();
                test.map(drop)
                    .map_err(|remedy| Mistake::new("schema.default", remedy))
            }
            Effect::Switch {
                fields, operand, ..
            } => check_switch(fields, &self.comparison, operand, &given, payload),
            Effect::Split { fields, separator } => check_split(fields, separator, &given, payload),
            Effect::Omit(fields) => check_omit(fields, &given, payload),
        }
    }

    /// Whether they differ in nothing but their descriptions.
    pub fn acts_like(&self, other: &Self) -> bool {
        let Self {
            name,
            schema,
            required,
            effect,
            comparison,
            is_negated,
        } = self;
        let rules = |schema: &Value| {
            let mut rules = schema.as_object().cloned()?;
            rules.shift_remove("description");
            Some(rules)
        };
        (name, required, effect) == (&other.name, &other.required, &other.effect)
            && (comparison, is_negated) == (&other.comparison, &other.is_negated)
            && rules(schema) == rules(&other.schema)
    }

    /// Adds what `value` asks for. The error says what the value must be.
    pub fn apply(
        &self,
        value: &Value,
        identity: &Identity,
        conditions: &mut Vec<Condition>,
        omitted: &mut Vec<FieldPath>,
    ) -> Result<(), String> {
        match &self.effect {
            Effect::Filter(fields) => {
                conditions.extend(self.condition(fields, self.comparison.with(value)?))
            }
            Effect::Switch {
                fields,
                when,
                operand,
            } if value == when => {
                let test = match operand {
                    Operand::Constant(value) => self.comparison.with(value)?,
                    Operand::Claim(claim) => {
                        self.comparison.with_any(&claim::values(identity, claim))
                    }
                };
                conditions.extend(self.condition(fields, test));
            }
            Effect::Split { fields, separator } => {
                let parts: Vec<&str> = value
                    .as_str()
                    .unwrap_or_default()
                    .split(separator)
                    .collect();
                if parts.len() != fields.len() {
                    return Err(format!(
                        "must be {} parts joined by {separator:?}",
                        fields.len()
                    ));
                }
                for (field, part) in fields.chunks(1).zip(parts) {
                    conditions.extend(self.condition(field, self.comparison.with(&part.into())?));
                }
            }
            Effect::Omit(fields) if *value == true => omitted.extend_from_slice(fields),
            Effect::Switch { .. } | Effect::Omit(_) => {}
        }
        Ok(())
    }

    fn condition(&self, fields: &[FieldPath], test: Test) -> Option<Condition> {
        let tests = fields.iter().map(|field| (field.clone(), test.clone()));
        let mut condition = Condition::any_of(tests, Origin::Argument(self.name.clone()))?;
        condition.is_negated = self.is_negated;
        Some(condition)
    }
}

fn annotates_header(schema: &Value) -> bool {
    match schema {
        Value::Object(members) => {
            members.contains_key("x-mcp-header") || members.values().any(annotates_header)
        }
        Value::Array(items) => items.iter().any(annotates_header),
        _ => false,
    }
}

//! An audience that goes by claims. For one caller it comes down to conditions on the event alone.

mod syntax;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::declaration::Mistake;
use super::{Condition, FieldPath, Kind, Origin, Scalar, Shape, Test, claim};
use crate::protocol::Identity;

/// An `any` of `all`s multiplies out, and every subscriber holds the result.
const MAX_CONDITIONS: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    /// The claim and the payload's field have a value in common.
    Shares {
        field: FieldPath,
        claim: String,
    },
    /// The claim is this value, or a list that holds it.
    Has {
        claim: String,
        value: Value,
    },
    /// The payload's field is this value, or a list that holds it.
    Is {
        field: FieldPath,
        value: Scalar,
    },
    All(Vec<Rule>),
    Any(Vec<Rule>),
}

/// An event passes a clause by passing any of its tests.
type Clause = Vec<(FieldPath, Test)>;

impl Rule {
    /// An event must pass all of them. The error says what the caller lacks for any event to pass.
    pub(super) fn conditions_for(
        &self,
        identity: &Identity,
        array_fields: &[FieldPath],
    ) -> Result<Vec<Condition>, String> {
        let clauses = self.clauses(identity, array_fields)?.into_iter();
        let conditions = clauses.filter_map(|clause| Condition::any_of(clause, Origin::Audience));
        Ok(conditions.collect())
    }

    /// The conjunctive normal form. No clause is empty, and with no clauses every event passes.
    fn clauses(&self, identity: &Identity, arrays: &[FieldPath]) -> Result<Vec<Clause>, String> {
        let only = |field: &FieldPath, test: Test| match arrays.contains(field) {
            true => vec![vec![(field.clone(), Test::AnyItem(test.into()))]],
            false => vec![vec![(field.clone(), test)]],
        };
        match self {
            Self::Is { field, value } => Ok(only(field, Test::Equals(value.clone()))),
            Self::Shares { field, claim } => {
                let values = claim::values(identity, claim);
                if values.is_empty() {
                    return Err(format!("the claim {claim}"));
                }
                Ok(only(field, Test::sharing(values)))
            }
            Self::Has { claim, value } if claim::has(identity, claim, value) => Ok(Vec::new()),
            Self::Has { claim, value } => Err(format!("{value} in the claim {claim}")),
            Self::All(rules) => {
                let each = rules.iter().map(|rule| rule.clauses(identity, arrays));
                Ok(without_implied(
                    each.collect::<Result<Vec<_>, _>>()?.concat(),
                ))
            }
            Self::Any(rules) => {
                let (mut open, mut lacking) = (Vec::new(), Vec::new());
                for rule in rules {
                    match rule.clauses(identity, arrays) {
                        Ok(clauses) => open.push(clauses),
                        Err(lacks) => lacking.push(lacks),
                    }
                }
                let clauses = open.into_iter().reduce(either);
                clauses.ok_or_else(|| lacking.join(", or "))
            }
        }
    }

    pub fn fields(&self) -> Vec<FieldPath> {
        let fields = self.leaves().into_iter().filter_map(|leaf| match leaf {
            Self::Shares { field, .. } | Self::Is { field, .. } => Some(field.clone()),
            _ => None,
        });
        Vec::from_iter(fields.collect::<IndexSet<_>>())
    }

    /// The names of the claims that it reads.
    pub fn claims(&self) -> impl Iterator<Item = &str> {
        self.leaves().into_iter().filter_map(|leaf| match leaf {
            Self::Shares { claim, .. } | Self::Has { claim, .. } => Some(claim.as_str()),
            _ => None,
        })
    }

    pub(super) fn fields_mut(&mut self) -> Vec<&mut FieldPath> {
        match self {
            Self::Shares { field, .. } | Self::Is { field, .. } => vec![field],
            Self::Has { .. } => Vec::new(),
            Self::All(rules) | Self::Any(rules) => {
                rules.iter_mut().flat_map(Self::fields_mut).collect()
            }
        }
    }

    /// The fields that the schema allows to be arrays. Outpost needs another test for those.
    pub(super) fn array_fields(&self, payload: &Shape) -> Vec<FieldPath> {
        let mut fields = self.fields();
        fields.retain(|field| {
            let shape = payload.field(field.steps());
            shape.is_ok_and(|shape| shape.kinds().has(Kind::Array))
        });
        fields
    }

    pub fn check(&self, payload: &Shape) -> Result<(), Mistake> {
        if self.most_clauses() > MAX_CONDITIONS {
            let remedy = format!(
                "multiplies out to more than {MAX_CONDITIONS} conditions; move what the branches of an any share into an all around it"
            );
            return Err(Mistake::new("audience", remedy));
        }
        for leaf in self.leaves() {
            match leaf {
                Self::Shares { field, claim } => check_field(field, claim, payload)
                    .map_err(|remedy| Mistake::new("audience.field", remedy))?,
                Self::Is { field, value } => check_value(field, &json!(value), payload)
                    .map_err(|remedy| Mistake::new("audience.value", remedy))?,
                Self::Has { value, .. } if *value == "" => {
                    let remedy = "an empty text is no value, so nobody has it; name the value";
                    return Err(Mistake::new("audience.has", remedy));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// For any caller. A branch that is closed to one drops out of an `any`, and so counts as a factor of 1.
    fn most_clauses(&self) -> usize {
        match self {
            Self::Shares { .. } | Self::Is { .. } => 1,
            Self::Has { .. } => 0,
            Self::All(rules) => {
                let each = rules.iter().map(Self::most_clauses);
                each.fold(0, usize::saturating_add)
            }
            Self::Any(rules) => {
                let each = rules.iter().map(|rule| rule.most_clauses().max(1));
                each.fold(1, usize::saturating_mul)
            }
        }
    }

    fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::All(rules) | Self::Any(rules) => rules.iter().flat_map(Self::leaves).collect(),
            leaf => vec![leaf],
        }
    }
}

/// The clauses of "these or those".
fn either(these: Vec<Clause>, those: Vec<Clause>) -> Vec<Clause> {
    let joined = these.iter().flat_map(|this| {
        those.iter().map(move |that| {
            let more = that.iter().filter(|test| !this.contains(test));
            this.iter().chain(more).cloned().collect()
        })
    });
    without_implied(joined.collect())
}

/// A clause says nothing more than one whose tests it all has.
fn without_implied(mut clauses: Vec<Clause>) -> Vec<Clause> {
    clauses.sort_by_key(Vec::len);
    let mut kept: Vec<Clause> = Vec::new();
    for clause in clauses {
        let implies = |other: &Clause| other.iter().all(|test| clause.contains(test));
        if !kept.iter().any(implies) {
            kept.push(clause);
        }
    }
    kept
}

fn check_value(field: &FieldPath, value: &Value, payload: &Shape) -> Result<(), String> {
    let mut shape = payload.typed_field(field)?;
    if shape.kinds().has(Kind::Array) {
        shape = shape.items();
    }
    let kinds = shape.kinds();
    match shape.values() {
        Some(values) if !values.contains(&value) => Err(format!(
            "{field} is never {value}; use one of {}",
            json!(values)
        )),
        _ if kinds.is_unknown() || kinds.has(Kind::of(value)) => Ok(()),
        _ => Err(format!("{field} is of type {kinds}, and so never {value}")),
    }
}

fn check_field(field: &FieldPath, claim: &str, payload: &Shape) -> Result<(), String> {
    let allowed: &[Kind] = match claim {
        "sub" => &[Kind::String, Kind::Number],
        _ => &Kind::SCALARS,
    };
    let shape = payload.typed_field(field)?;
    let (kinds, items) = (shape.kinds(), shape.items().kinds());
    let wrong = if !kinds
        .unexpanded()
        .are_among(&[allowed, &[Kind::Array]].concat())
    {
        format!("of type {kinds}")
    } else if kinds.has(Kind::Array) && !items.unexpanded().are_among(allowed) {
        format!("an array of items of type {items}")
    } else {
        return Ok(());
    };
    Err(format!(
        "{field} is {wrong}, which {claim} can never equal; choose another field"
    ))
}

//! What is allowed in an event type, and yet unlikely to be meant.

use serde_json::Value;

use super::argument::{Argument, Effect};
use super::declaration::Operator;
use super::fit::Operand;
use super::fit::compared;
use super::{EventType, FieldPath, Kind, Shape};

/// About 2,500 tokens, which an agent pays for each time that it lists the type.
const LARGE_BYTES: usize = 10 * 1024;
/// Of two enums' pairs, so that huge ones cost little.
const MAX_PAIRS: usize = 100_000;

impl EventType {
    /// The size of its entry in `events/list`.
    pub fn listed_bytes(&self) -> usize {
        serde_json::to_vec(&self.descriptor()).map_or(0, |json| json.len())
    }

    /// Each names the event, the key and the remedy, as a mistake does.
    pub fn warnings(&self) -> Vec<String> {
        let schema = self.resolved_payload();
        let mut found = Vec::new();
        let is_a_whole_document = |written: Value| {
            let mut marks = ["openapi", "swagger", "asyncapi"].iter();
            marks.any(|key| written[key].is_string()) && written.get("$ref").is_none()
        };
        if self.payload.parse().is_ok_and(is_a_whole_document) {
            let remedy = "this is a whole OpenAPI or AsyncAPI document, which any payload fits; point into it, as in \"api.yaml#/components/schemas/Order\", or run `mcp-outpost init --from` on it";
            found.push(("payload_schema".to_owned(), remedy.to_owned()));
        }
        if self.declaration.keep.as_ref().is_some_and(Vec::is_empty) {
            let remedy = "no field is kept, so every payload is {}; list those that agents may see";
            found.push(("keep".to_owned(), remedy.to_owned()));
        }
        for field in self.audience.fields() {
            if let Some(list) = list_around(&field, &Shape::of(&schema)) {
                let remedy = format!(
                    "{field} lies inside the list {list}, so whoever is in one entry receives the whole event, with all the others; publish one event for each, unless that is meant"
                );
                found.push(("audience.field".to_owned(), remedy));
            }
        }
        let bytes = self.listed_bytes();
        if bytes > LARGE_BYTES {
            let remedy = format!(
                "this type is large: an agent lists it as {} KiB, or about {} tokens; name the fields that matter in keep",
                bytes / 1024,
                bytes / 4
            );
            found.push(("payload_schema".to_owned(), remedy));
        }
        for argument in &self.arguments {
            let remedies = review(argument, &Shape::of(&schema)).into_iter();
            found.extend(remedies.map(|remedy| (format!("arguments.{}", argument.name), remedy)));
        }
        let in_words = |(key, remedy)| format!("event {:?}, key {key}: {remedy}", self.name);
        found.into_iter().map(in_words).collect()
    }
}

fn list_around(field: &FieldPath, payload: &Shape) -> Option<FieldPath> {
    let mut parents = (1..field.steps().len()).map(|steps| &field.steps()[..steps]);
    let is_list = |shape: Shape| shape.kinds().has(Kind::Array);
    FieldPath::of(parents.find(|steps| payload.field(steps).is_ok_and(is_list))?)
}

fn review(argument: &Argument, payload: &Shape) -> Vec<String> {
    let operator = argument.comparison.operator;
    let constant;
    let (paths, operand) = match &argument.effect {
        Effect::Filter(paths) if operator == Operator::In => {
            (paths, Some(Shape::of(&argument.schema).items()))
        }
        Effect::Filter(paths) => (paths, Some(Shape::of(&argument.schema))),
        Effect::Switch {
            fields,
            operand: Operand::Constant(value),
            ..
        } => {
            constant = serde_json::json!({ "enum": value, "minimum": value, "maximum": value });
            (fields, Some(Shape::of(&constant)))
        }
        Effect::Switch { fields, .. } => (fields, None),
        Effect::Split { .. } | Effect::Omit(_) => return Vec::new(),
    };
    let fields = paths
        .iter()
        .filter_map(|path| Some((path, compared(path, operator, payload).ok()?)));
    let fields = Vec::from_iter(fields);
    let mut remedies = Vec::from_iter(
        fields
            .iter()
            .filter_map(|(path, field)| compared_as_text(argument, path, field)),
    );
    let never_holds = |operand: Shape| {
        fields.iter().all(|(_, field)| {
            no_value_passes(argument, &operand, field) || is_out_of_range(operator, &operand, field)
        })
    };
    if operand.is_some_and(never_holds) {
        let paths = Vec::from_iter(paths.iter().map(FieldPath::to_string)).join(" or ");
        remedies.push(format!("this match can never hold, since the payload schema allows {paths} no value that passes it; fix one of them"));
    }
    remedies
}

fn compared_as_text(argument: &Argument, path: &FieldPath, field: &Shape) -> Option<String> {
    let (kinds, operator) = (field.kinds(), argument.comparison.operator);
    if argument.comparison.scale.is_some() || operator.is_textual() || !kinds.has(Kind::String) {
        return None;
    }
    let has_format = |name: &str| field.keyword("format").any(|format| format == name);
    let is_decimal = |pattern: &str| {
        pattern.contains(r"\.")
            && !pattern
                .replace(r"\d", "")
                .contains(|c: char| c.is_alphabetic() && !"eE".contains(c))
    };
    let is_number = has_format("decimal")
        || field
            .keyword("pattern")
            .filter_map(Value::as_str)
            .any(is_decimal);
    let (problem, reading) = if has_format("date-time") {
        (
            "is a time that is compared as text, which goes wrong across zones and fractions",
            "\"time\"",
        )
    } else if kinds.has(Kind::Number) && (is_number || operator.is_order()) {
        (
            "may be a number or text, and one never matches the other",
            "\"decimal\"",
        )
    } else if has_format("decimal") || (is_number && operator.is_order()) {
        (
            "is a number that is compared as text, where \"9.50\" is above \"100.00\"",
            "\"decimal\"",
        )
    } else if !operator.is_order() || has_format("date") {
        return None;
    } else if field.values().is_some() {
        (
            "is an enum that is compared as text, in the order of the alphabet",
            "\"enum\"",
        )
    } else {
        (
            "is compared as text, where \"9.50\" is above \"100.00\"",
            "\"decimal\" for numbers, or as = \"time\" for times",
        )
    };
    Some(format!("{path} {problem}; set as = {reading}"))
}

fn no_value_passes(argument: &Argument, operand: &Shape, field: &Shape) -> bool {
    let comparison = &argument.comparison;
    let Some(values) = field.values() else {
        return false;
    };
    let Some(operands) = operand.values() else {
        let is_off_scale =
            |scale: &super::scale::Scale| values.iter().all(|value| scale.rank(value).is_none());
        return comparison.scale.as_ref().is_some_and(is_off_scale);
    };
    let listed_if = |operator, value: &Value| match comparison.operator == operator {
        true => Value::Array(vec![value.clone()]),
        false => value.clone(),
    };
    let mut tests = operands
        .iter()
        .filter_map(|one| comparison.with(&listed_if(Operator::In, one)).ok());
    operands.len() * values.len() <= MAX_PAIRS
        && !tests.any(|test| {
            values
                .iter()
                .any(|value| test.passes(&listed_if(Operator::Contains, value)))
        })
}

fn is_out_of_range(operator: Operator, operand: &Shape, field: &Shape) -> bool {
    let range = |shape: &Shape| {
        // With several branches, a bound of one says nothing of the others.
        let has_one_type = shape.keyword("type").filter(|name| *name != "null").count() <= 1;
        let bound = |keyword| {
            shape
                .keyword(keyword)
                .find_map(Value::as_f64)
                .filter(|_| has_one_type)
        };
        (
            bound("minimum").unwrap_or(f64::NEG_INFINITY),
            bound("maximum").unwrap_or(f64::INFINITY),
        )
    };
    let ((least_asked, most_asked), (least, most)) = (range(operand), range(field));
    match operator {
        Operator::Gt => most <= least_asked,
        Operator::Gte => most < least_asked,
        Operator::Lt => least >= most_asked,
        Operator::Lte => least > most_asked,
        _ => most < least_asked || least > most_asked,
    }
}

use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};

use super::{EventsError, limits};

/// A subscription's arguments in canonical form (RFC 8785), so that equal means the same subscription.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Arguments(Map<String, Value>);

impl Arguments {
    pub fn new(given: Option<Map<String, Value>>) -> Result<Self, EventsError> {
        let given = given.unwrap_or_default();
        if let Some((name, _)) = given.iter().find(|(_, value)| has_inexact_integer(value)) {
            let field = format!("arguments.{name}");
            return Err(EventsError::invalid(
                field,
                "an integer must be within ±2^53",
            ));
        }
        let invalid = |problem: String| EventsError::invalid("arguments", problem);
        let canonical =
            serde_json_canonicalizer::to_vec(&given).map_err(|e| invalid(e.to_string()))?;
        if canonical.len() > limits::ARGUMENTS_BYTES {
            return Err(invalid(format!(
                "must be at most {} bytes",
                limits::ARGUMENTS_BYTES
            )));
        }
        serde_json::from_slice(&canonical).map_err(|e| invalid(e.to_string()))
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.iter()
    }

    /// The argument becomes a list of what it was.
    pub fn make_list(&mut self, name: &str) {
        if let Some(one) = self.0.get_mut(name) {
            *one = Value::Array(vec![one.take()]);
        }
    }

    pub fn only(&self, stays: impl Fn(&str) -> bool) -> Self {
        let mut members = self.0.clone();
        members.retain(|name, _| stays(name));
        Self(members)
    }

    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

fn has_inexact_integer(value: &Value) -> bool {
    match value {
        Value::Number(number) => !is_exact(number),
        Value::Array(items) => items.iter().any(has_inexact_integer),
        Value::Object(members) => members.values().any(has_inexact_integer),
        _ => false,
    }
}

fn is_exact(number: &Number) -> bool {
    match number.as_i128() {
        Some(integer) => integer.unsigned_abs() <= limits::EXACT_INTEGER.into(),
        None => number
            .as_f64()
            .is_some_and(|float| float.abs() <= limits::EXACT_INTEGER as f64),
    }
}

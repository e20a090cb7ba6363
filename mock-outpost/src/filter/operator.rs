use std::cmp::Ordering;

use serde_json::Value;

pub enum Operator {
    Equal(bool),
    Member(bool),
    Order(fn(Ordering) -> bool),
    Affix(fn(&str, &str) -> bool),
    Exists,
}

impl Operator {
    pub fn named(key: &str) -> Option<Self> {
        Some(match key {
            "$eq" => Self::Equal(true),
            "$neq" => Self::Equal(false),
            "$in" => Self::Member(true),
            "$nin" => Self::Member(false),
            "$gt" => Self::Order(Ordering::is_gt),
            "$gte" => Self::Order(Ordering::is_ge),
            "$lt" => Self::Order(Ordering::is_lt),
            "$lte" => Self::Order(Ordering::is_le),
            "$startsWith" => Self::Affix(|text, affix| text.starts_with(affix)),
            "$endsWith" => Self::Affix(|text, affix| text.ends_with(affix)),
            "$exist" => Self::Exists,
            _ => return None,
        })
    }

    /// `value` is present. Types that an operator cannot compare fail it, and fail its negation too.
    pub fn accepts(&self, value: &Value, operand: &Value) -> bool {
        match *self {
            Self::Equal(wanted) => equal(value, operand) == wanted,
            Self::Member(wanted) => membership(value, operand) == Some(wanted),
            Self::Order(wanted) => order(value, operand).is_some_and(wanted),
            Self::Affix(has) => value
                .as_str()
                .is_some_and(|text| affixes(operand).any(|affix| has(text, affix))),
            Self::Exists => *operand == Value::Bool(true),
        }
    }
}

/// Deep equality, with every number a float64.
pub fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => left.as_f64() == right.as_f64(),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(a, b)| equal(a, b))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left
                    .iter()
                    .all(|(key, a)| right.get(key).is_some_and(|b| equal(a, b)))
        }
        _ => left == right,
    }
}

fn order(value: &Value, operand: &Value) -> Option<Ordering> {
    match (value, operand) {
        (Value::String(value), Value::String(operand)) => Some(value.cmp(operand)),
        _ => value.as_f64()?.partial_cmp(&operand.as_f64()?),
    }
}

fn membership(value: &Value, operand: &Value) -> Option<bool> {
    match (value, operand) {
        (Value::Array(_) | Value::Object(_), Value::Array(_)) => None,
        (Value::Array(_), Value::Object(_)) => Some(false),
        (scalar, Value::Array(list)) | (Value::Array(list), scalar) => {
            Some(list.iter().any(|item| equal(item, scalar)))
        }
        (Value::String(text), Value::String(part)) => Some(text.contains(part)),
        _ => None,
    }
}

/// A list counts up to its first item that is no string.
fn affixes(operand: &Value) -> impl Iterator<Item = &str> {
    let list = operand
        .as_array()
        .map_or(std::slice::from_ref(operand), Vec::as_slice);
    list.iter().map_while(Value::as_str)
}

//! Outpost's destination filters, surprises included.
//!
//! A filter is read in two ways. At the root and inside `$or`, `$and` and `$not` it is a *clause*, of which every
//! key must hold. Under a field it is a *pattern*, in which an `$or` or an operator silences its siblings.

mod operator;

use serde_json::{Map, Value};

use operator::{Operator, equal};

/// Whether `subject`, which is `{id, topic, time, metadata, data}`, passes. A null filter passes everything.
pub fn matches(filter: &Value, subject: &Value) -> bool {
    filter.is_null() || holds(filter, subject)
}

/// Levels of objects and arrays, the outermost included.
pub(crate) fn depth(filter: &Value) -> usize {
    match filter {
        Value::Object(keys) => 1 + keys.values().map(depth).max().unwrap_or(0),
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn holds(clause: &Value, value: &Value) -> bool {
    let Some(keys) = clause.as_object() else {
        return fits(clause, value);
    };
    if let Some(fields) = value.as_object() {
        return keys
            .iter()
            .all(|(key, operand)| key_holds(key, operand, value, fields));
    }
    // With no fields to look up, what stands beside a `$not` is a pattern.
    match keys.get("$not") {
        Some(negated) => !holds(negated, value) && (keys.len() == 1 || fits(clause, value)),
        None => fits(clause, value),
    }
}

fn key_holds(key: &str, operand: &Value, object: &Value, fields: &Map<String, Value>) -> bool {
    match (key, operand, fields.get(key)) {
        ("$not", negated, _) => !holds(negated, object),
        ("$or", Value::Array(branches), _) => branches.iter().any(|branch| holds(branch, object)),
        ("$and", Value::Array(branches), _) => branches.iter().all(|branch| holds(branch, object)),
        (_, pattern, Some(field)) => fits(pattern, field),
        (_, pattern, None) => pattern.get("$exist") == Some(&Value::Bool(false)),
    }
}

fn fits(pattern: &Value, value: &Value) -> bool {
    if let Value::Array(elements) = value {
        let any_fits = |wanted| elements.iter().any(|element| fits(wanted, element));
        return match pattern {
            Value::Array(all_wanted) => all_wanted.iter().all(any_fits),
            _ => verdict_of_operators(pattern, value).unwrap_or_else(|| any_fits(pattern)),
        };
    }
    match (pattern, pattern.get("$or")) {
        (_, Some(Value::Array(branches))) => branches.iter().any(|branch| holds(branch, value)),
        (Value::Object(_), _) => verdict_of_operators(pattern, value)
            .unwrap_or_else(|| value.is_object() && holds(pattern, value)),
        _ => equal(pattern, value),
    }
}

/// `None` where the pattern has no operator.
fn verdict_of_operators(pattern: &Value, value: &Value) -> Option<bool> {
    let keys = pattern.as_object()?.iter();
    keys.filter_map(|(key, operand)| Some(Operator::named(key)?.accepts(value, operand)))
        .reduce(|all, one| all && one)
}

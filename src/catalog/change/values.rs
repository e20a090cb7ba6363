//! Comparing the values that two schemas of an argument allow.

use std::slice;

use serde_json::Value;

use crate::catalog::Schema;

const ANNOTATIONS: [&str; 6] = [
    "description",
    "title",
    "default",
    "examples",
    "deprecated",
    "$comment",
];

/// Whether `wide` allows every value that `narrow` does. Where that cannot be told, it does not.
pub(super) fn allows_all(wide: &Value, narrow: &Value) -> bool {
    let Some(keywords) = wide.as_object() else {
        return wide == narrow || *wide == true;
    };
    let mut keywords = keywords.iter();
    keywords.all(|(keyword, limit)| is_within(narrow, keyword, limit)) || allows_each(wide, narrow)
}

fn is_within(narrow: &Value, keyword: &str, limit: &Value) -> bool {
    let own = &narrow[keyword];
    let numbers = own.as_f64().zip(limit.as_f64());
    match keyword {
        _ if ANNOTATIONS.contains(&keyword) || narrow.get(keyword) == Some(limit) => true,
        "minimum" | "exclusiveMinimum" | "minLength" | "minItems" => {
            numbers.is_some_and(|(own, limit)| own >= limit)
        }
        "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" => {
            numbers.is_some_and(|(own, limit)| own <= limit)
        }
        "type" => listed(own).iter().all(|own| {
            let fits = |kind: &Value| kind == own || (kind == "number" && own == "integer");
            listed(limit).iter().any(fits)
        }),
        "items" => allows_all(limit, own),
        _ => false,
    }
}

/// For a `narrow` that lists its values.
fn allows_each(wide: &Value, narrow: &Value) -> bool {
    let values = match (narrow.get("const"), narrow["enum"].as_array()) {
        (Some(only), _) => slice::from_ref(only),
        (None, Some(values)) => values,
        (None, None) => return false,
    };
    let takes = |wide: Schema| (values.iter()).all(|one| wide.check(&one.to_string()).is_ok());
    Schema::new(wide).is_ok_and(takes)
}

fn listed(json: &Value) -> &[Value] {
    json.as_array().map_or(slice::from_ref(json), Vec::as_slice)
}

//! A JSON Schema that fits every sample, and says no more than they show.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

pub fn of(payloads: &[&Value]) -> Value {
    of_values(payloads, payloads.len() > 1, true)
}

/// One sample cannot show that a field is always there.
fn of_values(samples: &[&Value], may_require: bool, is_top: bool) -> Value {
    let types: IndexSet<_> = samples.iter().copied().map(type_name).collect();
    let mut schema = match Vec::from_iter(types)[..] {
        // A null says nothing of what the field holds at other times.
        [] | ["null"] => return json!({}),
        [only] => json!({ "type": only }),
        ref several => json!({ "type": several }),
    };
    let items: Vec<_> = samples
        .iter()
        .filter_map(|sample| sample.as_array())
        .flatten()
        .collect();
    if !items.is_empty() {
        schema["items"] = of_values(&items, may_require, false);
    }
    let objects: Vec<_> = samples
        .iter()
        .filter_map(|sample| sample.as_object())
        .collect();
    let mut fields = IndexMap::<_, Vec<_>>::new();
    for (key, value) in objects.iter().copied().flatten() {
        fields.entry(key).or_default().push(value);
    }
    if !is_top && is_map(&objects, &fields) {
        let values = Vec::from_iter(fields.into_values().flatten());
        schema["additionalProperties"] = of_values(&values, may_require, false);
        return schema;
    }
    let always_set = |values: &[&Value]| {
        may_require
            && objects.len() > 1
            && values.len() == objects.len()
            && !values.contains(&&Value::Null)
    };
    let required: Vec<_> = fields
        .iter()
        .filter(|(_, values)| always_set(values))
        .map(|(key, _)| key)
        .collect();
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    if !fields.is_empty() {
        let properties = fields
            .iter()
            .map(|(key, values)| (key.to_string(), of_values(values, may_require, false)));
        schema["properties"] = Map::from_iter(properties).into();
    }
    schema
}

/// Its keys are data, such as SKUs, so the next event has others: they look so, or no two samples share one.
fn is_map(objects: &[&Map<String, Value>], fields: &IndexMap<&String, Vec<&Value>>) -> bool {
    let is_data = |key: &&String| {
        let is_code = key.len() <= 3
            && key.len() > 1
            && key.chars().all(|c| c.is_ascii_uppercase())
            && *key != "ID";
        let digits = key.chars().filter(char::is_ascii_digit).count();
        let is_numbered = key.starts_with(char::is_numeric)
            || digits > 2
            || key.contains(['-', '_'])
            || key.contains(char::is_uppercase);
        is_code || key.contains('@') || (digits > 0 && is_numbered)
    };
    let types = fields.values().flatten().filter(|value| !value.is_null());
    let types: IndexSet<_> = types.copied().map(type_name).collect();
    let are_apart = objects.iter().filter(|object| !object.is_empty()).count() > 1
        && fields.values().all(|values| values.len() == 1);
    types.len() == 1
        && (are_apart || 2 * fields.keys().filter(|key| is_data(key)).count() > fields.len())
}

/// Never `integer`: a total of 150 in the sample does not rule out 149.99.
fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_required_only_where_every_sample_sets_it() {
        let one = json!({ "id": 1, "note": null, "owner": null, "tags": [], "extra": true });
        let other = json!({ "id": 2.5, "note": "n", "owner": null, "tags": ["a"] });
        let expected = json!({ "type": "object", "required": ["id", "tags"], "properties": {
            "id": { "type": "number" },
            "note": { "type": ["null", "string"] },
            "owner": {},
            "tags": { "type": "array", "items": { "type": "string" } },
            "extra": { "type": "boolean" },
        }});
        assert_eq!(of(&[&one, &other]), expected);
        assert_eq!(of(&[&one]).get("required"), None);
    }
}

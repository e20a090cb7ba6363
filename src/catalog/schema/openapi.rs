//! What OpenAPI 3.0 and AsyncAPI write otherwise than JSON Schema does.

use serde_json::{Map, Value, json};

/// Turns `nullable: true` into JSON Schema, and says whether there was one.
///
/// It also opens an `enum` or an `anyOf` beside it to null, which is what documents such as Stripe's mean.
pub fn allow_null(schema: &mut Map<String, Value>) -> bool {
    if schema.get("nullable") != Some(&Value::Bool(true)) {
        return false;
    }
    schema.shift_remove("nullable");
    let only_null = json!({ "type": "null" });
    if ["$ref", "allOf", "oneOf", "const", "not"]
        .iter()
        .any(|key| schema.contains_key(*key))
    {
        let description = schema.shift_remove("description");
        let rest = std::mem::take(schema);
        schema.insert("anyOf".into(), json!([rest, only_null]));
        schema.extend(description.map(|text| ("description".to_owned(), text)));
        return true;
    }
    if let Some(name @ Value::String(_)) = schema.get_mut("type") {
        *name = json!([name]);
    }
    for (keyword, more) in [
        ("type", json!("null")),
        ("enum", Value::Null),
        ("anyOf", only_null),
    ] {
        if let Some(Value::Array(allowed)) = schema.get_mut(keyword)
            && !allowed.contains(&more)
        {
            allowed.push(more);
        }
    }
    true
}

/// Rewrites the forms of earlier drafts, for a schema that names no draft and so is read as 2020-12.
pub fn modernize(schema: &mut Map<String, Value>) {
    for (flag, bound) in [
        ("exclusiveMinimum", "minimum"),
        ("exclusiveMaximum", "maximum"),
    ] {
        if let Some(&Value::Bool(is_exclusive)) = schema.get(flag) {
            schema.shift_remove(flag);
            let bound = is_exclusive.then(|| schema.shift_remove(bound)).flatten();
            schema.extend(bound.map(|bound| (flag.to_owned(), bound)));
        }
    }
    if schema.get("items").is_some_and(Value::is_array) {
        for (old, new) in [("items", "prefixItems"), ("additionalItems", "items")] {
            let moved = schema.shift_remove(old);
            schema.extend(moved.map(|value| (new.to_owned(), value)));
        }
    }
}

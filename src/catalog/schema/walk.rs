//! Where a schema holds other schemas. Elsewhere, as in an `enum` or as a property's name, a `$ref` is data.

use serde_json::{Map, Value};

pub const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
pub const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];
/// How a reference to one of a bundle's definitions begins.
pub const DEFS_PREFIX: &str = "#/$defs/";
const HOLDING_SCHEMAS: [&str; 16] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
    "contentSchema",
];
const NAMING_SCHEMAS: [&str; 4] = [
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
];

/// The schemas directly inside, apart from definitions.
pub fn subschemas(schema: &mut Map<String, Value>) -> impl Iterator<Item = &mut Value> {
    (schema.iter_mut()).flat_map(|(keyword, value)| schemas_under(keyword, value))
}

pub fn schemas_under<'a>(keyword: &str, value: &'a mut Value) -> Vec<&'a mut Value> {
    let holds = HOLDING_SCHEMAS.contains(&keyword);
    match value {
        Value::Array(schemas) => schemas.iter_mut().filter(|_| holds).collect(),
        one if holds => vec![one],
        Value::Object(named) if NAMING_SCHEMAS.contains(&keyword) => named.values_mut().collect(),
        _ => Vec::new(),
    }
}

/// Whether `referred` can follow every reference. In doubt, no.
pub fn has_only_pointers(root: &Value) -> bool {
    let needs_resolving = |key: &str, value: &Value| match (key, value.as_str()) {
        ("$ref", Some(target)) => target != "#" && !target.starts_with("#/"),
        ("$dynamicRef" | "$recursiveRef", Some(_)) => true,
        ("$id", Some(_)) => !root.get("$id").is_some_and(|own| std::ptr::eq(own, value)),
        _ => false,
    };
    !has_member(root, &needs_resolving)
}

/// Whether any object at any depth has such a member.
pub fn has_member(json: &Value, is_wanted: &impl Fn(&str, &Value) -> bool) -> bool {
    match json {
        Value::Object(members) => members
            .iter()
            .any(|(key, value)| is_wanted(key, value) || has_member(value, is_wanted)),
        Value::Array(items) => items.iter().any(|item| has_member(item, is_wanted)),
        _ => false,
    }
}

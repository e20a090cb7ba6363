//! The payload of `digest` and `burst`: the key's fields at their own paths, a count, and the newest events.

use serde_json::{Map, Value, json};

use crate::catalog::schema::slim;
use crate::catalog::{Bundle, FieldPath, Mistake, Trim};

pub const COUNT: &str = "count";
pub const EVENTS: &str = "events";
pub const PAYLOADS_IN_A_SUMMARY: usize = 10;
/// Sets the key's definitions apart from the events'. A bundle puts no colon in a name.
const OF_THE_KEY: &str = "key:";

/// The source's field that a summary's field shows, if any.
pub fn in_source(field: &FieldPath) -> Option<FieldPath> {
    match field.steps() {
        [first, ..] if first == COUNT => None,
        [first, rest @ ..] if first == EVENTS => FieldPath::of(rest),
        _ => Some(field.clone()),
    }
}

fn is_reserved(field: &FieldPath) -> bool {
    matches!(field.steps(), [first, ..] if first == COUNT || first == EVENTS)
}

/// `declared_by` is the key that a mistake names.
pub fn check_key<'a>(
    declared_by: &str,
    fields: impl IntoIterator<Item = &'a FieldPath>,
) -> Result<(), Mistake> {
    match fields.into_iter().find(|field| is_reserved(field)) {
        Some(field) => Err(Mistake::new(
            declared_by,
            format!(
                "{field} is part of the key, but a summary has its own {COUNT} and {EVENTS}; rename the field in the source, or choose a rule that gives no summary"
            ),
        )),
        None => Ok(()),
    }
}

/// Every place where a summary shows one of `fields`. The type's own argument may name a place directly.
pub fn omitted(
    fields: &[FieldPath],
    key: &[FieldPath],
    is_own: bool,
) -> Result<Vec<FieldPath>, Mistake> {
    let mut places = Vec::new();
    for field in fields {
        if is_own && is_reserved(field) {
            places.push(field.clone());
            continue;
        }
        let inside = FieldPath::of(&[&[EVENTS.to_owned()], field.steps()].concat());
        let too_deep = format!("{field} would lie too deep in a summary; omit its parent");
        places.push(inside.ok_or_else(|| Mistake::new("omit", too_deep))?);
        if key.iter().any(|one| one.covers(field) || field.covers(one)) {
            places.push(field.clone());
        }
    }
    Ok(places)
}

/// Every `$ref` of `payload`, which is the source's schema, must be a pointer.
pub fn schema(payload: &Value, source: &str, key: &[FieldPath]) -> Result<Value, String> {
    let of_key = slim(payload, &Trim::keeping(key), None)?;
    let of_key = Bundle::of_value(of_key, &format!("#/$defs/{OF_THE_KEY}"))?;
    let mut summary = Bundle::of_value(payload.clone(), "#/$defs/")?;
    let mut event = std::mem::replace(&mut summary.root, of_key.root);
    if let Some(event) = event.as_object_mut() {
        event.shift_remove("$schema");
    }
    let definitions = of_key.definitions.into_iter();
    (summary.definitions)
        .extend(definitions.map(|(name, one)| (format!("{OF_THE_KEY}{name}"), one)));

    let root = summary.root.as_object_mut().ok_or("it is no object")?;
    root.insert("type".into(), "object".into());
    if let Value::Array(required) = root.entry("required").or_insert(json!([])) {
        required.extend([COUNT.into(), EVENTS.into()]);
    }
    if let Value::Object(properties) = root.entry("properties").or_insert(Map::new().into()) {
        let description = format!("How many {source} events this stands for.");
        let count = json!({ "type": "integer", "minimum": 1, "description": description });
        properties.insert(COUNT.into(), count);
        let events = json!({
            "type": "array",
            "maxItems": PAYLOADS_IN_A_SUMMARY,
            "description": "The newest of them that fit the size limit, oldest first.",
            "items": event,
        });
        properties.insert(EVENTS.into(), events);
    }
    Ok(summary.into_schema())
}

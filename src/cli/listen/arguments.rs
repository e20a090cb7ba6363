//! Turns `--arg key=value` into JSON of the type that the event's `inputSchema` asks for.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

pub fn pair(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() => Ok((key.into(), value.into())),
        _ => Err("expected KEY=VALUE, such as minTotal=100".into()),
    }
}

pub fn merge(
    mut arguments: Map<String, Value>,
    pairs: &[(String, String)],
    input_schema: &Value,
) -> Result<Value, String> {
    let mut texts_by_key = BTreeMap::<_, Vec<_>>::new();
    for (key, text) in pairs {
        texts_by_key.entry(key).or_default().push(text.as_str());
    }
    for (key, texts) in texts_by_key {
        let value = property(input_schema, key).and_then(|schema| typed_all(&texts, schema));
        let value = value.map_err(|why| format!("--arg {key}: {why}"))?;
        arguments.insert(key.clone(), value);
    }
    Ok(arguments.into())
}

/// A key that the schema does not name is refused unless the schema invites others,
/// since many servers would ignore a misspelt filter and send everything.
fn property<'a>(input_schema: &'a Value, key: &str) -> Result<&'a Value, String> {
    let others = &input_schema["additionalProperties"];
    let Some(known) = input_schema["properties"].as_object() else {
        return Ok(others);
    };
    match known.get(key) {
        Some(schema) => Ok(schema),
        None if others.is_object() || others == true => Ok(others),
        None if known.is_empty() => Err("this event type takes no arguments".into()),
        None => {
            let names: Vec<_> = known.keys().map(String::as_str).collect();
            Err(format!("no such argument; try {}", names.join(", ")))
        }
    }
}

fn typed_all(texts: &[&str], schema: &Value) -> Result<Value, String> {
    let list = branches(schema).find(|branch| names_type(branch, "array"));
    match (texts, list) {
        ([text], None) => typed(text, schema),
        (_, None) => Err("given more than once, but it is not a list".into()),
        ([text], Some(_)) if text.starts_with('[') => typed(text, schema),
        (_, Some(list)) => texts.iter().map(|t| typed(t, &list["items"])).collect(),
    }
}

/// The text itself where a string will do, and otherwise the text read as JSON.
fn typed(text: &str, schema: &Value) -> Result<Value, String> {
    let types = types(schema);
    if types.contains(&"string") {
        return Ok(text.into());
    }
    match serde_json::from_str::<Value>(text) {
        Ok(value) if types.is_empty() || types.iter().any(|name| is(&value, name)) => Ok(value),
        Err(_) if types.is_empty() => Ok(text.into()),
        _ => Err(format!("expected {}, not {text:?}", types.join(" or "))),
    }
}

/// The JSON types that a schema allows. Empty if it does not say.
pub fn types(schema: &Value) -> Vec<&'static str> {
    let all = [
        "string", "integer", "number", "boolean", "array", "object", "null",
    ];
    let allowed = |name: &&str| {
        branches(schema).any(|branch| {
            let mut examples = members(&branch["enum"]).chain(branch.get("const"));
            names_type(branch, name) || examples.any(|example| is(example, name))
        })
    };
    all.into_iter().filter(allowed).collect()
}

fn branches(schema: &Value) -> impl Iterator<Item = &Value> {
    std::iter::once(schema)
        .chain(members(&schema["anyOf"]))
        .chain(members(&schema["oneOf"]))
}

fn names_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || members(&schema["type"]).any(|listed| listed == name)
}

fn members(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn is(value: &Value, type_name: &str) -> bool {
    match value {
        Value::Null => type_name == "null",
        Value::Bool(_) => type_name == "boolean",
        Value::Number(n) => type_name == "number" || (type_name == "integer" && !n.is_f64()),
        Value::String(_) => type_name == "string",
        Value::Array(_) => type_name == "array",
        Value::Object(_) => type_name == "object",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn merged(flags: &str) -> Result<Value, String> {
        let schema = json!({"properties": {
            "minTotal": {"type": "number"},
            "zip": {"type": "string"},
            "gift": {"type": ["boolean", "null"]},
            "floor": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
            "tier": {"enum": ["1", "2"]},
            "skus": {"type": "array", "items": {"type": "string"}},
            "any": {},
        }});
        let pairs: Vec<_> = flags.split(' ').map(|flag| pair(flag).unwrap()).collect();
        merge(Map::new(), &pairs, &schema)
    }

    #[test]
    fn values_take_the_type_of_their_schema() {
        for (flags, expected) in [
            ("minTotal=100", json!({"minTotal": 100})),
            ("zip=01234", json!({"zip": "01234"})),
            ("zip=12345", json!({"zip": "12345"})),
            ("zip=a=b", json!({"zip": "a=b"})),
            ("gift=true floor=-1", json!({"gift": true, "floor": -1})),
            ("tier=1", json!({"tier": "1"})),
            ("skus=1", json!({"skus": ["1"]})),
            ("skus=1 skus=2", json!({"skus": ["1", "2"]})),
            (r#"skus=["1","2"]"#, json!({"skus": ["1", "2"]})),
            ("any=7", json!({"any": 7})),
            ("any=seven", json!({"any": "seven"})),
        ] {
            assert_eq!(merged(flags), Ok(expected), "{flags}");
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (flags, start) in [
            ("minTotal=lots", "--arg minTotal: expected number, not"),
            ("floor=1.5", "--arg floor: expected integer or null"),
            ("zip=1 zip=2", "--arg zip: given more than once"),
            (
                "mintotal=1",
                "--arg mintotal: no such argument; try minTotal",
            ),
        ] {
            let message = merged(flags).unwrap_err();
            assert!(message.starts_with(start), "{message}");
        }
    }

    #[test]
    fn a_pair_overrides_the_object() {
        let given = crate::cli::usage::object(r#"{"a":1,"b":2}"#).unwrap();
        let merged = merge(given, &[pair("b=3").unwrap()], &Value::Null);
        assert_eq!(merged, Ok(json!({"a": 1, "b": 3})));
    }
}

//! The configuration's JSON Schema, for editors. It follows from the types that read the file, and its help texts
//! from the reference configuration. `check` finds more, such as a field that a payload lacks.

use std::collections::HashMap;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value, json};

use super::secret_keys::SECRET_KEYS;
use super::{Settings, Source, include};
use crate::catalog::Declaration;

/// `payload_schema`: a file's name, or the schema itself.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code)]
enum PayloadSchema {
    File(String),
    Table(Map<String, Value>),
}

pub fn json_schema() -> Value {
    // Doc comments are for those who read the code, and TOML has no null.
    let tidy = RecursiveTransform(|schema: &mut Schema| {
        schema.remove("description");
        schema.remove("format");
        if schema.get("default").is_some_and(Value::is_null) {
            schema.remove("default");
        }
    });
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut generator = settings.with_transform(tidy).into_generator();
    let mut event = generator
        .root_schema_for::<Declaration<PayloadSchema>>()
        .to_value();
    let mut schema = generator.root_schema_for::<Settings>().to_value();
    if let Some(event) = event.as_object_mut() {
        event.retain(|key, _| !["$schema", "title", "definitions"].contains(&&**key));
    }
    schema["title"] = "mcp-outpost.toml".into();
    schema["properties"]["events"] = json!({ "type": "array", "items": event });
    schema["properties"][include::KEY] = json!({ "type": "array", "items": { "type": "string" } });
    for (path, help) in help_texts() {
        if let Some(setting) = property(&mut schema, &Vec::from_iter(path.split('.'))) {
            setting["description"] = help.into();
        }
    }
    for key in &SECRET_KEYS {
        if let Some(table) = property(&mut schema, key.parents) {
            let help = format!("A file that holds {}.", key.name);
            let twin = json!({ "type": "string", "description": help });
            table["properties"][format!("{}_file", key.name)] = twin;
            if let Some(required) = table.get_mut("required").and_then(Value::as_array_mut) {
                required.retain(|name| name != key.name);
            }
        }
    }
    schema
}

/// A `*` stands for each entry of a list or table.
fn property<'a>(schema: &'a mut Value, path: &[&str]) -> Option<&'a mut Value> {
    path.iter().try_fold(schema, |schema, &step| match step {
        "*" if schema.get("items").is_some() => schema.get_mut("items"),
        "*" => schema.get_mut("additionalProperties"),
        _ => schema.get_mut("properties")?.get_mut(step),
    })
}

/// The comment just above each setting of the reference configuration, by the setting's path.
fn help_texts() -> HashMap<String, String> {
    let (mut texts, mut table, mut comment) = (HashMap::new(), String::new(), Vec::new());
    for line in Source::EXAMPLE.lines() {
        let text = line.trim_start_matches("# ");
        let key = text.split_once(" = ").filter(|(key, _)| !key.contains(' '));
        if let Some(header) = line.strip_prefix('[') {
            table = header
                .trim_matches(['[', ']'])
                .replace("events", "events.*");
        } else if let Some((key, _)) = key.filter(|_| !comment.is_empty()) {
            texts.insert(
                format!("{table}.{}", key.trim_end_matches("_file")),
                comment.join(" "),
            );
        } else if key.is_none() && line.starts_with('#') {
            comment.push(text);
            continue;
        }
        comment.clear();
    }
    texts
}

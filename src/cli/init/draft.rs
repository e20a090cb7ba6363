//! An `[[events]]` table, drafted from samples.

use anyhow::{Context, bail};
use indexmap::IndexMap;
use serde_json::Value;

use super::schema;
use crate::cli::event_file::EventFile;
use crate::cli::payload::is_whole_event;

const MOST_ARGUMENTS: usize = 8;

pub struct Draft {
    pub name: String,
    pub schema: Value,
    lists_principals: bool,
}

impl Draft {
    /// One for each name in the file. With `given_name`, the file holds only payloads.
    pub fn all_in(file: &EventFile, given_name: Option<&str>) -> anyhow::Result<Vec<Self>> {
        let mut events = IndexMap::<String, Vec<Value>>::new();
        for entry in file.entries()? {
            let place = || file.place(entry.line);
            let sample: Value = serde_json::from_str(entry.json.get()).with_context(place)?;
            let name_key = if sample.get("specversion").is_some() {
                "type"
            } else {
                "name"
            };
            let own_name = sample[name_key]
                .as_str()
                .filter(|_| sample["data"].is_object());
            let (name, event) = match (given_name, own_name.map(str::to_owned)) {
                (Some(given), _) if is_whole_event(entry.json, given) => {
                    bail!("{}: this is a whole event, so leave out --name", place())
                }
                (Some(given), _) => (given.to_owned(), serde_json::json!({ "data": sample })),
                (None, Some(own)) => (own, sample),
                (None, None) => bail!(
                    "{}: an event has a \"name\" and an object as \"data\". If this is only the payload, pass --name, such as --name ticket.opened",
                    place()
                ),
            };
            events.entry(name).or_default().push(event);
        }
        let draft = |(name, samples): (String, Vec<Value>)| Self {
            schema: schema::of(&Vec::from_iter(samples.iter().map(|event| &event["data"]))),
            lists_principals: samples.iter().all(|event| event["principals"].is_array()),
            name,
        };
        Ok(events.into_iter().map(draft).collect())
    }

    pub fn schema_file(&self) -> String {
        let is_unsafe = |c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c);
        format!("{}.schema.json", self.name.replace(is_unsafe, "_"))
    }

    pub fn to_toml(&self) -> String {
        let name = toml::Value::from(self.name.as_str());
        let audience = if self.lists_principals {
            "listed"
        } else {
            "authenticated"
        };
        let schema_file = self.schema_file();
        let arguments = self.arguments();
        format!(
            r#"
[[events]]
name = {name}
# Agents choose by this, so say when the event happens.
# description = ""
# Who may receive it: "public", "authenticated" (any principal), "listed" (the principals that each
# publish names), or {{ field = "accountId", claim = "org_id" }} (those whose claim has that field's value).
audience = "{audience}"
# Drafted from the sample. Take the fields that are optional out of its "required".
payload_schema = "{schema_file}"

# What a subscriber can filter by. Keep those that make sense.
# match is one of eq (the default), in, gt, gte, lt, lte, prefix, suffix and contains.
{arguments}"#
        )
    }

    fn arguments(&self) -> String {
        let fields = self.schema["properties"].as_object().into_iter().flatten();
        let arguments: IndexMap<_, _> = fields
            .filter_map(|(field, schema)| argument(field, schema))
            .collect();
        let tables = arguments.iter().take(MOST_ARGUMENTS);
        let tables: Vec<_> = tables
            .map(|(name, keys)| format!("[events.arguments.{name}]\n{keys}"))
            .collect();
        tables.join("\n")
    }
}

/// The name and keys of the likeliest filter on a field, if its name needs no quoting.
fn argument(field: &str, schema: &Value) -> Option<(String, String)> {
    let (initial, rest) = field.split_at_checked(1)?;
    if !field
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    {
        return None;
    }
    let is_id = field == "id" || field.ends_with("Id") || field.ends_with("_id");
    let (name, relation, operator, kind) = match schema["type"].as_str()? {
        "number" if !is_id && field.contains('_') => {
            (format!("min_{field}"), "is at least", "gte", "number")
        }
        "number" if !is_id => (
            format!("min{}{rest}", initial.to_uppercase()),
            "is at least",
            "gte",
            "number",
        ),
        "array" if schema["items"]["type"] == "string" => {
            (field.into(), "include", "contains", "string")
        }
        kind @ ("string" | "number" | "boolean") => (field.into(), "is", "eq", kind),
        _ => return None,
    };
    let keys = format!(
        "description = \"Only events whose {field} {relation} this.\"\nfield = \"{field}\"\nmatch = \"{operator}\"\nschema = {{ type = \"{kind}\" }}\n"
    );
    Some((name, keys))
}

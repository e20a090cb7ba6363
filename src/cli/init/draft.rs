//! A drafted `[[events]]` table.

use serde_json::Value;

use super::arguments::Argument;
use super::outline::{CLIP_CHARS, Outline};
use super::source::Preset;
use crate::catalog::{Audience, FieldPath};
use crate::cli::terminal::printable;

const MAX_NAMED: usize = 5;

pub const LEGEND: &str = r#"
# These event types are drafts. `mcp-outpost check` reviews them.
#
# audience       Who may receive it: "public", "authenticated" (any principal), "listed" (the principals that each
#                publish names), or { field = "accountId", claim = "org_id" } (those whose claim has that field's value).
#                "undecided" admits only the developer, and the server refuses it beside any other sign-in.
# description    Agents choose by it, so say when the event happens.
# keep, clip     Agents get only the kept fields, with long text cut. Add any other field of the schema.
# untrusted      Text that strangers write. It loses its invisible characters, and agents are told not to obey it.
# describe       Where the schema says much, only these fields keep their descriptions. Remove it to keep all.
# payload_check  With "warn", a payload that does not fit the schema is accepted, and listed at /v1/refusals.
# arguments      What a subscriber can filter by. match is one of eq (the default), in, gt, gte, lt, lte, prefix,
#                suffix, includes, glob and contains.
#
# A type can also limit what wakes an agent. What is skipped can still be polled.
# budget = { events = 100, per = "1h" }
# max_age = "15m"
"#;

pub struct Draft {
    pub name: String,
    pub description: Option<String>,
    /// A file, or a place in one.
    pub schema_reference: String,
    /// What to write to that file, where the schema was drafted too.
    pub own_schema: Option<Value>,
    pub audience: Audience,
    pub lists_principals: bool,
    /// The one whose shape its webhook has.
    pub preset: Option<Preset>,
    /// Whether most fields go without their descriptions.
    pub is_terse: bool,
    pub outline: Outline,
}

impl Draft {
    pub fn to_toml(&self) -> String {
        let Outline {
            keep,
            clip,
            untrusted,
            secrets,
            opaque,
            arguments,
            ..
        } = &self.outline;
        let mut lines = vec![
            "\n[[events]]".to_owned(),
            format!("name = {}", quoted(&self.name)),
        ];
        lines.push(match &self.description {
            Some(description) => format!("description = {}", quoted(description)),
            None => r#"# description = """#.into(),
        });
        lines.extend(self.audience_lines());
        lines.push(format!(
            "payload_schema = {}",
            quoted(&self.schema_reference)
        ));
        // A document lags behind what its sender sends, and samples show only some of it.
        lines.push(r#"payload_check = "warn""#.into());
        lines.extend(naming("Left out, since they look like secrets", secrets));
        lines.extend(naming("Nothing shows what these hold, so only an id or a plain value passes. Drop .id to pass all", opaque));
        let paths = String::from_iter(keep.iter().map(|path| format!("  {},\n", quoted(path))));
        lines.push(format!("keep = [\n{paths}]"));
        if !clip.is_empty() {
            let limits = Vec::from_iter(
                clip.iter()
                    .map(|path| format!("{} = {CLIP_CHARS}", quoted(path))),
            );
            lines.push(format!("clip = {{ {} }}", limits.join(", ")));
        }
        if !untrusted.is_empty() {
            lines.push(format!(
                "untrusted = [{}]",
                Vec::from_iter(untrusted.iter().map(quoted)).join(", ")
            ));
        }
        if self.is_terse {
            let paths = Vec::from_iter(self.outline.explained.iter().map(quoted));
            lines.push(format!("describe = [{}]", paths.join(", ")));
        }
        lines.extend(arguments.iter().flat_map(argument_lines));
        lines.join("\n") + "\n"
    }

    fn audience_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if self.audience == Audience::Undecided {
            let shares = |path| format!("{{ field = {}, claim = \"…\" }}", quoted(path));
            let listed = self.lists_principals.then(|| quoted("listed"));
            let fields = self.outline.audience_fields.iter().map(shares);
            let likely = Vec::from_iter(listed.into_iter().chain(fields));
            lines.push(comment(match likely.is_empty() {
                true => "DECIDE who may receive it. No field seems to say whose event it is.",
                false => "DECIDE who may receive it. Likely:",
            }));
            lines.extend(
                likely
                    .iter()
                    .map(|one| comment(&format!("  audience = {one}"))),
            );
        }
        lines.push(audience_line(&self.audience));
        lines
    }
}

pub fn audience_line(audience: &Audience) -> String {
    match Value::from(audience.clone()) {
        Value::Object(rule) => {
            let text = |value: &Value| quoted(value.as_str().unwrap_or_default());
            let members = rule
                .iter()
                .map(|(key, value)| format!("{key} = {}", text(value)));
            format!("audience = {{ {} }}", Vec::from_iter(members).join(", "))
        }
        kind => format!("audience = {kind}"),
    }
}

fn naming(reason: &str, fields: &[FieldPath]) -> Option<String> {
    let named = Vec::from_iter(fields.iter().take(MAX_NAMED).map(FieldPath::to_string));
    let named = named.join(", ");
    (!fields.is_empty()).then(|| comment(&format!("{reason}: {named}")))
}

fn argument_lines(argument: &Argument) -> Vec<String> {
    let mut lines = vec![
        format!("\n[events.arguments.{}]", argument.name),
        format!("description = {}", quoted(&argument.description)),
        format!("field = {}", quoted(&argument.field)),
    ];
    let settings = argument.settings.iter();
    lines.extend(settings.map(|(key, value)| format!("{key} = {value}")));
    lines
}

/// On one line, so that it can be a key too. JSON's escapes are TOML's, but for DEL.
pub fn quoted(text: impl ToString) -> String {
    Value::from(text.to_string())
        .to_string()
        .replace('\u{7f}', "\\u007f")
}

fn comment(text: &str) -> String {
    format!("# {}", printable(text).replace(char::is_control, " "))
}

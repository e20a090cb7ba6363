//! A file of events: one JSON value, an array of them, or JSON Lines.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use serde_json::value::RawValue;

use super::terminal::revealed;
use crate::protocol::json_lines;
use crate::text;

pub struct EventFile {
    /// What messages call it.
    pub label: String,
    text: String,
}

/// One value as it was written, and the line on which it starts.
pub struct Entry<'a> {
    pub json: &'a RawValue,
    pub line: usize,
}

impl EventFile {
    /// `-` is standard input.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let (label, text) = if path == Path::new("-") {
            let mut bytes = Vec::new();
            std::io::stdin().read_to_end(&mut bytes)?;
            (
                "standard input".to_owned(),
                text::decode(&bytes).map(String::from),
            )
        } else {
            (path.display().to_string(), text::read(path))
        };
        let text = text.with_context(|| label.clone())?;
        Ok(Self { label, text })
    }

    /// An empty file is an error, because that is what a failed export leaves.
    pub fn entries(&self) -> anyhow::Result<Vec<Entry<'_>>> {
        let mut line_of = json_lines::line_finder(&self.text);
        let mut entries = Vec::new();
        for value in json_lines::values(&self.text) {
            let value = value.map_err(|mistake| {
                let place = self.place(mistake.line);
                anyhow!("{place}: {}", revealed(&mistake.to_string()))
            })?;
            // An array stands for its items.
            for json in serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]) {
                let (line, is_object) = (line_of(json), json.get().starts_with('{'));
                ensure!(is_object, "{}: expected a JSON object", self.place(line));
                entries.push(Entry { json, line });
            }
        }
        ensure!(!entries.is_empty(), "{} holds no event", self.label);
        Ok(entries)
    }

    /// A line, as messages name it.
    pub fn place(&self, line: usize) -> String {
        format!("{}, line {line}", self.label)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_invisible_character_shows_in_the_excerpt() {
        for (text, near) in [
            ("\u{a0}{}", r"\u00a0{}"),
            ("{\u{feff}}", r"{\ufeff}"),
            ("{\u{200b}}", r"{\u200b}"),
        ] {
            let (label, text) = ("file".into(), text.into());
            let error = EventFile { label, text }.entries().err().unwrap();
            assert!(error.to_string().ends_with(near), "{error}");
        }
    }
}

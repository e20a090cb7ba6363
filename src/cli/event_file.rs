//! A file of events: one JSON value, an array of them, or JSON Lines.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use serde_json::value::RawValue;

use super::terminal::printable;
use crate::text;

const EXCERPT_BYTES: usize = 40;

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
            ("standard input".to_owned(), text::decode(&bytes))
        } else {
            (path.display().to_string(), text::read(path))
        };
        let text = text.with_context(|| label.clone())?;
        Ok(Self { label, text })
    }

    /// An empty file is an error, because that is what a failed export leaves.
    pub fn entries(&self) -> anyhow::Result<Vec<Entry<'_>>> {
        let not_json = |error| self.not_json(&error);
        let mut values = Vec::new();
        for value in serde_json::Deserializer::from_str(&self.text).into_iter::<&RawValue>() {
            let value = value.map_err(not_json)?;
            if value.get().starts_with('[') {
                values
                    .extend(serde_json::from_str::<Vec<&RawValue>>(value.get()).map_err(not_json)?);
            } else {
                values.push(value);
            }
        }
        ensure!(!values.is_empty(), "{} holds no event", self.label);
        let (mut line, mut counted) = (1, 0);
        let locate = |json| {
            // Each value is a slice of the text.
            let start = RawValue::get(json).as_ptr().addr() - self.text.as_ptr().addr();
            line += self.text[counted..start].matches('\n').count();
            counted = start;
            let is_object = self.text[start..].starts_with('{');
            ensure!(
                is_object,
                "{}, line {line}: expected a JSON object",
                self.label
            );
            Ok(Entry { json, line })
        };
        values.into_iter().map(locate).collect()
    }

    /// Shows the place, since the parser says "expected value" alike of a comment, a NaN and a code fence.
    fn not_json(&self, error: &serde_json::Error) -> anyhow::Error {
        let line = self
            .text
            .lines()
            .nth(error.line().saturating_sub(1))
            .unwrap_or_default();
        let start = line.floor_char_boundary(error.column().saturating_sub(EXCERPT_BYTES / 2));
        let excerpt = &line[start..line.floor_char_boundary(start + EXCERPT_BYTES)];
        anyhow!(
            "{} is not JSON or JSON Lines: {error}, near: {}",
            self.label,
            printable(excerpt.trim())
        )
    }
}

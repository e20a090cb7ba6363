//! A file of events: one JSON value, an array of them, or JSON Lines.

mod syntax;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use serde_json::value::RawValue;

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
            ("standard input".to_owned(), text::decode(&bytes))
        } else {
            (path.display().to_string(), text::read(path))
        };
        let text = text.with_context(|| label.clone())?;
        Ok(Self { label, text })
    }

    /// An empty file is an error, because that is what a failed export leaves.
    pub fn entries(&self) -> anyhow::Result<Vec<Entry<'_>>> {
        let values = syntax::values(&self.text)
            .map_err(|mistake| anyhow!("{}: {}", self.place(mistake.line), mistake.problem))?;
        ensure!(!values.is_empty(), "{} holds no event", self.label);
        let (mut line, mut counted) = (1, 0);
        let locate = |json| {
            // Each value is a slice of the text.
            let start = RawValue::get(json).as_ptr().addr() - self.text.as_ptr().addr();
            line += self.text[counted..start].matches('\n').count();
            counted = start;
            let is_object = self.text[start..].starts_with('{');
            ensure!(is_object, "{}: expected a JSON object", self.place(line));
            Ok(Entry { json, line })
        };
        values.into_iter().map(locate).collect()
    }

    /// A line, as messages name it.
    pub fn place(&self, line: usize) -> String {
        format!("{}, line {line}", self.label)
    }
}

//! An event's fields in the forms that tests compare. Each is worked out once, however many selections read it.

use caseless::Caseless;
use serde_json::{Value, json};

use super::FieldPath;
use super::scale::{Rank, Scale};
use crate::protocol::Event;

struct Folded(Vec<Value>);
struct Decimals(Ranks);
struct Times(Ranks);

/// Of the values at a path, and of the items of the arrays there.
#[derive(Default)]
pub(super) struct Ranks {
    pub of_values: Vec<Rank>,
    pub of_items: Vec<Rank>,
}

impl FieldPath {
    /// The values at this path, as a test with `ignore_case` sees them.
    pub fn folded<'a>(&self, event: &'a Event) -> &'a [Value] {
        let fold = || Folded(self.values(event).into_iter().map(fold_case).collect());
        &self.memo(event, fold).0
    }

    /// `None` for a scale that parses nothing.
    pub(super) fn ranks<'a>(&self, scale: &Scale, event: &'a Event) -> Option<&'a Ranks> {
        let parse = || {
            let mut ranks = Ranks::default();
            for value in self.values(event) {
                ranks.of_values.extend(scale.rank(value));
                let items = value.as_array().into_iter().flatten();
                (ranks.of_items).extend(items.filter_map(|item| scale.rank(item)));
            }
            ranks
        };
        match scale {
            Scale::Decimal => Some(&self.memo(event, || Decimals(parse())).0),
            Scale::Time => Some(&self.memo(event, || Times(parse())).0),
            Scale::Enum(_) => None,
        }
    }
}

pub(super) fn fold_case(value: &Value) -> Value {
    match value {
        Value::String(text) => fold_text(text).into(),
        Value::Array(items) => items.iter().map(fold_case).collect(),
        // No test looks into an object, so it need not be copied.
        Value::Object(_) => json!({}),
        other => other.clone(),
    }
}

/// Folding goes letter by letter, so only those beyond ASCII need Unicode's table.
fn fold_text(text: &str) -> String {
    let (mut folded, mut rest) = (String::with_capacity(text.len()), text);
    while !rest.is_empty() {
        let ascii = rest.bytes().position(|byte| !byte.is_ascii());
        let (ascii, others) = rest.split_at(ascii.unwrap_or(rest.len()));
        folded.push_str(ascii);
        let mut letters = others.chars();
        folded.extend(letters.next().into_iter().default_case_fold());
        rest = letters.as_str();
    }
    folded.make_ascii_lowercase();
    folded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_folds_as_unicode_says() {
        let letters = ('\0'..='\u{2fff}').flat_map(|letter| [letter, 'A']);
        for text in [&String::from_iter(letters), "", "ΣΑΣ", "Straße 🎉"] {
            assert!(fold_text(text) == caseless::default_case_fold_str(text));
        }
    }
}

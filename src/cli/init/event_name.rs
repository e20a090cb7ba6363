//! What an event's name says of its payload.

use super::field::Field;
use crate::catalog::Words;

pub struct EventName {
    pub words: Words,
    /// Those that may name its subject.
    pub subject: Words,
    /// Those after the last dot, and those before it.
    pub action: Words,
    family: Words,
}

impl EventName {
    pub fn of(name: &str, fields: &[Field]) -> Self {
        let words = Words::of(name);
        let (family, action) = name.rsplit_once('.').unwrap_or((name, ""));
        // `workflow` only begins the subject, beside a `workflow_run`.
        let keys = fields.iter().filter_map(|field| field.owners.first());
        let named = Vec::from_iter(keys.filter(|key| key.0.len() > 1 && key.is_named_in(&words)));
        let only_begins = |word: &String| named.iter().any(|key| key.0.first() == Some(word));
        Self {
            subject: Words(
                words
                    .0
                    .iter()
                    .filter(|word| !only_begins(word))
                    .cloned()
                    .collect(),
            ),
            action: Words::of(action),
            family: Words::of(family),
            words,
        }
    }

    /// Whether the action is named after this key: `label` in `issues.labeled`.
    pub fn is_after(&self, key: &Words) -> bool {
        key.shares_stem_with(&self.action) && !key.is_named_in(&self.family)
    }
}

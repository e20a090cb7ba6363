//! Which events belong together. Two that a permission could tell apart never have the same key.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::{Derivation, SOURCE_EVENT};
use crate::catalog::{Decimal, FieldPath};
use crate::protocol::Event;

/// A hash of a key's values, long enough that nobody can make theirs equal another's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WindowKey(pub [u8; 16]);

pub fn key_of(event: &Event, derivation: &Derivation) -> WindowKey {
    let fields = &derivation.key;
    if event.erased_at.is_some()
        && let Some(stored) = event.window_keys.get(&name_of(fields))
    {
        return WindowKey(*stored);
    }
    let mut hash = Sha256::new();
    hash.update(serde_json::json!(event.principals).to_string());
    for field in fields {
        let values = values_of(field, event, derivation);
        if matches!(&*values, "[]" | "[null]") && derivation.by.contains(field) {
            hash.update(event.nonce);
        }
        hash.update(values);
    }
    let digest = hash.finalize();
    WindowKey(std::array::from_fn(|index| digest[index]))
}

/// The `window_keys` of an event that is about to lose a principal. Its own principals would no longer lead to its windows.
pub fn keys_after_erasure<'a>(
    event: &Event,
    derivations: impl Iterator<Item = &'a Derivation>,
) -> BTreeMap<String, [u8; 16]> {
    let own = derivations.filter(|one| one.source.includes(&event.name));
    let keys = own.map(|one| (name_of(&one.key), key_of(event, one).after_erasure().0));
    keys.collect()
}

impl Derivation {
    /// Whether the event is of a source, is not erased, and has this key.
    pub fn files_under(&self, key: WindowKey, event: &Event) -> bool {
        self.source.includes(&event.name) && !event.is_erased() && key_of(event, self) == key
    }
}

impl WindowKey {
    /// Another key, so that a later event for the erased principal cannot join the window and bring it the others.
    pub fn after_erasure(self) -> Self {
        let digest = Sha256::digest(self.0);
        Self(std::array::from_fn(|index| digest[index]))
    }
}

fn name_of(fields: &[FieldPath]) -> String {
    serde_json::json!(fields).to_string()
}

/// Equal for payloads that agree in this field.
pub fn fingerprint_of(field: &FieldPath, event: &Event, derivation: &Derivation) -> u64 {
    let hash = Sha256::digest(values_of(field, event, derivation));
    hash.first_chunk().copied().map_or(0, u64::from_be_bytes)
}

fn values_of(field: &FieldPath, event: &Event, derivation: &Derivation) -> String {
    match field.steps() {
        [only] if only == SOURCE_EVENT && derivation.source.are_several() => event.name.clone(),
        _ => values_at(field, &event.data),
    }
}

/// A path through an array has several, and a missing field none.
fn values_at(field: &FieldPath, payload: &RawValue) -> String {
    let mut values = BTreeSet::new();
    field.any_as_written(payload, &mut |value| {
        values.insert(canonical(value));
        false
    });
    format!("[{}]", Vec::from_iter(values).join(","))
}

/// One spelling for each value, with an array as a set. Numbers keep the digits that a float lacks.
fn canonical(value: &RawValue) -> String {
    let text = value.get();
    let respelled = match text.as_bytes().first() {
        Some(b'[') => serde_json::from_str(text).ok().map(|items: Vec<_>| {
            let items = BTreeSet::from_iter(items.into_iter().map(canonical));
            format!("[{}]", Vec::from_iter(items).join(","))
        }),
        Some(b'{') => serde_json::from_str(text)
            .ok()
            .map(|members: BTreeMap<String, _>| {
                let member =
                    |(name, value)| format!("{}:{}", Value::String(name), canonical(value));
                format!(
                    "{{{}}}",
                    Vec::from_iter(members.into_iter().map(member)).join(",")
                )
            }),
        Some(b'"') if text.contains('\\') => text.parse().ok().map(|text: Value| text.to_string()),
        Some(b'-' | b'0'..=b'9') => Decimal::parse(text).map(|number| number.to_string()),
        _ => None,
    };
    respelled.unwrap_or_else(|| text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(path: &str, payload: &str) -> String {
        let path = FieldPath::try_from(path.to_owned()).unwrap();
        values_at(&path, serde_json::from_str(payload).unwrap())
    }

    #[test]
    fn values_are_equal_only_where_they_differ_in_spelling() {
        let groups: [&[&str]; _] = [
            &["1", "1.0", "10e-1"],
            &["-1"],
            &[r#""1""#, r#""\u0031""#],
            &["[1]", "[1,1.0]"],
            &[r#"["a","b"]"#, r#"["b","a","b"]"#],
            &[r#"["a\",\"b"]"#],
            &["9007199254740992"],
            &["9007199254740993"],
            &[r#"{"x":1,"y":2}"#, r#"{"y":2,"x":1}"#],
            &["null"],
            &["[]"],
        ];
        let mut seen = BTreeSet::from([values("a", "{}")]);
        for group in groups {
            let each = group
                .iter()
                .map(|one| values("a", &format!(r#"{{"a":{one}}}"#)));
            let spellings = BTreeSet::from_iter(each);
            assert_eq!(spellings.len(), 1, "{group:?}");
            assert!(
                spellings.into_iter().all(|one| seen.insert(one)),
                "{group:?}"
            );
        }
    }

    #[test]
    fn a_path_through_an_array_gives_a_set() {
        assert_eq!(
            values("a.b", r#"{"a":[{"b":"y"},{"b":"x"},{"b":"y"},{}]}"#),
            r#"["x","y"]"#
        );
    }
}

//! `keep`, `clip` and `untrusted`, applied to a payload's text. What stays keeps its order and spelling.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde_json::value::{RawValue, to_raw_value};

use super::{Declaration, FieldPath, visible};

const MAX_ID_LENGTH: usize = 128;

/// What becomes of one value, and through `members` of those inside it. It goes through arrays, as a path does.
#[derive(Debug, Default, PartialEq)]
pub struct Trim {
    pub(super) members: IndexMap<String, Trim>,
    /// Whether members that are not listed stay.
    pub(super) keeps_rest: bool,
    pub(super) most_chars: Option<usize>,
    /// It holds for all that lies inside too, with the keys of a map.
    pub(super) is_untrusted: bool,
}

impl Trim {
    /// `None` for a type that takes payloads as they come.
    pub(super) fn of<Payload>(declared: &Declaration<Payload>) -> Option<Self> {
        let mut root = Self::keeping(declared.keep.as_deref().unwrap_or_default());
        root.keeps_rest = declared.keep.is_none();
        for (path, most) in &declared.clip {
            root.at(path).most_chars = Some(most.get());
        }
        for path in &declared.untrusted {
            root.at(path).distrust();
        }
        (!root.changes_nothing()).then_some(root)
    }

    /// It leaves this field too.
    pub(super) fn sparing(mut self, field: &FieldPath) -> Self {
        self.at(field).keeps_rest = true;
        self
    }

    fn distrust(&mut self) {
        self.is_untrusted = true;
        self.members.values_mut().for_each(Self::distrust);
    }

    /// For a member that is not listed, and stays.
    fn of_the_rest(&self) -> Self {
        Self {
            keeps_rest: self.keeps_rest,
            is_untrusted: self.is_untrusted,
            ..Self::default()
        }
    }

    /// Leaves these fields and no others.
    pub fn keeping(fields: &[FieldPath]) -> Self {
        // Shortest first, so that what lies inside a kept field inherits that.
        let (mut root, mut kept) = (Self::default(), Vec::from_iter(fields));
        kept.sort_by_key(|path| path.steps().len());
        for path in kept {
            root.at(path).keeps_rest = true;
        }
        root
    }

    fn at(&mut self, path: &FieldPath) -> &mut Self {
        path.steps().iter().fold(self, |parent, step| {
            let new = parent.of_the_rest();
            parent.members.entry(step.clone()).or_insert(new)
        })
    }

    pub(super) fn changes_nothing(&self) -> bool {
        self.keeps_rest
            && !self.is_untrusted
            && self.most_chars.is_none()
            && self.members.is_empty()
    }

    /// A null or an id in place of an object stays, since it is all that there is of that object. Other text
    /// there may be the whole object, encoded.
    pub fn apply<'a>(&self, json: &'a RawValue) -> serde_json::Result<Cow<'a, RawValue>> {
        match json.get().as_bytes().first() {
            _ if self.changes_nothing() => Ok(Cow::Borrowed(json)),
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(json.get())?;
                let items = items.into_iter().map(|item| self.apply(item));
                to_raw_value(&items.collect::<Result<Vec<_>, _>>()?).map(Cow::Owned)
            }
            Some(b'{') => {
                let members: IndexMap<String, &RawValue> = serde_json::from_str(json.get())?;
                let mut kept = IndexMap::new();
                for (key, value) in members {
                    match self.members.get(&key) {
                        Some(trim) => kept.insert(key, trim.apply(value)?),
                        None if self.keeps_rest && self.is_untrusted => {
                            // A key that is cleaned must not take the place of another.
                            let (seen, value) = (visible(&key), self.of_the_rest().apply(value)?);
                            let is_free = seen == key
                                || !self.members.contains_key(&*seen) && !kept.contains_key(&*seen);
                            is_free
                                .then(|| kept.insert(seen.into_owned(), value))
                                .flatten()
                        }
                        None if self.keeps_rest => kept.insert(key, Cow::Borrowed(value)),
                        None => None,
                    };
                }
                to_raw_value(&kept).map(Cow::Owned)
            }
            Some(b'"') if !self.keeps_rest && !is_like_an_id(json)? => {
                Ok(Cow::Borrowed(RawValue::NULL))
            }
            Some(b'"') if self.most_chars.is_some() || self.is_untrusted => {
                let text: String = serde_json::from_str(json.get())?;
                let seen = match self.is_untrusted {
                    true => visible(&text),
                    false => Cow::Borrowed(&*text),
                };
                match clip(&seen, self.most_chars.unwrap_or(usize::MAX)) {
                    left if left == text => Ok(Cow::Borrowed(json)),
                    // A cut can leave a joiner with nothing to join.
                    left if self.is_untrusted => to_raw_value(&visible(&left)).map(Cow::Owned),
                    left => to_raw_value(&left).map(Cow::Owned),
                }
            }
            _ => Ok(Cow::Borrowed(json)),
        }
    }
}

pub(super) fn is_like_an_id(string: &RawValue) -> serde_json::Result<bool> {
    let text: String = serde_json::from_str(string.get())?;
    let is_structure = |c: char| c.is_whitespace() || "\"'{}[]".contains(c);
    Ok(text.chars().count() <= MAX_ID_LENGTH && !text.contains(is_structure))
}

/// At most that many characters, the last being `…` if any were cut.
pub fn clip(text: &str, most: usize) -> Cow<'_, str> {
    let mut ends = text.char_indices().skip(most.saturating_sub(1));
    match (ends.next(), ends.next()) {
        (Some((cut, _)), Some(_)) => format!("{}…", &text[..cut]).into(),
        _ => text.into(),
    }
}

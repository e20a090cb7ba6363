//! `PATH=VALUE`, by which a search and an erasure select events.

use std::fmt;
use std::str::FromStr;

use serde_json::value::RawValue;
use serde_json::{Number, Value};

use crate::catalog::{Decimal, FieldPath};

/// The field has this value, or is an array that holds it. `42` and `"42"` are one value, as ids are written both ways.
#[derive(Clone, Debug)]
pub struct FieldTest {
    pub path: FieldPath,
    pub text: String,
    number: Option<Decimal>,
    /// The text in one case, where case does not count.
    folded: Option<String>,
}

impl FieldTest {
    pub fn new(path: FieldPath, text: String) -> Self {
        let number = text.parse::<Number>().ok().and(Decimal::parse(&text));
        Self {
            path,
            text,
            number,
            folded: None,
        }
    }

    pub fn ignore_case(&mut self) {
        self.folded = Some(fold_case(&self.text));
    }

    pub fn minds_case(&self) -> bool {
        self.folded.is_none()
    }

    pub fn is_number_or_boolean(&self) -> bool {
        self.number.is_some() || self.text.parse::<bool>().is_ok()
    }

    pub fn holds(&self, payload: &RawValue) -> bool {
        // Most payloads can be ruled out unparsed. A number or an escape may be spelled in other ways.
        let json = payload.get();
        let has_text = || match &self.folded {
            Some(folded) => fold_case(json).contains(folded),
            None => json.contains(&self.text),
        };
        let may_hold = self.number.is_some() || json.contains('\\') || has_text();
        may_hold
            && self
                .path
                .any_as_written(payload, &mut |value| self.equals(value))
    }

    fn equals(&self, value: &RawValue) -> bool {
        let json = value.get();
        match json.as_bytes().first() {
            Some(b'"') => serde_json::from_str(json).is_ok_and(|text: String| self.is_text(&text)),
            Some(b'[') => serde_json::from_str(json)
                .is_ok_and(|items: Vec<&RawValue>| items.iter().any(|item| self.equals(item))),
            Some(b'-' | b'0'..=b'9') => {
                self.number.is_some() && self.number == Decimal::parse(json)
            }
            _ => self.is_text(json),
        }
    }

    fn is_text(&self, text: &str) -> bool {
        match &self.folded {
            Some(folded) => fold_case(text) == *folded,
            None => text == self.text,
        }
    }
}

/// Down and then up, so that `ẞ`, `ß` and `ss` are one, and both small sigmas.
pub(super) fn fold_case(text: &str) -> String {
    text.to_lowercase().to_uppercase()
}

impl FromStr for FieldTest {
    type Err = String;

    fn from_str(test: &str) -> Result<Self, String> {
        let (path, text) = split_test(test)
            .ok_or("write PATH=VALUE, as in customer.id=42. Only equality can be tested")?;
        Ok(Self::new(path.to_owned().try_into()?, text))
    }
}

/// At the first `=` outside quotes. A value may be in JSON's quotes, which keep its spaces.
pub(super) fn split_test(test: &str) -> Option<(&str, String)> {
    let is_outside_quotes = |&(at, _): &(usize, &str)| {
        let quotes = test[..at].replace("\\\"", "").matches('"').count();
        quotes.is_multiple_of(2)
    };
    let (at, _) = test.match_indices('=').find(is_outside_quotes)?;
    let (path, value) = (test[..at].trim(), test[at + 1..].trim());
    Some(match value.parse() {
        Ok(Value::String(unquoted)) => (path, unquoted),
        _ => (path, value.to_owned()),
    })
}

/// All in quotes, so that it parses to the same test whatever its keys hold.
impl fmt::Display for FieldTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |text: &String| Value::from(text.as_str()).to_string();
        let steps = Vec::from_iter(self.path.steps().iter().map(quoted));
        write!(f, "{}={}", steps.join("."), quoted(&self.text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_found_however_it_is_spelled_and_no_other() {
        let payload = r#"{"n":1.50,"id":"42","big":9007199254740993,"s":"caf\u00e9 a\/b","ok":true,"zip":7,
            "tags":["x",["y"]],"items":[{"k":"a=b"}],"a=b":{"c.d":""}}"#;
        let payload: &RawValue = serde_json::from_str(payload).unwrap();
        for (test, holds) in [
            ("n=15e-1", true),
            (" id = 42 ", true),
            (r#"id="42""#, true),
            ("id=42.0", false),
            ("big=9007199254740993", true),
            ("big=9007199254740992", false),
            ("s=café a/b", true),
            ("s=café", false),
            ("ok=true", true),
            ("zip=007", false),
            ("tags=y", true),
            ("items.k=a=b", true),
            (r#""a=b"."c.d"="#, true),
            ("missing=", false),
        ] {
            let parsed: FieldTest = test.parse().unwrap();
            let sent_on: FieldTest = parsed.to_string().parse().unwrap();
            assert_eq!(
                [parsed.holds(payload), sent_on.holds(payload)],
                [holds; 2],
                "{test}"
            );
        }
    }
}

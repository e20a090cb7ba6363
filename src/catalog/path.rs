use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::trim::is_like_an_id;
use crate::protocol::Event;

/// With what surrounds it in a filter, this stays within the 16 levels that Outpost allows.
const MAX_STEPS: usize = 8;

/// A dotted path into a payload. As in Outpost's filters, it goes through every element of an array.
/// A key that needs it is quoted as in JSON: `fields."System.State"`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct FieldPath(
    Arc<[String]>,
    /// As it was written, if that was with quotes.
    Option<Arc<String>>,
);

impl FieldPath {
    /// `None` for no steps, or too many.
    pub fn of(steps: &[String]) -> Option<Self> {
        (1..=MAX_STEPS)
            .contains(&steps.len())
            .then(|| Self(steps.into(), None))
    }

    pub fn top_level(name: &str) -> Self {
        Self([name.to_owned()].into(), None)
    }

    /// For a path that was written with quotes, the one in which they are part of the keys.
    pub fn with_literal_quotes(&self) -> Option<Self> {
        Self::of(&Vec::from_iter(
            self.1.as_ref()?.split('.').map(str::to_owned),
        ))
    }

    pub fn steps(&self) -> &[String] {
        &self.0
    }

    /// Whether `other` is this field or lies inside it.
    pub fn covers(&self, other: &Self) -> bool {
        other.0.starts_with(&self.0)
    }

    /// Whether it is one of `others`, lies inside one, or holds one.
    pub fn overlaps_any(&self, others: &[Self]) -> bool {
        (others.iter()).any(|other| other.covers(self) || self.covers(other))
    }

    /// Whether any value at this path passes `test`.
    pub fn any<'a>(&self, event: &'a Event, test: impl FnMut(&'a Value) -> bool) -> bool {
        self.any_under(|name| event.field(name), test)
    }

    pub fn values<'a>(&self, event: &'a Event) -> Vec<&'a Value> {
        let mut values = Vec::new();
        self.any(event, |value| {
            values.push(value);
            false
        });
        values
    }

    /// What `make` gave when it was first asked about this field of the event.
    pub(super) fn memo<'a, T: Any + Send + Sync>(
        &self,
        event: &'a Event,
        make: impl Fn() -> T,
    ) -> &'a T {
        event.fields.memo(&self.0, make)
    }

    /// As `any`, in an object whose members `top_level` gives by their names.
    pub fn any_under<'a>(
        &self,
        top_level: impl FnOnce(&str) -> Option<&'a Value>,
        mut test: impl FnMut(&'a Value) -> bool,
    ) -> bool {
        let Some((first, rest)) = self.0.split_first() else {
            return false;
        };
        top_level(first).is_some_and(|member| any_at(member, rest, &mut test))
    }

    /// As `any`, on the payload's text.
    pub fn any_as_written(
        &self,
        payload: &RawValue,
        test: &mut impl FnMut(&RawValue) -> bool,
    ) -> bool {
        any_written_at(payload, &self.0, test)
    }

    /// As `any`, on a payload that is parsed.
    pub fn any_in<'a>(&self, payload: &'a Value, mut test: impl FnMut(&'a Value) -> bool) -> bool {
        any_at(payload, &self.0, &mut test)
    }

    /// `payload` without this field. All else keeps its order and spelling.
    pub fn remove_from(&self, payload: &RawValue) -> serde_json::Result<Box<RawValue>> {
        without(payload, &self.0).map(Cow::into_owned)
    }
}

fn any_at<'a>(
    value: &'a Value,
    steps: &[String],
    test: &mut impl FnMut(&'a Value) -> bool,
) -> bool {
    match (steps, value) {
        ([], _) => test(value),
        (_, Value::Array(items)) => items.iter().any(|item| any_at(item, steps, test)),
        ([step, rest @ ..], _) => value
            .get(step)
            .is_some_and(|child| any_at(child, rest, test)),
    }
}

fn any_written_at(
    json: &RawValue,
    steps: &[String],
    test: &mut impl FnMut(&RawValue) -> bool,
) -> bool {
    let [step, rest @ ..] = steps else {
        return test(json);
    };
    if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json.get()) {
        return items.iter().any(|item| any_written_at(item, steps, test));
    }
    let members: IndexMap<String, &RawValue> = serde_json::from_str(json.get()).unwrap_or_default();
    members
        .get(step)
        .is_some_and(|child| any_written_at(child, rest, test))
}

fn without<'a>(json: &'a RawValue, steps: &[String]) -> serde_json::Result<Cow<'a, RawValue>> {
    match (steps, json.get().as_bytes().first()) {
        (_, Some(b'[')) => {
            let items: Vec<&RawValue> = serde_json::from_str(json.get())?;
            let items: Vec<_> = items
                .into_iter()
                .map(|item| without(item, steps))
                .collect::<Result<_, _>>()?;
            to_raw_value(&items).map(Cow::Owned)
        }
        ([step, rest @ ..], Some(b'{')) => {
            let members: IndexMap<String, &RawValue> = serde_json::from_str(json.get())?;
            let mut kept = IndexMap::new();
            for (key, value) in members {
                if key != *step {
                    kept.insert(key, Cow::Borrowed(value));
                } else if !rest.is_empty() {
                    kept.insert(key, without(value, rest)?);
                }
            }
            to_raw_value(&kept).map(Cow::Owned)
        }
        ([_, ..], Some(b'"')) if !is_like_an_id(json)? => Ok(Cow::Borrowed(RawValue::NULL)),
        _ => Ok(Cow::Borrowed(json)),
    }
}

impl TryFrom<String> for FieldPath {
    type Error = String;

    fn try_from(dotted: String) -> Result<Self, String> {
        let (mut steps, mut rest) = (Vec::new(), Some(dotted.as_str()));
        while let Some(text) = rest {
            let (step, after) = match quoted_key(text) {
                Some(quoted) => quoted,
                None => match text.split_at(text.find('.').unwrap_or(text.len())) {
                    ("", _) => {
                        return Err(format!(
                            "{dotted:?} is no dotted path; write it like \"customer.country\""
                        ));
                    }
                    (step, _) if step.starts_with('$') => {
                        return Err(format!(
                            "Outpost would read the $ in {dotted:?} as an operator; rename the field, or quote its key"
                        ));
                    }
                    (step, after) => (step.to_owned(), after),
                },
            };
            steps.push(step);
            rest = after.strip_prefix('.');
        }
        if steps.len() > MAX_STEPS {
            return Err(format!(
                "{dotted:?} is more than {MAX_STEPS} deep; copy the field nearer the top"
            ));
        }
        Ok(Self(
            steps.into(),
            dotted.contains('"').then(|| dotted.into()),
        ))
    }
}

/// The first key and what follows it, if the whole key is in quotes.
fn quoted_key(text: &str) -> Option<(String, &str)> {
    let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
    let key = text.starts_with('"').then(|| strings.next())??.ok()?;
    let after = text.get(strings.byte_offset()..)?;
    (after.is_empty() || after.starts_with('.')).then_some((key, after))
}

impl PartialEq for FieldPath {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for FieldPath {}

impl Hash for FieldPath {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl Serialize for FieldPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let written = |step: &String| match step.is_empty()
            || step.contains('.')
            || step.starts_with(['"', '$'])
        {
            true => Value::from(step.as_str()).to_string(),
            false => step.clone(),
        };
        f.write_str(&Vec::from_iter(self.0.iter().map(written)).join("."))
    }
}

impl schemars::JsonSchema for FieldPath {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "FieldPath".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": "string" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_quoted_where_it_needs_it() {
        for (written, steps) in [
            (r#"fields."System.State""#, &["fields", "System.State"][..]),
            (r#""$ref"."".a"#, &["$ref", "", "a"]),
            (r#"size.5".a b"#, &["size", "5\"", "a b"]),
            (r#""\"a""#, &["\"a"]),
        ] {
            let path = FieldPath::try_from(written.to_owned()).unwrap();
            assert_eq!(path.steps(), steps);
            assert_eq!(path.to_string(), written);
        }
    }

    #[test]
    fn removing_goes_through_arrays_and_respells_nothing() {
        let payload =
            r#"{"z":1.50,"a":[{"k":1,"\u006b":2,"n":9007199254740993},7,[{"k":3}]],"k":1e2}"#;
        let path = FieldPath::try_from("a.k".to_owned()).unwrap();
        let rest = path
            .remove_from(serde_json::from_str(payload).unwrap())
            .unwrap();
        assert_eq!(
            rest.get(),
            r#"{"z":1.50,"a":[{"n":9007199254740993},7,[{}]],"k":1e2}"#
        );
    }
}

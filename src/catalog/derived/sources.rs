use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::catalog::{FieldPath, Glob};

/// Where a type with several sources has the name of each event's own.
pub const SOURCE_EVENT: &str = "sourceEvent";
const NAMES_SHOWN: usize = 5;

/// A derived type's `from`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, try_from = "Value")]
pub enum Sources {
    One(String),
    /// Names and globs as it is declared, and sorted names in a catalog. It may have only one.
    Several(Vec<String>),
}

impl Sources {
    pub fn names(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }

    pub fn includes(&self, name: &str) -> bool {
        self.names().iter().any(|one| one == name)
    }

    pub fn are_several(&self) -> bool {
        matches!(self, Self::Several(_))
    }

    /// The name to read the log by, where one will do.
    pub fn only(&self) -> Option<&str> {
        self.names()
            .first()
            .filter(|_| self.names().len() == 1)
            .map(String::as_str)
    }

    /// Whether a series that read `older` can go on with these.
    pub fn can_follow(&self, older: &Self) -> bool {
        older.names().iter().any(|name| self.includes(name))
    }

    /// Of a declaration.
    pub(in crate::catalog) fn select(&self, name: &str) -> bool {
        self.names().iter().any(|one| selects(one, name))
    }
}

pub(super) fn selects(pattern: &str, name: &str) -> bool {
    pattern == name
        || Glob::is_pattern(pattern) && Glob::new(pattern).is_some_and(|glob| glob.matches(name))
}

pub fn source_event_field() -> FieldPath {
    FieldPath::top_level(SOURCE_EVENT)
}

/// It takes the place of any that the publisher sent.
pub fn with_source_event(name: &str, payload: &RawValue) -> serde_json::Result<Box<RawValue>> {
    let mut members: IndexMap<String, &RawValue> = serde_json::from_str(payload.get())?;
    let name = to_raw_value(name)?;
    members.shift_insert(0, SOURCE_EVENT.into(), &name);
    to_raw_value(&members)
}

impl TryFrom<Value> for Sources {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(glob) if Glob::is_pattern(&glob) => Ok(Self::Several(vec![glob])),
            Value::String(name) => Ok(Self::One(name)),
            list => (serde_json::from_value(list).ok())
                .filter(|names: &Vec<_>| !names.is_empty())
                .map(Self::Several)
                .ok_or(
                    r#"write a name, or a list of names and globs such as ["issues.*", "push"]"#,
                ),
        }
    }
}

impl fmt::Display for Sources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.names().split_at_checked(NAMES_SHOWN) {
            Some((first, rest @ [_, _, ..])) => {
                write!(f, "{} and {} more", first.join(", "), rest.len())
            }
            _ => f.write_str(&self.names().join(", ")),
        }
    }
}

impl schemars::JsonSchema for Sources {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Sources".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": ["string", "array"], "items": { "type": "string" }, "minItems": 1 })
    }
}

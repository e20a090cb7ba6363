//! An `[[events]]` table as its author wrote it.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::{Audience, FieldPath};
use crate::protocol::DeliveryMode;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EventDeclaration {
    pub name: String,
    pub description: Option<String>,
    pub audience: Option<Audience>,
    pub delivery: Option<Vec<DeliveryMode>>,
    /// A file name, or the schema itself.
    pub payload_schema: Option<Value>,
    #[serde(default)]
    pub arguments: IndexMap<String, ArgumentDeclaration>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ArgumentDeclaration {
    pub schema: serde_json::Map<String, Value>,
    pub description: Option<String>,
    #[serde(default)]
    pub required: bool,
    pub field: Option<FieldPath>,
    #[serde(rename = "match")]
    pub operator: Option<Operator>,
    pub fields: Option<Vec<FieldPath>>,
    pub separator: Option<String>,
    pub omit: Option<Vec<FieldPath>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operator {
    Eq,
    In,
    Gt,
    Gte,
    Lt,
    Lte,
    Prefix,
    Suffix,
    Contains,
}

/// What is wrong with one key of an event type, and what to do about it.
#[derive(Debug)]
pub struct Mistake {
    pub key: String,
    pub remedy: String,
}

impl Mistake {
    pub fn new(key: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            remedy: remedy.into(),
        }
    }

    pub fn within(self, parent: &str) -> Self {
        Self {
            key: format!("{parent}.{}", self.key),
            ..self
        }
    }
}

pub fn read(entry: &toml::Value) -> Result<EventDeclaration, Mistake> {
    serde_path_to_error::deserialize(entry.clone()).map_err(|error| {
        let key = error.path().to_string();
        Mistake::new(
            if key == "." { "name".into() } else { key },
            error.inner().message(),
        )
    })
}

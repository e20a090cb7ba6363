//! An event type as its author declared it, wherever that was written down.

use std::num::NonZeroUsize;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::derived::Sources;
use super::{Audience, Budget, FieldPath};
use crate::clock::DurationText;
use crate::protocol::DeliveryMode;

/// `Payload` stands for the payload schema: a file name in a configuration, a hash in the store, and the
/// schema itself in a catalog.
///
/// The store keeps this as JSON and knows a catalog by its hash. So absent keys are left out, and a key
/// that a later release adds changes no hash.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Declaration<Payload> {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// What to use instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deprecated: Option<String>,
    pub audience: Option<Audience>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Vec<DeliveryMode>>,
    pub payload_schema: Option<Payload>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep: Option<Vec<FieldPath>>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    #[schemars(with = "IndexMap<String, NonZeroUsize>")]
    pub clip: IndexMap<FieldPath, NonZeroUsize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untrusted: Vec<FieldPath>,
    /// The only kept fields whose descriptions agents get.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub describe: Option<Vec<FieldPath>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub payload_check: PayloadCheck,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,
    #[serde(
        default,
        with = "humantime_serde",
        skip_serializing_if = "Option::is_none"
    )]
    #[schemars(with = "Option<DurationText>")]
    pub max_age: Option<Duration>,
    #[serde(default)]
    pub arguments: IndexMap<String, ArgumentDeclaration>,
    /// This and the rest declare a derived type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Sources>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by: Vec<FieldPath>,
    #[serde(
        default,
        with = "humantime_serde",
        skip_serializing_if = "Option::is_none"
    )]
    #[schemars(with = "Option<DurationText>")]
    pub debounce: Option<Duration>,
    #[serde(
        default,
        with = "humantime_serde",
        skip_serializing_if = "Option::is_none"
    )]
    #[schemars(with = "Option<DurationText>")]
    pub max_wait: Option<Duration>,
    #[serde(
        default,
        with = "humantime_serde",
        skip_serializing_if = "Option::is_none"
    )]
    #[schemars(with = "Option<DurationText>")]
    pub cooldown: Option<Duration>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<FieldPath>,
    #[serde(
        default,
        with = "humantime_serde",
        skip_serializing_if = "Option::is_none"
    )]
    #[schemars(with = "Option<DurationText>")]
    pub digest: Option<Duration>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub burst: Option<Burst>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Burst {
    pub count: usize,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "DurationText")]
    pub within: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArgumentDeclaration {
    /// A catalog fills in the one that the field and the match imply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<serde_json::Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default)]
    pub required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<Fields>,
    #[serde(rename = "match", skip_serializing_if = "Option::is_none")]
    pub operator: Option<Operator>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<Vec<FieldPath>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub separator: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omit: Option<Vec<FieldPath>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ignore_case: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub negate: bool,
    #[serde(rename = "as", skip_serializing_if = "Option::is_none")]
    pub reading: Option<Reading>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(skip)]
    pub resolved: Resolved,
}

/// What a catalog read in the payload schema, so that a replica need not. No author writes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Resolved {
    #[serde(default, skip_serializing_if = "is_default")]
    pub in_array: bool,
    /// The field's enum, for `as = "enum"`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub order: Vec<Value>,
}

/// One field, or several of which any may match.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct Fields(pub Vec<FieldPath>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PayloadCheck {
    #[default]
    Strict,
    Warn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Reading {
    Decimal,
    Time,
    Enum,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl TryFrom<Value> for Fields {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let path = |value| match value {
            Value::String(dotted) => FieldPath::try_from(dotted),
            _ => Err("write a dotted path, or a list of at least one".to_owned()),
        };
        match value {
            Value::Array(all) if !all.is_empty() => all.into_iter().map(path).collect(),
            one => path(one).map(|path| vec![path]),
        }
        .map(Self)
    }
}

impl From<Fields> for Value {
    fn from(Fields(paths): Fields) -> Self {
        match &paths[..] {
            [one] => one.to_string().into(),
            several => several.iter().map(FieldPath::to_string).collect(),
        }
    }
}

impl ArgumentDeclaration {
    pub fn operator(&self) -> Operator {
        self.operator.unwrap_or(Operator::Eq)
    }

    pub fn default_value(&self) -> Option<&Value> {
        self.schema.as_ref()?.get("default")
    }

    /// Whether every subscriber has a value of it, by which a hook may decide.
    pub fn is_always_given(&self) -> bool {
        self.required || self.default_value().is_some()
    }

    /// The fields that it tests.
    pub fn tested(&self) -> impl Iterator<Item = &FieldPath> {
        let either = self.field.iter().flat_map(|fields| &fields.0);
        either.chain(self.fields.iter().flatten())
    }

    /// Each path, with the key that holds it.
    pub fn paths_mut(&mut self) -> impl Iterator<Item = (&'static str, &mut FieldPath)> {
        let lists = [
            ("field", self.field.as_mut().map(|fields| &mut fields.0)),
            ("fields", self.fields.as_mut()),
            ("omit", self.omit.as_mut()),
        ];
        lists
            .into_iter()
            .flat_map(|(key, paths)| paths.into_iter().flatten().map(move |path| (key, path)))
    }
}

impl<Payload> Declaration<Payload> {
    /// As agents read it. Clients cut a long one short, so a deprecation comes first.
    pub(super) fn full_description(&self) -> Result<Option<String>, Mistake> {
        let Some(advice) = self.deprecated.as_deref().map(str::trim) else {
            return Ok(self.description.clone());
        };
        if advice.is_empty() {
            let remedy = r#"say what to use instead, as in "Use ticket.created.""#;
            return Err(Mistake::new("deprecated", remedy));
        }
        let parts = [advice, "This event type is deprecated."].into_iter();
        let parts = Vec::from_iter(parts.chain(self.description.as_deref()));
        Ok(Some(parts.join(" ")))
    }

    /// With `keep`, the only fields of which its schema is asked anything.
    pub fn named_fields(&self) -> Option<Vec<FieldPath>> {
        let omitted = self.arguments.values().flat_map(|one| &one.omit).flatten();
        let named = self.keep.as_ref()?.iter().chain(&self.untrusted);
        Some(named.chain(omitted).cloned().collect())
    }

    pub fn with_payload<Other>(self, payload_schema: Option<Other>) -> Declaration<Other> {
        Declaration {
            name: self.name,
            description: self.description,
            deprecated: self.deprecated,
            audience: self.audience,
            delivery: self.delivery,
            keep: self.keep,
            clip: self.clip,
            untrusted: self.untrusted,
            describe: self.describe,
            payload_check: self.payload_check,
            budget: self.budget,
            max_age: self.max_age,
            arguments: self.arguments,
            from: self.from,
            by: self.by,
            debounce: self.debounce,
            max_wait: self.max_wait,
            cooldown: self.cooldown,
            changed: self.changed,
            digest: self.digest,
            burst: self.burst,
            payload_schema,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
    Includes,
    Glob,
}

impl Operator {
    pub fn is_order(self) -> bool {
        matches!(self, Self::Gt | Self::Gte | Self::Lt | Self::Lte)
    }

    /// Whether it looks at a part of a string, or of any string in an array.
    pub fn is_textual(self) -> bool {
        matches!(
            self,
            Self::Prefix | Self::Suffix | Self::Includes | Self::Glob
        )
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Eq => "is",
            Self::In => "is one of",
            Self::Gt => ">",
            Self::Gte => ">=",
            Self::Lt => "<",
            Self::Lte => "<=",
            Self::Prefix => "starts with",
            Self::Suffix => "ends with",
            Self::Contains => "contains",
            Self::Includes => "includes",
            Self::Glob => "matches the glob",
        }
    }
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

    pub fn in_argument(self, name: &str) -> Self {
        self.within(&format!("arguments.{name}"))
    }

    pub fn of_event(self, name: &str) -> CatalogError {
        CatalogError {
            event: format!("{name:?}"),
            mistake: self,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("event {event}, key {}: {}", mistake.key, mistake.remedy)]
pub struct CatalogError {
    /// Its name in quotes, or its number where it has none.
    pub event: String,
    pub mistake: Mistake,
}

impl schemars::JsonSchema for Fields {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Fields".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": ["string", "array"], "items": { "type": "string" }, "minItems": 1 })
    }
}

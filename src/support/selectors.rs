//! Selectors as operators type and read them.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value, json};
use utoipa::ToSchema;

use super::SupportError;
use super::field_test::split_test;
use crate::store::Selector;

/// Without `arguments`, whose values are an agent's own.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct SelectorView {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = Object)]
    pub claims: Map<String, Value>,
    /// An event type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl From<&Selector> for SelectorView {
    fn from(selector: &Selector) -> Self {
        Self {
            principal: selector.principal.clone(),
            claims: selector.claims.clone(),
            name: selector.name.clone(),
        }
    }
}

/// Such as `alice, org_id=acme, on order.created`.
impl std::fmt::Display for SelectorView {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let claims = self.claims.iter().map(|(name, value)| match value {
            Value::String(text) => format!("{name}={text}"),
            other => format!("{name}={other}"),
        });
        let name = self.name.iter().map(|name| format!("on {name}"));
        let parts = Vec::from_iter(self.principal.iter().cloned().chain(claims).chain(name));
        f.write_str(&parts.join(", "))
    }
}

/// The `claims` of a selector, from `PATH=VALUE`. Half of that must not select everyone.
pub fn parse_claim(text: &str) -> Result<Map<String, Value>, SupportError> {
    let parts = split_test(text).filter(|(path, value)| !path.is_empty() && !value.is_empty());
    let (path, value) = parts.ok_or_else(|| {
        SupportError::Malformed("claim: write PATH=VALUE, as in org_id=acme".into())
    })?;
    // An integer equals its text already.
    let value = match (value.parse::<bool>(), value.parse::<Number>()) {
        (Ok(flag), _) => json!([value, flag]),
        (_, Ok(number)) if value.contains('.') && number.to_string() == value => {
            json!([value, number])
        }
        _ => value.into(),
    };
    Ok(Map::from_iter([(path.to_owned(), value)]))
}

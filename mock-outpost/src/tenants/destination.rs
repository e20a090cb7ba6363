use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Strings;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Destination {
    pub id: String,
    pub tenant_id: String,
    pub topics: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<Value>,
    pub config: Strings,
    pub credentials: Strings,
    #[serde(skip_serializing_if = "Strings::is_empty")]
    pub metadata: Strings,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    pub disabled_at: Option<DateTime<Utc>>,
}

impl Destination {
    pub fn takes_topic(&self, topic: &str) -> bool {
        matches!(topic, "" | "*") || self.topics.iter().any(|own| own == topic || own == "*")
    }

    pub fn url(&self) -> &str {
        self.config.get("url").map_or("", String::as_str)
    }

    pub fn custom_headers(&self) -> serde_json::Result<Strings> {
        match self.config.get("custom_headers") {
            Some(json) if !json.is_empty() => serde_json::from_str(json),
            _ => Ok(Strings::new()),
        }
    }

    pub fn secret(&self) -> Option<&str> {
        self.credentials.get("secret").map(String::as_str)
    }

    /// The secret that a rotation replaced, and when it stops signing.
    pub fn previous_secret(&self) -> Option<(&str, DateTime<Utc>)> {
        let until = self
            .credentials
            .get("previous_secret_invalid_at")?
            .parse()
            .ok()?;
        Some((self.credentials.get("previous_secret")?, until))
    }
}

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use indexmap::IndexSet;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::{Answer, ApiError, error::required};
use crate::simulation;
use crate::{
    event::random_id,
    filter,
    settings::Settings,
    tenants::{Destination, Strings},
};

const MAX_FILTER_DEPTH: usize = 16;

/// Absent leaves a field alone, and null clears it.
type Patch<T> = Option<Option<T>>;

/// The body that creates or changes a destination.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DestinationFields {
    id: Option<String>,
    r#type: Option<String>,
    topics: Option<Vec<String>>,
    #[serde(deserialize_with = "present")]
    filter: Patch<Map<String, Value>>,
    #[serde(deserialize_with = "present")]
    config: Patch<BTreeMap<String, Value>>,
    #[serde(deserialize_with = "present")]
    credentials: Patch<BTreeMap<String, Value>>,
    #[serde(deserialize_with = "present")]
    metadata: Patch<BTreeMap<String, Value>>,
    #[serde(deserialize_with = "present")]
    disabled_at: Patch<DateTime<Utc>>,
}

impl DestinationFields {
    pub fn create(mut self, tenant_id: String, settings: &Settings) -> Answer<Destination> {
        if required("type", self.r#type.take())? != "webhook" {
            return Err(ApiError::invalid("type failed invalid_type validation"));
        }
        if self.topics.is_none() {
            return Err(ApiError::invalid("topics is required"));
        }
        let id = self
            .id
            .take()
            .filter(|id| !id.is_empty())
            .unwrap_or_else(random_id);
        let mut destination = self.apply(
            Destination {
                id,
                tenant_id,
                ..Destination::default()
            },
            settings,
        )?;
        destination.created_at = destination.updated_at;
        destination.generate_missing_secret();
        destination
            .check_webhook(settings)
            .map_err(ApiError::invalid)?;
        Ok(destination)
    }

    pub fn update(self, existing: &Destination, settings: &Settings) -> Answer<Destination> {
        if !matches!(self.r#type.as_deref(), None | Some("" | "webhook")) {
            return Err(ApiError::unprocessable("type cannot be updated"));
        }
        let mut destination = self.apply(existing.clone(), settings)?;
        destination.default_rotation_end();
        destination
            .check_webhook(settings)
            .map_err(ApiError::invalid)?;
        Ok(destination)
    }

    fn apply(self, mut destination: Destination, settings: &Settings) -> Answer<Destination> {
        destination.updated_at = simulation::now();
        if let Some(topics) = self.topics {
            destination.topics = checked_topics(topics, settings)?;
        }
        if let Some(filter) = self.filter {
            destination.filter = filter.filter(|keys| !keys.is_empty()).map(Value::Object);
            if destination.filter.as_ref().map_or(0, filter::depth) > MAX_FILTER_DEPTH {
                return Err(ApiError::invalid(format!(
                    "filter must nest at most {MAX_FILTER_DEPTH} deep"
                )));
            }
        }
        if let Some(disabled_at) = self.disabled_at {
            if disabled_at > Some(destination.updated_at) {
                return Err(ApiError::unprocessable(
                    "disabled_at cannot be in the future",
                ));
            }
            destination.disabled_at = disabled_at;
        }
        merge(&mut destination.config, self.config);
        merge(&mut destination.credentials, self.credentials);
        merge(&mut destination.metadata, self.metadata);
        destination.drop_unknown_credentials();
        Ok(destination)
    }
}

fn checked_topics(topics: Vec<String>, settings: &Settings) -> Answer<Vec<String>> {
    let known = |topic: &String| !topic.contains('*') && settings.allows_topic(topic);
    if topics.is_empty() || (topics != ["*"] && !topics.iter().all(known)) {
        return Err(ApiError::unprocessable("validation failed: invalid topics"));
    }
    Ok(IndexSet::<_>::from_iter(topics).into_iter().collect())
}

fn merge(map: &mut Strings, patch: Patch<BTreeMap<String, Value>>) {
    if patch == Some(None) {
        map.clear();
    }
    for (key, value) in patch.flatten().unwrap_or_default() {
        match value {
            Value::Null => map.remove(&key),
            Value::String(text) => map.insert(key, text),
            other => map.insert(key, other.to_string()),
        };
    }
}

fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(field: D) -> Result<Patch<T>, D::Error> {
    Option::deserialize(field).map(Some)
}

use reqwest::Method;
use serde::{Deserialize, Serialize, Serializer};

use super::{Operation, OutpostError, Requests};
use crate::catalog::Occurrence;
use crate::clock::Timestamp;
use crate::protocol::ids::{Life, RECIPIENTS_KEY};
use crate::protocol::{Control, Tenant};

/// All that can be published, so that no payload leaves but through the gate.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Body<'a> {
    Event(Occurrence<'a>),
    Control(Control<'a>),
    /// For no subscriber: it finds out how Outpost is set, or whether it works.
    Trial {
        mcp_outpost_trial: &'a str,
    },
}

#[derive(Serialize)]
pub struct Publish<'a> {
    /// Becomes `webhook-id`. Outpost drops a publish whose id it has seen within the hour.
    pub id: &'a str,
    pub tenant_id: &'a Tenant,
    pub topic: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destination_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Recipients>,
    pub eligible_for_retry: bool,
    pub time: Timestamp,
    pub data: Body<'a>,
}

/// Outpost sends `metadata` as request headers, so it holds nothing else.
pub struct Recipients(String);

impl Recipients {
    pub fn new(lives: impl Iterator<Item = Life>) -> Self {
        Self(Vec::from_iter(lives.map(|life| life.to_string())).join(","))
    }
}

impl Serialize for Recipients {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([(RECIPIENTS_KEY, &self.0)])
    }
}

#[derive(Debug, Deserialize)]
pub struct Published {
    /// Outpost knew the id, and sent nothing this time.
    #[serde(default)]
    pub duplicate: bool,
    destination_ids: Option<Vec<String>>,
}

impl Published {
    /// The destinations that were enabled and whose filter matched.
    pub fn destinations(&self) -> &[String] {
        self.destination_ids.as_deref().unwrap_or_default()
    }

    pub fn reached(&self, destination_id: &str) -> bool {
        self.destinations().iter().any(|id| id == destination_id)
    }
}

impl Requests<'_> {
    pub async fn publish(self, publish: &Publish<'_>) -> Result<Published, OutpostError> {
        self.send(
            Operation::Publish,
            Method::POST,
            self.url(&["publish"]),
            publish,
        )
        .await
    }
}

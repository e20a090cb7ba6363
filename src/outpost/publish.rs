use reqwest::Method;
use serde::{Deserialize, Serialize};

use super::{Operation, OutpostError, Requests};
use crate::catalog::Occurrence;
use crate::clock::Timestamp;
use crate::protocol::Control;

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
    pub tenant_id: &'a str,
    pub topic: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destination_id: Option<&'a str>,
    pub eligible_for_retry: bool,
    pub time: Timestamp,
    pub data: Body<'a>,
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

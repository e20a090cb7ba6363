//! Who numbered an event. Two origins may use one id for different events.

use super::columns::columns;
use crate::protocol::ids;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Origin {
    /// Posted to the internal port with no `source`, or made here.
    #[default]
    Unnamed,
    /// A CloudEvent's `source`.
    CloudEvent(String),
    /// The name of a source.
    Outbox(String),
    Webhook(String),
}

/// An origin as the log holds it.
#[derive(Clone, PartialEq)]
pub(super) struct StoredOrigin {
    origin: String,
}
columns!(StoredOrigin { origin });

const CLOUD_EVENT: &str = "cloudevent:";

impl Origin {
    pub(super) fn stored(&self) -> StoredOrigin {
        let origin = match self {
            Self::Unnamed => String::new(),
            // A hash, since a `source` has any length and may name a person, whom no erasure would find here.
            Self::CloudEvent(source) => {
                format!("{CLOUD_EVENT}{}", ids::digest(16, &[source.as_bytes()]))
            }
            Self::Outbox(name) | Self::Webhook(name) => format!("source:{name}"),
        };
        StoredOrigin { origin }
    }
}

impl StoredOrigin {
    /// The id that an event of this origin gets where another origin has `id`. It must never change.
    pub fn suffixed(&self, id: &str) -> String {
        format!("{id}~{}", ids::digest(6, &[self.origin.as_bytes()]))
    }

    pub fn is_cloud_event(&self) -> bool {
        self.origin.starts_with(CLOUD_EVENT)
    }
}

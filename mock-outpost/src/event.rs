use std::{cell::OnceCell, collections::BTreeMap};

use chrono::{DateTime, FixedOffset, SecondsFormat};
use serde_json::{Value, json, value::RawValue};

use crate::{filter, tenants::Destination};

pub struct Event {
    pub id: String,
    pub tenant_id: String,
    pub topic: String,
    pub time: DateTime<FixedOffset>,
    pub eligible_for_retry: bool,
    pub metadata: BTreeMap<String, String>,
    /// The published `data`, as every attempt sends it.
    pub body: String,
}

impl Event {
    /// Tells whether a destination takes this event. The body is parsed at most once, for the first filter.
    pub fn matcher(&self) -> impl Fn(&Destination) -> bool {
        let subject = OnceCell::new();
        move |destination| {
            let passes = |wanted| filter::matches(wanted, subject.get_or_init(|| self.subject()));
            destination.disabled_at.is_none()
                && destination.takes_topic(&self.topic)
                && destination.filter.as_ref().is_none_or(passes)
        }
    }

    fn subject(&self) -> Value {
        let mut subject = json!({
            "id": self.id,
            "topic": self.topic,
            "time": self.time.to_rfc3339_opts(SecondsFormat::Secs, true),
            "metadata": self.metadata,
        });
        // Outpost filters data that it cannot read, such as 1e999, as if it were empty.
        subject["data"] = serde_json::from_str(&self.body).unwrap_or_else(|_| json!({}));
        subject
    }
}

/// JSON as Go passes it on: without whitespace, with HTML characters escaped, and otherwise as spelled.
pub fn encode_like_go(json: &RawValue) -> String {
    let mut encoded = String::with_capacity(json.get().len());
    let (mut in_string, mut escaped) = (false, false);
    for character in json.get().chars() {
        match character {
            ' ' | '\t' | '\r' | '\n' if !in_string => {}
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                encoded.push_str(&format!("\\u{:04x}", u32::from(character)));
            }
            _ => encoded.push(character),
        }
        in_string ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
    }
    encoded
}

pub fn random_id() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

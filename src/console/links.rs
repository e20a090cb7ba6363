//! The console's addresses. Each holds all that its page shows, so it can be shared.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::form_urlencoded::Serializer;

const IN_A_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'_').remove(b'-');

/// An empty value is left out.
pub fn with_query<'a>(path: &str, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let given = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    match Serializer::new(String::new()).extend_pairs(given).finish() {
        query if query.is_empty() => path.to_owned(),
        query => format!("{path}?{query}"),
    }
}

pub fn event(name: &str, id: &str) -> String {
    with_query("/console/event", [("name", name), ("id", id)])
}

pub fn events_of(name: &str) -> String {
    with_query("/console/events", [("name", name)])
}

pub fn event_type(name: &str) -> String {
    format!(
        "/console/catalog/{}",
        utf8_percent_encode(name, IN_A_SEGMENT)
    )
}

pub fn subscription(id: &str) -> String {
    format!(
        "/console/subscriptions/{}",
        utf8_percent_encode(id, IN_A_SEGMENT)
    )
}

pub fn subscriptions<'a>(filter: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    with_query("/console/subscriptions", filter)
}

/// One that has ended, where a later one may have its id.
pub fn life(id: &str, life: &str) -> String {
    with_query(&subscription(id), [("life", life)])
}

pub fn customer(claim: &str, value: &str) -> String {
    let is_plain = value.trim() == value && !value.starts_with('"');
    let value = if is_plain {
        value.into()
    } else {
        serde_json::json!(value).to_string()
    };
    subscriptions([("claim", &*format!("{claim}={value}"))])
}

//! A client has one token for both servers, so wherever the upstream names the scopes to ask for, ours are added.

use axum::http::header::{Entry, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue};
use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use crate::http::challenge_parameter;

/// `None` for what is no such document.
pub fn add_to_metadata(document: &[u8], ours: &[String]) -> Option<String> {
    let mut document: Map<String, Value> = serde_json::from_slice(document).ok()?;
    let theirs = document.get("scopes_supported").and_then(Value::as_array);
    let theirs = theirs.into_iter().flatten().filter_map(Value::as_str);
    let all = json!(union(theirs, ours));
    document.insert("scopes_supported".into(), all);
    serde_json::to_string(&document).ok()
}

/// Clients prefer a challenge's `scope` to the metadata's list. Without one they read that list.
pub fn add_to_challenges(headers: &mut HeaderMap, ours: &[String]) {
    let Entry::Occupied(mut challenges) = headers.entry(WWW_AUTHENTICATE) else {
        return;
    };
    for challenge in challenges.iter_mut().filter(|_| !ours.is_empty()) {
        let widened = challenge.to_str().ok().and_then(|text| widened(text, ours));
        if let Some(widened) = widened.and_then(|text| HeaderValue::try_from(text).ok()) {
            *challenge = widened;
        }
    }
}

fn widened(challenge: &str, ours: &[String]) -> Option<String> {
    let (range, theirs) = challenge_parameter(challenge, "scope")?;
    let all = union(theirs.split_whitespace(), ours).join(" ");
    let mut challenge = challenge.to_owned();
    challenge.replace_range(range, &format!("\"{all}\""));
    Some(challenge)
}

fn union<'a>(theirs: impl Iterator<Item = &'a str>, ours: &'a [String]) -> Vec<&'a str> {
    let all: IndexSet<_> = theirs.chain(ours.iter().map(String::as_str)).collect();
    Vec::from_iter(all)
}

//! Which headers cross from one connection to the next.

use axum::http::header::{CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, EXPECT, HOST, VIA};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue};

use crate::http::Peer;

const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
const OUR_HOP: &str = "1.1 mcp-outpost";
const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
const FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");

pub fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let mut kept = headers.clone();
    for name in listed(headers, CONNECTION).chain(HOP_BY_HOP) {
        kept.remove(name);
    }
    kept
}

/// The upstream is addressed by its own name, as the SDKs' guards against DNS rebinding demand. Ours has
/// checked the name that the client used.
pub fn onward(parts: &Parts) -> HeaderMap {
    let mut headers = end_to_end(&parts.headers);
    headers.remove(CONTENT_LENGTH);
    headers.remove(EXPECT);
    if let Some(host) = headers.remove(HOST) {
        headers.entry(FORWARDED_HOST).or_insert(host);
    }
    if let Some(Peer(peer)) = parts.extensions.get() {
        let peer = peer.to_string();
        let chain: Vec<_> = listed(&parts.headers, FORWARDED_FOR)
            .chain([peer.as_str()])
            .collect();
        if let Ok(chain) = chain.join(", ").parse() {
            headers.insert(FORWARDED_FOR, chain);
        }
    }
    headers.append(VIA, HeaderValue::from_static(OUR_HOP));
    headers
}

pub fn came_through_us(headers: &HeaderMap) -> bool {
    listed(headers, VIA).any(|hop| hop == OUR_HOP)
}

pub fn is_event_stream(headers: &HeaderMap) -> bool {
    let media_type = listed(headers, CONTENT_TYPE).find_map(|value| value.split(';').next());
    media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("text/event-stream"))
}

fn listed(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let values = headers.get_all(name).into_iter();
    values
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split(','))
        .map(str::trim)
}

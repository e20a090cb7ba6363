use std::sync::Arc;

use axum::http::HeaderMap;
use serde::Serialize;

/// A W3C `traceparent` of version 00: hex digits and dashes, and nothing else that a publisher wrote.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TraceParent(Arc<str>);

impl TraceParent {
    /// Of the header, the attribute, the column and the member of `_meta`.
    pub const NAME: &str = "traceparent";
    /// What it adds to an envelope.
    pub const ENVELOPE_BYTES: usize = r#","_meta":{"traceparent":""}"#.len() + 55;

    /// `None` for one that is malformed, which the standard says to ignore.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().get(..55)?.to_ascii_lowercase();
        let [version, trace, span, flags] = text.split('-').collect::<Vec<_>>()[..] else {
            return None;
        };
        let is_hex = |part: &str, digits| {
            part.len() == digits && part.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let is_id =
            |part: &str, digits| is_hex(part, digits) && part.contains(|digit| digit != '0');
        let is_sound = is_hex(version, 2) && version != "ff" && is_hex(flags, 2);
        (is_sound && is_id(trace, 32) && is_id(span, 16))
            .then(|| Self(format!("00-{trace}-{span}-{flags}").into()))
    }

    pub fn in_headers(headers: &HeaderMap) -> Option<Self> {
        Self::parse(headers.get(Self::NAME)?.to_str().ok()?)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_ids_and_the_flags_are_kept() {
        let sound = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
        let later_version = format!("01{}-what is new", &sound[2..]);
        for text in [
            sound,
            &format!(" {sound}\r\n"),
            &sound.to_uppercase(),
            &later_version,
        ] {
            assert_eq!(TraceParent::parse(text).unwrap().as_str(), sound);
        }
        for (from, to) in [
            ("00-", "ff-"),
            ("b7ad6b7169203331", "0000000000000000"),
            ("af", "é"),
            ("b7", "<b"),
            ("-01", ""),
        ] {
            assert_eq!(TraceParent::parse(&sound.replace(from, to)), None, "{to}");
        }
    }
}

//! Whether a request is from the holder of a secret. Every scheme is an HMAC-SHA256 that ends with the body.

use std::time::Duration;

use aws_lc_rs::hmac::{Context, Key};
use axum::http::{HeaderMap, HeaderName};
use bytes::Bytes;
use subtle::ConstantTimeEq;

use crate::clock::Timestamp;
use crate::config::{BodySignature, Encoding, Scheme};

/// What Stripe's and Standard Webhooks' own libraries allow.
const TOLERANCE: Duration = Duration::from_mins(5);

/// None of these holds anything of the request, so they can be logged.
#[derive(Debug, thiserror::Error)]
pub enum Unverified {
    #[error("the header {0} is missing, or not as the scheme has it")]
    Missing(HeaderName),
    #[error("the signature's time is more than five minutes from ours")]
    Stale,
    #[error("the signature fits no secret of this source")]
    Mismatch,
}

impl Unverified {
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Missing(_) => {
                "If the sender is yours, set the source's verify to the scheme that it signs with, and let no proxy drop its headers."
            }
            Self::Stale => {
                "If the sender is yours, check its clock and ours. A webhook that is sent again must be signed again."
            }
            Self::Mismatch => {
                "If the sender is yours, check that it and the source have the same secret."
            }
        }
    }
}

/// What a request's headers claim.
pub struct Signature {
    /// What is signed before the body.
    preamble: String,
    /// A sender that rotates its secret sends several.
    tags: Vec<Vec<u8>>,
}

/// A body that a secret signed. Nothing else is ever parsed.
pub struct Verified(Bytes);

impl Signature {
    pub fn read(scheme: &Scheme, headers: &HeaderMap, now: Timestamp) -> Result<Self, Unverified> {
        match scheme {
            Scheme::GitHub(place) | Scheme::Hookdeck(place) | Scheme::Body(place) => {
                Self::of_body(place, headers)
            }
            Scheme::Stripe => Self::of_stripe(headers, now),
            Scheme::StandardWebhooks => Self::of_standard_webhooks(headers, now),
        }
    }

    pub fn verify(&self, keys: &[Key], body: Bytes) -> Result<Verified, Unverified> {
        let has_signed = |key| {
            let mut hmac = Context::with_key(key);
            hmac.update(self.preamble.as_bytes());
            hmac.update(&body);
            let expected = hmac.sign();
            let mut tags = self.tags.iter();
            tags.any(|tag| tag.ct_eq(expected.as_ref()).into())
        };
        match keys.iter().any(has_signed) {
            true => Ok(Verified(body)),
            false => Err(Unverified::Mismatch),
        }
    }

    fn of_body(place: &BodySignature, headers: &HeaderMap) -> Result<Self, Unverified> {
        let prefix = place.prefix.as_str();
        let values = place.headers.iter().flat_map(|name| headers.get_all(name));
        let tags = values
            .filter_map(|value| value.to_str().ok()?.strip_prefix(prefix))
            .flat_map(|list| list.split([',', ' ']))
            .map(|tag| tag.strip_prefix(prefix).unwrap_or(tag));
        let tags = Vec::from_iter(tags.filter_map(|tag| place.encoding.decode(tag)));
        match place.headers.first() {
            Some(name) if tags.is_empty() => Err(Unverified::Missing(name.clone())),
            _ => Ok(Self {
                preamble: String::new(),
                tags,
            }),
        }
    }

    fn of_stripe(headers: &HeaderMap, now: Timestamp) -> Result<Self, Unverified> {
        const HEADER: &str = "stripe-signature";
        let items = required(headers, HEADER)?.split(',').map(str::trim);
        let time = items.clone().find_map(|item| item.strip_prefix("t="));
        let time = recent(time.unwrap_or_default(), HEADER, now)?;
        let tags = items.filter_map(|item| Encoding::Hex.decode(item.strip_prefix("v1=")?));
        Ok(Self {
            preamble: format!("{time}."),
            tags: tags.collect(),
        })
    }

    fn of_standard_webhooks(headers: &HeaderMap, now: Timestamp) -> Result<Self, Unverified> {
        const TIME: &str = "webhook-timestamp";
        let items = required(headers, "webhook-signature")?.split(' ');
        let time = recent(required(headers, TIME)?, TIME, now)?;
        let tags = items.filter_map(|item| Encoding::Base64.decode(item.strip_prefix("v1,")?));
        Ok(Self {
            preamble: format!("{}.{time}.", required(headers, "webhook-id")?),
            tags: tags.collect(),
        })
    }
}

impl Verified {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

/// Svix signs as Standard Webhooks does, under its own names. With these, the id that is read is the one that is signed.
pub fn add_standard_names(headers: &mut HeaderMap) {
    for (standard, of_svix) in [
        ("webhook-id", "svix-id"),
        ("webhook-timestamp", "svix-timestamp"),
        ("webhook-signature", "svix-signature"),
    ] {
        if let Some(value) = headers.get(of_svix).cloned() {
            headers.entry(standard).or_insert(value);
        }
    }
}

fn required<'a>(headers: &'a HeaderMap, name: &'static str) -> Result<&'a str, Unverified> {
    let value = headers.get(name).and_then(|value| value.to_str().ok());
    value.ok_or_else(|| missing(name))
}

fn recent(seconds: &str, header: &'static str, now: Timestamp) -> Result<i64, Unverified> {
    let seconds: i64 = seconds.parse().map_err(|_| missing(header))?;
    match seconds.abs_diff(now.0 / 1000) <= TOLERANCE.as_secs() {
        true => Ok(seconds),
        false => Err(Unverified::Stale),
    }
}

fn missing(name: &'static str) -> Unverified {
    Unverified::Missing(HeaderName::from_static(name))
}

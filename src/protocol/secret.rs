use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use standardwebhooks::{Webhook, WebhookError};

use super::{EventsError, ids};

const PREFIX: &str = "whsec_";
const PADDED_OR_NOT: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A subscriber's Standard Webhooks key. It passes through to Outpost and is never stored or logged.
pub struct SigningSecret(Vec<u8>);

impl SigningSecret {
    pub fn parse(text: &str) -> Result<Self, EventsError> {
        text.strip_prefix(PREFIX)
            .and_then(|encoded| PADDED_OR_NOT.decode(encoded).ok())
            .filter(|key| (24..=64).contains(&key.len()))
            .map(Self)
            .ok_or_else(|| {
                let problem = "must be whsec_ followed by the standard base64 of 24 to 64 bytes";
                EventsError::invalid("delivery.secret", problem)
            })
    }

    /// Always padded, which is the only spelling that Outpost takes.
    pub fn expose(&self) -> String {
        format!("{PREFIX}{}", STANDARD.encode(&self.0))
    }

    pub fn hash(&self) -> String {
        ids::digest(32, &[&self.0])
    }

    pub fn sign(&self, id: &str, unix_seconds: i64, body: &[u8]) -> Result<String, WebhookError> {
        Webhook::from_bytes(self.0.clone())?.sign(id, unix_seconds, body)
    }
}

impl fmt::Debug for SigningSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SigningSecret(..)")
    }
}

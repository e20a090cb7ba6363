//! `verify`: how a sender signs, and what its preset implies.

use aws_lc_rs::hmac::{HMAC_SHA256, Key};
use axum::http::HeaderName;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

const CHOICES: &str = r#"verify must be "github", "stripe", "standard-webhooks", "hookdeck", or a table such as { header = "x-signature", encoding = "hex", prefix = "sha256=" }, whose encoding is "hex" or "base64""#;

#[derive(Clone, Debug)]
pub enum Scheme {
    GitHub(BodySignature),
    Hookdeck(BodySignature),
    Stripe,
    StandardWebhooks,
    Body(BodySignature),
}

/// An HMAC-SHA256 of the body alone.
#[derive(Clone, Debug)]
pub struct BodySignature {
    pub headers: Vec<HeaderName>,
    pub encoding: Encoding,
    pub prefix: String,
}

#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Hex,
    Base64,
}

/// The templates that hold unless the source has its own.
pub(super) struct Implied {
    pub names: &'static [&'static str],
    pub id: Option<&'static str>,
    pub timestamp: Option<&'static str>,
    pub data: &'static [&'static str],
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "must be the name of a preset, or a table of header, encoding and prefix"
)]
pub(super) enum Written {
    Preset(String),
    Table {
        header: String,
        encoding: Option<String>,
        #[serde(default)]
        prefix: String,
    },
}

impl Scheme {
    pub(super) fn key(&self, secret: &SecretString) -> Result<Key, &'static str> {
        // A secret that was saved to a file or pasted ends in a line break, which the sender's does not.
        let secret = secret.expose_secret().trim();
        let bytes = match self {
            Self::StandardWebhooks => Encoding::Base64
                .decode(secret.strip_prefix("whsec_").unwrap_or(secret))
                .ok_or("secret must be whsec_ followed by base64")?,
            _ => secret.into(),
        };
        if bytes.is_empty() {
            return Err("secret must not be empty");
        }
        Ok(Key::new(HMAC_SHA256, &bytes))
    }

    pub(super) fn implied(&self) -> Implied {
        match self {
            Self::GitHub(_) => Implied {
                names: &[
                    "{header.x-github-event}.{body.action}",
                    "{header.x-github-event}",
                ],
                id: Some("{header.x-github-delivery}"),
                timestamp: None,
                data: &["{body}"],
            },
            Self::Hookdeck(_) => Implied {
                names: &[],
                id: Some("{header.x-hookdeck-eventid}"),
                timestamp: None,
                data: &["{body}"],
            },
            Self::Stripe => Implied {
                names: &["{body.type}"],
                id: Some("{body.id}"),
                timestamp: Some("{body.created}"),
                // A thin event has no object.
                data: &["{body.data.object}", "{body}"],
            },
            Self::StandardWebhooks => Implied {
                names: &["{body.type}"],
                id: Some("{header.webhook-id}"),
                timestamp: Some("{body.timestamp}"),
                data: &["{body.data}", "{body}"],
            },
            Self::Body(_) => Implied {
                names: &[],
                id: None,
                timestamp: None,
                data: &["{body}"],
            },
        }
    }
}

impl Encoding {
    pub fn decode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Hex => hex::decode(text).ok(),
            // Padded or not, in either alphabet.
            Self::Base64 => {
                let text = text.trim_end_matches('=').replace('-', "+");
                STANDARD_NO_PAD.decode(text.replace('_', "/")).ok()
            }
        }
    }
}

impl TryFrom<Written> for Scheme {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let of_body = |headers: &[&str], encoding, prefix: &str| {
            let headers = headers.iter().map(|name| name.trim().parse().ok());
            let headers = headers.collect::<Option<_>>();
            let signature = headers.map(|headers| BodySignature {
                headers,
                encoding,
                prefix: prefix.into(),
            });
            signature.ok_or("verify.header must be the name of a header")
        };
        match written {
            Written::Preset(name) => match &*name.to_lowercase().replace('_', "-") {
                "github" => {
                    of_body(&["x-hub-signature-256"], Encoding::Hex, "sha256=").map(Self::GitHub)
                }
                "stripe" => Ok(Self::Stripe),
                "standard-webhooks" => Ok(Self::StandardWebhooks),
                "hookdeck" => {
                    let headers = ["x-hookdeck-signature", "x-hookdeck-signature-2"];
                    of_body(&headers, Encoding::Base64, "").map(Self::Hookdeck)
                }
                _ => Err(CHOICES),
            },
            Written::Table {
                header,
                encoding,
                prefix,
            } => {
                let encoding = match encoding.map(|name| name.to_lowercase()).as_deref() {
                    None | Some("hex") => Encoding::Hex,
                    Some("base64") => Encoding::Base64,
                    Some(_) => return Err(CHOICES),
                };
                of_body(&[&header], encoding, &prefix).map(Self::Body)
            }
        }
    }
}

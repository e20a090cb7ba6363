//! The keys that an issuer publishes, found by discovery.

use anyhow::{Context, ensure};
use jsonwebtoken::{DecodingKey, Header};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::Claims;
use super::discovery::{ServerMetadata, get};
use super::jwk::{is_for_signatures, public_key};
use super::policy::issuer_of_tenant;
use crate::auth::SignInError;
use crate::config::OAuthSettings;

pub const UNSUPPORTED: &str =
    "The token is signed with an algorithm or a key that this server does not support";

#[derive(Default)]
pub struct KeySet {
    pub usable: Vec<Key>,
    /// Signing keys of a kind that we cannot use. They do not spoil the others.
    pub unusable: Vec<UnusableKey>,
}

pub struct Key {
    id: Option<String>,
    pub(super) public: DecodingKey,
    /// Where an issuer has many tenants, it may keep a key to some of them.
    only_for_issuer: Option<String>,
}

#[derive(PartialEq)]
pub struct UnusableKey {
    id: Option<String>,
    kind: String,
}

impl KeySet {
    pub const SUPPORTED: &str = "Have the provider sign with RSA of 2048 to 8192 bits (RS or PS), ES256, ES384 or EdDSA on Ed25519";

    pub async fn fetch(settings: &OAuthSettings) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Listed {
            keys: Vec<Value>,
        }
        let url = match &settings.jwks_url {
            Some(url) => url.clone(),
            None => discover(settings).await?,
        };
        let mut set = Self::default();
        let listed = get::<Listed>(&url).await?.keys;
        for jwk in listed.iter().filter(|jwk| is_for_signatures(jwk)) {
            let text = |member: &str| jwk[member].as_str().map(str::to_owned);
            match public_key(jwk) {
                Some(public) => set.usable.push(Key {
                    id: text("kid"),
                    only_for_issuer: text("issuer").filter(|_| settings.tenants.is_some()),
                    public,
                }),
                None => set.unusable.push(UnusableKey {
                    id: text("kid"),
                    kind: Vec::from_iter(["kty", "crv", "alg"].into_iter().filter_map(text))
                        .join(" "),
                }),
            }
        }
        ensure!(
            !(set.usable.is_empty() && set.unusable.is_empty()),
            "{url} lists no signing key"
        );
        Ok(set)
    }

    /// The keys that could have signed a token with this header.
    pub(super) fn fitting(&self, header: &Header) -> impl Iterator<Item = &Key> {
        let fits = |key: &&Key| header.kid.is_none() || key.id.is_none() || key.id == header.kid;
        self.usable.iter().filter(fits)
    }

    /// For a token that none of them signed.
    pub(super) fn refusal_of(&self, header: &Header) -> SignInError {
        let mut unusable = self.unusable.iter();
        if let Some(key) = unusable.find(|key| key.id.is_some() && key.id == header.kid) {
            let detail = format!("its key is {key}. {}", Self::SUPPORTED);
            return SignInError::invalid(UNSUPPORTED, detail);
        }
        let detail = match (self.fitting(header).next(), &header.kid) {
            (None, Some(id)) => format!("the issuer publishes no key {id:?}"),
            _ => "its signature does not fit. It may be cut short, or for another service".into(),
        };
        SignInError::invalid("The token is not signed with a key of the issuer", detail)
    }
}

impl Key {
    pub(super) fn may_sign(&self, claims: &Claims) -> bool {
        let named = claims.get("iss").and_then(Value::as_str);
        let only_for = self.only_for_issuer.as_ref();
        only_for.is_none_or(|issuer| named == Some(&issuer_of_tenant(issuer, claims)))
    }
}

impl std::fmt::Display for UnusableKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let id = self.id.as_deref().unwrap_or_default();
        write!(f, "{id:?} ({})", self.kind.escape_debug())
    }
}

async fn discover(settings: &OAuthSettings) -> anyhow::Result<Url> {
    let server = settings.key_server();
    let metadata = ServerMetadata::fetch(&server).await?;
    ensure!(
        [&settings.issuer, &server]
            .iter()
            .any(|name| match settings.tenants {
                Some(_) => name.eq_ignore_ascii_case(&metadata.issuer),
                None => **name == metadata.issuer,
            }),
        "the provider calls itself {:?}; set auth.oauth.issuer to exactly that",
        metadata.issuer
    );
    let url = metadata.jwks_uri;
    url.with_context(|| format!("the metadata of {server} has no jwks_uri"))
}

//! The issuer's signing keys: found by discovery, cached, and kept through an outage of the provider.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header};
use parking_lot::RwLock;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::task::JoinHandle;
use url::Url;

use super::SignInError;
use crate::clock::{Clock, Timestamp};
use crate::config::{OAuthSettings, is_tamper_proof};
use crate::http;

/// However many unknown `kid`s arrive, the provider is asked no more often.
const FETCH_AT_MOST_EVERY: Duration = Duration::from_secs(10);
/// So that a key that the provider withdrew stops working.
const STALE_AFTER: Duration = Duration::from_mins(10);
const TIMEOUT: Duration = Duration::from_secs(5);
const DOCUMENT_BYTES: usize = 1024 * 1024;

pub struct Keys {
    settings: OAuthSettings,
    cache: RwLock<Cache>,
    fetching: tokio::sync::Mutex<()>,
    clock: Clock,
}

#[derive(Default)]
struct Cache {
    keys: Vec<Key>,
    fetched_at: Timestamp,
    tried_at: Timestamp,
}

pub struct Key {
    id: Option<String>,
    key: DecodingKey,
}

impl Keys {
    pub fn new(settings: OAuthSettings, clock: Clock) -> Self {
        Self {
            settings,
            cache: RwLock::default(),
            fetching: tokio::sync::Mutex::default(),
            clock,
        }
    }

    /// The known keys that could have signed a token with this header.
    pub async fn known(self: &Arc<Self>, header: &Header) -> Vec<DecodingKey> {
        let (is_stale, is_away) = {
            let cache = self.cache.read();
            let age = self.clock.now().since(cache.fetched_at);
            (age > STALE_AFTER, cache.provider_is_away())
        };
        if is_stale {
            let refreshing = self.start_refresh();
            // However long the quiet spell, a withdrawn key must not work. But nobody waits out an outage.
            if !is_away {
                refreshing.await.ok();
            }
        }
        self.cache.read().fitting(header)
    }

    /// The same after asking the provider, which may have rotated its keys with or without a new `kid`.
    pub async fn newest(
        self: &Arc<Self>,
        header: &Header,
    ) -> Result<Vec<DecodingKey>, SignInError> {
        self.start_refresh()
            .await
            .map_err(|_| SignInError::Unavailable)?;
        let cache = self.cache.read();
        let fitting = cache.fitting(header);
        // While the provider is away, an unknown key may well be its new one.
        if fitting.is_empty() && cache.provider_is_away() {
            return Err(SignInError::Unavailable);
        }
        Ok(fitting)
    }

    /// In a task of its own, so that a caller who hangs up cannot cut a fetch short.
    fn start_refresh(self: &Arc<Self>) -> JoinHandle<()> {
        tokio::spawn(self.clone().refresh())
    }

    async fn refresh(self: Arc<Self>) {
        let _one_at_a_time = self.fetching.lock().await;
        if self.clock.now().since(self.cache.read().tried_at) < FETCH_AT_MOST_EVERY {
            return;
        }
        let fetched = fetch_keys(&self.settings).await;
        let mut cache = self.cache.write();
        cache.tried_at = self.clock.now();
        match fetched {
            Ok(keys) => (cache.keys, cache.fetched_at) = (keys, cache.tried_at),
            Err(error) => tracing::warn!(
                error = format!("{error:#}"),
                "cannot fetch the issuer's keys; keeping those we have"
            ),
        }
    }
}

impl Cache {
    fn provider_is_away(&self) -> bool {
        self.fetched_at < self.tried_at
    }

    fn fitting(&self, header: &Header) -> Vec<DecodingKey> {
        let fits = |key: &&Key| header.kid.is_none() || key.id.is_none() || key.id == header.kid;
        self.keys
            .iter()
            .filter(fits)
            .map(|key| key.key.clone())
            .collect()
    }
}

/// The issuer's public signing keys. A key of a kind that we cannot use does not spoil the others.
pub async fn fetch_keys(settings: &OAuthSettings) -> anyhow::Result<Vec<Key>> {
    #[derive(Deserialize)]
    struct KeySet {
        keys: Vec<Value>,
    }
    let url = match &settings.jwks_url {
        Some(url) => url.clone(),
        None => discover(&settings.issuer).await?,
    };
    let usable = |jwk: Jwk| {
        let key = DecodingKey::from_jwk(&jwk)
            .ok()
            .filter(|key| key.family() != AlgorithmFamily::Hmac)?;
        (jwk.common.public_key_use != Some(PublicKeyUse::Encryption)).then_some(Key {
            id: jwk.common.key_id,
            key,
        })
    };
    let listed = get::<KeySet>(&url).await?.keys.into_iter();
    let keys: Vec<_> = listed
        .filter_map(|jwk| serde_json::from_value(jwk).ok())
        .filter_map(usable)
        .collect();
    ensure!(!keys.is_empty(), "{url} lists no asymmetric signing key");
    Ok(keys)
}

/// By OpenID Connect's document, or else by that of RFC 8414.
async fn discover(issuer: &str) -> anyhow::Result<Url> {
    #[derive(Deserialize)]
    struct Metadata {
        issuer: String,
        jwks_uri: Url,
    }
    let base: Url = issuer.parse()?;
    let path = base.path().trim_end_matches('/');
    let metadata: Metadata =
        match get(&base.join(&format!("{path}/.well-known/openid-configuration"))?).await {
            Ok(metadata) => metadata,
            Err(first) => {
                get(&base.join(&format!("/.well-known/oauth-authorization-server{path}"))?)
                    .await
                    .map_err(|_| first)?
            }
        };
    ensure!(
        metadata.issuer == issuer,
        "the provider calls itself {:?}; set auth.oauth.issuer to exactly that",
        metadata.issuer
    );
    Ok(metadata.jwks_uri)
}

async fn get<T: DeserializeOwned>(url: &Url) -> anyhow::Result<T> {
    ensure!(is_tamper_proof(url), "{url} is not https");
    let client = http::client_for(url)
        .timeout(TIMEOUT)
        .https_only(url.scheme() == "https")
        .build()?;
    let response = client.get(url.clone()).send().await?.error_for_status()?;
    http::read_json(response, DOCUMENT_BYTES)
        .await
        .with_context(|| format!("cannot read {url}"))
}

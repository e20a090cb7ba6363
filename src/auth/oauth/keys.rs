//! The issuer's signing keys: cached, and kept through an outage of the provider.

use std::sync::Arc;
use std::time::Duration;

use jsonwebtoken::Header;
use parking_lot::RwLock;
use tokio::task::JoinHandle;

use super::KeySet;
use crate::auth::SignInError;
use crate::clock::{Clock, Timestamp};
use crate::config::OAuthSettings;

/// However many unknown `kid`s arrive, the provider is asked no more often.
const FETCH_AT_MOST_EVERY: Duration = Duration::from_secs(10);
/// So that a key that the provider withdrew stops working.
const STALE_AFTER: Duration = Duration::from_mins(10);

pub struct Keys {
    settings: OAuthSettings,
    cache: RwLock<Cache>,
    fetching: tokio::sync::Mutex<()>,
    clock: Clock,
}

#[derive(Default)]
struct Cache {
    keys: Arc<KeySet>,
    fetched_at: Timestamp,
    tried_at: Timestamp,
    /// Why the last fetch failed, if it did.
    outage: Option<String>,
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

    pub async fn known(self: &Arc<Self>) -> Arc<KeySet> {
        let (is_stale, is_away) = {
            let cache = self.cache.read();
            let age = self.clock.now().age_of(cache.fetched_at);
            (age > STALE_AFTER, cache.outage.is_some())
        };
        if is_stale {
            let refreshing = self.start_refresh();
            // However long the quiet spell, a withdrawn key must not work. But nobody waits out an outage.
            if !is_away {
                refreshing.await.ok();
            }
        }
        self.cache.read().keys.clone()
    }

    /// After asking the provider, which may have rotated its keys with or without a new `kid`.
    pub async fn newest(self: &Arc<Self>, header: &Header) -> Result<Arc<KeySet>, SignInError> {
        let refreshed = self.start_refresh().await;
        refreshed.map_err(|error| SignInError::unavailable(error.to_string()))?;
        match &*self.cache.read() {
            // While the provider is unreachable, an unknown key may well be its new one.
            Cache {
                outage: Some(cause),
                keys,
                ..
            } if keys.fitting(header).next().is_none() => Err(SignInError::unavailable(cause)),
            cache => Ok(cache.keys.clone()),
        }
    }

    /// In a task of its own, so that a caller who hangs up cannot cut a fetch short.
    fn start_refresh(self: &Arc<Self>) -> JoinHandle<()> {
        tokio::spawn(self.clone().refresh())
    }

    async fn refresh(self: Arc<Self>) {
        let _one_at_a_time = self.fetching.lock().await;
        if self.clock.now().age_of(self.cache.read().tried_at) < FETCH_AT_MOST_EVERY {
            return;
        }
        let fetched = KeySet::fetch(&self.settings).await;
        let mut cache = self.cache.write();
        cache.tried_at = self.clock.now();
        match fetched {
            Ok(keys) => {
                for key in keys
                    .unusable
                    .iter()
                    .filter(|key| !cache.keys.unusable.contains(key))
                {
                    let remedy = KeySet::SUPPORTED;
                    tracing::warn!(%key, remedy, "the issuer publishes a key that we cannot use, so its tokens are refused");
                }
                (cache.keys, cache.fetched_at, cache.outage) = (keys.into(), cache.tried_at, None);
            }
            Err(error) => {
                let error = format!("{error:#}");
                tracing::warn!(
                    error,
                    "cannot fetch the issuer's keys; keeping those we have"
                );
                cache.outage = Some(error);
            }
        }
    }
}

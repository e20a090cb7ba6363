use std::{collections::HashMap, sync::Arc, time::Duration};

use chrono::{DateTime, Utc};
use standardwebhooks::{Webhook, WebhookError};
use tokio::time::Instant;

use crate::tenants::{Destination, Strings};

const IDLE_LIFETIME: Duration = Duration::from_secs(60);

/// A destination's secrets, as they were when it was cached.
pub struct Signer {
    current: Option<String>,
    previous: Option<(String, DateTime<Utc>)>,
}

impl Signer {
    pub fn standard(
        &self,
        id: &str,
        now: DateTime<Utc>,
        body: &str,
    ) -> Result<String, WebhookError> {
        self.current
            .as_ref()
            .ok_or(WebhookError::InvalidSignature)?;
        let sign = |secret| Webhook::new(secret)?.sign(id, now.timestamp(), body.as_bytes());
        Ok(self
            .secrets(now)
            .map(sign)
            .collect::<Result<Vec<_>, _>>()?
            .join(" "))
    }

    /// Outpost's own scheme signs the body alone, with the secret's text as the key.
    pub fn default_mode(&self, now: DateTime<Utc>, body: &str) -> String {
        let sign = |secret| hex::encode(hmac_sha256::HMAC::mac(body, secret));
        format!(
            "v0={}",
            self.secrets(now).map(sign).collect::<Vec<_>>().join(",")
        )
    }

    fn secrets(&self, now: DateTime<Utc>) -> impl Iterator<Item = &str> {
        let previous = self.previous.iter().filter(move |(_, until)| now < *until);
        self.current
            .iter()
            .chain(previous.map(|(secret, _)| secret))
            .map(String::as_str)
    }
}

/// Keyed by id and `config` but not by credentials, as in Outpost before v1.6: a busy destination keeps its old
/// secret, even through a delete.
pub struct SignerCache {
    signers: HashMap<(String, Strings), (Arc<Signer>, Instant)>,
    swept: Instant,
}

impl SignerCache {
    pub fn new() -> Self {
        Self {
            signers: HashMap::new(),
            swept: Instant::now(),
        }
    }

    pub fn get(&mut self, destination: &Destination) -> Arc<Signer> {
        let now = Instant::now();
        if now - self.swept >= IDLE_LIFETIME {
            self.signers
                .retain(|_, (_, used)| now - *used < IDLE_LIFETIME);
            self.swept = now;
        }
        let key = (destination.id.clone(), destination.config.clone());
        let signer = match self.signers.get(&key) {
            Some((signer, used)) if now - *used < IDLE_LIFETIME => signer.clone(),
            _ => Arc::new(Signer {
                current: destination.secret().map(String::from),
                previous: destination
                    .previous_secret()
                    .map(|(secret, until)| (secret.into(), until)),
            }),
        };
        self.signers.insert(key, (signer.clone(), now));
        signer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_secret(secret: &str) -> Destination {
        Destination {
            credentials: [("secret".into(), secret.into())].into(),
            ..Destination::default()
        }
    }

    #[test]
    fn signs_the_published_vector() {
        let vector: Strings =
            serde_json::from_str(include_str!("../../tests/data/signature-vector.json")).unwrap();
        let signer = SignerCache::new().get(&with_secret(&vector["secret"]));
        let time =
            DateTime::from_timestamp(vector["webhook-timestamp"].parse().unwrap(), 0).unwrap();
        let signature = signer
            .standard(&vector["webhook-id"], time, &vector["body"])
            .unwrap();
        assert_eq!(signature, vector["webhook-signature"]);
    }

    #[tokio::test(start_paused = true)]
    async fn only_an_idle_minute_brings_in_a_new_secret() {
        let mut cache = SignerCache::new();
        cache.get(&with_secret("old"));
        for (idle_seconds, expected) in [(59, "old"), (59, "old"), (60, "new")] {
            tokio::time::advance(Duration::from_secs(idle_seconds)).await;
            assert_eq!(
                cache.get(&with_secret("new")).current.as_deref(),
                Some(expected)
            );
        }
    }
}

//! The mock or a real Outpost, and a bare client for it.

use std::time::Duration;

use bytes::Bytes;
use chrono::{SecondsFormat, Utc};
use futures_util::{StreamExt, TryStreamExt, stream};
use mcp_outpost::protocol::ids;
use serde::Deserialize;

use super::Role;
use super::agent::Subscriber;
use super::orders::ORDER;
use super::process::Process;

/// Requests in flight at once, for the relay and for the loops that it is compared with.
pub const CONCURRENCY: usize = 32;
pub const MOCK_KEY: &str = "bench-key";

/// A real Outpost's URL and key.
#[derive(Clone)]
pub struct Access(pub String, pub String);

pub struct Outpost {
    pub url: String,
    pub key: String,
    http: reqwest::Client,
    mock: Option<Process>,
}

#[derive(Deserialize)]
struct Published {
    destination_ids: Option<Vec<String>>,
}

impl Outpost {
    pub async fn start(real: Option<Access>) -> anyhow::Result<Self> {
        let (Access(url, key), mock) = match real {
            Some(access) => (access, None),
            None => {
                let (process, url) = Role::MockOutpost.start().await?;
                (Access(url.into(), MOCK_KEY.into()), Some(process))
            }
        };
        Ok(Self {
            http: reqwest::Client::builder().no_proxy().build()?,
            url,
            key,
            mock,
        })
    }

    pub fn is_real(&self) -> bool {
        self.mock.is_none()
    }

    /// Publishes at `base`, and says whether a destination matched.
    pub async fn publish(&self, base: &str, body: Bytes) -> anyhow::Result<bool> {
        let request = self.http.post(format!("{base}/publish"));
        let response = request
            .bearer_auth(&self.key)
            .header("content-type", "application/json")
            .body(body)
            .send()
            .await?;
        let published: Published = response.error_for_status()?.json().await?;
        Ok(published.destination_ids.is_some_and(|ids| !ids.is_empty()))
    }

    /// The bare loop. Fails unless `matches` of the publishes match.
    pub async fn publish_all(&self, bodies: Vec<Bytes>, matches: usize) -> anyhow::Result<()> {
        let matched = stream::iter(bodies)
            .map(|body| self.publish(&self.url, body))
            .buffer_unordered(CONCURRENCY)
            .try_fold(0, async |sum, matched| Ok(sum + usize::from(matched)))
            .await?;
        anyhow::ensure!(matched == matches, "{matched} matched, not {matches}");
        Ok(())
    }

    pub async fn remove_tenants(&self, subscribers: &[Subscriber]) -> anyhow::Result<()> {
        let remove = async |subscriber: &Subscriber| {
            let url = format!("{}/tenants/{}", self.url, subscriber.tenant());
            let response = self.http.delete(url).bearer_auth(&self.key).send().await?;
            response.error_for_status()?.bytes().await.map(drop)
        };
        Ok(stream::iter(subscribers)
            .map(Ok)
            .try_for_each_concurrent(CONCURRENCY, remove)
            .await?)
    }
}

/// What the relay would send to this subscriber's tenant.
pub fn publish_body(subscriber: &Subscriber, payload: &str) -> Bytes {
    let (id, tenant) = (format!("evt_{}", ids::random()), subscriber.tenant());
    // A new destination's filter begins at the next whole second.
    let time = (Utc::now() + Duration::from_secs(2)).to_rfc3339_opts(SecondsFormat::Millis, true);
    let envelope = format!(
        r#"{{"eventId":"{id}","name":"{ORDER}","timestamp":"{time}","data":{payload},"cursor":null}}"#
    );
    format!(
        r#"{{"id":"{id}","tenant_id":"{tenant}","topic":"{ORDER}","eligible_for_retry":true,"time":"{time}","data":{envelope}}}"#
    )
    .into()
}

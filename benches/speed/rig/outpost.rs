//! The mock or a real Outpost, and a bare client for it.

use anyhow::Context;
use bytes::Bytes;
use chrono::{SecondsFormat, Utc};
use futures_util::{StreamExt, TryStreamExt, stream};
use mcp_outpost::protocol::ids;
use serde::Deserialize;
use serde_json::Value;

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

    /// Read from each subscriber's one destination.
    pub async fn addresses(&self, subscribers: &[Subscriber]) -> anyhow::Result<Vec<Address>> {
        let read = async |subscriber: &Subscriber| {
            let tenant = subscriber.tenant().to_string();
            let url = format!("{}/tenants/{tenant}/destinations", self.url);
            let response = self.http.get(url).bearer_auth(&self.key).send().await?;
            let listed: Value = response.error_for_status()?.json().await?;
            let text = |pointer| {
                listed
                    .pointer(pointer)
                    .and_then(Value::as_str)
                    .context("no destination")
            };
            Ok(Address {
                destination_id: text("/0/id")?.into(),
                life: text("/0/filter/$or/0/$and/0/metadata/mcp-to/$in")?.into(),
                tenant,
            })
        };
        stream::iter(subscribers)
            .map(read)
            .buffered(CONCURRENCY)
            .try_collect()
            .await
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

/// What a publish needs to reach one subscriber.
pub struct Address {
    tenant: String,
    destination_id: String,
    life: String,
}

/// What the relay would send.
pub fn publish_body(address: &Address, payload: &str) -> Bytes {
    let Address {
        tenant,
        destination_id,
        life,
    } = address;
    let id = format!("evt_{}", ids::random());
    let time = Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true);
    let envelope = format!(
        r#"{{"eventId":"{id}","name":"{ORDER}","timestamp":"{time}","data":{payload},"cursor":null}}"#
    );
    format!(
        r#"{{"id":"{id}","tenant_id":"{tenant}","topic":"{ORDER}","destination_id":"{destination_id}","metadata":{{"mcp-to":"{life}"}},"eligible_for_retry":true,"time":"{time}","data":{envelope}}}"#
    )
    .into()
}

//! The `events/*` methods, one call each.

use std::num::NonZeroU64;
use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};
use url::Url;

use super::{
    Batch, ClientError, ErrorKind, EventStream, EventType, Grant, Subscription, headers,
    receiver::Callback,
    reply::Reply,
    transport::{Transport, in_time},
};

/// The largest integer that every JSON reader takes exactly.
const MAX_TTL_MS: u128 = (1 << 53) - 1;
/// Keeps a large count from asking for one huge reply.
const LARGEST_PAGE: u64 = 100;

/// A connection to an MCP Events server. Clones share it.
#[derive(Clone)]
pub struct Client {
    transport: Transport,
    /// By event name, from the last listing. They say which arguments are mirrored in headers.
    input_schemas: Arc<Mutex<HashMap<String, Value>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    events: Vec<EventType>,
    next_cursor: Option<String>,
}

impl Client {
    /// Finds a protocol revision that the server speaks, and checks that it offers events.
    pub async fn connect(url: Url, token: Option<String>) -> Result<Self, ClientError> {
        Ok(Self {
            transport: Transport::connect(url, token).await?,
            input_schemas: Arc::default(),
        })
    }

    /// From here on, declares no extension and sends no `Mcp-Name`, like a client of the draft.
    #[must_use]
    #[allow(clippy::wrong_self_convention, reason = "reads as \"act as\"")]
    pub fn as_draft(mut self) -> Self {
        self.transport.become_draft();
        self
    }

    /// Every event type, from all pages.
    pub async fn list(&self) -> Result<Vec<EventType>, ClientError> {
        let mut event_types = Vec::new();
        let mut cursors = HashSet::new();
        let mut params = json!({});
        loop {
            let reply = self.transport.send("events/list", params, HeaderMap::new());
            let page: Page = in_time(async { reply.await?.result().await }).await?;
            event_types.extend(page.events);
            let Some(cursor) = page.next_cursor else {
                break;
            };
            params = json!({"cursor": cursor});
            if !cursors.insert(cursor) {
                return Err(ClientError::Malformed("its pages go in a circle".into()));
            }
        }
        *self.input_schemas.lock() = event_types
            .iter()
            .map(|listed| (listed.name.clone(), listed.input_schema.clone()))
            .collect();
        Ok(event_types)
    }

    /// Starts a webhook subscription, or refreshes it.
    pub async fn subscribe(
        &self,
        subscription: &Subscription,
        callback: &Callback,
    ) -> Result<Grant, ClientError> {
        let mut params = json!({
            "delivery": {"mode": "webhook", "url": callback.url, "secret": callback.secret},
            "cursor": subscription.cursor,
        });
        if let Some(ttl) = subscription.ttl {
            params["ttlMs"] = json!(ttl.as_millis().min(MAX_TTL_MS));
        }
        let reply = self.send("events/subscribe", subscription, params);
        in_time(async { reply.await?.result().await }).await
    }

    pub async fn unsubscribe(
        &self,
        subscription: &Subscription,
        callback: &Callback,
    ) -> Result<(), ClientError> {
        let params = json!({"delivery": {"mode": "webhook", "url": callback.url}});
        let reply = self.send("events/unsubscribe", subscription, params);
        let IgnoredAny = in_time(async { reply.await?.result().await }).await?;
        Ok(())
    }

    pub async fn poll(&self, subscription: &Subscription) -> Result<Batch, ClientError> {
        let mut params = json!({"cursor": subscription.cursor});
        let only_one = subscription.one_at_a_time.then_some(NonZeroU64::MIN);
        if let Some(wanted) = only_one.or(subscription.events_wanted) {
            params["maxEvents"] = json!(wanted.get().min(LARGEST_PAGE));
        }
        let reply = self.send("events/poll", subscription, params);
        in_time(async { reply.await?.result().await }).await
    }

    /// Opens a push stream. Dropping it ends the subscription.
    pub async fn stream(&self, subscription: &Subscription) -> Result<EventStream, ClientError> {
        let params = json!({"cursor": subscription.cursor});
        let reply = in_time(self.send("events/stream", subscription, params)).await?;
        Ok(EventStream::new(reply))
    }

    async fn send(
        &self,
        method: &str,
        subscription: &Subscription,
        mut params: Value,
    ) -> Result<Reply, ClientError> {
        params["name"] = json!(subscription.name);
        params["arguments"] = subscription.arguments.clone();
        let attempt = || {
            self.transport
                .send(method, params.clone(), self.routing(subscription))
        };
        match attempt().await {
            // The schema that we know, if any, may be out of date.
            Err(error) if error.kind() == Some(ErrorKind::HeaderMismatch) => {}
            outcome => return outcome,
        }
        self.list().await?;
        attempt().await
    }

    fn routing(&self, subscription: &Subscription) -> HeaderMap {
        let schemas = self.input_schemas.lock();
        let schema = schemas.get(&subscription.name).unwrap_or(&Value::Null);
        headers::routing(subscription, schema)
    }
}

#[cfg(test)]
mod tests;

//! What agents ask over MCP.

use anyhow::Context;
use bytes::Bytes;
use mcp_outpost::protocol::{EXTENSION, Tenant, ids};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::callback::Callback;
use super::http::{Call, Connection, over_connections, post};
use super::orders::{self, BY_PREFIX, BY_TOTAL, INVOICE, ORDER, Orders, TOTAL};
use super::server::Server;

/// Of the one principal who polls and streams.
pub const TOKEN: &str = "a-token-for-the-benchmark";
/// That principal's claim. No `Orders` go to it in turn.
pub const READERS_SHOP: usize = usize::MAX;
const VERSION: &str = "2026-07-28";
const SECRET: &str = "whsec_YmVuY2htYXJrLWJlbmNobWFyay1iZW5jaG1hcmstMDA=";
const SUBSCRIBES_AT_ONCE: usize = 16;

/// A request that is written once and can be sent often.
pub struct Question {
    method: &'static str,
    /// Sent as `Mcp-Name`, which makes it a request in the final dialect.
    name: Option<&'static str>,
    authorization: String,
    body: Bytes,
}

/// A principal with one webhook subscription, to the events of one shop.
pub struct Subscriber {
    pub principal: String,
    pub shop: String,
    number: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Polled {
    pub events: Vec<IgnoredAny>,
    pub cursor: String,
    #[serde(default)]
    pub has_more: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ToolResult {
    structured_content: Polled,
}

#[derive(Deserialize)]
struct Reply<T> {
    result: Option<T>,
    error: Option<Value>,
}

impl Question {
    /// About orders, as the specification has it.
    pub fn new(method: &'static str, params: Value) -> Self {
        Self::about(ORDER, method, params)
    }

    pub fn poll_invoices(cursor: &str) -> Self {
        Self::about(INVOICE, "events/poll", json!({ "cursor": cursor }))
    }

    pub fn get_events(mut arguments: Value) -> Self {
        arguments["name"] = ORDER.into();
        Self::about(
            "get_events",
            "tools/call",
            json!({ "arguments": arguments }),
        )
    }

    pub fn about(name: &'static str, method: &'static str, mut params: Value) -> Self {
        params["name"] = name.into();
        let capabilities = json!({ "extensions": { EXTENSION: {} } });
        Self {
            name: Some(name),
            ..Self::asked_by(TOKEN, capabilities, method, params)
        }
    }

    /// In the draft dialect, as ChatGPT does. Asked again, it is a refresh.
    pub fn subscribe(token: &str, url: &str, mut params: Value) -> Self {
        params["delivery"] = webhook_to(url);
        Self::asked_by(token, json!({}), "events/subscribe", params)
    }

    pub fn with_token(self, token: &str) -> Self {
        Self {
            authorization: format!("Bearer {token}"),
            ..self
        }
    }

    fn asked_by(token: &str, capabilities: Value, method: &'static str, mut params: Value) -> Self {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": VERSION,
            "io.modelcontextprotocol/clientInfo": { "name": "benchmark", "version": "1" },
            "io.modelcontextprotocol/clientCapabilities": capabilities,
        });
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        Self {
            method,
            name: None,
            authorization: format!("Bearer {token}"),
            body: message.to_string().into(),
        }
    }

    pub fn call(&self) -> anyhow::Result<Call> {
        let mut request = post("/mcp")
            .header("accept", "application/json, text/event-stream")
            .header("authorization", &self.authorization)
            .header("mcp-protocol-version", VERSION)
            .header("mcp-method", self.method);
        if let Some(name) = self.name {
            request = request.header("mcp-name", name);
        }
        Ok(request.body(self.body.clone().into())?)
    }
}

impl Connection {
    async fn ask<T: DeserializeOwned>(&mut self, question: &Question) -> anyhow::Result<T> {
        let Reply { result, error } = serde_json::from_slice(&self.fetch(question.call()?).await?)?;
        result.with_context(|| format!("{} failed: {}", question.method, json!(error)))
    }

    pub async fn subscribe(&mut self, question: &Question) -> anyhow::Result<()> {
        self.ask::<IgnoredAny>(question).await.map(drop)
    }

    /// Fails unless it gives `events` events.
    pub async fn poll(&mut self, question: &Question, events: usize) -> anyhow::Result<Polled> {
        self.ask::<Polled>(question).await?.expect(events)
    }

    pub async fn get_events(&mut self, call: &Question, events: usize) -> anyhow::Result<Polled> {
        let result: ToolResult = self.ask(call).await?;
        result.structured_content.expect(events)
    }
}

impl Polled {
    fn expect(self, events: usize) -> anyhow::Result<Self> {
        let count = self.events.len();
        anyhow::ensure!(count == events, "a poll gave {count} events, not {events}");
        Ok(self)
    }
}

impl Subscriber {
    /// Spread over the shops in turn, and unknown to any Outpost.
    pub fn many(count: usize, shops: usize) -> Vec<Self> {
        let run = ids::random();
        let subscriber = |number| Self {
            principal: format!("bench_{run:.8}_{number}"),
            shop: orders::shop(number % shops),
            number,
        };
        (0..count).map(subscriber).collect()
    }

    pub fn tenant(&self) -> Tenant {
        ids::tenant(&self.principal)
    }

    fn token(&self) -> String {
        format!("{}.{}", self.principal, self.shop)
    }

    pub fn subscription(&self, name: &str, callback: &Callback) -> Question {
        let params = json!({ "name": name, "arguments": self.arguments(name) });
        Question::subscribe(&self.token(), &callback.url(), params)
    }

    /// In the final dialect, which has cursors, and a lane for each subscription.
    pub fn final_subscription(
        &self,
        name: &'static str,
        callback: &Callback,
        cursor: Option<&str>,
    ) -> Question {
        let (arguments, delivery) = (self.arguments(name), webhook_to(&callback.url()));
        let params = json!({ "arguments": arguments, "delivery": delivery, "cursor": cursor });
        Question::about(name, "events/subscribe", params).with_token(&self.token())
    }

    /// None for an event type whose audience tells the shops apart. By a bound or a prefix, only the first subscriber matches.
    pub fn arguments(&self, name: &str) -> Value {
        match name {
            ORDER => json!({ "shop": self.shop }),
            BY_TOTAL => json!({ "minTotal": TOTAL + self.number }),
            BY_PREFIX => json!({ "shopPrefix": self.shop }),
            _ => json!({}),
        }
    }
}

impl Server {
    pub async fn newest_cursor(&self) -> anyhow::Result<String> {
        let question = Question::new("events/poll", json!({ "cursor": null }));
        let mut connection = Connection::open(&self.mcp).await?;
        Ok(connection.poll(&question, 0).await?.cursor)
    }

    pub async fn subscribe(
        &self,
        subscribers: &[Subscriber],
        Orders { name, .. }: Orders,
        callback: &Callback,
    ) -> anyhow::Result<()> {
        let question = |index: usize| subscribers[index].subscription(name, callback);
        self.subscribe_each(subscribers.len(), question).await
    }

    pub async fn subscribe_each(
        &self,
        count: usize,
        question: impl Fn(usize) -> Question,
    ) -> anyhow::Result<()> {
        let subscribe = async |connection: &mut Connection, index: usize| {
            connection.subscribe(&question(index)).await
        };
        over_connections(&self.mcp, SUBSCRIBES_AT_ONCE, count, subscribe).await
    }
}

fn webhook_to(url: &str) -> Value {
    json!({ "mode": "webhook", "url": url, "secret": SECRET })
}

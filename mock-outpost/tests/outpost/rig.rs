use std::time::Duration;

use mock_outpost::{Faults, MockOutpost, Options};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use crate::receiver::{Received, Receiver};

pub const KEY: &str = "test-key";
pub const SECRET: &str = "whsec_YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWE=";
pub const DESTINATIONS: &str = "/tenants/alice/destinations";
pub const SUB_1: &str = "/tenants/alice/destinations/sub_1";
/// Longer than any test.
pub const NEVER: Duration = Duration::from_secs(3600);

pub struct Api {
    pub url: String,
    pub http: Client,
}

impl Api {
    pub fn new(url: String) -> Self {
        Self {
            url,
            http: Client::builder().no_proxy().build().unwrap(),
        }
    }

    /// A null body is none.
    pub fn request(&self, method: &str, path: &str, body: Value) -> RequestBuilder {
        let request = self
            .http
            .request(method.parse().unwrap(), format!("{}{path}", self.url))
            .bearer_auth(KEY);
        if body.is_null() {
            request
        } else {
            request.json(&body)
        }
    }

    /// A reply that is no JSON comes back as a string.
    pub async fn call(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        let response = self.request(method, path, body).send().await.unwrap();
        let (status, text) = (response.status().as_u16(), response.text().await.unwrap());
        (
            status,
            serde_json::from_str(&text).unwrap_or(Value::String(text)),
        )
    }

    pub async fn ok(&self, method: &str, path: &str, body: Value) -> Value {
        let (status, reply) = self.call(method, path, body).await;
        assert!(status < 300, "{method} {path}: {status} {reply}");
        reply
    }

    pub async fn get(&self, path: &str) -> Value {
        self.ok("GET", path, Value::Null).await
    }

    pub async fn status(&self, method: &str, path: &str) -> u16 {
        self.call(method, path, Value::Null).await.0
    }
}

pub struct Rig {
    pub outpost: MockOutpost,
    pub api: Api,
    pub receiver: Receiver,
}

impl Rig {
    /// With two prompt retries, and nothing in it.
    pub async fn empty(change: impl FnOnce(&mut Options)) -> Self {
        let mut options = Options::new(KEY);
        options.retry_schedule = vec![Duration::from_millis(1); 2];
        change(&mut options);
        let outpost = MockOutpost::start(options).await.unwrap();
        Self {
            api: Api::new(outpost.url()),
            outpost,
            receiver: Receiver::start().await,
        }
    }

    /// With the tenant `alice` and her destination `sub_1`.
    pub async fn with(change: impl FnOnce(&mut Options)) -> Self {
        let rig = Self::empty(change).await;
        rig.api.ok("PUT", "/tenants/alice", Value::Null).await;
        rig.create("sub_1", json!({})).await;
        rig
    }

    pub async fn start() -> Self {
        Self::with(|_| ()).await
    }

    pub fn destination(&self, id: &str, fields: Value) -> Value {
        let url = format!("{}/{id}", self.receiver.url);
        let usual = json!({
            "id": id, "type": "webhook", "topics": ["order.created"],
            "config": {"url": url}, "credentials": {"secret": SECRET},
        });
        overlay(usual, fields)
    }

    pub async fn create(&self, id: &str, fields: Value) -> Value {
        self.api
            .ok("POST", DESTINATIONS, self.destination(id, fields))
            .await
    }

    pub async fn publish(&self, id: &str, fields: Value) -> Value {
        self.api
            .ok("POST", "/publish", overlay(event(id), fields))
            .await
    }

    /// Publishes, and returns the receiver's latest request once all is delivered.
    pub async fn deliver(&self, id: &str, fields: Value) -> Received {
        self.publish(id, fields).await;
        self.settled().await.pop().unwrap()
    }

    pub async fn settled(&self) -> Vec<Received> {
        self.outpost.idle().await;
        self.receiver.received()
    }

    pub fn hold(&self, hold_deliveries: bool) {
        self.outpost.set_faults(Faults {
            hold_deliveries,
            ..Faults::default()
        });
    }

    /// One field of each attempt that the query lists.
    pub async fn attempts(&self, query: &str, field: &str) -> Vec<Value> {
        column(&self.api.get(&format!("/attempts?{query}")).await, field)
    }
}

pub fn event(id: &str) -> Value {
    json!({"id": id, "tenant_id": "alice", "topic": "order.created", "data": {"total": 150}})
}

pub fn column(page: &Value, field: &str) -> Vec<Value> {
    page["models"]
        .as_array()
        .unwrap()
        .iter()
        .map(|model| model[field].clone())
        .collect()
}

pub fn overlay(mut base: Value, fields: Value) -> Value {
    base.as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    base
}

pub async fn until(mut condition: impl AsyncFnMut() -> bool) {
    let poll = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), poll)
        .await
        .expect("the condition never held");
}

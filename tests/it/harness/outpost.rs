use std::time::Duration;

use mcp_outpost::protocol::ids;
use mock_outpost::MockOutpost;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Receiver, Reply, eventually, http, within_patience};

/// The real Outpost that `MCP_OUTPOST_TEST_OUTPOST_URL` and `_KEY` name, or else the stand-in.
pub struct TestOutpost {
    pub url: String,
    pub key: String,
    pub mock: Option<MockOutpost>,
    http: reqwest::Client,
}

impl TestOutpost {
    pub fn mock_options() -> mock_outpost::Options {
        mock_outpost::Options {
            retry_schedule: vec![Duration::from_millis(50); 3],
            ..mock_outpost::Options::new("outpost-key")
        }
    }

    pub async fn start(mock: Option<mock_outpost::Options>) -> Self {
        let variable = |name| std::env::var(format!("MCP_OUTPOST_TEST_OUTPOST_{name}")).ok();
        if let (None, Some(url), Some(key)) = (&mock, variable("URL"), variable("KEY")) {
            return Self {
                url,
                key,
                mock: None,
                http: http(),
            };
        }
        let options = mock.unwrap_or_else(Self::mock_options);
        let key = options.api_key.clone();
        let mock = MockOutpost::start(options).await.unwrap();
        Self {
            url: mock.url(),
            key,
            mock: Some(mock),
            http: http(),
        }
    }

    pub async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Reply {
        let request = self
            .http
            .request(method, format!("{}{path}", self.url))
            .bearer_auth(&self.key);
        Reply::of(
            body.iter()
                .fold(request, |request, body| request.json(body)),
        )
        .await
    }

    pub async fn destinations(&self, tenant: &str) -> Vec<Value> {
        let listed = self
            .call(
                Method::GET,
                &format!("/tenants/{tenant}/destinations"),
                None,
            )
            .await;
        if listed.status == 404 {
            Vec::new()
        } else {
            listed.expect(200).as_array().unwrap().clone()
        }
    }

    /// The tenant's only destination.
    pub async fn destination(&self, tenant: &str) -> Value {
        let [only] = self
            .destinations(tenant)
            .await
            .try_into()
            .expect("exactly one destination");
        only
    }

    pub async fn disable(&self, tenant: &str, id: &str) {
        self.call(
            Method::PUT,
            &format!("/tenants/{tenant}/destinations/{id}/disable"),
            None,
        )
        .await
        .expect(200);
    }

    pub async fn delete(&self, tenant: &str, id: &str) {
        self.call(
            Method::DELETE,
            &format!("/tenants/{tenant}/destinations/{id}"),
            None,
        )
        .await
        .expect(200);
    }

    /// Waits for what is queued. A real Outpost cannot be asked, so markers go through its queue.
    pub async fn drained(&self) {
        if let Some(mock) = &self.mock {
            return within_patience("Outpost's deliveries", mock.idle()).await;
        }
        self.send_markers().await;
    }

    /// Waits until the log of attempts shows what has been attempted.
    pub async fn logged(&self) {
        if self.mock.is_none() {
            let path = format!("/attempts?tenant_id={}", self.send_markers().await);
            eventually("Outpost's log", async || {
                self.call(Method::GET, &path, None).await.expect(200)["models"][2].is_object()
            })
            .await;
        }
    }

    /// Gives their tenant, once all three have arrived.
    async fn send_markers(&self) -> String {
        let (tenant, receiver) = (format!("marker_{}", ids::random()), Receiver::start().await);
        let destination = json!({
            "type": "webhook", "topics": ["order.created"], "config": { "url": receiver.url }, "credentials": { "secret": receiver.secret() },
        });
        self.call(Method::PUT, &format!("/tenants/{tenant}"), Some(json!({})))
            .await
            .expect(201);
        self.call(
            Method::POST,
            &format!("/tenants/{tenant}/destinations"),
            Some(destination),
        )
        .await
        .expect(201);
        for round in 1..=3 {
            let marker = json!({ "tenant_id": tenant, "topic": "order.created", "data": { "round": round } });
            self.call(Method::POST, "/publish", Some(marker))
                .await
                .expect(202);
            receiver.wait_for(round).await;
        }
        tenant
    }
}

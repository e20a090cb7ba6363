//! Signed webhooks as a way in. `tests/interop/` has the makers' own signers, and `store/postgres/` the outbox.

#[cfg(target_os = "linux")]
mod bounds;
mod github;
mod ids;
mod schemes;
mod senders;
mod settings;
mod templates;

use aws_lc_rs::hmac;
use reqwest::RequestBuilder;

use crate::harness::*;

const SECRET: &str = "the-secret";

/// The source `github`, and `more` of them.
fn with_sources(more: &str) -> TestAppBuilder {
    let (github, usual) = (include_str!("catalog.toml"), TestApp::CATALOG);
    TestApp::builder().catalog(format!("{more}\n{github}{usual}"))
}

fn tag(secret: &str, signed: impl AsRef<[u8]>) -> hmac::Tag {
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    hmac::sign(&key, signed.as_ref())
}

fn source_url(mcp_url: &str, source: &str) -> String {
    mcp_url.replace("/mcp", &format!("/sources/{source}"))
}

fn issue(title: impl Into<Value>) -> String {
    json!({ "action": "opened", "issue": { "title": title.into(), "body": "Not kept" } })
        .to_string()
}

/// A request as GitHub makes it.
pub struct Delivery<'a> {
    pub event: &'a str,
    pub id: &'a str,
    pub secret: &'a str,
}

impl<'a> Delivery<'a> {
    pub fn of(event: &'a str, id: &'a str) -> Self {
        let secret = SECRET;
        Self { event, id, secret }
    }

    fn request(&self, mcp_url: &str, body: impl AsRef<[u8]>) -> RequestBuilder {
        let signature = format!("sha256={}", hex::encode(tag(self.secret, &body)));
        http()
            .post(source_url(mcp_url, "github"))
            .header("x-github-event", self.event)
            .header("x-github-delivery", self.id)
            .header("x-hub-signature-256", signature)
            .body(body.as_ref().to_vec())
    }

    pub async fn send(&self, mcp_url: &str, body: impl AsRef<[u8]>) -> Reply {
        Reply::of(self.request(mcp_url, body)).await
    }
}

impl TestApp {
    fn to_source(&self, source: &str) -> RequestBuilder {
        http().post(source_url(&self.mcp_url(), source))
    }

    pub async fn source_count(&self, source: &str, outcome: &str) -> f64 {
        let name = format!(r#"source_events_total{{source="{source}",outcome="{outcome}"}}"#);
        self.metric(&name).await
    }
}

impl Agent {
    pub async fn events_after(&self, cursor: &Value, name: &str) -> Value {
        let params = json!({ "name": name, "cursor": cursor, "maxEvents": 1000 });
        self.poll(params).await.result()["events"].take()
    }
}

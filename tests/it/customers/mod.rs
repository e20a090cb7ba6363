//! Managing customers' agents: lists, usage, blocks, erasure by claims, tokens and the audit log.

mod audit;
mod blocks;
mod erasing;
mod listing;
mod tokens;
mod usage;

use reqwest::Method;

use crate::harness::*;

const FORBIDDEN: i32 = -32024;
/// Dora is Acme's too. Erik is in two organisations, and Fay's has a number.
const STAFF: [(&str, &str); 5] = [
    ("alice", "org_id = 'acme', role = 'admin'"),
    ("bob", "org_id = 'globex'"),
    ("dora", "org_id = ['acme']"),
    ("erik", "org_id = ['acme', 'globex']"),
    ("fay", "org_id = 42"),
];

/// Its principals are plain names, so it has the stand-in as its Outpost.
pub fn company() -> TestAppBuilder {
    let token = |(name, claims)| {
        format!("{{ principal = '{name}', token = '{name}-token', claims = {{ {claims} }} }}")
    };
    let tokens = format!("[{}]", STAFF.map(token).join(", "));
    TestApp::builder().mock().set("auth.tokens", tokens)
}

fn invoice(id: &str, account: &str) -> Value {
    json!({ "name": "invoice.paid", "id": id, "data": { "accountId": account } })
}

impl TestApp {
    async fn block(&self, block: Value) -> String {
        let blocked = self.post("/v1/blocks", block).await.expect(200);
        blocked["id"].as_str().unwrap().into()
    }

    async fn lift(&self, id: &str) -> Reply {
        let url = self.internal_url(&format!("/v1/blocks/{id}"));
        Reply::of(http().request(Method::DELETE, url)).await
    }

    async fn blocks(&self) -> Value {
        self.get("/v1/blocks").await.expect(200)["blocks"].take()
    }

    /// Each key with its events.
    async fn usage(&self, query: &str) -> Value {
        let report = self.get(&format!("/v1/usage?{query}")).await.expect(200);
        let rows = report["usage"].as_array().unwrap().iter();
        rows.map(|one| json!([one["key"], one["events"]])).collect()
    }

    async fn audit(&self) -> Value {
        self.get("/v1/audit").await.expect(200)["audit"].take()
    }
}

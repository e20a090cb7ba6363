//! The agents' callback, which counts deliveries, and the application's sign-in hook.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::http::Listener;
use super::within_patience;

pub struct Callback {
    listener: Listener,
    deliveries: watch::Sender<usize>,
}

#[derive(Deserialize)]
struct Webhook {
    challenge: Option<String>,
}

impl Callback {
    pub fn start() -> anyhow::Result<Self> {
        let deliveries = watch::Sender::new(0);
        let router = Router::new()
            .route("/webhooks", post(receive))
            .route("/whoami", get(whoami))
            .with_state(deliveries.clone());
        Ok(Self {
            listener: Listener::start(router)?,
            deliveries,
        })
    }

    pub fn url(&self) -> String {
        format!("{}/webhooks", self.listener.url)
    }

    pub fn authenticate_url(&self) -> String {
        format!("{}/whoami", self.listener.url)
    }

    /// Waits for exactly `count` deliveries since the last call.
    pub async fn expect(&self, count: usize) -> anyhow::Result<()> {
        let mut deliveries = self.deliveries.subscribe();
        let arrived = async { deliveries.wait_for(|&seen| seen >= count).await.map(drop) };
        within_patience("deliveries", arrived).await??;
        let seen = self.deliveries.send_replace(0);
        anyhow::ensure!(seen == count, "{seen} deliveries came, not {count}");
        Ok(())
    }
}

async fn receive(
    State(deliveries): State<watch::Sender<usize>>,
    Json(Webhook { challenge }): Json<Webhook>,
) -> Json<Value> {
    if challenge.is_none() {
        deliveries.send_modify(|seen| *seen += 1);
    }
    Json(json!({ "challenge": challenge }))
}

/// A token is `PRINCIPAL.SHOP`.
async fn whoami(headers: HeaderMap) -> Json<Value> {
    let token = mcp_outpost::http::bearer_token(&headers).unwrap_or_default();
    let (principal, shop) = token.split_once('.').unwrap_or_default();
    Json(json!({ "principal": principal, "claims": { "shop": shop } }))
}

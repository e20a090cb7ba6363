//! The agents' callback, which counts deliveries, and the application's sign-in hook.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::watch;

use super::http::Listener;
use super::within_patience;

/// In a token, in place of a shop, it gives a claim of `LONG_CLAIM` shops.
pub const MANY_SHOPS: &str = "many";
pub const LONG_CLAIM: usize = 2000;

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

/// One of the shops of a principal whose token ends in `MANY_SHOPS`. It has the form of a UUID.
pub fn shop_of(principal: &str, number: usize) -> String {
    let digits = hex::encode(Sha256::digest(format!("{principal}.{number}")));
    let groups = [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]);
    groups.join("-")
}

/// A token is `PRINCIPAL.SHOP`.
async fn whoami(headers: HeaderMap) -> Json<Value> {
    let token = mcp_outpost::http::bearer_token(&headers).unwrap_or_default();
    let (principal, shop) = token.split_once('.').unwrap_or_default();
    let shop = match shop {
        MANY_SHOPS => Value::from_iter((0..LONG_CLAIM).map(|number| shop_of(principal, number))),
        one => one.into(),
    };
    Json(json!({ "principal": principal, "claims": { "shop": shop } }))
}

//! The cast of the tests: a server, its Outpost, agents, their receivers and the application.
#![allow(dead_code, unused_imports)]

mod agent;
mod app;
mod binary;
mod doctor;
mod everywhere;
mod hook;
mod issuer;
mod log;
mod outpost;
#[cfg(unix)]
mod own_postgres;
#[cfg(unix)]
mod pgbouncer;
mod receiver;
mod reply;
mod requests;
#[cfg(target_os = "linux")]
mod resources;
mod settling;
mod store;
mod stream;
mod tls;
mod upstream;
mod wire;

use std::time::Duration;

pub use agent::{Agent, Era};
pub use app::{TestApp, TestAppBuilder};
pub use binary::{Served, command};
pub use everywhere::Everywhere;
pub use hook::Hook;
pub use issuer::{Issuer, RESOURCE, SigningKey, base64url, jwt};
pub use log::numbered;
pub use mock_outpost::{Fault, Faults, Rule};
pub use outpost::TestOutpost;
#[cfg(unix)]
pub use own_postgres::{OwnPostgres, connect};
#[cfg(unix)]
pub use pgbouncer::PgBouncer;
pub use receiver::{Challenge, Received, Receiver, new_secret};
pub use reply::Reply;
pub use requests::{post_with, read_since};
#[cfg(target_os = "linux")]
pub use resources::MIB;
pub use serde_json::{Value, json};
pub use settling::all_subscriptions;
pub use store::{fresh_postgres_url, fresh_store_url};
pub use stream::{Stream, event_ids};
pub use tls::TlsListener;
pub use upstream::{Exchange, TestUpstream};
pub use wire::Unfinished;

/// Only ever reached by a test that is about to fail.
const PATIENCE: Duration = Duration::from_mins(3);

pub const MINUTE: Duration = Duration::from_mins(1);
pub const HOUR: Duration = Duration::from_hours(1);

/// Waits until `probe` gives something.
pub async fn until<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let waiting = async {
        loop {
            if let Some(found) = probe().await {
                return found;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    within_patience(what, waiting).await
}

/// Waits until `condition` holds.
pub async fn eventually(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    until(what, async || condition().await.then_some(())).await;
}

pub async fn within_patience<T>(what: &str, work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work)
        .await
        .unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

pub fn http() -> reqwest::Client {
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .build()
        .unwrap()
}

/// An `order.created` as the application publishes it.
pub fn order(id: &str, total: u32, currency: &str) -> Value {
    json!({ "name": "order.created", "id": id, "data": { "orderId": id, "total": total, "currency": currency } })
}

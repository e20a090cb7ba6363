//! What only Postgres can show. `.ci/postgres` runs these.

mod catalog;
mod customers;
mod deriving;
mod erasing;
mod migrating;
mod opening;
mod outage;
mod outbox;
mod replicas;
mod schema;
mod sharing;
mod takeover;
mod tls;

use mcp_outpost::clock::Clock;
use mcp_outpost::store::{Store, StoreError};

use crate::harness::*;

fn fresh_url() -> String {
    fresh_postgres_url().expect("set MCP_OUTPOST_TEST_POSTGRES_URL")
}

async fn open(url: &str) -> Result<Store, StoreError> {
    Store::open(&url.to_owned().try_into().unwrap(), Clock::default()).await
}

async fn refusal_of(url: &str) -> String {
    open(url).await.err().expect("it opened").to_string()
}

async fn app_on(url: &str) -> TestApp {
    let builder = TestApp::builder().mock().set("store.url", url);
    builder
        .set("subscriptions.sweep", "* * * * * *")
        .prepare()
        .await
}

/// Two replicas, of which the first leads.
async fn pair(app: &TestApp) -> (Served, Served) {
    let leader = app.serve().await;
    leader.until_it_leads().await;
    (leader, app.serve().await)
}

impl Served {
    fn by_the_book(&self, name: &str) -> Agent {
        self.draft(name).by_the_book()
    }

    async fn shows(&self, metric: &str) -> bool {
        self.fetch("/metrics")
            .await
            .text
            .contains(&format!("\nmcp_outpost_{metric}\n"))
    }

    async fn until_it_leads(&self) {
        eventually("the lead", async || self.shows("leader 1").await).await;
    }

    async fn until_relayed(&self) {
        eventually("the relay", async || self.shows("relay_lag_events 0").await).await;
    }

    /// Each of its connections may fail once more before it is replaced.
    async fn until_accepted(&self, event: Value) {
        let is_accepted = async || self.send("/v1/events", event.clone()).await.status == 202;
        eventually("a 202", is_accepted).await;
    }
}

async fn until_it_has(receiver: &Receiver, order: &str) {
    eventually(order, async || {
        receiver.orders().iter().any(|one| one == order)
    })
    .await;
}

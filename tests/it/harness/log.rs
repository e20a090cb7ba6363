//! Filling, ageing and reloading, for the tests that read the log.

use std::ops::Range;

use mcp_outpost::store::{Head, Subscription};
use serde_json::{Value, json};

use super::{HOUR, Reply, TestApp, order};

impl TestApp {
    /// Publishes an order of 1 USD for each number, under the ids of [`numbered`].
    pub async fn publish_numbered(&self, numbers: Range<usize>) {
        for ids in numbered(numbers).chunks(1000) {
            self.publish_all(ids.iter().map(|id| order(id, 1, "USD")))
                .await;
        }
    }

    /// The cursor at the end of the log, asked of no agent.
    pub async fn newest_cursor(&self) -> Value {
        json!(self.head().await.newest)
    }

    pub async fn head(&self) -> Head {
        self.running().services.store.log.head().await.unwrap()
    }

    /// Every row that the store has under a subscription's id.
    pub async fn lives_of(&self, id: &str) -> Vec<Subscription> {
        let store = &self.running().services.store;
        store.subscriptions.lives_of(id).await.unwrap()
    }

    /// Lets the default retention pass, and says how many events the next sweep trims.
    pub async fn outlive_retention(&self) -> usize {
        self.relayed().await;
        self.advance(8 * 24 * HOUR);
        self.sweep().await.events_trimmed
    }

    pub async fn reload_with(&self, catalog: &str) -> Reply {
        self.write_catalog(catalog);
        self.post("/v1/catalog/reload", "").await
    }
}

/// Ids that sort as their numbers do.
pub fn numbered(numbers: Range<usize>) -> Vec<String> {
    numbers.map(|number| format!("o{number:04}")).collect()
}

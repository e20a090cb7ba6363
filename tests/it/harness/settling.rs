//! Waiting until the server has done all that it will, so that a test can say what did not arrive.

use mcp_outpost::clock::Timestamp;
use mcp_outpost::destinations::Route;
use mcp_outpost::services::Services;
use mcp_outpost::store::{Behind, Lane, Reason, Stage, Step, Store, Subscription};

use super::{TestApp, eventually};

impl TestApp {
    /// Waits until the relay has handed over or parked everything in the log.
    pub async fn relayed(&self) {
        eventually("the relay to catch up", async || {
            self.metric("relay_lag_events").await == 0.0
        })
        .await;
    }

    /// Waits until nothing more is on its way, now or later. Work that is put off for long makes it fail.
    pub async fn settle(&self) {
        let what = "work that was put off (move the clock, or use settle_for_now)";
        self.come_to_rest(what, || Timestamp(i64::MAX)).await;
    }

    /// As `settle`, for a test that leaves work waiting on purpose. What has not arrived may yet.
    pub async fn settle_for_now(&self) {
        self.come_to_rest("the work that is due", || self.clock.now())
            .await;
    }

    async fn come_to_rest(&self, what: &str, until: impl Fn() -> Timestamp) {
        self.relayed().await;
        eventually(what, async || self.is_at_rest(until()).await).await;
        self.outpost.drained().await;
        self.looked_up().await;
        eventually(what, async || self.is_at_rest(until()).await).await;
        self.outpost.drained().await;
    }

    /// Has the ledger catch up with Outpost's log, without moving the clock.
    pub async fn looked_up(&self) {
        let store = &self.running().services.store;
        self.outpost.logged().await;
        store.ledger.hasten_lookups().await.unwrap();
        eventually("the lookups", async || {
            store
                .ledger
                .webhooks_due(Step::Lookup, 1)
                .await
                .unwrap()
                .is_empty()
        })
        .await;
    }

    /// No job is due by then, and each lane that is behind has something in its way until then.
    async fn is_at_rest(&self, until: Timestamp) -> bool {
        let Services { store, catalog, .. } = &self.running().services;
        let rows = all_subscriptions(store).await;
        let is_stopped = |(lane, behind): (Lane, Behind)| {
            let row = rows
                .iter()
                .find(|row| row.direct_lane() == lane && row.stage.is_open());
            match behind.reason {
                Reason::Replay | Reason::CatchingUp | Reason::OverShare => false,
                Reason::Throttled | Reason::Refused => behind.resumes_at > Some(until),
                Reason::ReceiverDown => row.is_some_and(|row| row.refreshed_at <= behind.reason_at),
                Reason::Suspended => row.is_some_and(|row| row.stage == Stage::Suspended),
                Reason::CatalogMismatch => {
                    row.is_some_and(|row| Route::of(row, &catalog.loaded()).selection.is_none())
                }
            }
        };
        rows.iter().all(|row| row.rewind_to.is_none())
            && store
                .relay
                .lanes_behind()
                .await
                .unwrap()
                .into_iter()
                .all(is_stopped)
            && store.ledger.next_probe().await.unwrap().is_none()
            && store
                .jobs
                .tenants_with_jobs_due(until)
                .await
                .unwrap()
                .is_empty()
    }
}

pub async fn all_subscriptions(store: &Store) -> Vec<Subscription> {
    let (mut changes, mut rows) = (store.subscriptions.changed_after(0), Vec::new());
    while let Some(page) = changes.next_page().await.unwrap() {
        rows.extend(page);
    }
    rows
}

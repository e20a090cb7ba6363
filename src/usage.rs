//! Counts what agents are given. A count waits in memory until it is added to the store's.

use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;

use crate::catalog::Released;
use crate::clock::{Clock, Timestamp};
use crate::live_catalog::LiveCatalog;
use crate::protocol::Identity;
use crate::store::{Amount, LogStore, ReportStore, Store, StoreError, UsageRow};

const ROWS_PER_STEP: usize = 500;

pub struct Usage {
    log: LogStore,
    reports: ReportStore,
    catalog: LiveCatalog,
    clock: Clock,
    by_principal: Mutex<IndexMap<Option<Arc<str>>, Vec<Count>>>,
    /// `Head::erasures` when the counts in memory began. Locked while they are being stored.
    erasures: tokio::sync::Mutex<i64>,
}

struct Count {
    hour: Timestamp,
    identity: Arc<Identity>,
    name: String,
    amount: Amount,
}

impl Usage {
    pub fn new(store: Store, catalog: LiveCatalog, clock: Clock) -> Self {
        let erasures = store.log.known_head().erasures;
        Self {
            erasures: erasures.into(),
            by_principal: Mutex::default(),
            log: store.log,
            reports: store.reports,
            catalog,
            clock,
        }
    }

    /// For what a poll, a stream or a tool gives. All are of one type.
    pub fn count_events(&self, identity: &Arc<Identity>, events: &[Released]) {
        if let Some(first) = events.first() {
            let payloads = events.iter().map(|one| one.occurrence().data.as_json());
            let (events, bytes) = (events.len(), payloads.map(str::len).sum());
            self.count(identity, first.occurrence().name, Amount { events, bytes });
        }
    }

    pub fn count(&self, identity: &Arc<Identity>, name: &str, amount: Amount) {
        self.count_in(self.clock.now().whole_hour(), identity, name, amount);
    }

    fn count_in(&self, hour: Timestamp, identity: &Arc<Identity>, name: &str, amount: Amount) {
        let mut by_principal = self.by_principal.lock();
        let counts = by_principal.entry(identity.principal.clone()).or_default();
        let is_alike = |one: &&mut Count| {
            (one.hour, &*one.name) == (hour, name)
                && (Arc::ptr_eq(&one.identity, identity) || one.identity == *identity)
        };
        match counts.iter_mut().find(is_alike) {
            Some(count) => count.amount += amount,
            None => counts.push(Count {
                identity: identity.clone(),
                name: name.to_owned(),
                hour,
                amount,
            }),
        }
    }

    /// Drops the counts of those who were erased since the last call. What cannot be stored waits for the next.
    pub async fn flush(&self) -> Result<(), StoreError> {
        let mut erasures = self.erasures.lock().await;
        let erasures_now = self.log.known_head().erasures;
        let taken = std::mem::take(&mut *self.by_principal.lock());
        let counts = Vec::from_iter(taken.into_values().flatten());
        let mut steps = counts.chunks(ROWS_PER_STEP);
        while let Some(step) = steps.next() {
            if let Err(error) = self.reports.add_usage(&self.rows_of(step), *erasures).await {
                for one in step.iter().chain(steps.flatten()) {
                    self.count_in(one.hour, &one.identity, &one.name, one.amount);
                }
                return Err(error);
            }
        }
        *erasures = erasures_now;
        Ok(())
    }

    fn rows_of(&self, counts: &[Count]) -> Vec<UsageRow> {
        let catalog = self.catalog.loaded();
        let row = |count: &Count| UsageRow {
            caller: Identity {
                principal: count.identity.principal.clone(),
                claims: catalog.claims_of(&count.identity),
                ..Identity::default()
            },
            hour: count.hour,
            name: count.name.clone(),
            amount: count.amount,
        };
        counts.iter().map(row).collect()
    }
}

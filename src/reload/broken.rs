//! The webhook subscriptions that a catalog cannot serve, be it by this change or by one that a start made.

use std::collections::{HashMap, HashSet};

use crate::catalog::{Catalog, Change};
use crate::protocol::ids::Life;
use crate::protocol::{DeliveryMode, EventsError, RpcError};
use crate::store::{Edit, StoreError, Subscription, SubscriptionStore};

pub struct Broken {
    old: Catalog,
    new: Catalog,
    changed: HashSet<String>,
    /// With its event type, and what its subscriber is told.
    found: HashMap<Life, (String, RpcError)>,
    /// Every change to a subscription up to this revision has been judged.
    judged_through: i64,
}

impl Broken {
    /// Takes no lock.
    pub async fn find(
        store: &SubscriptionStore,
        old: &Catalog,
        new: &Catalog,
        changes: &[Change],
    ) -> Result<Self, StoreError> {
        let mut broken = Self {
            old: old.clone(),
            new: new.clone(),
            changed: changes.iter().map(|change| change.name.clone()).collect(),
            found: HashMap::new(),
            judged_through: 0,
        };
        let mut changes = store.changed_after(0);
        while let Some(rows) = changes.next_page().await? {
            broken.judge(rows);
        }
        Ok(broken)
    }

    /// Judges the few rows that changed since `find`, and has all that break end with `edit`.
    pub async fn schedule(&mut self, edit: &mut Edit) -> Result<(), StoreError> {
        self.judge(
            edit.subscriptions_changed_after(self.judged_through)
                .await?,
        );
        edit.schedule_endings(self.found.iter().map(|(&life, (_, error))| (life, error)));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    pub fn count_by_name(&self) -> HashMap<&str, usize> {
        let mut counts = HashMap::new();
        for (name, _) in self.found.values() {
            *counts.entry(name.as_str()).or_default() += 1;
        }
        counts
    }

    fn judge(&mut self, rows: Vec<Subscription>) {
        for row in rows {
            self.judged_through = self.judged_through.max(row.revision);
            match self.error_for(&row) {
                Some(error) => self
                    .found
                    .insert(row.life, (row.name, error.to_rpc(row.dialect))),
                None => self.found.remove(&row.life),
            };
        }
    }

    fn error_for(&self, row: &Subscription) -> Option<EventsError> {
        if row.stage.is_over() {
            return None;
        }
        let new = match self.new.get(&row.name) {
            Ok(new) => new,
            Err(error) => return Some(error),
        };
        // The payload's shape can break only for one that was served, and not by going back to the one it was made under.
        let old = self.old.get(&row.name).ok().filter(|old| {
            self.changed.contains(&row.name)
                && new.payload.hash() != row.payload_hash
                && old.select(&row.identity, &row.arguments).is_ok()
        });
        let made_to = old.unwrap_or(new);
        self.new
            .carry_over(
                made_to,
                DeliveryMode::Webhook,
                &row.identity,
                &row.arguments,
            )
            .err()
    }
}

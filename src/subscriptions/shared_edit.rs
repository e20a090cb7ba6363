//! One edit for the requests that arrive together, so that they share its two trips and its sync.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tokio::sync::oneshot;

use super::Subscriptions;
use crate::batcher::Batcher;
use crate::clock::Timestamp;
use crate::live_catalog::Revision;
use crate::protocol::Tenant;
use crate::protocol::ids::Life;
use crate::store::{Head, Lookup, Revocation, StoreError, Subscription};

/// Few enough that a publisher hardly waits for them.
const CHANGES_PER_EDIT: usize = 100;

pub(super) struct SharedEdits(Batcher<Change, Result<(), StoreError>>);

/// What a change reads.
#[derive(Default)]
pub(super) struct Needs {
    pub rows: Lookup,
    pub revocations_after: Option<i64>,
    pub anonymous_count: bool,
}

struct Change {
    needs: Needs,
    apply: Box<dyn FnOnce(&mut SharedEdit) + Send>,
}

/// What all changes of one edit read, as those before have left it.
pub(super) struct SharedEdit {
    pub head: Head,
    pub catalog: Arc<Revision>,
    pub now: Timestamp,
    pub revocations: Vec<Revocation>,
    rows: BTreeMap<Life, Subscription>,
    /// Those that `rows` lacks.
    other_anonymous: usize,
    saved: BTreeSet<Life>,
    probed: BTreeSet<Life>,
}

impl Default for SharedEdits {
    fn default() -> Self {
        Self(Batcher::new(CHANGES_PER_EDIT, 1))
    }
}

impl Subscriptions {
    /// Gives what `change` gave, once all that it saved is on disk.
    pub(super) async fn edit_with_others<T: Send + 'static>(
        &self,
        needs: Needs,
        change: impl FnOnce(&mut SharedEdit) -> T + Send + 'static,
    ) -> Result<T, StoreError> {
        let (reply, outcome) = oneshot::channel();
        let apply = Box::new(|edit: &mut SharedEdit| drop(reply.send(change(edit))));
        let (catalog, clock) = (self.catalog.clone(), self.clock.clone());
        let commit = async move |changes: Vec<Change>| {
            let (mut all, mut to_apply) = (Needs::default(), Vec::new());
            for Change { needs, apply } in changes {
                all.extend(needs);
                to_apply.push(apply);
            }
            let (mut edit, rows, catalog) = catalog.edit_with(&all.rows).await?;
            let (head, now) = (*edit.head(), clock.now());
            let after = all.revocations_after.unwrap_or(head.revocation);
            let mut shared = SharedEdit {
                revocations: edit.revocations_after(after).await?,
                rows: rows.into_iter().map(|row| (row.life, row)).collect(),
                other_anonymous: 0,
                saved: BTreeSet::new(),
                probed: BTreeSet::new(),
                head,
                catalog,
                now,
            };
            if all.anonymous_count {
                let stored = edit.count_anonymous(now).await?;
                shared.other_anonymous = stored.saturating_sub(shared.anonymous().count());
            }
            to_apply.into_iter().for_each(|apply| apply(&mut shared));
            if shared.saved.is_empty() {
                return Ok(());
            }
            edit.save(shared.saved.iter().filter_map(|life| shared.rows.get(life)));
            edit.probe_now(shared.probed);
            edit.commit().await
        };
        let interrupted = || StoreError::Unavailable("an edit was interrupted".into());
        let committed = self.shared_edits.0.call(Change { needs, apply }, commit);
        committed.await.map_err(|_| interrupted())??;
        outcome.await.map_err(|_| interrupted())
    }
}

impl Needs {
    fn extend(&mut self, more: Self) {
        self.rows.extend(more.rows);
        self.revocations_after = (self.revocations_after.into_iter())
            .chain(more.revocations_after)
            .min();
        self.anonymous_count |= more.anonymous_count;
    }
}

impl SharedEdit {
    pub fn row(&self, life: Life) -> Option<&Subscription> {
        self.rows.get(&life)
    }

    pub fn rows_of<'a>(&'a self, tenant: &'a Tenant) -> impl Iterator<Item = &'a Subscription> {
        self.rows.values().filter(move |row| row.tenant == *tenant)
    }

    pub fn count_anonymous_besides(&self, id: &str) -> usize {
        self.other_anonymous + self.anonymous().filter(|row| row.id != id).count()
    }

    fn anonymous(&self) -> impl Iterator<Item = &Subscription> {
        (self.rows.values()).filter(|row| {
            row.identity.is_anonymous() && !row.stage.is_over() && row.expires_at > self.now
        })
    }

    /// Gives the row, with a revision that is above all from before this edit and none above its stored one.
    pub fn save(&mut self, mut row: Subscription) -> Subscription {
        row.revision = self.head.revision + 1;
        self.saved.insert(row.life);
        self.rows.insert(row.life, row.clone());
        row
    }

    pub fn probe_now(&mut self, life: Life) {
        self.probed.insert(life);
    }
}

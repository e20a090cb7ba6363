//! The relay's copy of the subscriptions, kept up to date by their revisions.

mod index;
mod recipient;
mod shortlist;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use tokio_util::sync::CancellationToken;

pub use recipient::Recipient;
pub use shortlist::Shortlist;

use crate::catalog::{Budget, Catalog, Outdated};
use crate::live_catalog::{LiveCatalog, Revision};
use crate::protocol::ids::Life;
use crate::protocol::{Event, Position, Tenant};
use crate::store::{
    Head, JobStore, Lane, LogStore, Rewind, Stage, Store, StoreError, Subscription,
    SubscriptionStore,
};
use crate::waking::Budgets;
use index::Index;

/// Few, since their size is not known beforehand.
const ROWS_PER_READ: usize = 250;

pub struct RoutingTable {
    jobs: JobStore,
    log: LogStore,
    subscriptions: SubscriptionStore,
    catalog: LiveCatalog,
    history: CancellationToken,
    usual_budget: Option<Budget>,
    pub budgets: Arc<Budgets>,
    snapshot: RwLock<Snapshot>,
    syncing: tokio::sync::Mutex<()>,
    /// The tenants whose destinations were seen, in this term, to take only the publishes that name them.
    audited: Mutex<HashSet<Tenant>>,
}

#[derive(Default)]
struct Snapshot {
    index: Index,
    catalog: Arc<Revision>,
    revision: i64,
    /// These two wait for the scheduler to take them.
    rewinds: Vec<Rewind>,
    changed: Vec<Lane>,
    /// Tombstones of lapsed subscriptions, whose waiting events are recorded as lost.
    lapsed: BTreeSet<Life>,
}

/// What one row changes in a snapshot.
struct Update {
    life: Life,
    lane: Lane,
    rewind: Option<Rewind>,
    /// `None` for one that is to be forgotten.
    recipient: Option<Recipient>,
}

impl RoutingTable {
    /// `usual_budget` is `subscriptions.budget`.
    pub fn new(
        store: Store,
        catalog: LiveCatalog,
        usual_budget: Option<Budget>,
        budgets: Arc<Budgets>,
    ) -> Self {
        Self {
            history: store.log.rollback_token(),
            jobs: store.jobs,
            log: store.log,
            subscriptions: store.subscriptions,
            catalog,
            usual_budget,
            budgets,
            snapshot: RwLock::default(),
            syncing: tokio::sync::Mutex::default(),
            audited: Mutex::default(),
        }
    }

    /// Gives a recent head. The table then knows every change to a subscription or the catalog before it.
    pub async fn sync(&self) -> Result<Head, StoreError> {
        let head = self.log.recent_head().await?;
        self.sync_to(&head).await?;
        Ok(head)
    }

    /// As `sync`, with everything that any replica has committed.
    pub async fn sync_fully(&self) -> Result<Head, StoreError> {
        let head = self.log.head().await?;
        self.sync_to(&head).await?;
        Ok(head)
    }

    async fn sync_to(&self, head: &Head) -> Result<(), StoreError> {
        let is_current = || {
            let snapshot = self.snapshot.read();
            snapshot.revision >= head.revision && snapshot.catalog.is_as_of(head)
        };
        if is_current() {
            return Ok(());
        }
        let _one_at_a_time = self.syncing.lock().await;
        if is_current() {
            return Ok(());
        }
        let catalog = self.catalog.as_of(head).await?;
        // The leader's term ends with that, and the next one has a new table.
        if self.history.is_cancelled() {
            return Err(StoreError::Unavailable(
                "the store has gone back in time".into(),
            ));
        }
        if !Arc::ptr_eq(&catalog, &self.snapshot.read().catalog) {
            self.switch_to(catalog).await?;
            // What waited for another catalog may go now. If this fails, it goes when it is next due.
            self.jobs.resume_jobs().await.ok();
        }
        self.read_changes(head).await
    }

    /// Works out again only the subscriptions that this catalog may route differently.
    async fn switch_to(&self, catalog: Arc<Revision>) -> Result<(), StoreError> {
        let lives = self.snapshot.read().rerouted_by(&catalog);
        // Prepared on the side, so that nobody matches against half of it.
        let mut updates = Vec::new();
        for lives in lives.chunks(ROWS_PER_READ) {
            let rows = self
                .subscriptions
                .subscriptions_with(lives)
                .await?
                .into_iter();
            updates.extend(rows.map(|row| Update::of(row, &catalog, self.usual_budget)));
        }
        let mut snapshot = self.snapshot.write();
        // One that has no row any more gets no update.
        lives
            .into_iter()
            .for_each(|life| snapshot.index.remove(life));
        updates.into_iter().for_each(|one| snapshot.apply(one));
        snapshot.catalog = catalog;
        Ok(())
    }

    async fn read_changes(&self, head: &Head) -> Result<(), StoreError> {
        let known = self.snapshot.read().revision;
        let mut changes = self.subscriptions.changed_after(known);
        while let Some(rows) = changes.next_page().await? {
            let mut snapshot = self.snapshot.write();
            for row in rows {
                let update = Update::of(row, &snapshot.catalog, self.usual_budget);
                snapshot.apply(update);
            }
        }
        // Only now, since a row that changed again has moved to a later page.
        self.snapshot.write().revision = changes.revision().max(head.revision);
        if known == 0 {
            // An idle allocator would keep the pages of the tables that the index has outgrown.
            mimalloc::collect(true);
        }
        Ok(())
    }

    /// Each lane in which somebody is owed the event.
    pub fn lanes_for(&self, event: &Event) -> Vec<Lane> {
        let snapshot = self.snapshot.read();
        let (event, candidates) = snapshot.candidates(event);
        let mut sharing = HashSet::new();
        let owed = candidates.into_iter().filter(|one| one.is_owed(&event));
        owed.filter_map(|one| match one.shares(event.position) {
            true => sharing.insert(&one.tenant).then(|| one.shared_lane()),
            false => Some(one.direct_lane()),
        })
        .collect()
    }

    /// `None` where too many may want these events.
    pub fn shortlist(&self, events: &[Arc<Event>]) -> Option<Shortlist> {
        let (snapshot, mut pairs) = (self.snapshot.read(), Vec::new());
        for (place, event) in events.iter().enumerate() {
            let (_, candidates) = snapshot.candidates(event);
            pairs.extend(candidates.into_iter().map(|one| (one.life, place)));
            if pairs.len() > shortlist::MAX_PAIRS {
                return None;
            }
        }
        Some(Shortlist::new(pairs, snapshot.index.serial))
    }

    /// Whether `lanes_for` would name this lane.
    pub fn is_owed(&self, lane: &Lane, event: &Event) -> bool {
        let index = &self.snapshot.read().index;
        match lane {
            Lane::Shared { tenant } => index
                .of_tenant(tenant)
                .any(|one| one.shares(event.position) && one.is_owed(event)),
            Lane::Direct { life, .. } => index
                .get(*life)
                .is_some_and(|one| !one.shares(event.position) && one.is_owed(event)),
        }
    }

    /// All who may use the lane.
    pub fn recipients_of(&self, lane: &Lane) -> Vec<Arc<Recipient>> {
        let index = &self.snapshot.read().index;
        match lane {
            Lane::Shared { tenant } => index.of_tenant(tenant).cloned().collect(),
            Lane::Direct { life, .. } => Vec::from_iter(index.get(*life).cloned()),
        }
    }

    pub fn get(&self, life: Life) -> Option<Arc<Recipient>> {
        self.snapshot.read().index.get(life).cloned()
    }

    pub fn catalog_revision(&self) -> i64 {
        self.snapshot.read().catalog.number
    }

    pub fn reshaped_through(&self, name: &str) -> Position {
        self.snapshot.read().catalog.reshaped.through(name)
    }

    /// One may be given again, as long as its row has it.
    pub fn take_rewinds(&self) -> Vec<Rewind> {
        std::mem::take(&mut self.snapshot.write().rewinds)
    }

    /// The direct lanes of the subscriptions that have changed.
    pub fn take_changed(&self) -> Vec<Lane> {
        std::mem::take(&mut self.snapshot.write().changed)
    }

    pub fn is_audited(&self, tenant: &Tenant) -> bool {
        self.audited.lock().contains(tenant)
    }

    pub fn set_audited(&self, tenant: &Tenant, is_audited: bool) {
        match is_audited {
            true => self.audited.lock().insert(tenant.clone()),
            false => self.audited.lock().remove(tenant),
        };
    }

    /// Forgets the lapsed subscriptions whose tombstones are gone.
    pub async fn forget_purged(&self) -> Result<(), StoreError> {
        let mut purged = self.snapshot.read().lapsed.clone();
        for life in self
            .subscriptions
            .unpurged(&Vec::from_iter(purged.clone()))
            .await?
        {
            purged.remove(&life);
        }
        let Snapshot { index, lapsed, .. } = &mut *self.snapshot.write();
        for life in purged {
            lapsed.remove(&life);
            index.remove(life);
        }
        Ok(())
    }
}

impl Snapshot {
    fn apply(&mut self, update: Update) {
        self.rewinds.extend(update.rewind);
        self.changed.push(update.lane);
        let Some(recipient) = update.recipient else {
            return self.index.remove(update.life);
        };
        if recipient.stage == Stage::Deleted {
            self.lapsed.insert(update.life);
        }
        self.index.insert(recipient);
    }

    /// The event in today's form, with everyone who is owed it and some who are not.
    fn candidates<'a>(&self, event: &'a Event) -> (Cow<'a, Event>, Vec<&Arc<Recipient>>) {
        let event = match self.catalog.reshape(event) {
            Ok(reshaped) => reshaped.map_or(Cow::Borrowed(event), Cow::Owned),
            Err(Outdated) => return (Cow::Borrowed(event), self.index.all().collect()),
        };
        let candidates = self.index.candidates(&event).collect();
        (event, candidates)
    }

    /// Sorted.
    fn rerouted_by(&self, catalog: &Catalog) -> Vec<Life> {
        let names = catalog.rerouted_since(&self.catalog);
        let all = self.index.all().take_while(|_| !names.is_empty());
        let affected = all.filter(|one| names.contains(&*one.name));
        let mut lives = Vec::from_iter(affected.map(|one| one.life));
        lives.sort_unstable();
        lives
    }
}

impl Update {
    fn of(row: Subscription, catalog: &Catalog, usual_budget: Option<Budget>) -> Self {
        let (life, salt) = (row.life, row.replay.salt);
        let is_kept = row.stage != Stage::Deleted || row.has_lapsed();
        Self {
            life,
            lane: row.direct_lane(),
            rewind: row.rewind_to.map(|to| Rewind { life, to, salt }),
            recipient: is_kept.then(|| Recipient::new(row, catalog, usual_budget)),
        }
    }
}

//! The relay's copy of the subscriptions, kept up to date by their revisions.

mod index;
mod recipient;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};

pub use recipient::Recipient;

use crate::catalog::{Budget, Outdated};
use crate::live_catalog::{LiveCatalog, Revision};
use crate::protocol::ids::Life;
use crate::protocol::{Event, Position};
use crate::services::Services;
use crate::store::{Head, Lane, Rewind, Stage, Store, StoreError, Subscription};
use crate::waking::Budgets;
use index::Index;

const ROWS_PER_READ: usize = 1000;

pub struct RoutingTable {
    store: Store,
    catalog: LiveCatalog,
    usual_budget: Option<Budget>,
    pub budgets: Arc<Budgets>,
    snapshot: RwLock<Snapshot>,
    syncing: tokio::sync::Mutex<()>,
    /// The tenants whose destinations were seen, in this term, to take only the publishes that name them.
    audited: Mutex<HashSet<Arc<str>>>,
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

impl RoutingTable {
    pub fn new(services: &Services) -> Self {
        Self {
            store: services.store.clone(),
            catalog: services.catalog.clone(),
            usual_budget: services.settings.subscriptions.budget,
            budgets: services.budgets.clone(),
            snapshot: RwLock::default(),
            syncing: tokio::sync::Mutex::default(),
            audited: Mutex::default(),
        }
    }

    /// Gives a recent head. The table then knows every change to a subscription or the catalog before it.
    pub async fn sync(&self) -> Result<Head, StoreError> {
        let head = self.store.recent_head().await?;
        self.sync_to(&head).await?;
        Ok(head)
    }

    /// As `sync`, with everything that any replica has committed.
    pub async fn sync_fully(&self) -> Result<Head, StoreError> {
        let head = self.store.head().await?;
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
        if Arc::ptr_eq(&catalog, &self.snapshot.read().catalog) {
            return self.read_changes(&self.snapshot, head).await;
        }
        // Built on the side, so that nobody matches against half of it.
        let rebuilt = RwLock::new(Snapshot {
            catalog,
            ..Snapshot::default()
        });
        self.read_changes(&rebuilt, head).await?;
        *self.snapshot.write() = rebuilt.into_inner();
        // What waited for another catalog may go now. If this fails, it goes when it is next due.
        self.store.resume_jobs().await.ok();
        Ok(())
    }

    async fn read_changes(
        &self,
        snapshot: &RwLock<Snapshot>,
        head: &Head,
    ) -> Result<(), StoreError> {
        let mut revision = snapshot.read().revision;
        loop {
            let rows = self
                .store
                .subscriptions_changed_after(revision, ROWS_PER_READ)
                .await?;
            let is_last_read = rows.len() < ROWS_PER_READ;
            revision = rows.last().map_or(revision, |row| row.revision);
            let mut snapshot = snapshot.write();
            rows.into_iter()
                .for_each(|row| snapshot.apply(row, self.usual_budget));
            // Only now, since a row that changed again has moved to a later read.
            if is_last_read {
                snapshot.revision = revision.max(head.revision);
                return Ok(());
            }
        }
    }

    /// Each lane in which somebody is owed the event.
    pub fn lanes_for(&self, event: &Event) -> Vec<Lane> {
        let snapshot = self.snapshot.read();
        let (index, reshaped) = (&snapshot.index, snapshot.catalog.reshape(event));
        let (event, candidates) = match &reshaped {
            Ok(reshaped) => {
                let event = reshaped.as_ref().unwrap_or(event);
                (event, Vec::from_iter(index.candidates(event)))
            }
            Err(Outdated) => (event, Vec::from_iter(index.all())),
        };
        let mut sharing = HashSet::new();
        let owed = candidates.into_iter().filter(|one| one.is_owed(event));
        owed.filter_map(|one| match one.shares(event.position) {
            true => sharing.insert(&one.tenant).then(|| one.shared_lane()),
            false => Some(one.direct_lane()),
        })
        .collect()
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

    pub fn is_audited(&self, tenant: &str) -> bool {
        self.audited.lock().contains(tenant)
    }

    pub fn set_audited(&self, tenant: &Arc<str>, is_audited: bool) {
        match is_audited {
            true => self.audited.lock().insert(tenant.clone()),
            false => self.audited.lock().remove(tenant),
        };
    }

    /// Forgets the lapsed subscriptions whose tombstones are gone.
    pub async fn forget_purged(&self) -> Result<(), StoreError> {
        let mut purged = self.snapshot.read().lapsed.clone();
        for life in self.store.unpurged(&Vec::from_iter(purged.clone())).await? {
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
    fn apply(&mut self, row: Subscription, usual_budget: Option<Budget>) {
        let (life, salt) = (row.life, row.replay.salt);
        self.rewinds
            .extend(row.rewind_to.map(|to| Rewind { life, to, salt }));
        self.changed.push(row.direct_lane());
        if row.stage == Stage::Deleted {
            if !row.has_lapsed() {
                return self.index.remove(life);
            }
            self.lapsed.insert(life);
        }
        self.index
            .insert(Recipient::new(row, &self.catalog, usual_budget));
    }
}

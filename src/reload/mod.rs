//! Making a file's event types the deployment's catalog, at a start or on a reload.

mod broken;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;

use crate::catalog::{Catalog, Change};
use crate::config::{ConfigError, Settings, Source};
use crate::live_catalog::{LiveCatalog, Revision, discard, fingerprint};
use crate::services::Services;
use crate::store::{Edit, LEADER, LoadedBy, Store, StoreError};
use crate::subscriptions::Subscriptions;
use broken::Broken;

/// Held by the one replica that is changing the catalog.
const CATALOG_LEASE: &str = "catalog";
/// Together longer than a running replica takes to lead once the lead is free, or Postgres is back.
const LOOKS_FOR_A_LEADER: usize = 12;
const LOOK_INTERVAL: Duration = Duration::from_millis(250);

pub struct Reloader {
    source: Source,
    settings: Arc<Settings>,
    store: Store,
    catalog: LiveCatalog,
    subscriptions: Arc<Subscriptions>,
    one_at_a_time: Mutex<()>,
}

/// What a reload did, or would do.
#[derive(Debug)]
pub struct Reloaded {
    pub revision: i64,
    pub event_types: usize,
    /// Each with the number of webhook subscriptions that it ends.
    pub changes: Vec<(Change, usize)>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReloadError {
    /// The old catalog stays.
    #[error(transparent)]
    Refused(#[from] ConfigError),
    /// Either catalog may be in force. Reloading again is safe.
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Interrupted(#[from] crate::host::Interrupted),
}

/// The file, compared with the catalog in force.
struct Plan {
    old: Arc<Revision>,
    new: Catalog,
    changes: Vec<Change>,
    broken: Broken,
}

impl Reloader {
    pub fn new(source: Source, services: &Services, subscriptions: Arc<Subscriptions>) -> Self {
        Self {
            source,
            settings: services.settings.clone(),
            store: services.store.clone(),
            catalog: services.catalog.clone(),
            subscriptions,
            one_at_a_time: Mutex::default(),
        }
    }

    /// Puts the catalog that this replica started with in force. It ends no subscription.
    pub async fn start(&self, catalog: Catalog) -> Result<(), StoreError> {
        let install = async {
            if self.catalog.adopt_if_stored(&catalog).await? {
                return Ok(());
            }
            // An old replica that restarts would otherwise undo a tightened audience.
            if self
                .store
                .catalogs
                .has_had_catalog(&fingerprint(&catalog))
                .await?
                && self.others_run().await?
            {
                let revision = self.catalog.latest().await?.number;
                tracing::warn!(
                    revision,
                    "this file is an earlier catalog and other replicas are running, so the stored catalog stays. \
                     To go back to the file, run `mcp-outpost reload`"
                );
                return Ok(());
            }
            let edit = self.stage(&catalog).await?;
            let stored = self.catalog.commit(edit, catalog, LoadedBy::Start).await?;
            self.remove_unused_schemas(&stored).await
        };
        self.store
            .lease(CATALOG_LEASE)
            .await?
            .guard(install)
            .await?
    }

    /// Changes nothing.
    pub async fn dry_run(&self) -> Result<Reloaded, ReloadError> {
        let _turn = self.one_at_a_time.lock().await;
        Ok(self.plan().await?.into_report())
    }

    /// When this returns, every replica decides by the new catalog.
    pub async fn reload(&self) -> Result<Reloaded, ReloadError> {
        let reloaded = async {
            let _turn = self.one_at_a_time.lock().await;
            let lease = self.store.lease(CATALOG_LEASE).await?;
            lease.guard(self.replace()).await?
        };
        let reloaded = reloaded.await;
        match &reloaded {
            Ok(reloaded) => tracing::info!(
                revision = reloaded.revision,
                event_types = reloaded.event_types,
                subscriptions_ended = reloaded.subscriptions_ended(),
                "reloaded the catalog"
            ),
            Err(error) => tracing::error!(%error, "the catalog was not reloaded"),
        }
        reloaded
    }

    async fn replace(&self) -> Result<Reloaded, ReloadError> {
        let mut plan = self.plan().await?;
        let mut ended = Vec::new();
        if plan.is_new() || !plan.broken.is_empty() {
            let mut edit = self.stage(&plan.new).await?;
            if edit.head().catalog_revision != plan.old.number {
                let cause = "another replica changed the catalog meanwhile";
                return Err(StoreError::Unavailable(cause.into()).into());
            }
            plan.broken.schedule(&mut edit).await?;
            ended = self.subscriptions.end_some_scheduled(&mut edit).await?;
            if plan.is_new() {
                let stored = self
                    .catalog
                    .commit(edit, plan.new.clone(), LoadedBy::Reload)
                    .await?;
                self.subscriptions.end_those_newly_blocked(&stored).await?;
                self.remove_unused_schemas(&stored).await?;
            } else {
                edit.commit().await?;
            }
        }
        let (finished, ()) = tokio::join!(
            self.subscriptions.finish_scheduled_endings(ended),
            self.store.log.until_all_replicas_know()
        );
        finished?;
        Ok(plan.into_report())
    }

    /// All the slow work, none of which holds up a publisher.
    async fn plan(&self) -> Result<Plan, ReloadError> {
        let (source, old) = (self.source.clone(), self.catalog.latest().await?);
        let compare = move || {
            let new = source.read()?.catalog_after(&old)?;
            let changes = new.changes_since(&old);
            Ok::<_, ConfigError>((old, new, changes))
        };
        let (old, new, changes) = crate::host::blocking(compare).await??;
        self.settings.check_catalog(&new)?;
        let broken = Broken::find(&self.store.subscriptions, &old, &new, &changes).await?;
        Ok(Plan {
            old,
            new,
            changes,
            broken,
        })
    }

    /// Stores the schemas, and begins the edit that can name them.
    async fn stage(&self, catalog: &Catalog) -> Result<Edit, StoreError> {
        let (schemas, mut stored) = (
            catalog.schemas(),
            self.store.catalogs.schema_hashes().await?,
        );
        loop {
            let known = HashSet::<String>::from_iter(stored);
            for (hash, schema) in schemas.iter().filter(|(hash, _)| !known.contains(*hash)) {
                self.store
                    .catalogs
                    .add_schema(hash, schema.text().get())
                    .await?;
            }
            // A crash of Postgres meanwhile can have lost some.
            let mut edit = self.store.subscriptions.edit().await?;
            stored = edit.schema_hashes().await?;
            if stored
                .iter()
                .filter(|hash| schemas.contains_key(*hash))
                .count()
                == schemas.len()
            {
                return Ok(edit);
            }
        }
    }

    async fn remove_unused_schemas(&self, revision: &Revision) -> Result<(), StoreError> {
        let used = revision.schemas();
        for hash in self.store.catalogs.schema_hashes().await? {
            if !used.contains_key(&hash) {
                self.store
                    .catalogs
                    .remove_schema(&hash, revision.number)
                    .await?;
            }
        }
        Ok(())
    }

    /// Where any replica runs, one soon leads. A single sighting may be of one that has only just died.
    async fn others_run(&self) -> Result<bool, StoreError> {
        let mut sightings = 0;
        for _ in (0..LOOKS_FOR_A_LEADER).take_while(|_| self.store.is_shared()) {
            sightings += usize::from(self.store.is_leased(LEADER).await?);
            if sightings == 2 {
                return Ok(true);
            }
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
        Ok(false)
    }
}

impl Plan {
    fn is_new(&self) -> bool {
        fingerprint(&self.new) != self.old.fingerprint
    }

    fn into_report(self) -> Reloaded {
        let revision = self.old.number + i64::from(self.is_new());
        let mut counts = self.broken.count_by_name();
        let with_count = |change: Change| {
            let ended = counts.remove(&*change.name).unwrap_or(0);
            (change, ended)
        };
        let mut changes = Vec::from_iter(self.changes.into_iter().map(with_count));
        let earlier = counts.into_iter();
        changes.extend(earlier.map(|(name, ended)| (made_by_a_start(name, &self.new), ended)));
        changes.sort_by(|(one, _), (other, _)| one.name.cmp(&other.name));
        let event_types = self.new.types().count();
        discard(self.new);
        Reloaded {
            revision,
            event_types,
            changes,
        }
    }
}

/// A start ends nothing, so its change is reported by the reload that acts on it.
fn made_by_a_start(name: &str, catalog: &Catalog) -> Change {
    if catalog.get(name).is_err() {
        return Change::removal(name);
    }
    let mut change = Change::new(name, Vec::new());
    let risk = "a restart changed it, and some subscriptions no longer fit";
    change.risks.ends.push(risk.into());
    change
}

impl Reloaded {
    pub fn subscriptions_ended(&self) -> usize {
        self.changes.iter().map(|(_, ended)| ended).sum()
    }
}

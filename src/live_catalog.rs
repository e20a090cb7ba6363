//! The deployment's catalog, as this replica has it in memory. The store's head says which revision is
//! in force, so whoever has read a head asks for the catalog as of that head.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use serde_json::value::RawValue;
use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;

use crate::catalog::{Catalog, Declaration, Reshaped, Schema};
use crate::protocol::ids;
use crate::store::{
    CatalogStore, Edit, Head, LoadedBy, LogStore, Lookup, Store, StoreError, StoredCatalog,
    Subscription, SubscriptionStore,
};

#[derive(Clone)]
pub struct LiveCatalog {
    catalogs: CatalogStore,
    log: LogStore,
    subscriptions: SubscriptionStore,
    loaded: watch::Sender<Arc<Revision>>,
    loading: Arc<Mutex<()>>,
}

/// One catalog that the store has held.
#[derive(Default)]
pub struct Revision {
    /// From 1. A store on which no server has started has the empty revision 0.
    pub number: i64,
    pub fingerprint: String,
    pub loaded_by: LoadedBy,
    pub reshaped: Reshaped,
    catalog: Catalog,
    /// Cancelled when the store has gone back in time, after which `number` may mean another catalog.
    history: CancellationToken,
}

impl LiveCatalog {
    pub fn new(store: Store) -> Self {
        Self {
            catalogs: store.catalogs,
            log: store.log,
            subscriptions: store.subscriptions,
            loaded: watch::Sender::default(),
            loading: Arc::default(),
        }
    }

    /// What this replica has, which another may have replaced.
    pub fn loaded(&self) -> Arc<Revision> {
        self.loaded.borrow().clone()
    }

    pub fn watch(&self) -> watch::Receiver<Arc<Revision>> {
        self.loaded.subscribe()
    }

    /// The catalog in force, whichever replica stored it.
    pub async fn latest(&self) -> Result<Arc<Revision>, StoreError> {
        self.as_of(&self.log.head().await?).await
    }

    /// The catalog of `head`, or a later one.
    pub async fn as_of(&self, head: &Head) -> Result<Arc<Revision>, StoreError> {
        if let Some(revision) = self.loaded_as_of(head) {
            return Ok(revision);
        }
        Box::pin(self.load(head)).await
    }

    /// An edit, with the catalog that is in force until it ends.
    pub async fn edit(&self) -> Result<(Edit, Arc<Revision>), StoreError> {
        let (edit, _, revision) = self.edit_with(&Lookup::default()).await?;
        Ok((edit, revision))
    }

    pub async fn edit_with(
        &self,
        lookup: &Lookup,
    ) -> Result<(Edit, Vec<Subscription>, Arc<Revision>), StoreError> {
        loop {
            let (edit, rows) = self.subscriptions.edit_with(lookup).await?;
            let head = *edit.head();
            if let Some(revision) = self.loaded_as_of(&head) {
                return Ok((edit, rows, revision));
            }
            // Publishers must not wait while it loads.
            drop(edit);
            self.as_of(&head).await?;
        }
    }

    /// Loads each catalog that another replica stores, without waiting for a request to need it.
    pub async fn follow(self) {
        let mut heads = self.log.watch_head();
        loop {
            let head = heads.changed().await;
            if let Err(error) = self.as_of(&head).await {
                tracing::warn!(%error, "cannot load the deployment's catalog");
            }
        }
    }

    /// Commits `edit`, and with it `catalog` as the next revision. Its schemas must be in the store.
    pub async fn commit(
        &self,
        mut edit: Edit,
        catalog: Catalog,
        loaded_by: LoadedBy,
    ) -> Result<Arc<Revision>, StoreError> {
        let (declarations, history) = (declarations_of(&catalog), self.log.rollback_token());
        let end = edit.head().newest.position;
        let stored = StoredCatalog {
            revision: edit.head().catalog_revision + 1,
            fingerprint: fingerprint(&catalog),
            loaded_by,
            reshaped: edit.reshaped().await?.followed_by(&catalog, end),
            declarations,
        };
        edit.replace_catalog(&stored);
        edit.follow_derived_types(&catalog).await?;
        // Whoever sees the new head waits here, and does not read back what this replica has already.
        let _loading = self.loading.lock().await;
        edit.commit().await?;
        Ok(self.switch_to(stored, catalog, history))
    }

    /// Takes `catalog` for the stored one, if they are alike.
    pub async fn adopt_if_stored(&self, catalog: &Catalog) -> Result<bool, StoreError> {
        let (_loading, history) = (self.loading.lock().await, self.log.rollback_token());
        let stored = self.catalogs.catalog().await?;
        let alike = stored.filter(|stored| stored.fingerprint == fingerprint(catalog));
        Ok(alike
            .map(|stored| self.switch_to(stored, catalog.clone(), history))
            .is_some())
    }

    fn loaded_as_of(&self, head: &Head) -> Option<Arc<Revision>> {
        let loaded = self.loaded.borrow();
        loaded.is_as_of(head).then(|| loaded.clone())
    }

    async fn load(&self, head: &Head) -> Result<Arc<Revision>, StoreError> {
        let _loading = self.loading.lock().await;
        if let Some(revision) = self.loaded_as_of(head) {
            return Ok(revision);
        }
        let (previous, mut incomplete) = (self.loaded(), None);
        loop {
            let history = self.log.rollback_token();
            let stored = self.catalogs.catalog().await?;
            let stored = stored.ok_or_else(|| corrupt("there is none"))?;
            if let Some(declarations) = self.resolve(&stored, &previous).await? {
                let catalog = Catalog::restore(declarations, &previous).map_err(corrupt)?;
                compile_in_background(catalog.schemas());
                tracing::info!(
                    revision = stored.revision,
                    "loaded the deployment's catalog"
                );
                return Ok(self.switch_to(stored, catalog, history));
            }
            // A schema goes only when a later revision has no use for it.
            if incomplete.replace(stored.revision) == Some(stored.revision) {
                return Err(corrupt("a schema is missing"));
            }
        }
    }

    /// The stored declarations with their schemas. `None` when one of those is gone.
    async fn resolve(
        &self,
        stored: &StoredCatalog,
        previous: &Catalog,
    ) -> Result<Option<Vec<Declaration<Arc<Schema>>>>, StoreError> {
        let declarations: Vec<Declaration<String>> =
            serde_json::from_str(&stored.declarations).map_err(corrupt)?;
        let (mut schemas, mut resolved) = (previous.schemas(), Vec::new());
        for mut declared in declarations {
            let hash = declared.payload_schema.take();
            let hash = hash.ok_or_else(|| corrupt("a type has no schema"))?;
            if !schemas.contains_key(&hash) {
                let Some(text) = self.catalogs.schema(&hash).await? else {
                    return Ok(None);
                };
                let text = RawValue::from_string(text).map_err(corrupt)?;
                schemas.insert(hash.clone(), Arc::new(Schema::from_text(text)));
            }
            resolved.push(declared.with_payload(schemas.get(&hash).cloned()));
        }
        Ok(Some(resolved))
    }

    fn switch_to(
        &self,
        stored: StoredCatalog,
        catalog: Catalog,
        history: CancellationToken,
    ) -> Arc<Revision> {
        let revision = Arc::new(Revision {
            number: stored.revision,
            fingerprint: stored.fingerprint,
            loaded_by: stored.loaded_by,
            reshaped: stored.reshaped,
            catalog,
            history,
        });
        self.loaded.send_replace(revision.clone());
        revision
    }
}

impl Revision {
    /// Whether it is the catalog of `head`, or a later one.
    pub fn is_as_of(&self, head: &Head) -> bool {
        self.number >= head.catalog_revision && !self.history.is_cancelled()
    }
}

/// Any task may be the last to hold one.
impl Drop for Revision {
    fn drop(&mut self) {
        discard(std::mem::take(&mut self.catalog));
    }
}

impl Deref for Revision {
    type Target = Catalog;

    fn deref(&self) -> &Catalog {
        &self.catalog
    }
}

/// Freeing a large catalog takes long enough to hold up requests, and an idle allocator would keep its pages.
pub fn discard(catalog: Catalog) {
    let free = move || {
        drop(catalog);
        mimalloc::collect(true);
    };
    // Without a thread it is freed here.
    std::thread::Builder::new().spawn(free).ok();
}

/// The same for catalogs that declare the same, however their files are laid out.
pub fn fingerprint(catalog: &Catalog) -> String {
    ids::digest(16, &[declarations_of(catalog).as_bytes()])
}

fn declarations_of(catalog: &Catalog) -> String {
    let declarations: Vec<_> = catalog.types().map(|one| &one.declaration).collect();
    serde_json::json!(declarations).to_string()
}

/// So that no batch of many types pays for all of them.
fn compile_in_background(schemas: HashMap<String, Arc<Schema>>) {
    let schemas: Vec<_> = schemas.values().map(Arc::downgrade).collect();
    tokio::spawn(crate::host::blocking(move || {
        for schema in schemas.iter().filter_map(std::sync::Weak::upgrade) {
            if let Err(problem) = schema.compile() {
                tracing::error!(problem, "a stored payload schema does not compile");
            }
        }
    }));
}

fn corrupt(problem: impl std::fmt::Display) -> StoreError {
    StoreError::Corrupt(format!("the catalog: {problem}"))
}

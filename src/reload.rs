//! Replacing the catalog while the server runs. Other settings need a restart.

use std::sync::Arc;

use tokio::sync::{Mutex, watch};

use crate::catalog::Catalog;
use crate::config::{ConfigError, Source};
use crate::store::StoreError;
use crate::subscriptions::Subscriptions;

pub struct Reloader {
    source: Source,
    catalog: Mutex<watch::Sender<Arc<Catalog>>>,
    subscriptions: Arc<Subscriptions>,
}

#[derive(Debug)]
pub struct Reloaded {
    pub event_types: usize,
    pub subscriptions_ended: usize,
}

/// Either way the old catalog stays.
#[derive(Debug, thiserror::Error)]
pub enum ReloadError {
    #[error(transparent)]
    Refused(#[from] ConfigError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Reloader {
    pub fn new(
        source: Source,
        catalog: watch::Sender<Arc<Catalog>>,
        subscriptions: Arc<Subscriptions>,
    ) -> Self {
        Self {
            source,
            catalog: Mutex::new(catalog),
            subscriptions,
        }
    }

    pub async fn reload(&self) -> Result<Reloaded, ReloadError> {
        let reloaded = self.replace().await;
        match &reloaded {
            Ok(Reloaded {
                event_types,
                subscriptions_ended,
            }) => tracing::info!(event_types, subscriptions_ended, "reloaded the catalog"),
            Err(error) => tracing::error!(%error, "the catalog was not reloaded"),
        }
        reloaded
    }

    async fn replace(&self) -> Result<Reloaded, ReloadError> {
        let in_force = self.catalog.lock().await;
        let new = Arc::new(Catalog::load(&self.source.read()?)?);
        let old = in_force.borrow().clone();
        let switch = || drop(in_force.send_replace(new.clone()));
        let subscriptions_ended = self
            .subscriptions
            .end_incompatible(&old, &new, switch)
            .await?;
        Ok(Reloaded {
            event_types: new.types().count(),
            subscriptions_ended,
        })
    }
}

//! What `doctor` learns of a store, without making, migrating or locking it.

use std::path::PathBuf;

use super::sweeps::FailedSweeps;
use super::{Result, Store, postgres, sqlite};
use crate::config::StoreUrl;

#[derive(Default)]
pub struct Inspection {
    pub exists: bool,
    pub failed_sweeps: Option<FailedSweeps>,
    /// On SQLite, the files that others than their owner may read or write.
    pub open_files: Vec<PathBuf>,
    /// On Postgres, those of `UNTRUSTED_ROLES` that have a right on its tables.
    pub untrusted_roles: Vec<String>,
}

impl Store {
    /// Fails where `open` would refuse.
    pub async fn inspect(url: &StoreUrl) -> Result<Inspection> {
        match url {
            StoreUrl::Sqlite(path) => sqlite::Sqlite::inspect(path.clone()).await,
            StoreUrl::Postgres(url) => Box::pin(postgres::Postgres::inspect(url)).await,
        }
    }
}

//! What `doctor` learns of a store, without making, migrating or locking it.

use std::path::PathBuf;

use super::row::{Datum, params};
use super::sweeps::FailedSweeps;
use super::{Result, Store, postgres, sqlite};
use crate::clock::Clock;
use crate::config::StoreUrl;
use crate::protocol::Tenant;

/// Lives are random, so the first few are a sample.
pub(super) const SAMPLE_DESTINATIONS: &str = "SELECT tenant, destination_id FROM subscriptions WHERE stage = 'active' AND expires_at > ?1 ORDER BY life LIMIT 10";
pub(super) const COUNT_SUSPENDED: &str =
    "SELECT COUNT(*) FROM subscriptions WHERE stage = 'suspended' AND expires_at > ?1";

/// For those two.
pub(super) fn as_of_now() -> Vec<Datum> {
    params![Clock::default().now()]
}

#[derive(Default)]
pub struct Inspection {
    pub exists: bool,
    pub failed_sweeps: Option<FailedSweeps>,
    /// Of active subscriptions, each as its tenant and its id.
    pub sampled_destinations: Vec<(Tenant, String)>,
    pub suspended: usize,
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

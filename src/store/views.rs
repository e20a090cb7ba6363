//! The store, one subject at a time. A part of the server holds the views that it needs, and can reach no other.

use std::sync::Arc;

use super::Shared;

/// Reading the log and its head.
#[derive(Clone)]
pub struct LogStore {
    pub(super) shared: Arc<Shared>,
}

/// Writing the log's index.
#[derive(Clone)]
pub struct LogIndexStore {
    pub(super) shared: Arc<Shared>,
    pub(super) log: LogStore,
}

/// Finding and changing subscriptions.
#[derive(Clone)]
pub struct SubscriptionStore {
    pub(super) shared: Arc<Shared>,
}

/// Present and past subscriptions, as operators list them.
#[derive(Clone)]
pub struct ListingStore {
    pub(super) shared: Arc<Shared>,
}

/// Revocations, blocks and rechecks.
#[derive(Clone)]
pub struct RevocationStore {
    pub(super) shared: Arc<Shared>,
    pub(super) log: LogStore,
}

/// The deployment's catalog and its schemas.
#[derive(Clone)]
pub struct CatalogStore {
    pub(super) shared: Arc<Shared>,
}

/// How far the relay has come, and how it fares.
#[derive(Clone)]
pub struct RelayStore {
    pub(super) shared: Arc<Shared>,
    pub(super) log: LogStore,
}

/// Parked publishes, gaps and losses.
#[derive(Clone)]
pub struct JobStore {
    pub(super) shared: Arc<Shared>,
}

/// What became of each webhook.
#[derive(Clone)]
pub struct LedgerStore {
    pub(super) shared: Arc<Shared>,
}

/// The series and windows of derived types.
#[derive(Clone)]
pub struct DerivedStore {
    pub(super) shared: Arc<Shared>,
}

/// Erasing, and who was erased.
#[derive(Clone)]
pub struct ErasureStore {
    pub(super) shared: Arc<Shared>,
}

/// Who changed what.
#[derive(Clone)]
pub struct AuditStore {
    pub(super) shared: Arc<Shared>,
}

/// Activity, usage, and what replicas tell each other.
#[derive(Clone)]
pub struct ReportStore {
    pub(super) shared: Arc<Shared>,
}

/// Who is signed in to the console.
#[derive(Clone)]
pub struct SessionStore {
    pub(super) shared: Arc<Shared>,
}

//! Everything that survives a restart. The SQL is written once, over the small interface in `database`.

mod activity;
mod append;
mod audit;
mod catalog;
mod changes;
mod checkpoint;
mod claim_index;
mod columns;
mod copy;
mod database;
mod derived;
mod duplicates;
mod edit;
mod end_reason;
mod erased_tenants;
mod erasure;
mod head;
mod history;
mod inspection;
mod jobs;
mod lanes;
mod lease;
mod ledger;
mod log;
mod log_index;
mod notes;
mod origin;
mod postgres;
mod remembered;
mod retention;
mod revocations;
mod row;
mod search;
mod sessions;
mod span;
mod sqlite;
mod start;
mod status;
mod subscription;
mod subscriptions;
mod sweeps;
mod tail;
mod transaction;
mod usage;
mod views;
mod wake_ups;
mod watermark;

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

pub use append::{AppendError, Appended, NewEvent};
pub use audit::{AuditEntry, AuditOutcome};
pub use catalog::{LoadedBy, StoredCatalog};
pub use changes::Changes;
pub use checkpoint::{Checkpoint, Records, RelayClaim};
pub use claim_index::IndexedClaims;
pub use copy::copy;
pub use database::StoreError;
pub use derived::{Advanced, DerivedEvent, Lineage, Progress, Series, SeriesStage, StoredWindow};
pub use edit::{Edit, Lookup};
pub use end_reason::EndReason;
pub use head::Head;
pub use inspection::Inspection;
pub use jobs::{Gap, Loss, LossCause, Parked};
pub use lanes::{Behind, Lane, Reason};
pub use lease::Lease;
pub use ledger::{
    Addressee, Answered, Callback, LastAttempt, LedgerEdit, Step, Webhook, WebhookKey, WebhookKind,
    WebhookState,
};
pub use log::{Found, Page};
pub use log_index::{AudienceKey, IndexBatch, IndexedField};
pub use notes::{Note, NoteKind};
pub use origin::Origin;
pub use postgres::UNTRUSTED_ROLES;
pub use postgres::hosts::Hosts as PostgresHosts;
pub use postgres::tls::connector as postgres_tls;
pub use remembered::{Among, Scan, SubscriptionQuery, Trouble};
pub use revocations::{Revocation, Revocations, Selector, members};
pub use search::{Keys, Wanted};
pub use span::{Order, Span};
pub use start::Start;
pub use status::RelayRecord;
pub use subscription::{Replay, Rewind, Stage, Subscription, Termination};
pub use subscriptions::TenantRecord;
pub use sweeps::FailedSweeps;
pub use usage::{Amount, USAGE_KEPT, UsageRow};
pub use views::*;
pub use wake_ups::{BudgetKey, WakeUp};

use crate::background::Background;
use crate::batcher::Batcher;
use crate::clock::Clock;
use crate::config::StoreUrl;
use crate::watch;
use database::Database;

type Result<T, E = StoreError> = std::result::Result<T, E>;

/// The schema, one step per release that changed it. A step that has been released never changes.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/1_first.sql"),
    include_str!("migrations/2_catalog.sql"),
    include_str!("migrations/3_lanes.sql"),
    include_str!("migrations/4_log_index.sql"),
    include_str!("migrations/5_permissions.sql"),
    include_str!("migrations/6_derived.sql"),
    include_str!("migrations/7_support.sql"),
    include_str!("migrations/8_origins.sql"),
    include_str!("migrations/9_developer.sql"),
    include_str!("migrations/10_gate.sql"),
    include_str!("migrations/11_ledger.sql"),
    include_str!("migrations/12_customers.sql"),
    include_str!("migrations/13_agents.sql"),
    include_str!("migrations/14_traces.sql"),
];

/// The lease of the replica that relays and sweeps. Each released format has its own, so that an older
/// replica, which can no longer read the log, keeps nobody from leading.
pub const LEADER: &str = "leader-12";

/// A handle on the whole store, and its views. Its background tasks stop with the last clone.
#[derive(Clone)]
pub struct Store {
    pub log: LogStore,
    pub log_index: LogIndexStore,
    pub subscriptions: SubscriptionStore,
    pub listing: ListingStore,
    pub revocations: RevocationStore,
    pub catalogs: CatalogStore,
    pub relay: RelayStore,
    pub jobs: JobStore,
    pub ledger: LedgerStore,
    pub derived: DerivedStore,
    pub erasures: ErasureStore,
    pub audit: AuditStore,
    pub reports: ReportStore,
    pub sessions: SessionStore,
    shared: Arc<Shared>,
    appends: mpsc::Sender<append::Request>,
    background: Background,
    _tasks: Arc<[AbortOnDropHandle<()>; 2]>,
}

struct Shared {
    database: Database,
    clock: Clock,
    /// Tells this process from the others on the store.
    replica: i64,
    head: watch::Sender<Head>,
    /// When the newest read of the stored head began.
    head_read_at: Mutex<Instant>,
    reading_head: tokio::sync::Mutex<()>,
    head_reads: Batcher<(), Result<Head>>,
    history: Mutex<CancellationToken>,
    tail: RwLock<tail::Tail>,
    revocations: RwLock<Revocations>,
    /// With when they were counted, while they are many.
    open_webhooks: Mutex<Option<(Instant, ledger::Counts)>>,
}

impl Store {
    pub async fn open(url: &StoreUrl, clock: Clock) -> Result<Self> {
        let background = Background::default();
        let database = match url {
            StoreUrl::Sqlite(path) => Database::new(sqlite::Sqlite::open(path.clone()).await?),
            StoreUrl::Postgres(url) => {
                Database::new(Box::pin(postgres::Postgres::open(url, &background)).await?)
            }
        };
        let head_read_at = Instant::now();
        let head = head::initialize(&database).await?;
        let shared = Arc::new(Shared {
            database,
            clock,
            replica: crate::host::random(),
            head: watch::Sender::new(head),
            head_read_at: head_read_at.into(),
            reading_head: tokio::sync::Mutex::default(),
            head_reads: Batcher::new(usize::MAX, head::READS_AT_ONCE),
            history: Mutex::default(),
            tail: RwLock::default(),
            revocations: RwLock::default(),
            open_webhooks: Mutex::default(),
        });
        let (appends, requests) = mpsc::channel(append::QUEUED_REQUESTS);
        let tasks = [
            background.spawn("writing to the log", append::run(shared.clone(), requests)),
            background.spawn("following the log's head", head::follow(shared.clone())),
        ];
        let log = LogStore {
            shared: shared.clone(),
        };
        Ok(Self {
            log_index: LogIndexStore {
                shared: shared.clone(),
                log: log.clone(),
            },
            subscriptions: SubscriptionStore {
                shared: shared.clone(),
            },
            listing: ListingStore {
                shared: shared.clone(),
            },
            revocations: RevocationStore {
                shared: shared.clone(),
                log: log.clone(),
            },
            catalogs: CatalogStore {
                shared: shared.clone(),
            },
            relay: RelayStore {
                shared: shared.clone(),
                log: log.clone(),
            },
            jobs: JobStore {
                shared: shared.clone(),
            },
            ledger: LedgerStore {
                shared: shared.clone(),
            },
            derived: DerivedStore {
                shared: shared.clone(),
            },
            erasures: ErasureStore {
                shared: shared.clone(),
            },
            audit: AuditStore {
                shared: shared.clone(),
            },
            reports: ReportStore {
                shared: shared.clone(),
            },
            sessions: SessionStore {
                shared: shared.clone(),
            },
            log,
            shared,
            appends,
            background,
            _tasks: Arc::new(tasks),
        })
    }

    /// Watches the store's own tasks, and those of the server that runs on it.
    pub fn background(&self) -> &Background {
        &self.background
    }

    /// Waits until no other replica holds `name`. It does not keep out other tasks of this process.
    pub async fn lease(&self, name: &str) -> Result<Lease> {
        self.shared.database.lease(name).await
    }

    /// Whether another replica holds `name` at this moment.
    pub async fn is_leased(&self, name: &str) -> Result<bool> {
        Ok(self.shared.database.try_lease(name).await?.is_none())
    }

    /// Whether other replicas may be running on it.
    pub fn is_shared(&self) -> bool {
        self.shared.database.is_shared()
    }

    /// Lets go of the database, so that another process can open it at once.
    pub async fn close(&self) {
        self.shared.database.close().await;
    }
}

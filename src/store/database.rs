//! What the store needs of a database. Statements number their parameters `?1`, `?2` and so on.

use std::ops::Deref;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::columns::Columns;
use super::row::{Datum, FromRow, Row};
use super::{Lease, Result};
use crate::protocol::EventsError;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum StoreError {
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    #[error("the store holds something that cannot be read: {0}")]
    Corrupt(String),
    #[error(
        "the store has format {found}, from a newer mcp-outpost; this one reads up to {known}. Upgrade it"
    )]
    TooNew { found: usize, known: usize },
    #[error("{0}")]
    Refused(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// On disk when the commit returns, and announced to other replicas.
    Synced,
    /// A power cut may lose it. For progress, which is only made again.
    Deferred,
}

pub struct Database {
    backend: Box<dyn Backend>,
    /// All transactions but appends queue here first, so an append waits for one of them at most.
    pub(super) line: Arc<Mutex<()>>,
}

impl Database {
    pub fn new(backend: impl Backend + 'static) -> Self {
        Self {
            backend: Box::new(backend),
            line: Arc::default(),
        }
    }
}

impl Deref for Database {
    type Target = dyn Backend;

    fn deref(&self) -> &Self::Target {
        &*self.backend
    }
}

#[async_trait]
pub trait Backend: Send + Sync {
    /// Reads committed rows, stopping after the one that brings their size to `max_bytes`.
    async fn read(&self, max_bytes: usize, select: Statement) -> Result<Vec<Row>>;

    /// For a tiny read that every request waits for, and that must not queue behind a slow one.
    async fn read_urgently(&self, select: Statement) -> Result<Vec<Row>> {
        self.read(usize::MAX, select).await
    }

    /// Transactions run one at a time, among all replicas, and each sees all those before it. Another replica's
    /// may run until the first trip. It fails without a try if the database was out of reach since `queued_at`.
    async fn begin(
        &self,
        durability: Durability,
        queued_at: Instant,
    ) -> Result<Box<dyn RawTransaction>>;

    /// Fails where that many more bytes would leave no room to trim. A database server sees to its own disk.
    async fn check_room(&self, _bytes: usize) -> Result<()> {
        Ok(())
    }

    /// After rows have been deleted.
    async fn give_back_room(&self) -> Result<()> {
        Ok(())
    }

    /// After an erasure. A database server sees to its own files.
    async fn scrub(&self) -> Result<()> {
        Ok(())
    }

    /// Whether other processes may write too.
    fn is_shared(&self) -> bool;

    /// Resolves when another process has committed something `Synced`.
    async fn changed_elsewhere(&self);

    /// `None` while another process holds it.
    async fn try_lease(&self, name: &str) -> Result<Option<Lease>>;

    async fn close(&self);
}

/// Each call is one trip to the database. After one that fails or is given up, nothing can be committed.
#[async_trait]
pub trait RawTransaction: Send {
    /// Gives the rows of each statement.
    async fn run(&mut self, statements: Vec<Statement>) -> Result<Vec<Vec<Row>>>;

    async fn commit(self: Box<Self>, last: Vec<Statement>) -> Result<Vec<Vec<Row>>>;
}

/// Runs once for each list of parameters, and gives all rows in order.
#[derive(Default)]
pub struct Statement {
    pub sql: &'static str,
    pub each: Vec<Vec<Datum>>,
}

impl Statement {
    pub fn once(sql: &'static str, params: Vec<Datum>) -> Self {
        let each = vec![params];
        Self { sql, each }
    }

    pub fn for_each(sql: &'static str, each: impl IntoIterator<Item = impl Columns>) -> Self {
        let each = each.into_iter().map(|one| one.values()).collect();
        Self { sql, each }
    }
}

impl dyn Backend {
    pub async fn all<T: FromRow>(&self, sql: &'static str, params: Vec<Datum>) -> Result<Vec<T>> {
        Row::decode_all(self.read(usize::MAX, Statement::once(sql, params)).await?)
    }

    /// The rows for each list of parameters, in order and in one trip.
    pub async fn each<T: FromRow>(
        &self,
        sql: &'static str,
        each: Vec<Vec<Datum>>,
    ) -> Result<Vec<T>> {
        Row::decode_all(self.read(usize::MAX, Statement { sql, each }).await?)
    }

    pub async fn first<T: FromRow>(
        &self,
        sql: &'static str,
        params: Vec<Datum>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params).await?.into_iter().next())
    }

    /// For a statement that always gives one row, such as an aggregate.
    pub async fn one<T: FromRow>(&self, sql: &'static str, params: Vec<Datum>) -> Result<T> {
        self.first(sql, params).await?.ok_or_else(missing_row)
    }
}

pub fn unavailable(error: impl ToString) -> StoreError {
    StoreError::Unavailable(error.to_string())
}

pub fn closed() -> StoreError {
    unavailable("it is closed")
}

pub fn missing_answer() -> StoreError {
    unavailable("it did not answer every statement")
}

pub fn missing_row() -> StoreError {
    StoreError::Corrupt("a row that must exist is missing".into())
}

/// Agents learn only that they should try again. The cause goes to the log.
impl From<StoreError> for EventsError {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "a request failed in the store");
        Self::Unavailable("The store")
    }
}

//! What the store needs of a database. Statements number their parameters `?1`, `?2` and so on.

use async_trait::async_trait;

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

#[async_trait]
pub trait Database: Send + Sync {
    /// Reads committed rows, stopping after the one that brings their size to `max_bytes`.
    async fn read_up_to(
        &self,
        max_bytes: usize,
        sql: &'static str,
        params: Vec<Datum>,
    ) -> Result<Vec<Row>>;

    /// Transactions run one at a time, among all replicas, and each sees all those before it.
    async fn begin(&self, durability: Durability) -> Result<Box<dyn Transaction>>;

    /// Whether other processes may write too.
    fn is_shared(&self) -> bool;

    /// Resolves when another process has committed something `Synced`.
    async fn changed_elsewhere(&self);

    async fn lease(&self, name: &str) -> Result<Lease>;

    async fn close(&self);
}

/// Dropping one rolls it back.
#[async_trait]
pub trait Transaction: Send {
    /// Runs one statement once for each list of parameters, and gives all rows in order.
    async fn run_each(&mut self, sql: &'static str, each: Vec<Vec<Datum>>) -> Result<Vec<Row>>;

    /// For a statement that gives no rows. It may wait for a later call, which then fails in its place.
    async fn write_each(&mut self, sql: &'static str, each: Vec<Vec<Datum>>) -> Result<()> {
        self.run_each(sql, each).await.map(drop)
    }

    async fn commit(self: Box<Self>) -> Result<()>;
}

impl dyn Database {
    pub async fn all<T: FromRow>(&self, sql: &'static str, params: Vec<Datum>) -> Result<Vec<T>> {
        Row::decode_all(self.read_up_to(usize::MAX, sql, params).await?)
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

    /// One statement as a transaction of its own.
    pub async fn write<T: FromRow>(
        &self,
        durability: Durability,
        sql: &'static str,
        params: Vec<Datum>,
    ) -> Result<Vec<T>> {
        let mut transaction = self.begin(durability).await?;
        let rows = transaction.all(sql, params).await?;
        transaction.commit().await?;
        Ok(rows)
    }
}

impl dyn Transaction {
    pub async fn run(&mut self, sql: &'static str, params: Vec<Datum>) -> Result<()> {
        self.write_each(sql, vec![params]).await
    }

    pub async fn all<T: FromRow>(
        &mut self,
        sql: &'static str,
        params: Vec<Datum>,
    ) -> Result<Vec<T>> {
        Row::decode_all(self.run_each(sql, vec![params]).await?)
    }

    pub async fn one<T: FromRow>(&mut self, sql: &'static str, params: Vec<Datum>) -> Result<T> {
        self.all(sql, params)
            .await?
            .into_iter()
            .next()
            .ok_or_else(missing_row)
    }
}

pub fn unavailable(error: impl ToString) -> StoreError {
    StoreError::Unavailable(error.to_string())
}

pub fn closed() -> StoreError {
    unavailable("it is closed")
}

fn missing_row() -> StoreError {
    StoreError::Corrupt("a row that must exist is missing".into())
}

/// Agents learn only that they should try again. The cause goes to the log.
impl From<StoreError> for EventsError {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "a request failed in the store");
        Self::Unavailable("The store")
    }
}

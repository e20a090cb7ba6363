//! The store in Postgres, shared by replicas. As in SQLite there is one writer at a time, here by an
//! advisory lock, so the SQL that both run has no races between writers to think of.

mod connector;
mod dialect;
pub mod hosts;
mod leases;
mod pooler;
mod readers;
mod request;
mod schema;
mod slot;
mod statements;
pub mod tls;
mod transaction;
mod values;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::database::{Backend, Durability, RawTransaction, Statement};
use super::row::Row;
use super::{Inspection, Lease, Result, StoreError};
use crate::background::Background;
use crate::config::PostgresUrl;
use connector::Connector;
use leases::Leases;
use readers::Readers;
use slot::Slot;
use transaction::{PostgresTransaction, Writer};

/// Every role, and those as which the data APIs of Supabase, Neon and PostgREST act for the application's visitors.
pub const UNTRUSTED_ROLES: [&str; 5] = ["public", "anon", "anonymous", "authenticated", "web_anon"];

const READERS: usize = 3;
/// Postgres ends the session of a replica that is silent for this long while it holds a lock.
const FROZEN_AFTER: Duration = Duration::from_secs(5);
/// Long enough to wait out a frozen replica's lock.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(8);
const PING_INTERVAL: Duration = Duration::from_secs(1);

pub struct Postgres {
    connector: Arc<Connector>,
    /// A single connection, so that a frozen replica has only one place in the queue for the lock.
    writer: Arc<Slot>,
    writers_turn: Arc<Mutex<()>>,
    readers: Readers,
    urgent_reader: Readers,
    leases: Leases,
    listener: AbortOnDropHandle<()>,
}

impl Postgres {
    pub async fn open(url: &PostgresUrl, background: &Background) -> Result<Self> {
        let opened = async {
            let connector = Arc::new(Connector::new(url)?);
            let postgres = Self {
                writer: Slot::new(&connector),
                writers_turn: Arc::default(),
                readers: Readers::new(&connector, READERS),
                urgent_reader: Readers::new(&connector, 1),
                leases: Leases::new(connector.clone()),
                listener: background.spawn("listening to Postgres", connector.clone().listen()),
                connector,
            };
            let transaction = postgres.transaction(Durability::Synced, Instant::now());
            schema::migrate(transaction.await?, &url.schema).await?;
            Result::<_>::Ok(postgres)
        };
        opened
            .await
            .map_err(|error| StoreError::Refused(format!("{url}: {error}")))
    }

    pub async fn inspect(url: &PostgresUrl) -> Result<Inspection> {
        let connector = Arc::new(Connector::new(url)?);
        let writer = Writer {
            connection: Slot::new(&connector).connection(Instant::now()).await?,
            _turn: None,
        };
        let transaction = PostgresTransaction::new(writer, &connector, Durability::Deferred);
        schema::inspect(transaction, &url.schema).await
    }

    async fn transaction(
        &self,
        durability: Durability,
        queued_at: Instant,
    ) -> Result<PostgresTransaction> {
        let _turn = Some(self.writers_turn.clone().lock_owned().await);
        let connection = self.writer.connection(queued_at).await?;
        let writer = Writer { connection, _turn };
        Ok(PostgresTransaction::new(
            writer,
            &self.connector,
            durability,
        ))
    }
}

#[async_trait]
impl Backend for Postgres {
    async fn read(&self, max_bytes: usize, select: Statement) -> Result<Vec<Row>> {
        // The exact cut is made below. Escaping at most doubles a text, so this one is never earlier.
        let mut rows = self.readers.read(select, max_bytes.checked_mul(2)).await?;
        let mut bytes = 0;
        rows.retain(|row| {
            let has_room = bytes < max_bytes;
            bytes += row.bytes();
            has_room
        });
        Ok(rows)
    }

    async fn read_urgently(&self, select: Statement) -> Result<Vec<Row>> {
        self.urgent_reader.read(select, None).await
    }

    async fn begin(
        &self,
        durability: Durability,
        queued_at: Instant,
    ) -> Result<Box<dyn RawTransaction>> {
        Ok(Box::new(self.transaction(durability, queued_at).await?))
    }

    fn is_shared(&self) -> bool {
        true
    }

    async fn changed_elsewhere(&self) {
        self.connector.announced().await;
    }

    async fn try_lease(&self, name: &str) -> Result<Option<Lease>> {
        self.leases
            .try_take(lock_key(&self.connector.schema, name))
            .await
    }

    async fn close(&self) {
        self.listener.abort();
        self.leases.close();
        self.readers.close();
        self.urgent_reader.close();
        self.writer.close();
    }
}

/// Advisory locks are per database, which stores in other schemas may share.
fn lock_key(schema: &str, name: &str) -> i64 {
    let hash = Sha256::digest(format!("{schema}:{name}"));
    i64::from_be_bytes(std::array::from_fn(|index| hash[index]))
}

/// Bounds the wait for an answer, which a Postgres that is frozen or cut off never gives.
async fn within<T>(
    limit: Duration,
    answer: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T> {
    Ok(tokio::time::timeout(limit, answer)
        .await
        .map_err(|_| silent())??)
}

fn silent() -> StoreError {
    StoreError::Unavailable("Postgres did not answer in time".into())
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        // Only the message, since the detail may quote a row.
        Self::Unavailable(match error.as_db_error() {
            Some(refusal) => refusal.message().to_owned(),
            None => format!("{:#}", anyhow::Error::new(error)),
        })
    }
}

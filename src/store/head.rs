//! The one row that orders events, changes to subscriptions, revocations, catalogs and erasures.

use std::cmp::max_by_key;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::columns::{Columns, columns, select, sql};
use super::database::{Database, Durability, Statement, missing_answer, unavailable};
use super::row::{Row, params};
use super::transaction::Transaction;
use super::{LogStore, Result, Shared, Store};
use crate::protocol::Cursor;
use crate::watch;

/// How soon a change is noticed when its announcement was lost.
const RECHECK: Duration = Duration::from_secs(1);
/// The most that `recent_head` lags behind the stored one.
const RECENT: Duration = Duration::from_millis(500);
/// Callers share a read. With a second under way, one who comes just too late need not wait for the first.
pub const READS_AT_ONCE: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Head {
    /// Just after the newest event.
    pub newest: Cursor,
    /// Just after the newest event that retention has taken.
    pub floor: Cursor,
    /// Counts changes to subscriptions.
    pub revision: i64,
    /// Counts revocations and rechecks.
    pub revocation: i64,
    /// Counts catalogs.
    pub catalog_revision: i64,
    /// Counts the steps of erasures.
    pub erasures: i64,
}

columns!(Head {
    newest,
    floor as "floor_",
    revision as "subscription_revision",
    revocation,
    catalog_revision,
    erasures,
});
columns!(Cursor {
    position,
    tag,
    accepted_at
});

/// Gives a `HeadRead`.
fn read_against(known: &Head) -> Statement {
    let sql = sql!(
        "SELECT {}, (SELECT nonce FROM events WHERE events.position = ?1) FROM log_head",
        Head::names()
    );
    Statement::once(sql, params![known.newest.position])
}

impl LogStore {
    /// Includes everything that any replica had committed when this was called.
    pub async fn head(&self) -> Result<Head> {
        if !self.shared.database.is_shared() {
            return Ok(self.shared.head.get());
        }
        let shared = self.shared.clone();
        let read = async move |_| shared.read_head().await;
        (self.shared.head_reads.call((), read).await).map_err(unavailable)?
    }

    /// May lack what other replicas have committed.
    pub fn known_head(&self) -> Head {
        self.shared.head.get()
    }

    /// For those who follow the log, and cannot ask the database before each event. It includes this
    /// replica's commits, and all others' from before a finished `until_all_replicas_know`.
    pub async fn recent_head(&self) -> Result<Head> {
        let shared = &self.shared;
        let is_stale =
            || shared.database.is_shared() && shared.head_read_at.lock().elapsed() >= RECENT;
        if is_stale() {
            // Boxed, because this is rare and would otherwise take up room in every idle stream.
            Box::pin(async {
                let _one_for_all = shared.reading_head.lock().await;
                if is_stale() {
                    shared.catch_up().await
                } else {
                    Ok(())
                }
            })
            .await?;
        }
        Ok(shared.head.get())
    }

    /// Waits until no replica can act on a head from before this call. The second half is for a replica
    /// that took its head at the last moment.
    pub async fn until_all_replicas_know(&self) {
        if self.shared.database.is_shared() {
            tokio::time::sleep(2 * RECENT).await;
        }
    }

    pub fn watch_head(&self) -> watch::Receiver<Head> {
        self.shared.head.subscribe()
    }
}

impl Store {
    /// Succeeds only if the store can be written to.
    pub async fn probe(&self) -> Result<()> {
        self.shared.database.check_room(0).await?;
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        // There and back, because SQLite writes nothing for an update that changes nothing.
        let shift = "UPDATE log_head SET position = position + ?1";
        transaction.write_each(shift, vec![params![1_i64], params![-1_i64]]);
        transaction.commit().await
    }
}

impl Shared {
    async fn read_head(&self) -> Result<Head> {
        let (known, asked_at) = (self.head.get(), Instant::now());
        let rows = self.database.read_urgently(read_against(&known));
        let head = self.check_history(&known, rows.await?)?;
        if head == known {
            self.note_head_read(asked_at);
        }
        Ok(head)
    }

    /// With every transaction that had begun when this was called.
    pub async fn head_between_transactions(&self) -> Result<Head> {
        let transaction = self.database.begin(Durability::Deferred).await?;
        let known = self.head.get();
        self.check_history(
            &known,
            transaction.commit_after(read_against(&known)).await?,
        )
    }

    /// The head, which nobody else can move until the transaction ends, and what `lookups` find on the same trip.
    pub async fn hold_head<const N: usize>(
        &self,
        transaction: &mut Transaction,
        lookups: [Statement; N],
    ) -> Result<(Head, [Vec<Row>; N])> {
        let known = self.head.get();
        let statements = lookups.into_iter().chain([read_against(&known)]);
        let mut found = transaction.run_all(statements).await?;
        let head = self.check_history(&known, found.pop().ok_or_else(missing_answer)?)?;
        Ok((head, found.try_into().map_err(|_| missing_answer())?))
    }

    async fn catch_up(&self) -> Result<()> {
        let (known, asked_at) = (self.head.get(), Instant::now());
        let head = self.read_head().await?;
        self.fill_tail(head.newest.position).await?;
        if head.floor != known.floor {
            self.forget_revocations(self.forgotten_through(head.floor.position).await?);
        }
        self.advance_head(head);
        self.note_head_read(asked_at);
        Ok(())
    }

    pub fn note_head_read(&self, asked_at: Instant) {
        let mut read_at = self.head_read_at.lock();
        *read_at = asked_at.max(*read_at);
    }

    /// Tells this process of a committed head. They can arrive out of order, but each part only grows.
    pub fn advance_head(&self, committed: Head) {
        self.tail.write().outdate(committed.erasures);
        self.head.send_if_modified(|known| {
            let merged = Head {
                newest: max_by_key(known.newest, committed.newest, |cursor| cursor.position),
                floor: max_by_key(known.floor, committed.floor, |cursor| cursor.position),
                revision: known.revision.max(committed.revision),
                revocation: known.revocation.max(committed.revocation),
                catalog_revision: known.catalog_revision.max(committed.catalog_revision),
                erasures: known.erasures.max(committed.erasures),
            };
            std::mem::replace(known, merged) != merged
        });
    }
}

pub(super) async fn initialize(database: &Database) -> Result<Head> {
    let mut transaction = database.begin(Durability::Synced).await?;
    let first_head =
        "INSERT INTO log_head (only_row, tag, floor_tag) VALUES (1, ?1, ?1) ON CONFLICT DO NOTHING";
    transaction.write(first_head, params![crate::host::random::<i64>()]);
    transaction.write(
        "INSERT INTO relay_state (only_row) VALUES (1) ON CONFLICT DO NOTHING",
        params![],
    );
    let select = select!(Head, "FROM log_head");
    let head = transaction.one(select, params![]).await?;
    transaction.commit().await?;
    Ok(head)
}

pub(super) fn write(transaction: &mut Transaction, head: &Head) {
    let sql = sql!(
        "UPDATE log_head SET ({}) = ({})",
        Head::names(),
        Head::placeholders()
    );
    transaction.write(sql, head.values());
}

/// Keeps this process's head and tail up with what other replicas commit.
pub(super) async fn follow(shared: Arc<Shared>) {
    loop {
        tokio::time::timeout(RECHECK, shared.database.changed_elsewhere())
            .await
            .ok();
        if let Err(error) = shared.catch_up().await {
            tracing::debug!(%error, "cannot read the head of the log");
            // The database may come back with other revocations under the same numbers.
            std::mem::take(&mut *shared.revocations.write());
        }
    }
}

//! The one row that orders events, changes to subscriptions, revocations, catalogs and erasures.

use std::cmp::max_by_key;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::database::{Database, Durability, Statement, missing_row};
use super::row::{FromRow, Row, params};
use super::transaction::Transaction;
use super::{Result, Shared, Store};
use crate::protocol::Cursor;
use crate::watch;

/// How soon a change is noticed when its announcement was lost.
const RECHECK: Duration = Duration::from_secs(1);
/// The most that `recent_head` lags behind the stored one.
const RECENT: Duration = Duration::from_millis(500);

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

macro_rules! columns {
    () => {
        "position, tag, accepted_at, floor_position, floor_tag, floor_accepted_at, \
             subscription_revision, revocation, catalog_revision, erasures"
    };
}
const SIGHT: &str = concat!(
    "SELECT ",
    columns!(),
    ", (SELECT nonce FROM events WHERE events.position = ?1) FROM log_head"
);

impl Store {
    /// Includes everything that any replica had committed when this was called.
    pub async fn head(&self) -> Result<Head> {
        if self.shared.database.is_shared() {
            self.shared.read_head().await
        } else {
            Ok(self.shared.head.get())
        }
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
        let known = self.head.get();
        let sighting = self.database.one(SIGHT, params![known.newest.position]);
        Ok(self.check_history(&known, sighting.await?))
    }

    /// The head, which nobody else can move until the transaction ends, and what `lookup` finds on the same trip.
    pub async fn hold_head(
        &self,
        transaction: &mut Transaction,
        lookup: Statement,
    ) -> Result<(Head, Vec<Row>)> {
        let known = self.head.get();
        let sight = Statement::once(SIGHT, params![known.newest.position]);
        let [sighting, found] = transaction.run([sight, lookup]).await?;
        let sighting = Row::decode_all(sighting)?.pop().ok_or_else(missing_row)?;
        Ok((self.check_history(&known, sighting), found))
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

pub(super) async fn initialize(database: &(dyn Database + 'static)) -> Result<Head> {
    let mut transaction = database.begin(Durability::Synced).await?;
    let first_head =
        "INSERT INTO log_head (only_row, tag, floor_tag) VALUES (1, ?1, ?1) ON CONFLICT DO NOTHING";
    transaction.write(first_head, params![crate::host::random::<i64>()]);
    transaction.write(
        "INSERT INTO relay_state (only_row) VALUES (1) ON CONFLICT DO NOTHING",
        params![],
    );
    let select = concat!("SELECT ", columns!(), " FROM log_head");
    let head = transaction.one(select, params![]).await?;
    transaction.commit().await?;
    Ok(head)
}

pub(super) async fn commit(mut transaction: Transaction, head: Head) -> Result<()> {
    let Head {
        newest,
        floor,
        revision,
        revocation,
        catalog_revision,
        erasures,
    } = head;
    let sql = concat!(
        "UPDATE log_head SET (",
        columns!(),
        ") = (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)"
    );
    let values = params![
        newest.position,
        newest.tag,
        newest.accepted_at,
        floor.position,
        floor.tag,
        floor.accepted_at,
        revision,
        revocation,
        catalog_revision,
        erasures
    ];
    transaction.write(sql, values);
    transaction.commit().await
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

impl FromRow for Head {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            newest: row.take()?,
            floor: row.take()?,
            revision: row.take()?,
            revocation: row.take()?,
            catalog_revision: row.take()?,
            erasures: row.take()?,
        })
    }
}

impl FromRow for Cursor {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            position: row.take()?,
            tag: row.take()?,
            accepted_at: row.take()?,
        })
    }
}

//! Work that the relay owes apart from its place in the log: parked publishes, replays, retries and gaps.

use serde::{Deserialize, Serialize};

use super::database::Durability;
use super::row::{Datum, FromRow, Json, Row, params};
use super::transaction::Transaction;
use super::{Edit, Result, Store};
use crate::clock::Timestamp;
use crate::protocol::Position;
use crate::protocol::ids::Life;

/// A finished row stays for the retry window, because until then it still holds back the watermark.
#[derive(Clone, Debug, PartialEq)]
pub struct Owed {
    /// The same work has the same key, so owing it twice changes nothing.
    pub key: String,
    pub tenant: String,
    /// `None` for a shared publish, which is for the whole tenant.
    pub life: Option<Life>,
    pub task: Task,
    pub first: Position,
    /// How far a replay has come.
    pub next: Position,
    pub last: Position,
    pub reason: String,
    pub tries: usize,
    pub next_try_at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Task {
    /// One event's publish that failed for a reason of its own.
    Parked,
    /// Every selected event of a range, under ids that this salt makes new.
    Replay { salt: i64 },
    /// Asking Outpost for one more attempt.
    Retry {
        event_id: String,
        destination_id: String,
    },
    /// Telling the subscriber that an event was given up.
    Gap,
}

impl Owed {
    pub fn parked(
        tenant: &str,
        life: Option<Life>,
        position: Position,
        reason: String,
        at: Timestamp,
    ) -> Self {
        let whom = life.map_or_else(|| tenant.to_owned(), |life| life.to_string());
        Self {
            key: format!("parked:{position}:{whom}"),
            tenant: tenant.to_owned(),
            life,
            task: Task::Parked,
            first: position,
            next: position,
            last: position,
            reason,
            tries: 0,
            next_try_at: at,
        }
    }

    pub fn replay(
        tenant: &str,
        life: Life,
        after: Position,
        last: Position,
        at: Timestamp,
    ) -> Self {
        let salt = rand::random_range(1..i64::MAX);
        Self {
            key: format!("replay:{life}:{salt:x}"),
            task: Task::Replay { salt },
            last,
            ..Self::parked(
                tenant,
                Some(life),
                after + 1,
                "the subscriber asked for a replay".into(),
                at,
            )
        }
    }

    fn columns(&self) -> Vec<Datum> {
        params![
            &*self.key,
            &*self.tenant,
            self.life,
            Json(&self.task),
            self.first,
            self.next,
            self.last,
            &*self.reason,
            self.tries,
            self.next_try_at,
        ]
    }
}

macro_rules! columns {
    () => { "key, tenant, life, task, first_position, next_position, last_position, reason, tries, next_try_at" };
}

impl Store {
    /// Up to `each_end` rows from both ends of the line, so that one tenant's long line delays nobody's new work.
    pub async fn owed_due(&self, each_end: usize) -> Result<Vec<Owed>> {
        macro_rules! due {
            ($order:literal) => {
                concat!(
                    "SELECT ",
                    columns!(),
                    " FROM owed WHERE done_at IS NULL AND next_try_at <= ?1 ORDER BY next_try_at ",
                    $order,
                    " LIMIT ?2"
                )
            };
        }
        let (database, bounds) = (
            &self.shared.database,
            params![self.shared.clock.now(), each_end],
        );
        let mut rows: Vec<Owed> = database.all(due!("ASC"), bounds.clone()).await?;
        if rows.len() == each_end {
            let mut newest: Vec<Owed> = database.all(due!("DESC"), bounds).await?;
            newest.retain(|row| rows.iter().all(|oldest| oldest.key != row.key));
            rows.extend(newest);
        }
        Ok(rows)
    }

    /// Oldest event first.
    pub async fn parked(&self, limit: usize) -> Result<Vec<Owed>> {
        let sql = concat!(
            "SELECT ",
            columns!(),
            " FROM owed WHERE done_at IS NULL AND task = ?1 ORDER BY first_position, key LIMIT ?2"
        );
        self.shared
            .database
            .all(sql, params![Json(Task::Parked), limit])
            .await
    }

    /// The tenant's rows that cover a position, each with whether it is done.
    pub async fn owed_for(&self, tenant: &str, position: Position) -> Result<Vec<(Owed, bool)>> {
        let sql = concat!(
            "SELECT ",
            columns!(),
            ", done_at FROM owed WHERE tenant = ?1 AND first_position <= ?2 AND last_position >= ?2"
        );
        let rows: Vec<(Owed, Option<Timestamp>)> = self
            .shared
            .database
            .all(sql, params![tenant, position])
            .await?;
        Ok(rows
            .into_iter()
            .map(|(row, done_at)| (row, done_at.is_some()))
            .collect())
    }

    pub async fn count_parked(&self) -> Result<usize> {
        let sql = "SELECT COUNT(*) FROM owed WHERE done_at IS NULL AND task = ?1";
        self.shared
            .database
            .one(sql, params![Json(Task::Parked)])
            .await
    }

    /// Records how far `row` has come and when it is next due.
    pub async fn reschedule(&self, row: &Owed) -> Result<()> {
        let sql = "UPDATE owed SET next_position = ?2, reason = ?3, tries = ?4, next_try_at = ?5 WHERE key = ?1";
        let values = params![
            &*row.key,
            row.next,
            &*row.reason,
            row.tries,
            row.next_try_at
        ];
        self.shared
            .database
            .write::<()>(Durability::Deferred, sql, values)
            .await
            .map(drop)
    }

    /// Puts off all that is due to a life until `until`, unless its row has changed since `revision`.
    pub async fn postpone(
        &self,
        life: Life,
        revision: i64,
        reason: &str,
        until: Timestamp,
    ) -> Result<()> {
        let sql = "UPDATE owed SET next_try_at = ?3, reason = ?4 WHERE life = ?1 AND done_at IS NULL AND next_try_at <= ?5 \
                   AND EXISTS (SELECT 1 FROM subscriptions WHERE life = ?1 AND revision = ?2)";
        let values = params![life, revision, until, reason, self.shared.clock.now()];
        self.shared
            .database
            .write::<()>(Durability::Deferred, sql, values)
            .await
            .map(drop)
    }

    /// Makes what is owed due now, and says how many parked publishes that includes. Retries keep their schedule.
    pub async fn hasten_owed(&self) -> Result<usize> {
        let parked = self.count_parked().await?;
        let sql = "UPDATE owed SET next_try_at = ?1, tries = 0 WHERE done_at IS NULL AND next_try_at > ?1 \
                   AND key NOT LIKE 'retry:%'";
        let values = params![self.shared.clock.now()];
        self.shared
            .database
            .write::<()>(Durability::Deferred, sql, values)
            .await?;
        Ok(parked)
    }

    /// Finishes `row`, and in the same step owes what it left over.
    pub async fn finish(&self, row: &Owed, left_over: &[Owed]) -> Result<()> {
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        insert(&mut transaction, left_over);
        transaction.write(
            "UPDATE owed SET done_at = ?2 WHERE key = ?1",
            params![&*row.key, self.shared.clock.now()],
        );
        transaction.commit().await
    }

    /// Drops what is owed to a life that is over. The row decides that, since the caller's copy may be old.
    pub async fn forgive(&self, life: Life) -> Result<()> {
        let sql = "DELETE FROM owed WHERE life = ?1 AND NOT EXISTS \
                   (SELECT 1 FROM subscriptions WHERE life = ?1 AND stage IN ('active', 'suspended'))";
        self.shared
            .database
            .write::<()>(Durability::Deferred, sql, params![life])
            .await
            .map(drop)
    }
}

impl Edit {
    /// Owes a replay in place of the unfinished rows that it covers.
    pub fn owe_replay(&mut self, replay: Owed) {
        let covered = "DELETE FROM owed WHERE life = ?1 AND done_at IS NULL AND first_position >= ?2 AND last_position <= ?3";
        self.transaction
            .write(covered, params![replay.life, replay.first, replay.last]);
        insert(&mut self.transaction, &[replay]);
    }

    /// Makes all that waits for this life due now.
    pub fn hasten(&mut self, life: Life) {
        let sql = "UPDATE owed SET next_try_at = ?2 WHERE life = ?1 AND done_at IS NULL";
        self.transaction
            .write(sql, params![life, self.shared.clock.now()]);
    }
}

pub(super) fn insert(transaction: &mut Transaction, rows: &[Owed]) {
    let sql = concat!(
        "INSERT INTO owed (",
        columns!(),
        ") VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT DO NOTHING"
    );
    transaction.write_each(sql, rows.iter().map(Owed::columns).collect());
}

impl FromRow for Owed {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            key: row.take()?,
            tenant: row.take()?,
            life: row.take()?,
            task: row.take_json()?,
            first: row.take()?,
            next: row.take()?,
            last: row.take()?,
            reason: row.take()?,
            tries: row.take()?,
            next_try_at: row.take()?,
        })
    }
}

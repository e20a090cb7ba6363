//! Deliveries that Outpost tried and that failed, followed until one succeeds or they are given up.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Loss, Parked, losses, parked};
use crate::clock::Timestamp;
use crate::protocol::Position;
use crate::protocol::ids::Life;
use crate::store::database::{Durability, Statement};
use crate::store::row::{Datum, FromRow, Row, Word, params};
use crate::store::transaction::Transaction;
use crate::store::{Lane, Result, Store};

/// One `webhook-id` on its way to one destination.
#[derive(Clone, Debug, PartialEq)]
pub struct Delivery {
    pub life: Life,
    pub webhook_id: String,
    pub tenant: Arc<str>,
    pub destination_id: String,
    pub subject: Subject,
    /// The watermark stays before this.
    pub position: Position,
    /// Of the payload that Outpost holds, as `Released::data_hash` gives it.
    pub data_hash: Option<i64>,
    pub state: DeliveryState,
    /// The number and the answer of its newest failed attempt.
    pub attempt: usize,
    pub code: String,
    /// How often it was tried again because the callback had taken something else.
    pub strikes: usize,
    /// These two are by Outpost's clock, and the rest by ours.
    pub first_failed_at: Timestamp,
    pub last_failed_at: Timestamp,
    /// The retry window counts from here.
    pub noticed_at: Timestamp,
    pub retried_at: Timestamp,
    pub due_at: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    /// The event at `position`.
    Event,
    /// An event that has yet to be found in the log.
    Unlocated,
    Terminated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeliveryState {
    /// We ask for its next attempt when it is due.
    Scheduled,
    /// An attempt may yet succeed within the retry window.
    Retrying,
    /// The window is over. It waits for its callback to come back.
    Missed,
    /// It is missed, and the outcome of another attempt is awaited.
    Probed,
    /// Kept until Outpost's log has been read past it, so that no attempt counts twice.
    Closed,
}

macro_rules! columns {
    () => {
        "life, webhook_id, tenant, destination_id, subject, position, state, attempt, code, strikes, \
         first_failed_at, last_failed_at, noticed_at, retried_at, due_at, data_hash"
    };
}
macro_rules! select {
    ($rest:literal) => {
        concat!("SELECT ", columns!(), " FROM deliveries ", $rest)
    };
}
const BY_KEY: &str = select!("WHERE life = ?1 AND webhook_id = ?2");

impl Delivery {
    pub fn lane(&self) -> Lane {
        Lane::Direct {
            tenant: self.tenant.clone(),
            life: self.life,
        }
    }

    fn key(&self) -> Vec<Datum> {
        params![self.life, &*self.webhook_id]
    }

    fn columns(&self) -> Vec<Datum> {
        params![
            self.life,
            &*self.webhook_id,
            &*self.tenant,
            &*self.destination_id,
            Word(self.subject),
            self.position,
            Word(self.state),
            self.attempt,
            &*self.code,
            self.strikes,
            self.first_failed_at,
            self.last_failed_at,
            self.noticed_at,
            self.retried_at,
            self.due_at,
            self.data_hash,
        ]
    }
}

impl Store {
    /// Outpost's failed attempts before this time have all been noted.
    pub async fn attempts_read_at(&self) -> Result<Timestamp> {
        self.shared
            .database
            .one("SELECT attempts_read_at FROM relay_state", params![])
            .await
    }

    /// Stores each of `failed`, or what `merge` makes of it and the row that is there, and how far
    /// Outpost's log has been read.
    pub async fn note_failures(
        &self,
        failed: Vec<Delivery>,
        merge: impl Fn(&mut Delivery, Delivery),
        read_at: Option<Timestamp>,
    ) -> Result<()> {
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        let mut rows = stored_rows(&mut transaction, &failed).await?;
        for new in failed {
            match rows.get_mut(&(new.life, new.webhook_id.clone())) {
                Some(known) => merge(known, new),
                None => drop(rows.insert((new.life, new.webhook_id.clone()), new)),
            }
        }
        replace(&mut transaction, &Vec::from_iter(rows.into_values()));
        let mark = read_at.map(|read_at| params![read_at]);
        transaction.write_each(
            "UPDATE relay_state SET attempts_read_at = ?1",
            mark.into_iter().collect(),
        );
        transaction.commit().await
    }

    /// Replaces each row that is still as it was read, and stores what follows from closing them.
    pub async fn update_deliveries(
        &self,
        changes: &[(Delivery, Delivery)],
        lost: &[Loss],
        to_publish: &[Parked],
    ) -> Result<()> {
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        let stored = stored_rows(&mut transaction, changes.iter().map(|(read, _)| read)).await?;
        let is_current =
            |read: &Delivery| stored.get(&(read.life, read.webhook_id.clone())) == Some(read);
        let current = changes.iter().filter(|(read, _)| is_current(read));
        let rows: Vec<_> = current.map(|(_, changed)| changed.clone()).collect();
        replace(&mut transaction, &rows);
        let now = self.shared.clock.now();
        parked::insert(&mut transaction, to_publish);
        losses::insert(&mut transaction, lost, now);
        transaction.commit().await
    }

    pub async fn deliveries_due(&self, tenant: &str, limit: usize) -> Result<Vec<Delivery>> {
        let sql = select!("WHERE due_at <= ?2 AND tenant = ?1 ORDER BY due_at LIMIT ?3");
        self.shared
            .database
            .all(sql, params![tenant, self.shared.clock.now(), limit])
            .await
    }

    pub async fn unlocated_deliveries(&self, life: Life) -> Result<Vec<Delivery>> {
        let sql = select!("WHERE life = ?1 AND subject = 'unlocated' AND state <> 'closed'");
        self.shared.database.all(sql, params![life]).await
    }

    /// The one whose last failure is longest ago comes first.
    pub async fn missed_deliveries(&self, life: Life, limit: usize) -> Result<Vec<Delivery>> {
        let sql = select!("WHERE life = ?1 AND state = 'missed' ORDER BY last_failed_at LIMIT ?2");
        self.shared.database.all(sql, params![life, limit]).await
    }

    /// Those that first failed after `time`, by Outpost's clock.
    pub async fn count_missed_since(&self, life: Life, time: Timestamp) -> Result<usize> {
        let sql = "SELECT COUNT(*) FROM deliveries WHERE life = ?1 AND state IN ('missed', 'probed') AND first_failed_at > ?2";
        self.shared.database.one(sql, params![life, time]).await
    }

    pub async fn count_missed(&self) -> Result<usize> {
        let sql = "SELECT COUNT(*) FROM deliveries WHERE state IN ('missed', 'probed')";
        self.shared.database.one(sql, params![]).await
    }

    pub async fn lanes_with_missed_deliveries(&self) -> Result<Vec<Lane>> {
        let sql =
            "SELECT DISTINCT tenant, life FROM deliveries WHERE state IN ('missed', 'probed')";
        self.shared.database.all(sql, params![]).await
    }

    pub async fn is_missed(&self, life: Life, position: Position) -> Result<bool> {
        let sql = "SELECT life FROM deliveries WHERE life = ?1 AND position = ?2 AND state IN ('missed', 'probed')";
        Ok(self
            .shared
            .database
            .first::<()>(sql, params![life, position])
            .await?
            .is_some())
    }
}

async fn stored_rows(
    transaction: &mut Transaction,
    like: impl IntoIterator<Item = &Delivery>,
) -> Result<HashMap<(Life, String), Delivery>> {
    let each = like.into_iter().map(Delivery::key).collect();
    let [rows] = transaction.run([Statement { sql: BY_KEY, each }]).await?;
    let rows = Row::decode_all::<Delivery>(rows)?.into_iter();
    Ok(rows
        .map(|row| ((row.life, row.webhook_id.clone()), row))
        .collect())
}

fn replace(transaction: &mut Transaction, rows: &[Delivery]) {
    let delete = "DELETE FROM deliveries WHERE life = ?1 AND webhook_id = ?2";
    transaction.write_each(delete, rows.iter().map(Delivery::key).collect());
    let insert = concat!(
        "INSERT INTO deliveries (",
        columns!(),
        ") VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)"
    );
    transaction.write_each(insert, rows.iter().map(Delivery::columns).collect());
}

impl FromRow for Delivery {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            life: row.take()?,
            webhook_id: row.take()?,
            tenant: row.take::<String>()?.into(),
            destination_id: row.take()?,
            subject: row.take_word()?,
            position: row.take()?,
            state: row.take_word()?,
            attempt: row.take()?,
            code: row.take()?,
            strikes: row.take()?,
            first_failed_at: row.take()?,
            last_failed_at: row.take()?,
            noticed_at: row.take()?,
            retried_at: row.take()?,
            due_at: row.take()?,
            data_hash: row.take()?,
        })
    }
}

//! Counts by the minute, which every replica adds to.

use std::time::Duration;

use super::database::Durability;
use super::row::{FromRow, Row, params};
use super::transaction::Transaction;
use super::{Result, Store};
use crate::clock::Timestamp;
use crate::metrics::Activity;

const KEPT: Duration = Duration::from_hours(2);

impl Store {
    /// Adds to the present minute.
    pub async fn add_activity(&self, done: Activity) -> Result<()> {
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        add(&mut transaction, done, self.shared.clock.now());
        transaction.commit().await
    }

    /// A minute in which nothing happened is left out.
    pub async fn activity_since(&self, minute: Timestamp) -> Result<Vec<(Timestamp, Activity)>> {
        let sql = "SELECT began_at, events, deliveries, failures, requests FROM activity_by_minute WHERE began_at >= ?1";
        self.shared.database.all(sql, params![minute]).await
    }
}

pub(super) fn add(transaction: &mut Transaction, done: Activity, now: Timestamp) {
    let minute = now.whole_minute();
    let add = "INSERT INTO activity_by_minute (began_at, events, deliveries, failures, requests) VALUES (?1, ?2, ?3, ?4, ?5) \
               ON CONFLICT (began_at) DO UPDATE SET events = activity_by_minute.events + ?2, deliveries = activity_by_minute.deliveries + ?3, \
               failures = activity_by_minute.failures + ?4, requests = activity_by_minute.requests + ?5";
    transaction.write(
        add,
        params![
            minute,
            done.events,
            done.deliveries,
            done.failures,
            done.requests
        ],
    );
    let trim = "DELETE FROM activity_by_minute WHERE began_at < ?1";
    transaction.write(trim, params![minute - KEPT]);
}

impl FromRow for Activity {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            events: row.take()?,
            deliveries: row.take()?,
            failures: row.take()?,
            requests: row.take()?,
        })
    }
}

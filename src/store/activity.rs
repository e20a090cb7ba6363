//! Counts by the minute, which every replica adds to.

use std::time::Duration;

use super::columns::{Columns, columns, sql};
use super::database::Durability;
use super::row::params;
use super::transaction::Transaction;
use super::{ReportStore, Result};
use crate::clock::Timestamp;
use crate::metrics::Activity;

const KEPT: Duration = Duration::from_hours(2);

columns!(Activity {
    events,
    deliveries,
    failures,
    requests
});

impl ReportStore {
    /// Adds to the present minute.
    pub async fn add_activity(&self, done: Activity) -> Result<()> {
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        add(&mut transaction, done, self.shared.clock.now());
        transaction.commit().await
    }

    /// A minute in which nothing happened is left out.
    pub async fn activity_since(&self, minute: Timestamp) -> Result<Vec<(Timestamp, Activity)>> {
        let sql = sql!(
            "SELECT began_at, {} FROM activity_by_minute WHERE began_at >= ?1",
            Activity::names()
        );
        self.shared.database.all(sql, params![minute]).await
    }
}

fn sum(column: String) -> String {
    format!("{column} = activity_by_minute.{column} + excluded.{column}")
}

pub(super) fn add(transaction: &mut Transaction, done: Activity, now: Timestamp) {
    let minute = now.whole_minute();
    let add = sql!(
        "INSERT INTO activity_by_minute (began_at, {}) VALUES ({}) ON CONFLICT (began_at) DO UPDATE SET {}",
        Activity::names(),
        <(Timestamp, Activity)>::placeholders(),
        Vec::from_iter(Activity::names_as("", None).into_iter().map(sum)).join(", ")
    );
    transaction.write(add, (minute, done).values());
    let trim = "DELETE FROM activity_by_minute WHERE began_at < ?1";
    transaction.write(trim, params![minute - KEPT]);
}

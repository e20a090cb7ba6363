//! Whether sweeps work. It is stored because `doctor` runs in a process of its own.

use super::columns::{columns, select};
use super::database::Durability;
use super::row::params;
use super::{RelayStore, Result};

/// The first format that has the columns.
pub(super) const SINCE_FORMAT: usize = 8;

/// Those since the last sweep that worked.
pub struct FailedSweeps {
    pub count: usize,
    /// Of the newest.
    pub error: String,
}
columns!(FailedSweeps { count as "failed_sweeps", error as "sweep_error" });

pub(super) fn select_failed() -> &'static str {
    select!(FailedSweeps, "FROM relay_state WHERE failed_sweeps > 0")
}

impl RelayStore {
    pub async fn failed_sweeps(&self) -> Result<Option<FailedSweeps>> {
        self.shared.database.first(select_failed(), params![]).await
    }

    pub async fn record_sweep(&self, error: Option<&str>) -> Result<()> {
        let (sql, values) = match error {
            Some(error) => (
                "UPDATE relay_state SET failed_sweeps = failed_sweeps + 1, sweep_error = ?1",
                params![error],
            ),
            None => (
                "UPDATE relay_state SET failed_sweeps = 0, sweep_error = '' WHERE failed_sweeps > 0",
                params![],
            ),
        };
        let database = &self.shared.database;
        database.execute(Durability::Deferred, sql, values).await
    }
}

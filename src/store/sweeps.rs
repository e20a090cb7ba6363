//! Whether sweeps work. It is stored because `doctor` runs in a process of its own.

use super::database::Durability;
use super::row::{FromRow, Row, params};
use super::{Result, Store};

/// The first format that has the columns.
pub(super) const SINCE_FORMAT: usize = 8;
pub(super) const FAILED_SWEEPS: &str =
    "SELECT failed_sweeps, sweep_error FROM relay_state WHERE failed_sweeps > 0";

/// Those since the last sweep that worked.
pub struct FailedSweeps {
    pub count: usize,
    /// Of the newest.
    pub error: String,
}

impl Store {
    pub async fn failed_sweeps(&self) -> Result<Option<FailedSweeps>> {
        self.shared.database.first(FAILED_SWEEPS, params![]).await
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

impl FromRow for FailedSweeps {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            count: row.take()?,
            error: row.take()?,
        })
    }
}

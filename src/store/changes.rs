//! Reading subscriptions in the order of their last change, so that a reader can keep a copy up to date.

use std::sync::Arc;

use super::database::Statement;
use super::row::{Row, params};
use super::{Result, Shared, Subscription};

const PAGE_ROWS: usize = 1000;
/// A row with a long claim is hundreds of times the usual size.
const PAGE_BYTES: usize = 512 * 1024;

pub struct Changes {
    shared: Arc<Shared>,
    /// Takes the revision to go on from, and a limit.
    sql: &'static str,
    revision: i64,
    limit: usize,
    is_done: bool,
}

impl Changes {
    pub(super) fn after(revision: i64, shared: Arc<Shared>, sql: &'static str) -> Self {
        Self {
            shared,
            sql,
            revision,
            limit: PAGE_ROWS,
            is_done: false,
        }
    }

    /// The last page may be empty.
    pub async fn next_page(&mut self) -> Result<Option<Vec<Subscription>>> {
        if self.is_done {
            return Ok(None);
        }
        let select = Statement::once(self.sql, params![self.revision, self.limit]);
        let rows = self.shared.database.read(PAGE_BYTES, select).await?;
        let bytes: usize = rows.iter().map(Row::bytes).sum();
        let rows: Vec<Subscription> = Row::decode_all(rows)?;
        self.is_done = rows.len() < self.limit && bytes < PAGE_BYTES;
        // Postgres works through all the rows that are asked for, also those that it does not send.
        self.limit = PAGE_ROWS.min(2 * rows.len());
        self.revision = rows.last().map_or(self.revision, |row| row.revision);
        Ok(Some(rows))
    }

    /// That of the last row that was read.
    pub fn revision(&self) -> i64 {
        self.revision
    }

    pub fn is_done(&self) -> bool {
        self.is_done
    }
}

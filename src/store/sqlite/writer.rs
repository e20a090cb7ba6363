//! The one connection that writes, and what keeps its synced commits safe from those that are not.
//!
//! When a sync fails, Linux drops the pages that it could not write, and goes on showing them. If they held commits
//! that were not synced, the write-ahead log then has a hole, and a power cut would lose every commit after it.

use rusqlite::Connection;

use super::files;
use crate::store::Result;
use crate::store::database::{Durability, unavailable};

/// Only a synced commit moves the log into the file, so the log would otherwise grow without end.
const MAX_UNSYNCED_COMMITS: usize = 32;

pub struct Writer {
    pub connection: Connection,
    durability: Option<Durability>,
    unsynced_commits: usize,
    log_may_have_hole: bool,
    /// Declared last, so that it is released only after the connection has closed.
    _lock: files::Lock,
}

impl Writer {
    pub fn new(connection: Connection, lock: files::Lock) -> Self {
        // For a hole that an earlier process left. A disk that takes no writes must not stop the start.
        connection
            .execute_batch("PRAGMA wal_checkpoint(PASSIVE)")
            .ok();
        Self {
            connection,
            durability: None,
            unsynced_commits: 0,
            log_may_have_hole: false,
            _lock: lock,
        }
    }

    /// A transaction that was dropped is still open. Nobody else could see it meanwhile.
    pub fn roll_back(&self) -> Result<()> {
        if !self.connection.is_autocommit() {
            self.connection.execute_batch("ROLLBACK")?;
        }
        Ok(())
    }

    pub fn begin(&mut self, mut durability: Durability) -> Result<()> {
        self.roll_back()?;
        if self.log_may_have_hole {
            self.empty_log()?;
        }
        if self.unsynced_commits >= MAX_UNSYNCED_COMMITS {
            durability = Durability::Synced;
        }
        if self.durability != Some(durability) {
            // SQLite ignores a failure of its automatic checkpoint, so that must find nothing left to sync.
            self.connection.execute_batch(match durability {
                Durability::Synced => "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 1000",
                Durability::Deferred => {
                    "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0"
                }
            })?;
            self.durability = Some(durability);
        }
        self.connection
            .prepare_cached("BEGIN IMMEDIATE")?
            .execute([])?;
        Ok(())
    }

    pub fn commit(&mut self) -> Result<()> {
        self.syncing(|connection| connection.prepare_cached("COMMIT")?.execute([]))?;
        self.unsynced_commits = match self.durability {
            Some(Durability::Synced) => 0,
            _ => self.unsynced_commits + 1,
        };
        Ok(())
    }

    /// Moves all of the write-ahead log into the file.
    pub fn empty_log(&mut self) -> Result<()> {
        let sql = "PRAGMA wal_checkpoint(TRUNCATE)";
        if self.syncing(|connection| connection.query_row(sql, [], |row| row.get(0)))? {
            return Err(unavailable("another program is reading its file"));
        }
        self.log_may_have_hole = false;
        Ok(())
    }

    /// For all work that may sync the write-ahead log.
    pub fn syncing<T>(
        &mut self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let result = work(&self.connection);
        self.log_may_have_hole |= (result.as_ref().err())
            .and_then(rusqlite::Error::sqlite_error)
            .is_some_and(|error| error.extended_code == rusqlite::ffi::SQLITE_IOERR_FSYNC);
        Ok(result?)
    }
}

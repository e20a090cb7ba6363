//! The one connection that writes, and what keeps its synced commits safe from those that are not.
//!
//! When a sync fails, Linux drops the pages that it could not write, and goes on showing them. If they held commits
//! that were not synced, the write-ahead log then has a hole, and a power cut would lose every commit after it.

use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::recording::Recording;
use super::{configure, execute, files, rewrite};
use crate::store::Result;
use crate::store::database::{Durability, Statement, closed, unavailable};
use crate::store::row::Row;

/// Only a synced commit moves the log into the file, so the log would otherwise grow without end.
const MAX_UNSYNCED_COMMITS: usize = 32;

pub struct Writer {
    path: PathBuf,
    /// `None` from a rewrite of the file until the next use.
    connection: Option<Connection>,
    durability: Option<Durability>,
    unsynced_commits: usize,
    pub log_may_have_hole: bool,
    /// Whether the files may hold something that was deleted.
    pub has_residue: bool,
    recording: Option<Recording>,
    /// Declared last, so that it is released only after the connection has closed.
    _lock: files::Lock,
}

impl Writer {
    pub fn new(path: &Path, lock: files::Lock, has_residue: bool) -> Self {
        Self {
            path: path.to_owned(),
            connection: None,
            durability: None,
            unsynced_commits: 0,
            log_may_have_hole: false,
            recording: None,
            has_residue,
            _lock: lock,
        }
    }

    pub fn connection(&mut self) -> Result<&mut Connection> {
        if self.connection.is_none() {
            // Commits must not go to a file that a power cut could take the name from.
            files::sync_folder_of(&self.path)?;
            let connection = configure(Connection::open(&self.path)?)?;
            connection.execute_batch(
                "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 67108864",
            )?;
            // For a hole that an earlier connection left. A disk that takes no writes must not stop the start.
            connection
                .execute_batch("PRAGMA wal_checkpoint(PASSIVE)")
                .ok();
            (self.connection, self.durability) = (Some(connection), None);
        }
        self.connection.as_mut().ok_or_else(closed)
    }

    pub fn disconnect(&mut self) {
        (self.connection, self.recording) = (None, None);
    }

    /// A transaction that was dropped is still open. Nobody else could see it meanwhile.
    pub fn roll_back(&mut self) -> Result<()> {
        let connection = self.connection()?;
        if !connection.is_autocommit() {
            connection.execute_batch("ROLLBACK")?;
        }
        Ok(())
    }

    pub fn begin(&mut self, mut durability: Durability) -> Result<()> {
        self.roll_back()?;
        if self.recording.as_ref().is_some_and(Recording::is_abandoned) {
            self.set_recording(None)?;
        }
        if self.log_may_have_hole {
            self.empty_log()?;
        }
        if self.unsynced_commits >= MAX_UNSYNCED_COMMITS {
            durability = Durability::Synced;
        }
        if self.durability != Some(durability) {
            let pragmas = match (durability, &self.recording) {
                // SQLite ignores a failure of its automatic checkpoint, so that must find nothing left to sync.
                (Durability::Deferred, _) => {
                    "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0"
                }
                (Durability::Synced, None) => {
                    "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 1000"
                }
                // A rewrite lets the log grow, and no publisher should wait while all of that is moved.
                (Durability::Synced, Some(_)) => {
                    "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 0"
                }
            };
            self.connection()?.execute_batch(pragmas)?;
            self.durability = Some(durability);
        }
        (self.connection()?.prepare_cached("BEGIN IMMEDIATE")?).execute([])?;
        Ok(())
    }

    pub fn execute(&mut self, Statement { sql, each }: &Statement) -> Result<Vec<Row>> {
        let connection = self.connection.as_ref().ok_or_else(closed)?;
        let before = connection.total_changes();
        let rows = execute(connection, sql, each, usize::MAX);
        // What it wrote before it failed may stay in the write-ahead log.
        let rows = rows.inspect_err(|_| self.has_residue = true)?;
        let changes = connection.total_changes() - before;
        if changes > 0 {
            self.has_residue |= rewrite::leaves_residue(sql);
            if let Some(recording) = &mut self.recording {
                recording.add(connection, sql, each, changes)?;
            }
        }
        Ok(rows)
    }

    pub fn commit(&mut self) -> Result<()> {
        let committed = self.syncing(|connection| connection.prepare_cached("COMMIT")?.execute([]));
        if committed.is_err() {
            // The store commits before the recording does, so that may now lack something. A rewrite must start over.
            (self.recording, self.durability, self.has_residue) = (None, None, true);
        }
        committed?;
        self.unsynced_commits = match self.durability {
            Some(Durability::Synced) => 0,
            _ => self.unsynced_commits + 1,
        };
        Ok(())
    }

    /// Between two transactions.
    pub fn set_recording(&mut self, recording: Option<Recording>) -> Result<()> {
        Recording::clear(self.connection()?)?;
        (self.recording, self.durability) = (recording, None);
        Ok(())
    }

    pub fn recording(&mut self) -> Result<(&mut Recording, &Connection)> {
        let both = self.recording.as_mut().zip(self.connection.as_ref());
        both.ok_or_else(|| unavailable("a write failed while its file was being rewritten"))
    }

    /// Moves all of the write-ahead log into the file.
    fn empty_log(&mut self) -> Result<()> {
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
        let result = work(self.connection()?);
        self.log_may_have_hole |= (result.as_ref().err())
            .and_then(rusqlite::Error::sqlite_error)
            .is_some_and(|error| error.extended_code == rusqlite::ffi::SQLITE_IOERR_FSYNC);
        Ok(result?)
    }
}

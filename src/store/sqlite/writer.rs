//! The one connection that writes.

use std::path::{Path, PathBuf};

use rusqlite::{Connection, ffi};

use super::recording::Recording;
use super::{execute, files, rewrite, wal};
use crate::store::Result;
use crate::store::database::{Durability, Statement, closed, unavailable};
use crate::store::row::Row;

pub struct Writer {
    path: PathBuf,
    /// Opened when it is first needed.
    connection: Option<Connection>,
    durability: Option<Durability>,
    has_failed_sync: bool,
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
            has_failed_sync: false,
            recording: None,
            has_residue,
            _lock: lock,
        }
    }

    pub fn connection(&mut self) -> Result<&mut Connection> {
        if self.connection.is_none() {
            self.connection = Some(wal::connect(&self.path)?);
        }
        self.connection.as_mut().ok_or_else(closed)
    }

    pub fn disconnect(&mut self) {
        (self.connection, self.durability, self.recording) = (None, None, None);
    }

    /// Nothing may be written until `reopen`.
    pub fn must_reopen(&self) -> bool {
        self.has_failed_sync || self.connection.is_none()
    }

    pub fn note_failed_sync(&mut self) -> Result<()> {
        self.has_failed_sync = true;
        self.connection.iter().try_for_each(wal::keep_on_close)
    }

    /// No reader may be open.
    pub fn reopen(&mut self) -> Result<()> {
        (self.connection.iter()).try_for_each(wal::overwrite_failed_commit)?;
        self.disconnect();
        if wal::knows_of_a_checkpoint(self.connection()?)? && self.has_failed_sync {
            self.note_failed_sync()?;
            return Err(unavailable(
                "a sync failed, and its file cannot be repaired while another program has it open",
            ));
        }
        self.has_failed_sync = false;
        Ok(())
    }

    /// A transaction that was dropped is still open. Nobody else could see it meanwhile.
    pub fn roll_back(&mut self) -> Result<()> {
        let connection = self.connection()?;
        if !connection.is_autocommit() {
            connection.execute_batch("ROLLBACK")?;
        }
        Ok(())
    }

    pub fn begin(&mut self, durability: Durability) -> Result<()> {
        self.roll_back()?;
        if self.recording.as_ref().is_some_and(Recording::is_abandoned) {
            self.set_recording(None)?;
        }
        if self.durability != Some(durability) {
            self.connection()?.execute_batch(match durability {
                Durability::Deferred => "PRAGMA synchronous = NORMAL",
                Durability::Synced => "PRAGMA synchronous = FULL",
            })?;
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
            (self.recording, self.has_residue) = (None, true);
        }
        committed?;
        // A rewrite lets the log grow, and no publisher should wait while all of that is moved.
        if self.recording.is_none()
            && let Err(error) = self.syncing(wal::checkpoint_if_due)
        {
            tracing::debug!(%error, "cannot move the write-ahead log into the store's file");
        }
        Ok(())
    }

    /// Between two transactions.
    pub fn set_recording(&mut self, recording: Option<Recording>) -> Result<()> {
        Recording::clear(self.connection()?)?;
        self.recording = recording;
        Ok(())
    }

    pub fn recording(&mut self) -> Result<(&mut Recording, &Connection)> {
        let both = self.recording.as_mut().zip(self.connection.as_ref());
        both.ok_or_else(|| unavailable("a write failed while its file was being rewritten"))
    }

    /// For all work that may sync the write-ahead log or the file.
    pub fn syncing<T>(
        &mut self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let result = work(self.connection()?);
        let error = (result.as_ref().err()).and_then(rusqlite::Error::sqlite_error);
        if error.is_some_and(|error| error.extended_code == ffi::SQLITE_IOERR_FSYNC) {
            self.note_failed_sync()?;
        }
        Ok(result?)
    }
}

//! The one connection that writes, and what keeps its commits safe after a sync that failed.
//!
//! Linux then drops the pages that it could not write, and goes on showing them. In the write-ahead log that leaves a
//! hole, and a power cut would lose every commit after it. In the file it undoes checkpoints that SQLite counts as done.
//! So every connection is closed, which makes SQLite forget those checkpoints, and the log is written again.

use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, Transaction, TransactionBehavior, ffi};

use super::recording::Recording;
use super::{configure, execute, files, rewrite};
use crate::store::Result;
use crate::store::database::{Durability, Statement, closed, unavailable};
use crate::store::row::Row;

/// SQLite's own default. Its automatic checkpoint is off, because it ignores a failure.
const CHECKPOINT_FRAMES: i64 = 1000;

pub struct Writer {
    path: PathBuf,
    /// Opened when it is first needed.
    connection: Option<Connection>,
    durability: Option<Durability>,
    /// Nothing may be written until `reopen`.
    has_failed_sync: bool,
    /// A connection cannot know what became of the syncs before its own.
    log_may_have_hole: bool,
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
            log_may_have_hole: true,
            recording: None,
            has_residue,
            _lock: lock,
        }
    }

    pub fn connection(&mut self) -> Result<&mut Connection> {
        if self.connection.is_none() {
            self.connection = Some(connect(&self.path)?);
        }
        self.connection.as_mut().ok_or_else(closed)
    }

    pub fn disconnect(&mut self) {
        (self.connection, self.durability, self.recording) = (None, None, None);
        self.log_may_have_hole = true;
    }

    pub fn has_failed_sync(&self) -> bool {
        self.has_failed_sync
    }

    /// From here on, closing must not move the log into the file and delete it.
    pub fn note_failed_sync(&mut self) -> Result<()> {
        self.has_failed_sync = true;
        let no_checkpoint = DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
        self.connection()?.set_db_config(no_checkpoint, true)?;
        Ok(())
    }

    /// No reader may be open.
    pub fn reopen(&mut self) -> Result<()> {
        self.roll_back()?;
        // This overwrites the commit that failed, which a new connection would find in the log.
        let connection = self.connection()?;
        let format: i64 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        connection.pragma_update(None, "user_version", format)?;
        self.disconnect();
        self.has_failed_sync = false;
        self.connection().map(drop)
    }

    /// Before anything is added to the log or moved out of it.
    pub fn mend_log(&mut self) -> Result<()> {
        if self.log_may_have_hole {
            let path = self.path.clone();
            let connection = &*self.connection()?;
            let lock = || Transaction::new_unchecked(connection, TransactionBehavior::Immediate);
            let _no_other_program_writes = connection.is_autocommit().then(lock).transpose()?;
            files::write_log_again(&path)?;
        }
        self.log_may_have_hole = false;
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
            self.mend_log()?;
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
            && !self.log_may_have_hole
            && let Err(error) = self.syncing(checkpoint_if_due)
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

fn connect(path: &Path) -> Result<Connection> {
    // Nothing must go to a file that a power cut could take the name from.
    files::sync_folder_of(path)?;
    let connection = configure(Connection::open(path)?)?;
    connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL")?;
    // The switch is committed after its row is given, so a failure shows only to a call that reads on.
    let mode: String = connection.query_one("PRAGMA journal_mode = WAL", [], |row| row.get(0))?;
    if mode != "wal" {
        return Err(unavailable("its volume cannot hold a write-ahead log"));
    }
    connection
        .execute_batch("PRAGMA journal_size_limit = 67108864; PRAGMA wal_autocheckpoint = 0")?;
    Ok(connection)
}

fn checkpoint_if_due(connection: &Connection) -> rusqlite::Result<()> {
    let frames = |sql| (connection.prepare_cached(sql)?).query_one([], |row| row.get::<_, i64>(1));
    if frames("PRAGMA wal_checkpoint(NOOP)")? >= CHECKPOINT_FRAMES {
        frames("PRAGMA wal_checkpoint(PASSIVE)")?;
    }
    Ok(())
}

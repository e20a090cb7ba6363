//! SQLite's write-ahead log, and what keeps it safe after a sync that failed.
//!
//! Linux then drops the pages that it could not write, and goes on showing them. In the write-ahead log that leaves a
//! hole, and a power cut would lose every commit after it. In the file it undoes checkpoints that SQLite counts as done.
//! So every connection is closed, which makes SQLite forget those checkpoints, and the log is written again.

use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode};

use super::{configure, files};
use crate::store::Result;
use crate::store::database::unavailable;

/// SQLite's own default. Its automatic checkpoint is off, because it ignores a failure.
const CHECKPOINT_FRAMES: i64 = 1000;
const COUNT_FRAMES: &str = "PRAGMA wal_checkpoint(NOOP)";

pub fn connect(path: &Path) -> Result<Connection> {
    // Nothing must go to a file that a power cut could take the name from.
    files::sync_folder_of(path)?;
    mend(path)?;
    let connection = configure(Connection::open(path)?)?;
    // In this order, since setting `auto_vacuum` is a commit.
    connection.execute_batch(
        "PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 67108864; PRAGMA auto_vacuum = INCREMENTAL",
    )?;
    // The switch is committed after its row is given, so a failure shows only to a call that reads on.
    let mode: String = connection.query_one("PRAGMA journal_mode = WAL", [], |row| row.get(0))?;
    if mode != "wal" {
        return Err(unavailable("its volume cannot hold a write-ahead log"));
    }
    // The first read makes the log, whose name must be on disk too.
    format_of(&connection)?;
    files::sync_folder_of(path)?;
    Ok(connection)
}

/// What became of earlier syncs is not known. The connection that follows checks the log as it then is on disk.
fn mend(path: &Path) -> Result<()> {
    if !files::beside(path, "-wal").exists() {
        return Ok(());
    }
    let only_writer = Connection::open(path)?;
    keep_on_close(&only_writer)?;
    only_writer.execute_batch("BEGIN IMMEDIATE")?;
    files::write_log_again(path)
}

/// A new connection would find it in the log, unless a hole has already ended the log before it.
pub fn overwrite_failed_commit(connection: &Connection) -> rusqlite::Result<()> {
    if !connection.is_autocommit() {
        connection.execute_batch("ROLLBACK")?;
    }
    let written = format_of(connection)
        .and_then(|format| connection.pragma_update(None, "user_version", format));
    written.or_else(|error| match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => Ok(()),
        _ => Err(error),
    })
}

/// Closing the last connection would otherwise move the log into the file, and delete it.
pub fn keep_on_close(connection: &Connection) -> Result<()> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    Ok(())
}

/// A new connection knows of none, unless another program has kept SQLite's index of the log.
pub fn knows_of_a_checkpoint(connection: &Connection) -> Result<bool> {
    let (_, moved) = checkpoint(connection, COUNT_FRAMES)?;
    Ok(moved > 0)
}

fn format_of(connection: &Connection) -> rusqlite::Result<i64> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

pub fn checkpoint_if_due(connection: &Connection) -> rusqlite::Result<()> {
    let (frames, _) = checkpoint(connection, COUNT_FRAMES)?;
    if frames >= CHECKPOINT_FRAMES {
        checkpoint(connection, "PRAGMA wal_checkpoint(PASSIVE)")?;
    }
    Ok(())
}

/// Gives how many frames the log has, and how many of them count as moved into the file.
fn checkpoint(connection: &Connection, sql: &str) -> rusqlite::Result<(i64, i64)> {
    (connection.prepare_cached(sql)?).query_one([], |row| Ok((row.get(1)?, row.get(2)?)))
}

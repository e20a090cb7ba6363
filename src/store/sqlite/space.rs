//! The file's room on its volume. Trimming is a write too, so events must never take the last of it.

use std::path::Path;

use rusqlite::Connection;

use super::{Result, Sqlite};
use crate::store::database::{Backend, unavailable};
use crate::store::row::params;

const MIB: u64 = 1024 * 1024;
/// What the write-ahead log holds before SQLite moves it into the file.
const WAL_BYTES: u64 = 4 * MIB;
const PAGES_PER_STEP: u64 = 256;
/// `VACUUM` rewrites what is left while publishers wait.
const MAX_VACUUM_BYTES: u64 = 16 * MIB;

impl Sqlite {
    pub(super) async fn check_room_for(&self, bytes: usize) -> Result<()> {
        // Pages may be half empty. They are written to the log, and then to the file.
        let for_each = WAL_BYTES + 2 * bytes as u64;
        let available = available_beside(&self.path);
        if available >= 2 * for_each {
            return Ok(());
        }
        let sql =
            "SELECT freelist_count * page_size FROM pragma_freelist_count(), pragma_page_size()";
        let unused: usize = (self as &dyn Backend).one(sql, params![]).await?;
        if available >= for_each && available + unused as u64 >= 2 * for_each {
            return Ok(());
        }
        Err(unavailable(format!(
            "its volume has only {} MiB left. Make it larger, or store.retention shorter",
            available / MIB
        )))
    }

    /// In steps, between which others write.
    pub(super) async fn shrink(&self) -> Result<()> {
        // A rewrite gives back all room anyway.
        let Ok(_one_at_a_time) = self.reshaping.try_lock() else {
            return Ok(());
        };
        let mut has_begun = false;
        loop {
            let path = self.path.clone();
            let has_more = self.with_writer(move |writer| {
                writer.syncing(|connection| shrink_step(connection, &path, has_begun))
            });
            if !has_more.await? {
                return Ok(());
            }
            has_begun = true;
        }
    }
}

/// Whether there is more to do. A file whose unused pages will soon be used again is left alone.
fn shrink_step(connection: &Connection, path: &Path, has_begun: bool) -> rusqlite::Result<bool> {
    let number = |pragma| {
        let value = connection.pragma_query_value(None, pragma, |row| row.get::<_, u32>(0));
        value.map(u64::from)
    };
    let page = number("page_size")?;
    let (whole, unused) = (
        page * number("page_count")?,
        page * number("freelist_count")?,
    );
    let available = available_beside(path);
    let is_tight = available < 4 * WAL_BYTES;
    let is_wasteful = unused > MIB.max(whole / 4);
    if !(has_begun || is_tight || is_wasteful) {
        return Ok(false);
    }
    let is_incremental = number("auto_vacuum")? > 0;
    if is_incremental && unused > 0 {
        connection.pragma(
            None,
            "incremental_vacuum",
            PAGES_PER_STEP as u32,
            |_| Ok(()),
        )?;
        connection.pragma(None, "wal_checkpoint", "PASSIVE", |_| Ok(()))?;
        return Ok(true);
    }
    // A file of format 1 can shrink only by being rewritten, which also makes it incremental.
    if is_wasteful && whole - unused <= MAX_VACUUM_BYTES.min(available / 2) {
        connection.execute_batch("VACUUM")?;
    }
    connection.pragma(None, "wal_checkpoint", "TRUNCATE", |_| Ok(()))?;
    Ok(false)
}

/// Temporary tables hold payloads, and may be too large for the system's folder.
/// The setting is the process's, which has one store.
pub(super) fn keep_temporary_files_beside(path: &Path, connection: &Connection) -> Result<()> {
    let file = path.canonicalize().map_err(unavailable)?;
    if let Some(folder) = file.parent().and_then(Path::to_str) {
        connection.pragma_update(None, "temp_store_directory", folder)?;
    }
    Ok(())
}

/// Where the system does not say, writes find out for themselves.
pub(super) fn available_beside(path: &Path) -> u64 {
    fs4::available_space(path).unwrap_or(u64::MAX)
}

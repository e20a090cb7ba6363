//! Leaving nothing deleted in the files. `secure_delete` is not enough: it misses what SQLite leaves behind when
//! it moves rows between pages, and all that was deleted before it was set.

use super::space::available_beside;
use super::{READERS, Result, Sqlite, Writer, blocking};
use crate::store::database::{closed, unavailable};

impl Sqlite {
    /// Writers wait for all of it, and readers for the last step.
    pub(super) async fn rewrite(&self) -> Result<()> {
        let (mut guard, path) = (self.writer.clone().lock_owned().await, self.path.clone());
        let mut guard = blocking(move || {
            let writer = guard.as_mut().ok_or_else(closed)?;
            writer.roll_back()?;
            vacuum(writer, available_beside(&path))?;
            Ok(guard)
        })
        .await?;
        let _every_turn = self.free_readers.acquire_many(READERS as u32).await;
        blocking(move || guard.as_mut().ok_or_else(closed)?.empty_log()).await
    }
}

fn vacuum(writer: &mut Writer, available: u64) -> Result<()> {
    let used = "SELECT (page_count - freelist_count) * page_size \
                FROM pragma_page_count(), pragma_freelist_count(), pragma_page_size()";
    let used: i64 = writer.connection.query_row(used, [], |row| row.get(0))?;
    // One copy in a temporary file, and one in the write-ahead log.
    let needed = 2 * used.unsigned_abs();
    if available < needed {
        let needed = needed.div_ceil(1024 * 1024);
        return Err(unavailable(format!(
            "its volume needs {needed} MiB free to rewrite the file"
        )));
    }
    writer.syncing(|connection| connection.execute_batch("VACUUM; PRAGMA wal_checkpoint(PASSIVE)"))
}

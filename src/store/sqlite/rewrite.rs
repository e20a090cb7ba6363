//! Leaving nothing deleted in the files, by replacing them with a copy of the live rows. `secure_delete` is not
//! enough: it misses what SQLite leaves behind when it moves rows between pages. `VACUUM` would stop all writes.
//!
//! A snapshot is copied while others write, and what they wrote is then replayed on the copy.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use rusqlite::Connection;
use tempfile::TempPath;

use super::recording::Recording;
use super::space::available_beside;
use super::{Result, Sqlite, Writer, blocking, configure, files};
use crate::store::database::{closed, unavailable};

const MIB: u64 = 1024 * 1024;
/// A write-ahead log up to this size is moved into the file while publishers wait.
const SMALL_LOG_BYTES: u64 = 16 * MIB;
const FLUSH_INTERVAL: Duration = Duration::from_millis(20);

/// These overwrite nothing that an erasure is about, or leave it in a row where the erasure still finds it.
const HARMLESS_UPDATES: [&str; 7] = [
    "UPDATE log_head ",
    "UPDATE relay_state ",
    "UPDATE series ",
    "UPDATE webhooks ",
    "UPDATE callbacks ",
    "UPDATE erased_tenants ",
    "UPDATE audit_log SET outcome ",
];

/// For a statement that changed rows.
pub fn leaves_residue(sql: &str) -> bool {
    !sql.starts_with("INSERT ") && !HARMLESS_UPDATES.iter().any(|start| sql.starts_with(start))
}

struct Copy {
    connection: Connection,
    /// Deleted on drop, unless it has become the store.
    file: TempPath,
    original: PathBuf,
    _recording: Arc<()>,
}

impl Sqlite {
    /// Writers wait for one short step at a time, and readers for the last.
    pub(super) async fn rewrite(&self) -> Result<()> {
        let _one_at_a_time = self.reshaping.lock().await;
        let path = self.path.clone();
        let begun = self.with_writer(move |writer| {
            (writer.has_residue.then(|| Copy::begin(&path, writer))).transpose()
        });
        let Some(copy) = begun.await? else {
            return Ok(());
        };
        let (mut copy, checkpoint) = blocking(|| {
            copy.fill()?;
            let checkpoint = copy.move_log_into_original();
            copy.connection.execute_batch("DETACH original")?;
            Ok((copy, checkpoint))
        })
        .await?;
        self.with_writer(|writer| {
            if checkpoint.is_err() {
                writer.note_failed_sync()?;
            }
            checkpoint?;
            writer.recording().map(|(one, _)| one.begin_replay())
        })
        .await?;
        let mut writer = loop {
            let mut writer = self.writer.clone().lock_owned().await;
            let is_current;
            (is_current, copy, writer) = blocking(move || {
                let is_current = copy.catch_up(writer.as_mut().ok_or_else(closed)?)?;
                Ok((is_current, copy, writer))
            })
            .await?;
            if is_current {
                break writer;
            }
        };
        let every_turn = self.close_readers().await?;
        blocking(move || {
            let replaced = copy.replace_original(writer.as_mut().ok_or_else(closed)?);
            // Freeing the old files takes a while, and nobody need wait for it.
            drop((every_turn, writer));
            replaced.map(drop)
        })
        .await
    }
}

impl Copy {
    /// Fixes the snapshot, and has `writer` record all that follows it.
    fn begin(original: &Path, writer: &mut Writer) -> Result<Self> {
        let used = "SELECT (page_count - freelist_count) * page_size \
                    FROM pragma_page_count(), pragma_freelist_count(), pragma_page_size()";
        let used: i64 = writer.connection()?.query_row(used, [], |row| row.get(0))?;
        let needed = used.unsigned_abs() + SMALL_LOG_BYTES;
        if available_beside(original) < needed {
            let needed = needed.div_ceil(MIB);
            return Err(unavailable(format!(
                "its volume needs {needed} MiB free to rewrite the file"
            )));
        }
        let (original, file) = (files::beside(original, ""), files::new_copy_of(original)?);
        let connection = configure(Connection::open(&file)?)?;
        // A copy that fails is thrown away, so it needs no journal.
        connection.execute_batch(
            "PRAGMA main.auto_vacuum = INCREMENTAL; PRAGMA main.journal_mode = OFF",
        )?;
        let name = original.as_os_str().as_encoded_bytes();
        connection.execute("ATTACH CAST(?1 AS TEXT) AS original", [name])?;
        connection.execute_batch("BEGIN")?;
        connection.query_row(
            "SELECT COUNT(*) FROM original.sqlite_schema",
            [],
            |_| Ok(()),
        )?;
        let _recording = Arc::new(());
        writer.set_recording(Some(Recording::for_copy(&_recording)))?;
        Ok(Self {
            connection,
            file,
            original,
            _recording,
        })
    }

    fn fill(&self) -> Result<()> {
        // One large sync at the end would hold up the publishers' own.
        let file = File::open(&self.file).map_err(unavailable)?;
        let (filling, filled) = mpsc::channel::<()>();
        let flush = move || {
            while filled.recv_timeout(FLUSH_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                file.sync_data()?;
            }
            std::io::Result::Ok(())
        };
        let flusher = std::thread::Builder::new()
            .spawn(flush)
            .map_err(unavailable)?;
        let copied = self.copy_rows();
        drop(filling);
        flusher.join().map_err(|_| closed())?.map_err(unavailable)?;
        Ok(copied?)
    }

    /// It has grown behind the snapshot.
    fn move_log_into_original(&self) -> Result<()> {
        let log = files::beside(&self.original, "-wal").metadata();
        if log.is_ok_and(|log| log.len() > SMALL_LOG_BYTES) {
            (self.connection).execute_batch("PRAGMA original.wal_checkpoint(PASSIVE)")?;
        }
        Ok(())
    }

    fn copy_rows(&self) -> rusqlite::Result<()> {
        let run_each = |select: &str| {
            let select = format!(
                "{select} AND sql IS NOT NULL AND name NOT LIKE 'sqlite%' ORDER BY type DESC"
            );
            let mut select = self.connection.prepare(&select)?;
            let statements = select.query_map([], |row| row.get::<_, String>(0))?;
            let statements = statements.collect::<Result<Vec<_>, _>>()?;
            (statements.iter()).try_for_each(|sql| self.connection.execute_batch(sql))
        };
        // With its indexes in place, SQLite copies a table and each of them in order, and sorts nothing.
        run_each("SELECT sql FROM original.sqlite_schema WHERE type IN ('table', 'index')")?;
        run_each(
            "SELECT format('INSERT INTO main.\"%w\" SELECT * FROM original.\"%w\"', name, name) \
             FROM original.sqlite_schema WHERE type = 'table'",
        )?;
        run_each("SELECT sql FROM original.sqlite_schema WHERE type IN ('view', 'trigger')")?;
        let format: i64 =
            (self.connection).query_row("PRAGMA original.user_version", [], |row| row.get(0))?;
        (self.connection).execute_batch(&format!("PRAGMA main.user_version = {format}; COMMIT"))
    }

    /// One step, which is on disk when it returns. True when the copy has everything.
    fn catch_up(&self, writer: &mut Writer) -> Result<bool> {
        writer.roll_back()?;
        let (recording, recorded) = writer.recording()?;
        self.connection.execute_batch("BEGIN")?;
        let is_current = recording.replay(recorded, &self.connection)?;
        self.connection.execute_batch("COMMIT")?;
        Ok(is_current)
    }

    /// No reader may be open. Gives the old files, whose room is freed when they are dropped.
    fn replace_original(self, writer: &mut Writer) -> Result<[Option<File>; 2]> {
        drop(self.connection);
        let log = files::beside(&self.original, "-wal");
        let old_log = File::open(&log).ok();
        let has_new_residue = writer.recording()?.0.has_residue;
        // The last connection to close moves the log into the file, and deletes it.
        writer.disconnect();
        if log.try_exists().map_err(unavailable)? {
            return Err(unavailable(
                "another program has its file open, or a write to it failed",
            ));
        }
        // After a power cut, the old log must not come back beside the new file.
        files::sync_folder_of(&self.original)?;
        let old_file = File::open(&self.original).ok();
        self.file.persist(&self.original).map_err(unavailable)?;
        writer.has_residue = has_new_residue;
        writer.connection()?;
        Ok([old_file, old_log])
    }
}

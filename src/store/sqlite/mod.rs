//! The store in one SQLite file: one writer, a few readers, and a lock that keeps other processes out.

mod files;
mod recording;
mod rewrite;
mod space;
mod wal;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use rusqlite::config::DbConfig;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{Connection, OpenFlags, ToSql, ffi, params_from_iter};
use rusqlite_migration::{M, Migrations};
use tokio::sync::{Mutex, OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::database::{Backend, Durability, RawTransaction, Statement, closed, unavailable};
use super::inspection::{COUNT_SUSPENDED, SAMPLE_DESTINATIONS, as_of_now};
use super::row::{Datum, Row, corrupt};
use super::{Inspection, Lease, MIGRATIONS, Result, StoreError, sweeps};
use crate::host;
use writer::Writer;

const READERS: usize = 4;
const PREPARED_STATEMENTS: usize = 128;

pub struct Sqlite {
    path: Arc<Path>,
    writer: Arc<Mutex<Option<Writer>>>,
    /// The idle ones. Each is opened when it is first needed.
    readers: Arc<parking_lot::Mutex<Vec<Connection>>>,
    free_readers: Arc<Semaphore>,
    /// Held while the file is rewritten or made smaller.
    reshaping: Mutex<()>,
}

struct SqliteTransaction {
    /// Away on a blocking thread while a statement runs.
    writer: Option<OwnedMutexGuard<Option<Writer>>>,
    /// Set until the first statement, which begins the transaction on the same trip.
    to_begin: Option<Durability>,
}

impl Sqlite {
    pub async fn open(path: PathBuf) -> Result<Self> {
        blocking(move || {
            Self::open_blocking(&path)
                .map_err(|error| StoreError::Refused(format!("{}: {error}", path.display())))
        })
        .await
    }

    /// Reads without the lock, so that it works beside the process that has it.
    pub async fn inspect(path: PathBuf) -> Result<Inspection> {
        blocking(move || {
            let mut found = Inspection {
                exists: path.exists(),
                open_files: files::open_to_others(&path),
                ..Inspection::default()
            };
            if found.exists {
                let reader = reader(&path)?;
                let format = if needs_recovery(&reader) {
                    0
                } else {
                    check_format(&reader)?
                };
                let rows = |sql, values| execute(&reader, sql, &[values], usize::MAX);
                if format > 0 {
                    found.sampled_destinations =
                        Row::decode_all(rows(SAMPLE_DESTINATIONS, as_of_now())?)?;
                    found.suspended =
                        Row::decode_all::<usize>(rows(COUNT_SUSPENDED, as_of_now())?)?
                            .iter()
                            .sum();
                }
                if format >= sweeps::SINCE_FORMAT {
                    found.failed_sweeps =
                        Row::decode_all(rows(sweeps::select_failed(), Vec::new())?)?.pop();
                }
            }
            let refused = |error: std::io::Error| {
                StoreError::Refused(format!("its folder cannot be written to: {}", error.kind()))
            };
            let absolute = std::path::absolute(&path).map_err(refused)?;
            tempfile::tempfile_in(absolute.parent().unwrap_or(&absolute)).map_err(refused)?;
            Ok(found)
        })
        .await
    }

    fn open_blocking(path: &Path) -> Result<Self> {
        let lock = files::lock_beside(path)?;
        let existed = path.exists();
        if existed {
            // It may write, to undo what a crash interrupted. Apart from that, a file that is refused stays as it is.
            let first = Connection::open(path)?;
            wal::keep_on_close(&first)?;
            check_format(&first)?;
        }
        files::make_private(path)?;
        files::remove_copy_of(path)?;
        // What an earlier process deleted is not known.
        let mut writer = Writer::new(path, lock, existed);
        space::keep_temporary_files_beside(path, writer.connection()?)?;
        Migrations::new(MIGRATIONS.iter().map(|step| M::up(step)).collect())
            .to_latest(writer.connection()?)
            .map_err(unavailable)?;
        Ok(Self {
            path: path.into(),
            writer: Arc::new(Mutex::new(Some(writer))),
            readers: Arc::default(),
            free_readers: Arc::new(Semaphore::new(READERS)),
            reshaping: Mutex::default(),
        })
    }

    /// Between two transactions.
    async fn with_writer<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Writer) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut guard = self.lock_writer().await?;
        blocking(move || {
            let writer = guard.as_mut().ok_or_else(closed)?;
            writer.roll_back()?;
            work(writer)
        })
        .await
    }

    async fn lock_writer(&self) -> Result<OwnedMutexGuard<Option<Writer>>> {
        let mut guard = self.writer.clone().lock_owned().await;
        if !guard.as_ref().is_some_and(Writer::must_reopen) {
            return Ok(guard);
        }
        let every_turn = self.close_readers().await?;
        blocking(move || {
            guard.as_mut().ok_or_else(closed)?.reopen()?;
            drop(every_turn);
            Ok(guard)
        })
        .await
    }

    /// None is opened until the result is dropped.
    async fn close_readers(&self) -> Result<OwnedSemaphorePermit> {
        let every_turn = self.free_readers.clone().acquire_many_owned(READERS as u32);
        let every_turn = every_turn.await.map_err(|_| closed())?;
        self.readers.lock().clear();
        Ok(every_turn)
    }
}

fn reader(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    configure(Connection::open_with_flags(path, flags)?)
}

fn configure(connection: Connection) -> Result<Connection> {
    connection.set_prepared_statement_cache_capacity(PREPARED_STATEMENTS);
    // Otherwise a statement with `LIMIT ?` is compiled again each time that it runs.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(connection)
}

/// A backup has a rollback journal until its first start is over. After a crash then, only a writer can read it.
fn needs_recovery(reader: &Connection) -> bool {
    let read = reader.pragma_query_value(None, "user_version", |_| Ok(()));
    read.is_err_and(|error| {
        (error.sqlite_error()).is_some_and(|one| one.extended_code == ffi::SQLITE_READONLY_ROLLBACK)
    })
}

/// Gives the format.
fn check_format(connection: &Connection) -> Result<usize> {
    let count = |sql| {
        connection
            .query_row(sql, [], |row| row.get::<_, u32>(0))
            .map(|count| count as usize)
    };
    let found = count("PRAGMA user_version")?;
    if found > MIGRATIONS.len() {
        return Err(StoreError::TooNew {
            found,
            known: MIGRATIONS.len(),
        });
    }
    if found == 0 && count("SELECT COUNT(*) FROM sqlite_schema")? > 0 {
        return Err(StoreError::Refused(
            "this is another program's database. Set another store.url".into(),
        ));
    }
    Ok(found)
}

#[async_trait]
impl Backend for Sqlite {
    async fn read(&self, max_bytes: usize, Statement { sql, each }: Statement) -> Result<Vec<Row>> {
        let turn = self
            .free_readers
            .clone()
            .acquire_owned()
            .await
            .map_err(|_| closed())?;
        let (readers, path) = (self.readers.clone(), self.path.clone());
        blocking(move || {
            let idle = readers.lock().pop();
            let connection = idle.map_or_else(|| reader(&path), Ok)?;
            let rows = execute(&connection, sql, &each, max_bytes);
            readers.lock().push(connection);
            drop(turn);
            rows
        })
        .await
    }

    async fn begin(&self, durability: Durability, _: Instant) -> Result<Box<dyn RawTransaction>> {
        Ok(Box::new(SqliteTransaction {
            writer: Some(self.lock_writer().await?),
            to_begin: Some(durability),
        }))
    }

    async fn check_room(&self, bytes: usize) -> Result<()> {
        self.check_room_for(bytes).await
    }

    async fn give_back_room(&self) -> Result<()> {
        self.shrink().await
    }

    async fn scrub(&self) -> Result<()> {
        self.rewrite().await
    }

    fn is_shared(&self) -> bool {
        false
    }

    async fn changed_elsewhere(&self) {
        std::future::pending().await
    }

    async fn try_lease(&self, _name: &str) -> Result<Option<Lease>> {
        Ok(Some(Lease::new(CancellationToken::new(), None)))
    }

    async fn close(&self) {
        let _every_turn = self.close_readers().await;
        self.free_readers.close();
        let writer = self.writer.lock().await.take();
        host::blocking(|| drop(writer)).await.ok();
    }
}

impl SqliteTransaction {
    async fn run_then(
        &mut self,
        statements: Vec<Statement>,
        end: fn(&mut Writer) -> Result<()>,
    ) -> Result<Vec<Vec<Row>>> {
        let mut guard = self.writer.take().ok_or_else(closed)?;
        let to_begin = self.to_begin.take();
        let (guard, rows) = blocking(move || {
            let writer = guard.as_mut().ok_or_else(closed)?;
            if let Some(durability) = to_begin {
                writer.begin(durability)?;
            }
            let rows = statements
                .iter()
                .map(|statement| writer.execute(statement))
                .collect::<Result<_>>()?;
            end(writer)?;
            Ok((guard, rows))
        })
        .await?;
        self.writer = Some(guard);
        Ok(rows)
    }
}

#[async_trait]
impl RawTransaction for SqliteTransaction {
    async fn run(&mut self, statements: Vec<Statement>) -> Result<Vec<Vec<Row>>> {
        self.run_then(statements, |_| Ok(())).await
    }

    async fn commit(mut self: Box<Self>, last: Vec<Statement>) -> Result<Vec<Vec<Row>>> {
        host::commit_boundary().map_err(unavailable)?;
        let rows = self.run_then(last, Writer::commit).await?;
        host::commit_boundary().map_err(unavailable)?;
        Ok(rows)
    }
}

fn execute(
    connection: &Connection,
    sql: &str,
    each: &[Vec<Datum>],
    max_bytes: usize,
) -> Result<Vec<Row>> {
    if each.is_empty() {
        return Ok(Vec::new());
    }
    let mut statement = connection.prepare_cached(sql)?;
    let columns = statement.column_count();
    let (mut found, mut bytes) = (Vec::new(), 0);
    for params in each {
        let mut rows = statement.query(params_from_iter(params))?;
        while bytes < max_bytes
            && let Some(row) = rows.next()?
        {
            let row = Row::new(
                (0..columns)
                    .map(|index| datum(row.get_ref(index)?))
                    .collect::<Result<_>>()?,
            );
            bytes += row.bytes();
            found.push(row);
        }
    }
    Ok(found)
}

fn datum(value: ValueRef<'_>) -> Result<Datum> {
    match value {
        ValueRef::Null => Ok(Datum::Null),
        ValueRef::Integer(integer) => Ok(integer.into()),
        ValueRef::Text(text) => str::from_utf8(text).map(Datum::from).map_err(corrupt),
        ValueRef::Blob(blob) => Ok(blob.to_vec().into()),
        ValueRef::Real(_) => Err(corrupt("a column holds a float")),
    }
}

impl ToSql for Datum {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(match self {
            Self::Null => ValueRef::Null,
            Self::Integer(integer) => ValueRef::Integer(*integer),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Blob(blob) => ValueRef::Blob(blob),
        }))
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    host::blocking(work).await.map_err(unavailable)?
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        unavailable(error)
    }
}

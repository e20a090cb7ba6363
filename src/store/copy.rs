//! Copying a SQLite store into Postgres, row for row, so that every id and cursor stays valid.

use std::path::Path;
use std::time::Duration;

use super::columns::placeholders;
use super::database::{Database, Durability, Statement};
use super::postgres::Postgres;
use super::row::{Row, params};
use super::sqlite::Sqlite;
use super::transaction::Transaction;
use super::{LEADER, Result, StoreError};
use crate::background::Background;
use crate::config::PostgresUrl;

const PAGE_BYTES: usize = 1024 * 1024;
const LEASE_TIMEOUT: Duration = Duration::from_secs(5);

/// All or nothing. `progress` is told the rows copied and the rows in all, which is also the result.
pub async fn copy(
    file: &Path,
    url: &PostgresUrl,
    progress: impl Fn(usize, usize),
) -> Result<usize> {
    let source = Database::new(Sqlite::open(file.to_owned()).await?);
    let target = Database::new(Postgres::open(url, &Background::default()).await?);
    let refuse = |cause| StoreError::Refused(format!("{url}: {cause}"));
    let _lead = tokio::time::timeout(LEASE_TIMEOUT, target.lease(LEADER))
        .await
        .map_err(|_| refuse("a server is running on this store. Stop it first"))??;

    // From the file's own list, so that no table that a later format adds can be forgotten.
    let tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'";
    let tables: Vec<String> = source.all(tables, params![]).await?;
    let mut total = 0;
    for table in &tables {
        total += source
            .one::<usize>(
                format!("SELECT COUNT(*) FROM \"{table}\"").leak(),
                params![],
            )
            .await?;
    }

    let mut transaction = target.begin(Durability::Synced).await?;
    let used =
        "SELECT COUNT(*) FROM log_head WHERE position + subscription_revision + revocation > 0";
    if transaction.one::<usize>(used, params![]).await? > 0 {
        return Err(refuse(
            "this store is not empty. Name another database, or another schema with ?schema=",
        ));
    }
    let mut copied = 0;
    for table in &tables {
        let count = |rows| {
            copied += rows;
            progress(copied, total);
        };
        copy_table(table, &source, &mut transaction, count).await?;
    }
    transaction.commit().await?;
    source.close().await;
    Ok(copied)
}

/// Statements must be `'static`, so a few are leaked, by a command that then exits.
async fn copy_table(
    table: &str,
    source: &Database,
    target: &mut Transaction,
    mut count: impl FnMut(usize),
) -> Result<()> {
    let columns: Vec<String> = source
        .all("SELECT name FROM pragma_table_info(?1)", params![table])
        .await?;
    let (values, columns) = (placeholders(0..columns.len()), columns.join(", "));
    let select =
        format!("SELECT rowid, {columns} FROM \"{table}\" WHERE rowid >= ?1 ORDER BY rowid").leak();
    let insert = format!("INSERT INTO \"{table}\" ({columns}) VALUES ({values})").leak();

    // A server that once started on the empty store has left its first rows.
    target.write(format!("DELETE FROM \"{table}\"").leak(), params![]);
    let mut next = Some(i64::MIN);
    while let Some(from) = next.take() {
        let mut page = source
            .read(PAGE_BYTES, Statement::once(select, params![from]))
            .await?;
        for row in &mut page {
            next = row.take::<i64>()?.checked_add(1);
        }
        let rows = page.len();
        let each = page.into_iter().map(Row::into_rest).collect();
        target.run([Statement { sql: insert, each }]).await?;
        count(rows);
    }
    Ok(())
}

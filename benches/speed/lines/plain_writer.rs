//! The baseline for accepting: the same rows and indexes, as durably, and nothing else.

use crate::rig::database::Database;
use crate::rig::orders::{self, ORDER, Orders};
use crate::rig::per_second;

const TABLE: &str = "
    CREATE TABLE events (
        position {integer} PRIMARY KEY, accepted_at {integer} NOT NULL, nonce {bytes} NOT NULL,
        name TEXT NOT NULL, id TEXT NOT NULL, occurred_at TEXT NOT NULL, principals TEXT, data TEXT NOT NULL
    );
    CREATE UNIQUE INDEX events_by_id ON events (name, id);
    CREATE INDEX events_by_name ON events (name, position);";
const ACCEPTED_AT: i64 = 1_798_191_000_000;
const OCCURRED_AT: &str = "2026-12-25T09:30:00.000Z";
const NONCE: &[u8] = &[7; 24];

/// The rows of one commit, by column.
#[derive(Default)]
struct Commit {
    positions: Vec<i64>,
    ids: Vec<String>,
    payloads: Vec<String>,
}

pub async fn rows_per_second(
    postgres_url: Option<&str>,
    orders: Orders,
    count: usize,
    per_commit: usize,
) -> anyhow::Result<f64> {
    let mut commits: Vec<Commit> = Vec::new();
    commits.resize_with(count.div_ceil(per_commit), Commit::default);
    for number in 0..count {
        let commit = &mut commits[number / per_commit];
        commit.positions.push(number as i64);
        commit.ids.push(orders::id(number));
        commit.payloads.push(orders.payload(number));
    }
    let database = Database::create(postgres_url).await?;
    let rate = match &database.postgres {
        Some(schema) => {
            let table = table("BIGINT", "BYTEA");
            schema.client.batch_execute(&table).await?;
            per_second(count, write_to_postgres(&schema.client, &commits)).await?
        }
        None => {
            let mut connection = rusqlite::Connection::open(database.file())?;
            connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
            connection.execute_batch(&table("INTEGER", "BLOB"))?;
            per_second(count, async { write_to_sqlite(&mut connection, &commits) }).await?
        }
    };
    database.expect_events(count).await?;
    database.remove().await?;
    Ok(rate)
}

fn table(integer: &str, bytes: &str) -> String {
    TABLE
        .replace("{integer}", integer)
        .replace("{bytes}", bytes)
}

fn write_to_sqlite(
    connection: &mut rusqlite::Connection,
    commits: &[Commit],
) -> anyhow::Result<()> {
    for commit in commits {
        let transaction = connection.transaction()?;
        let mut insert =
            transaction.prepare_cached("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, NULL, ?)")?;
        for ((position, id), data) in commit
            .positions
            .iter()
            .zip(&commit.ids)
            .zip(&commit.payloads)
        {
            insert.execute((position, ACCEPTED_AT, NONCE, ORDER, id, OCCURRED_AT, data))?;
        }
        drop(insert);
        transaction.commit()?;
    }
    Ok(())
}

/// One statement, and so one round trip, for each commit.
async fn write_to_postgres(
    client: &tokio_postgres::Client,
    commits: &[Commit],
) -> anyhow::Result<()> {
    let sql = "INSERT INTO events SELECT position, $1, $2, $3, id, $4, NULL, data \
               FROM unnest($5::bigint[], $6::text[], $7::text[]) AS given (position, id, data)";
    let insert = client.prepare(sql).await?;
    for Commit {
        positions,
        ids,
        payloads,
    } in commits
    {
        let params: [&(dyn tokio_postgres::types::ToSql + Sync); _] = [
            &ACCEPTED_AT,
            &NONCE,
            &ORDER,
            &OCCURRED_AT,
            positions,
            ids,
            payloads,
        ];
        client.execute(&insert, &params).await?;
    }
    Ok(())
}

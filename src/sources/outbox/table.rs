//! The outbox's table, and the SQL about its rows.

use std::time::Duration;

use tokio_postgres::types::Type;

use super::access::revocation;
use super::session::Session;
use crate::config::{OutboxSettings, TableName};
use crate::protocol::limits;

/// A batch ends with the row that brings it to this size.
const BATCH_BYTES: usize = 4 * 1024 * 1024;
/// Longer than any name or id may be, so that one which is cut is still refused.
const MAX_CHARS: usize = 300;

pub struct Table {
    pub(super) session: Session,
    pub(super) name: TableName,
}

/// A position may be used again, after a crash of Postgres or in a new table. A nonce never is.
#[derive(Clone, PartialEq)]
pub struct RowKey {
    pub position: i64,
    pub nonce: String,
}

pub struct Row {
    pub key: RowKey,
    pub age: Duration,
    pub name: String,
    pub id: Option<String>,
    pub timestamp: String,
    /// As JSON.
    pub principals: Option<String>,
    /// As JSON. `None` where the row is too large to fetch.
    pub data: Option<String>,
    pub traceparent: Option<String>,
}

/// What `outbox-sql` prints.
pub fn definition(table: &TableName) -> String {
    let revocation = revocation(table);
    format!(
        r#"-- The application inserts name and data in its own transaction, and if it likes id, timestamp, principals and traceparent.
CREATE TABLE {table} (
    name        text NOT NULL,
    data        json NOT NULL,
    id          text,
    "timestamp" timestamptz,
    principals  text[],
    traceparent text,
    -- Why the row was refused. Each new catalog sets it to NULL, which has the row tried again.
    error       text,
    seq         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    nonce       uuid NOT NULL DEFAULT gen_random_uuid(),
    created_at  timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX ON {table} ((error IS NOT NULL), seq);
-- Whoever can insert can publish to any tenant, so this takes away what default privileges granted.
{revocation}-- Roles other than the owner then need only:
--   GRANT INSERT ON {table} TO the_applications_role;
--   GRANT SELECT, UPDATE, DELETE ON {table} TO mcp_outposts_role;
"#
    )
}

impl Table {
    pub fn new(settings: &OutboxSettings) -> anyhow::Result<Self> {
        Ok(Self {
            session: Session::new(&settings.url)?,
            name: settings.table.clone(),
        })
    }

    /// The first rows that wait. No position is remembered, so one that commits late is found all the same.
    pub async fn waiting(&mut self, most: usize) -> anyhow::Result<Vec<Row>> {
        // Refused rows are sorted last and not filtered out, or a table without statistics would be read whole.
        // The payloads stay out of the window, which would copy each.
        // A table need not have `traceparent`, and the name then means that of `absent`.
        let sql = format!(
            r#"SELECT waiting.* FROM (SELECT NULL::text AS traceparent) AS absent, LATERAL (SELECT seq, nonce::text,
                date_part('epoch', clock_timestamp()) - date_part('epoch', created_at),
                coalesce(left(name, {MAX_CHARS}), ''), left(id::text, {MAX_CHARS}),
                to_json(coalesce("timestamp", created_at)) #>> '{{}}',
                CASE WHEN bytes <= {largest} THEN to_json(principals)::text END,
                CASE WHEN bytes <= {largest} THEN coalesce(data::text, 'null') END,
                left(traceparent::text, {MAX_CHARS})
            FROM (
                SELECT *, sum(bytes) OVER (ORDER BY seq) - bytes AS bytes_before
                FROM (
                    SELECT *, coalesce(octet_length(data::text), 0)::int8
                        + coalesce(octet_length(principals::text), 0) AS bytes
                    FROM (SELECT * FROM {table} ORDER BY error IS NOT NULL, seq LIMIT {most}) AS head
                    WHERE error IS NULL OFFSET 0
                ) AS measured
            ) AS summed
            WHERE bytes_before < {BATCH_BYTES}) AS waiting ORDER BY seq"#,
            table = self.name,
            largest = limits::UNTRIMMED_BYTES,
        );
        let decode = |row: tokio_postgres::Row| {
            Ok(Row {
                key: RowKey {
                    position: row.try_get(0)?,
                    nonce: row.try_get(1)?,
                },
                age: Duration::try_from_secs_f64(row.try_get(2)?).unwrap_or_default(),
                name: row.try_get(3)?,
                id: row.try_get(4)?,
                timestamp: row.try_get(5)?,
                principals: row.try_get(6)?,
                data: row.try_get(7)?,
                traceparent: row.try_get(8)?,
            })
        };
        let rows = self.session.query(&sql, &[]).await?;
        rows.into_iter().map(decode).collect()
    }

    /// Gives how many were still there.
    pub async fn delete(&mut self, rows: &[&RowKey]) -> anyhow::Result<usize> {
        let sql = format!(
            "DELETE FROM {} WHERE seq = ANY($1) AND nonce::text = ANY($2) RETURNING 1",
            self.name
        );
        let (positions, nonces) = columns(rows.iter().copied());
        let params = [
            (&positions as _, Type::INT8_ARRAY),
            (&nonces as _, Type::TEXT_ARRAY),
        ];
        Ok(self.session.query(&sql, &params).await?.len())
    }

    /// Gives how many were still there.
    pub async fn refuse(&mut self, rows: &[(&RowKey, String)]) -> anyhow::Result<usize> {
        let sql = format!(
            "UPDATE {} SET error = $3[array_position($2, nonce::text)] \
             WHERE seq = ANY($1) AND nonce::text = ANY($2) RETURNING 1",
            self.name
        );
        let (positions, nonces) = columns(rows.iter().map(|(key, _)| *key));
        let reasons = Vec::from_iter(rows.iter().map(|(_, reason)| storable(reason)));
        let params = [
            (&positions as _, Type::INT8_ARRAY),
            (&nonces as _, Type::TEXT_ARRAY),
            (&reasons as _, Type::TEXT_ARRAY),
        ];
        Ok(self.session.query(&sql, &params).await?.len())
    }

    /// Lets the first refused rows after a position wait again. Gives the last one's position.
    pub async fn reopen(&mut self, after: i64, most: usize) -> anyhow::Result<Option<i64>> {
        let sql = format!(
            "WITH reopened AS (UPDATE {table} SET error = NULL WHERE seq IN \
                 (SELECT seq FROM {table} WHERE error IS NOT NULL AND seq > $1 ORDER BY seq LIMIT {most}) \
             RETURNING seq) SELECT max(seq) FROM reopened",
            table = self.name
        );
        let rows = self.session.query(&sql, &[(&after, Type::INT8)]).await?;
        Ok(rows
            .first()
            .map(|row| row.try_get(0))
            .transpose()?
            .flatten())
    }

    pub async fn count_refused(&mut self) -> anyhow::Result<usize> {
        let sql = format!("SELECT count(*) FROM {} WHERE error IS NOT NULL", self.name);
        let rows = self.session.query(&sql, &[]).await?;
        let count = rows.first().map(|row| row.try_get::<_, i64>(0));
        Ok(count.transpose()?.unwrap_or_default().try_into()?)
    }
}

fn columns<'a>(keys: impl Iterator<Item = &'a RowKey>) -> (Vec<i64>, Vec<&'a str>) {
    keys.map(|key| (key.position, &*key.nonce)).unzip()
}

/// A reason may quote a key of the payload. A NUL, or a letter that the database's encoding lacks, would fail the batch.
fn storable(reason: &str) -> String {
    const MAX_REASON_CHARS: usize = 1000;
    let escaped = |c: char| match c == ' ' || c.is_ascii_graphic() {
        true => c.to_string(),
        false => c.escape_unicode().to_string(),
    };
    reason.chars().take(MAX_REASON_CHARS).map(escaped).collect()
}

//! Making and upgrading the tables. Replicas that start together take turns, as all writers do.

use super::{PostgresTransaction, UNTRUSTED_ROLES, dialect};
use crate::store::database::{RawTransaction, Statement, missing_answer};
use crate::store::inspection::{COUNT_SUSPENDED, SAMPLE_DESTINATIONS, as_of_now};
use crate::store::row::{Datum, FromRow, Row, params};
use crate::store::{Inspection, MIGRATIONS, Result, StoreError, sweeps};

pub async fn migrate(mut transaction: PostgresTransaction, schema: &str) -> Result<()> {
    let encoding = "SELECT current_setting('server_encoding') WHERE current_setting('server_encoding') NOT IN ('UTF8', 'SQL_ASCII')";
    if let Some(encoding) = first::<String>(&mut transaction, encoding, params![]).await? {
        return Err(StoreError::Refused(format!(
            "this database's encoding is {encoding}, which cannot hold every event. Make one with UTF8"
        )));
    }
    let (found, known) = (format(&mut transaction, schema).await?, MIGRATIONS.len());
    let steps = MIGRATIONS
        .get(found..)
        .ok_or(StoreError::TooNew { found, known })?;
    if steps.is_empty() {
        return Ok(());
    }
    for step in steps {
        transaction.execute(&dialect::migration(step)).await?;
    }
    // Default privileges may have granted them the new tables.
    for role in untrusted_roles(&mut transaction, schema).await? {
        let revoke = format!("REVOKE ALL ON ALL TABLES IN SCHEMA \"{schema}\" FROM {role}");
        transaction.execute(&revoke).await?;
    }
    transaction
        .execute(&format!("UPDATE format SET version = {known}"))
        .await?;
    tracing::info!(schema, format = known, "migrated the store");
    Box::new(transaction).commit(Vec::new()).await.map(drop)
}

/// The transaction is never committed, so this also shows the right to make the schema without using it.
pub async fn inspect(mut transaction: PostgresTransaction, schema: &str) -> Result<Inspection> {
    let (found, known) = (format(&mut transaction, schema).await?, MIGRATIONS.len());
    if found > known {
        return Err(StoreError::TooNew { found, known });
    }
    let mut inspection = Inspection::default();
    if found > 0 {
        inspection.exists = true;
        inspection.untrusted_roles = untrusted_roles(&mut transaction, schema).await?;
        let sampled = Statement::once(SAMPLE_DESTINATIONS, as_of_now());
        inspection.sampled_destinations = Row::decode_all(
            transaction
                .run(vec![sampled])
                .await?
                .into_iter()
                .flatten()
                .collect(),
        )?;
        inspection.suspended = first(&mut transaction, COUNT_SUSPENDED, as_of_now())
            .await?
            .unwrap_or(0);
    }
    if found >= sweeps::SINCE_FORMAT {
        let sql = sweeps::select_failed();
        inspection.failed_sweeps = first(&mut transaction, sql, params![]).await?;
    }
    Ok(inspection)
}

/// Those that have a right on one of the schema's tables.
async fn untrusted_roles(
    transaction: &mut PostgresTransaction,
    schema: &str,
) -> Result<Vec<String>> {
    let sql = "SELECT role::TEXT FROM (SELECT rolname FROM pg_roles UNION ALL SELECT 'public') AS roles(role) \
               WHERE role = ?2::TEXT AND EXISTS (SELECT FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace \
               WHERE nspname = ?1::TEXT AND relkind = 'r' AND has_table_privilege(role, pg_class.oid, 'SELECT, INSERT, UPDATE, DELETE'))";
    let mut roles = Vec::new();
    for role in UNTRUSTED_ROLES {
        roles.extend(first::<String>(transaction, sql, params![schema, role]).await?);
    }
    Ok(roles)
}

/// How many steps the schema has had. One that is missing or empty is made ready for the first.
async fn format(transaction: &mut PostgresTransaction, schema: &str) -> Result<usize> {
    let tables = "SELECT COUNT(tablename), COUNT(*) FILTER (WHERE tablename = 'format') \
                  FROM pg_namespace LEFT JOIN pg_tables ON schemaname = nspname WHERE nspname = ?1::TEXT GROUP BY nspname";
    match first::<(usize, usize)>(transaction, tables, params![schema]).await? {
        // Only when it is missing, since `IF NOT EXISTS` needs the right to create it all the same.
        None => {
            transaction
                .execute(&format!("CREATE SCHEMA \"{schema}\""))
                .await?
        }
        Some((0, _)) => {}
        Some((_, 0)) => {
            return Err(StoreError::Refused(format!(
                "the schema {schema} has another program's tables. Name another with ?schema="
            )));
        }
        Some(_) => {
            let version = first(transaction, "SELECT version FROM format", params![]).await?;
            return Ok(version.unwrap_or(0));
        }
    }
    transaction
        .execute("CREATE TABLE format (version BIGINT PRIMARY KEY); INSERT INTO format VALUES (0)")
        .await?;
    Ok(0)
}

async fn first<T: FromRow>(
    transaction: &mut PostgresTransaction,
    sql: &'static str,
    params: Vec<Datum>,
) -> Result<Option<T>> {
    let mut rows = transaction.run(vec![Statement::once(sql, params)]).await?;
    Ok(Row::decode_all(rows.pop().ok_or_else(missing_answer)?)?.pop())
}

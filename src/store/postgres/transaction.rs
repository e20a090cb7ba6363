use async_trait::async_trait;
use tokio::runtime::Handle;

use super::pool::Connection;
use super::{Connector, dialect, lock_key};
use crate::store::Result;
use crate::store::database::{Durability, Transaction, closed};
use crate::store::row::{Datum, Row};

/// Bounds one message, and so the time that it takes.
const BYTES_PER_STATEMENT: usize = 1024 * 1024;

pub struct PostgresTransaction {
    /// Away while a statement runs, so that one which fails or is given up leaves nothing to commit.
    connection: Option<Connection>,
    commit: String,
}

impl PostgresTransaction {
    pub async fn begin(
        mut connection: Connection,
        connector: &Connector,
        durability: Durability,
    ) -> Result<Self> {
        let Connector {
            schema, replica, ..
        } = connector;
        // No lease has the empty name.
        let begin = format!(
            "BEGIN; SELECT pg_advisory_xact_lock({})",
            lock_key(schema, "")
        );
        connection.is_in_transaction = true;
        connection.execute(&begin).await?;
        Ok(Self {
            connection: Some(connection),
            commit: match durability {
                Durability::Synced => format!("NOTIFY \"{schema}\", '{replica}'; COMMIT"),
                Durability::Deferred => "SET LOCAL synchronous_commit = off; COMMIT".into(),
            },
        })
    }

    /// Several statements without parameters, in Postgres's own dialect.
    pub async fn execute(&mut self, script: &str) -> Result<()> {
        let mut connection = self.connection.take().ok_or_else(closed)?;
        connection.execute(script).await?;
        self.connection = Some(connection);
        Ok(())
    }
}

#[async_trait]
impl Transaction for PostgresTransaction {
    async fn run_each(&mut self, sql: &'static str, each: Vec<Vec<Datum>>) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        if each.is_empty() {
            return Ok(rows);
        }
        let mut connection = self.connection.take().ok_or_else(closed)?;
        let statement = connection.prepare(&dialect::statement(sql)).await?;
        if each.len() > 1
            && let Some(over_arrays) = dialect::over_arrays(sql, &statement)
        {
            let statement = connection.prepare(&over_arrays).await?;
            for arrays in transpose(each) {
                rows.extend(connection.query(&statement, &arrays).await?);
            }
        } else {
            for params in each {
                rows.extend(connection.query(&statement, &params).await?);
            }
        }
        self.connection = Some(connection);
        Ok(rows)
    }

    async fn commit(mut self: Box<Self>) -> Result<()> {
        end(self.connection.take().ok_or_else(closed)?, &self.commit).await
    }
}

impl Drop for PostgresTransaction {
    fn drop(&mut self) {
        if let (Some(connection), Ok(runtime)) = (self.connection.take(), Handle::try_current()) {
            runtime.spawn(end(connection, "ROLLBACK"));
        }
    }
}

async fn end(mut connection: Connection, script: &str) -> Result<()> {
    connection.execute(script).await?;
    connection.is_in_transaction = false;
    Ok(())
}

/// From lists of parameters to an array for each parameter, one statement's worth at a time.
fn transpose(each: Vec<Vec<Datum>>) -> impl Iterator<Item = Vec<Vec<Datum>>> {
    let mut each = each.into_iter().peekable();
    std::iter::from_fn(move || {
        let (mut arrays, mut bytes) = (vec![Vec::new(); each.peek()?.len()], 0);
        while bytes < BYTES_PER_STATEMENT
            && let Some(params) = each.next()
        {
            for (array, param) in arrays.iter_mut().zip(params) {
                bytes += param.bytes();
                array.push(param);
            }
        }
        Some(arrays)
    })
}

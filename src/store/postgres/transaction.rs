use async_trait::async_trait;
use tokio::runtime::Handle;
use tokio::sync::OwnedMutexGuard;

use super::request::Request;
use super::slot::Connection;
use super::statements::requests_for;
use super::{Connector, lock_key};
use crate::store::Result;
use crate::store::database::{Durability, RawTransaction, Statement, closed};
use crate::store::row::Row;

pub struct PostgresTransaction {
    /// Away while a statement runs, so that one which fails or is given up leaves nothing to commit.
    writer: Option<Writer>,
    /// Goes out with the first statement.
    begin: String,
    commit: String,
}

/// A session that nobody else is using.
pub struct Writer {
    pub connection: Connection,
    /// Declared last, so that the next in line never gets a session with an open transaction.
    pub _turn: Option<OwnedMutexGuard<()>>,
}

impl PostgresTransaction {
    pub fn new(writer: Writer, connector: &Connector, durability: Durability) -> Self {
        let Connector {
            schema, replica, ..
        } = connector;
        Self {
            writer: Some(writer),
            // No lease has the empty name.
            begin: format!(
                "BEGIN; SELECT pg_advisory_xact_lock({})",
                lock_key(schema, "")
            ),
            commit: match durability {
                Durability::Synced => format!("NOTIFY \"{schema}\", '{replica}'; COMMIT"),
                Durability::Deferred => "SET LOCAL synchronous_commit = off; COMMIT".into(),
            },
        }
    }

    pub async fn execute(&mut self, script: &str) -> Result<()> {
        self.trip(Vec::new(), Some(script)).await.map(drop)
    }

    /// Gives the rows of each statement.
    async fn trip(
        &mut self,
        statements: Vec<Statement>,
        then: Option<&str>,
    ) -> Result<Vec<Vec<Row>>> {
        let mut writer = self.writer.take().ok_or_else(closed)?;
        let connection = &mut writer.connection;
        let begins = !connection.is_in_transaction;
        let mut requests = Vec::from_iter(begins.then_some(Request::Script(&self.begin)));
        let mut counts = Vec::new();
        for statement in statements {
            let parts = requests_for(statement, None, connection).await?;
            counts.push(parts.len());
            requests.extend(parts);
        }
        requests.extend(then.map(Request::Script));
        connection.is_in_transaction = true;
        let mut answers = connection
            .send(requests)
            .await?
            .into_iter()
            .skip(begins.into());
        self.writer = Some(writer);
        let rows_of = |count| answers.by_ref().take(count).flatten().collect();
        Ok(counts.into_iter().map(rows_of).collect())
    }
}

#[async_trait]
impl RawTransaction for PostgresTransaction {
    async fn run(&mut self, statements: Vec<Statement>) -> Result<Vec<Vec<Row>>> {
        self.trip(statements, None).await
    }

    async fn commit(mut self: Box<Self>, last: Vec<Statement>) -> Result<Vec<Vec<Row>>> {
        let commit = std::mem::take(&mut self.commit);
        let rows = self.trip(last, Some(&commit)).await?;
        if let Some(writer) = &mut self.writer {
            writer.connection.is_in_transaction = false;
        }
        Ok(rows)
    }
}

impl Drop for PostgresTransaction {
    fn drop(&mut self) {
        let open = (self.writer.take()).filter(|writer| writer.connection.is_in_transaction);
        if let (Some(writer), Ok(runtime)) = (open, Handle::try_current()) {
            runtime.spawn(writer.roll_back());
        }
    }
}

impl Writer {
    async fn roll_back(mut self) {
        let sent = self.connection.send(vec![Request::Script("ROLLBACK")]);
        self.connection.is_in_transaction = sent.await.is_err();
    }
}

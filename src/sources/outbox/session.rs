//! One connection to the application's database. Each statement stands alone and unnamed, and nothing is
//! set or locked between two, so a pooler may give each to another backend.

use std::time::Duration;

use anyhow::anyhow;
use tokio::time::timeout;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use crate::config::PostgresUrl;
use crate::store::{PostgresHosts, StoreError, postgres_tls};

const STATEMENT_TIMEOUT: Duration = Duration::from_secs(15);
const FOR_CANCELLING: Duration = Duration::from_secs(2);

pub struct Session {
    hosts: PostgresHosts,
    tls: MakeRustlsConnect,
    open: Option<Connection>,
}

struct Connection {
    client: Client,
    _driver: AbortOnDropHandle<Result<(), tokio_postgres::Error>>,
}

impl Session {
    /// It connects at its first statement, and again after each that fails.
    pub fn new(url: &PostgresUrl) -> anyhow::Result<Self> {
        Ok(Self {
            hosts: PostgresHosts::new(url),
            tls: postgres_tls(url).map_err(cause)?,
            open: None,
        })
    }

    pub async fn query(
        &mut self,
        sql: &str,
        params: &[(&(dyn ToSql + Sync), Type)],
    ) -> anyhow::Result<Vec<Row>> {
        let connection = match self.open.take() {
            Some(connection) if !connection.client.is_closed() => connection,
            _ => self.connect().await?,
        };
        let client = &connection.client;
        let Ok(rows) = timeout(STATEMENT_TIMEOUT, client.query_typed(sql, params)).await else {
            // Behind a lock on the table, each try would otherwise leave one more backend waiting.
            let token = client.cancel_token();
            let _ = timeout(FOR_CANCELLING, token.cancel_query(self.tls.clone())).await;
            return Err(anyhow!("Postgres did not answer in time"));
        };
        let rows = rows.map_err(|error| cause(error.into()))?;
        self.open = Some(connection);
        Ok(rows)
    }

    async fn connect(&self) -> anyhow::Result<Connection> {
        let connect = |host: tokio_postgres::Config| async move {
            let (client, driver) = host.connect(self.tls.clone()).await?;
            let _driver = AbortOnDropHandle::new(tokio::spawn(driver));
            Ok(Connection { client, _driver })
        };
        self.hosts.first_that_answers(connect).await.map_err(cause)
    }
}

/// Without the words about the store, which this database is not.
fn cause(error: StoreError) -> anyhow::Error {
    match error {
        StoreError::Unavailable(cause) => anyhow!(cause),
        other => other.into(),
    }
}

//! An empty SQLite file or Postgres schema, for a server or for a plain writer to compare it with.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use mcp_outpost::protocol::ids;
use tempfile::TempDir;
use tokio_postgres::{Client, NoTls};
use url::Url;

use super::proxy::Proxy;
use super::within_patience;

pub struct Database {
    directory: TempDir,
    pub postgres: Option<Schema>,
}

pub struct Schema {
    /// Its search path is the schema.
    pub client: Client,
    url: String,
    name: String,
}

impl Database {
    pub async fn create(postgres_url: Option<&str>) -> anyhow::Result<Self> {
        Ok(Self {
            // Under `target`, because `/tmp` is often in memory, where an fsync is free.
            directory: TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?,
            postgres: match postgres_url {
                Some(url) => Some(Schema::create(url).await?),
                None => None,
            },
        })
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    pub fn file(&self) -> PathBuf {
        self.directory().join("store.db")
    }

    pub fn store_url(&self) -> String {
        match &self.postgres {
            Some(schema) => schema.url(),
            None => self.file().display().to_string(),
        }
    }

    pub async fn expect_events(&self, expected: usize) -> anyhow::Result<()> {
        let count = self.number("SELECT COUNT(*) FROM events").await?;
        anyhow::ensure!(
            count == expected as i64,
            "{count} events are stored, not {expected}"
        );
        Ok(())
    }

    pub async fn until_indexed(&self, events: usize) -> anyhow::Result<()> {
        within_patience("the log's index", async {
            while self
                .number("SELECT indexed_through FROM relay_state")
                .await?
                < events as i64
            {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            Ok(())
        })
        .await?
    }

    pub async fn until_claims_are_indexed(&self) -> anyhow::Result<()> {
        let unindexed =
            "SELECT subscription_revision - claims_indexed_through FROM log_head, relay_state";
        within_patience("the index of claims", async {
            while self.number(unindexed).await? > 0 {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            anyhow::Ok(())
        })
        .await?
    }

    /// Waits until each derived type has read all that the log has now.
    pub async fn until_derived(&self) -> anyhow::Result<()> {
        let newest = self.number("SELECT position FROM log_head").await?;
        let behind = format!("SELECT COUNT(*) FROM series WHERE position < {newest}");
        within_patience("the derived types", async {
            while self.number(&behind).await? > 0 {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            Ok(())
        })
        .await?
    }

    pub async fn expect_windows(&self, count: usize) -> anyhow::Result<()> {
        let open = self.number("SELECT COUNT(*) FROM windows").await?;
        anyhow::ensure!(open == count as i64, "{open} windows are open, not {count}");
        Ok(())
    }

    pub async fn number(&self, sql: &str) -> anyhow::Result<i64> {
        Ok(match &self.postgres {
            Some(schema) => schema.client.query_one(sql, &[]).await?.try_get(0)?,
            None => {
                rusqlite::Connection::open(self.file())?.query_row(sql, [], |row| row.get(0))?
            }
        })
    }

    pub async fn execute(&self, script: &str) -> anyhow::Result<()> {
        match &self.postgres {
            Some(schema) => schema.client.batch_execute(script).await?,
            None => rusqlite::Connection::open(self.file())?.execute_batch(script)?,
        }
        Ok(())
    }

    pub async fn remove(self) -> anyhow::Result<()> {
        if let Some(schema) = self.postgres {
            schema.remove().await?;
        }
        Ok(self.directory.close()?)
    }
}

impl Schema {
    /// Of the whole database. A session reports its own up to ten seconds late.
    pub async fn transactions(&self) -> anyhow::Result<i64> {
        tokio::time::sleep(Duration::from_secs(11)).await;
        let sql = "SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = current_database()";
        Ok(self.client.query_one(sql, &[]).await?.try_get(0)?)
    }

    /// From now on its URL leads through the proxy. Its own client stays direct.
    pub fn put_behind_proxy(&mut self) -> anyhow::Result<Proxy> {
        let mut url = Url::parse(&self.url)?;
        let address = url.socket_addrs(|| Some(5432))?;
        let proxy = Proxy::before(address)?;
        let moved = url.set_ip_host(proxy.address.ip());
        let moved = moved.and(url.set_port(Some(proxy.address.port())));
        moved.ok().context("the URL of Postgres has no host")?;
        self.url = url.into();
        Ok(proxy)
    }

    /// Another session, by its URL.
    pub async fn connect(&self) -> anyhow::Result<Client> {
        connect(&self.url).await
    }

    pub fn url(&self) -> String {
        let separator = if self.url.contains('?') { '&' } else { '?' };
        format!("{}{separator}schema={}", self.url, self.name)
    }

    pub async fn remove(self) -> anyhow::Result<()> {
        let sql = format!("DROP SCHEMA {} CASCADE", self.name);
        Ok(self.client.batch_execute(&sql).await?)
    }

    pub async fn create(url: &str) -> anyhow::Result<Self> {
        let client = connect(url).await?;
        let name = format!("bench_{}", ids::random());
        let sql = format!("CREATE SCHEMA {name}; SET search_path = {name}");
        client.batch_execute(&sql).await?;
        Ok(Self {
            client,
            url: url.into(),
            name,
        })
    }
}

async fn connect(url: &str) -> anyhow::Result<Client> {
    let (client, driver) = tokio_postgres::connect(url, NoTls).await?;
    tokio::spawn(driver);
    Ok(client)
}

//! The servers under measurement: ours, the one on the TypeScript SDK, and a bare loop of writes.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Context;
use axum::http::Request;
use tokio::process::Command;
use url::Url;

use super::Role;
use super::agent::{READERS_SHOP, TOKEN};
use super::callback::Callback;
use super::database::Database;
use super::http::{Connection, over_connections};
use super::orders::{self, Orders};
use super::outpost::{CONCURRENCY, Outpost};
use super::process::Process;

pub const CATALOG: &str = include_str!("../catalog.toml");
/// Names a binary to measure in place of the one that was built with the benchmark.
const OTHER_BUILD: &str = "MCP_OUTPOST_BENCH_SERVER";
const FILL_BATCH: usize = 500;

pub struct Server {
    pub process: Process,
    pub mcp: Url,
    pub internal: Url,
}

/// What our server runs beside.
pub struct Deployment {
    pub database: Database,
    pub outpost: Outpost,
    pub callback: Callback,
    /// TOML that ends the server's file.
    pub more_tables: String,
}

impl Deployment {
    pub fn new(database: Database, outpost: Outpost) -> anyhow::Result<Self> {
        Ok(Self {
            database,
            outpost,
            callback: Callback::start()?,
            more_tables: String::new(),
        })
    }

    pub async fn on_sqlite_and_mock() -> anyhow::Result<Self> {
        Self::on_mock(None).await
    }

    pub async fn on_mock(postgres: Option<&str>) -> anyhow::Result<Self> {
        Self::new(
            Database::create(postgres).await?,
            Outpost::start(None).await?,
        )
    }

    pub fn config_file(&self) -> PathBuf {
        self.database.directory().join("mcp-outpost.toml")
    }

    pub async fn start(&self) -> anyhow::Result<Server> {
        self.start_with_outpost_at(&self.outpost.url).await
    }

    pub async fn remove(self, server: Server) -> anyhow::Result<()> {
        server.process.kill().await?;
        self.database.remove().await
    }

    /// The defaults, except for the limits that would refuse a benchmark's pace.
    pub async fn start_with_outpost_at(&self, outpost: &str) -> anyhow::Result<Server> {
        let (store, key) = (self.database.store_url(), &*self.outpost.key);
        let (whoami, shop) = (self.callback.authenticate_url(), orders::shop(READERS_SHOP));
        let settings = toml::toml! {
            server.listen = "127.0.0.1:0"
            internal.listen = "127.0.0.1:0"
            store.url = store
            outpost.url = outpost
            outpost.api_key = key
            outpost.concurrency = (CONCURRENCY as i64)
            callbacks.allow_local = true
            callbacks.challenges_per_minute = 1_000_000_000
            auth.tokens = [{ principal = "reader", token = TOKEN, claims = { shop = shop } }]
            auth.authenticate_url = whoami
            limits.polls_per_minute = 1_000_000_000
            limits.streams_per_principal = 1_000_000
            limits.connections = 20_000
            log.level = "error"
        };
        let (config, more_tables) = (self.config_file(), &self.more_tables);
        std::fs::write(&config, format!("{settings}\n{CATALOG}\n{more_tables}"))?;
        let built = || env!("CARGO_BIN_EXE_mcp-outpost").into();
        let mut command = Command::new(std::env::var_os(OTHER_BUILD).unwrap_or_else(built));
        // The server takes such a name for a setting.
        command.env_remove(OTHER_BUILD);
        Server::run(command.args(["serve", "--config"]).arg(config)).await
    }
}

impl Server {
    pub async fn on_the_sdk() -> anyhow::Result<Self> {
        let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/sdk-server");
        if !directory.join("node_modules").exists() {
            let mut npm = Command::new("npm");
            let install = npm.args(["ci", "--silent"]).current_dir(&directory);
            let status = install.status().await.context("cannot run npm")?;
            anyhow::ensure!(status.success(), "npm ci failed");
        }
        let mut node = Command::new("node");
        node.arg(directory.join("server.ts"))
            .envs([("NODE_ENV", "production"), ("TOKEN", TOKEN)]);
        Self::run(&mut node)
            .await
            .context("this line needs Node.js 22.18 or later")
    }

    pub async fn of_bare_writes() -> anyhow::Result<Self> {
        Self::run(&mut Role::BarePusher.command()?).await
    }

    async fn run(command: &mut Command) -> anyhow::Result<Self> {
        let mut process = Process::spawn(command)?;
        Ok(Self {
            mcp: process.announced_url().await?,
            internal: process.announced_url().await?,
            process,
        })
    }

    pub async fn publisher(&self) -> anyhow::Result<Connection> {
        Connection::open(&self.internal).await
    }

    /// Publishes in batches.
    pub async fn fill(&self, orders: Orders, numbers: Range<usize>) -> anyhow::Result<()> {
        let batches = numbers.len().div_ceil(FILL_BATCH);
        over_connections(&self.internal, 2, batches, async |connection, index| {
            let first = numbers.start + index * FILL_BATCH;
            let batch = orders.batch(first..numbers.end.min(first + FILL_BATCH));
            connection.publish_batch(batch).await
        })
        .await
    }

    pub async fn metric(&self, name: &str) -> anyhow::Result<usize> {
        let call = Request::get("/metrics").header("host", "127.0.0.1");
        let mut connection = self.publisher().await?;
        let text = connection.fetch(call.body(Default::default())?).await?;
        let prefix = format!("mcp_outpost_{name} ");
        let value = str::from_utf8(&text)?
            .lines()
            .find_map(|line| line.strip_prefix(&prefix));
        Ok(value.with_context(|| format!("no {prefix}"))?.parse()?)
    }
}

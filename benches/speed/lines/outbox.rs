//! An outbox: draining a full one, and watching an empty one.

use std::ops::Range;
use std::time::{Duration, Instant};

use mcp_outpost::sources::outbox::definition;
use tokio::time::sleep;

use super::Rows;
use super::accept::{batches_of, publish_batches, stored_per_second};
use crate::report::{Figure, Row, Target};
use crate::rig::database::Schema;
use crate::rig::orders::{self, Orders};
use crate::rig::server::{Deployment, Server};
use crate::rig::streams::Streams;
use crate::rig::{ROUNDS, Samples, Scale, within_patience};

const ORDERS: Orders = Orders::among(100);
/// Longer than the server's pause, so that commits fall all over it.
const PAUSE_MILLIS: Range<u64> = 0..250;
const UNTIL_CONNECTED: Duration = Duration::from_secs(2);

/// The application's side.
struct Outbox(Schema);

pub async fn draining(scale: Scale, url: String, store_url: Option<String>) -> Rows {
    let (store, count) = (store_url.as_deref(), scale.of(100_000));
    let batches = batches_of(ORDERS, count);
    let publish = async |server: &Server| publish_batches(&server.internal, &batches).await;
    let [mut ours, mut published]: [Samples; _] = Default::default();
    for _ in 0..ROUNDS {
        let outbox = Outbox::create(&url).await?;
        outbox.0.client.batch_execute("BEGIN").await?;
        outbox.insert(0..count).await?;
        let drain = async |_: &Server| {
            outbox.0.client.batch_execute("COMMIT").await?;
            outbox.until_empty().await
        };
        ours.push(stored_per_second(store, &outbox.source(), count, drain).await?);
        outbox.0.remove().await?;
        published.push(stored_per_second(store, "", count, publish).await?);
    }
    let figure = Figure(ours.median(), "events/s");
    let row = Row::new(format!("draining {count} rows"), figure)
        .against("batches of 500", published.median())
        .target(Target::AtLeast(0.5));
    Ok(vec![row])
}

/// Only the outbox is behind the proxy, and each of its queries is one round trip.
pub async fn idle(scale: Scale, url: String) -> Rows {
    let mut outbox = Outbox::create(&url).await?;
    let proxy = outbox.0.put_behind_proxy()?;
    let mut deployment = Deployment::on_sqlite_and_mock().await?;
    deployment.more_tables = outbox.source();
    let server = deployment.start().await?;

    sleep(UNTIL_CONNECTED).await;
    let (before, began) = (proxy.round_trips(), Instant::now());
    sleep(Duration::from_secs(scale.of(30) as u64)).await;
    let queries = proxy.round_trips() - before;
    anyhow::ensure!(queries > 0, "the outbox was not asked");
    let rate = queries as f64 / began.elapsed().as_secs_f64();

    let (mut stream, mut waits) = (Streams::open(&server, 1).await?, Samples::default());
    for number in 0..scale.of(300) {
        sleep(Duration::from_millis(rand::random_range(PAUSE_MILLIS))).await;
        outbox.insert(number..number + 1).await?;
        let committed = Instant::now();
        stream.expect(number..number + 1).await?;
        waits.push_millis(committed.elapsed());
    }
    server.process.kill().await?;
    outbox.0.remove().await?;
    let wait = |work, rank| Row::new(work, Figure(waits.percentile(rank), "ms"));
    Ok(vec![
        wait("commit to a stream, median", 50),
        wait("commit to a stream, p99", 99).target(Target::AtMost(250.0)),
        Row::new("queries while idle", Figure(rate, "a second")).target(Target::AtMost(5.0)),
    ])
}

impl Outbox {
    async fn create(url: &str) -> anyhow::Result<Self> {
        let schema = Schema::create(url).await?;
        let table = "mcp_outbox".parse().map_err(anyhow::Error::msg)?;
        schema.client.batch_execute(&definition(&table)).await?;
        Ok(Self(schema))
    }

    fn source(&self) -> String {
        let url = self.0.url();
        toml::toml! { sources.app.outbox = url }.to_string()
    }

    async fn insert(&self, numbers: Range<usize>) -> anyhow::Result<()> {
        let row = |number| (orders::id(number), ORDERS.payload(number));
        let (ids, payloads): (Vec<_>, Vec<_>) = numbers.map(row).unzip();
        let sql = "INSERT INTO mcp_outbox (name, id, data) \
                   SELECT $1, unnest($2::text[]), unnest($3::text[])::json";
        let client = &self.0.client;
        client
            .execute(sql, &[&ORDERS.name, &ids, &payloads])
            .await?;
        Ok(())
    }

    async fn until_empty(&self) -> anyhow::Result<()> {
        let last = "SELECT FROM mcp_outbox ORDER BY seq DESC LIMIT 1";
        within_patience("the outbox to drain", async {
            while self.0.client.query_opt(last, &[]).await?.is_some() {
                sleep(Duration::from_millis(20)).await;
            }
            Ok(())
        })
        .await?
    }
}

//! What erasures write to a SQLite store when they select nothing.

use serde_json::{Value, json};

use super::tenfold;
use crate::lines::Rows;
use crate::rig::Scale;
use crate::rig::http::post;
use crate::rig::orders::{self, Orders};
use crate::rig::server::{Deployment, Server};

const ORDERS: Orders = Orders::among(10);
const ERASURES: usize = 5;

pub async fn measure(scale: Scale) -> Rows {
    let events = scale.of(30_000);
    let written = [kib_written(events).await?, kib_written(events / 10).await?];
    let work = format!("written by {ERASURES} erasures that select none of {events} events");
    Ok(vec![tenfold(work, written, "KiB")])
}

async fn kib_written(events: usize) -> anyhow::Result<f64> {
    let deployment = Deployment::on_sqlite_and_mock().await?;
    let server = deployment.start().await?;
    server.fill(ORDERS, 0..events).await?;
    deployment.database.until_indexed(events).await?;
    // It shows that erasures find what there is, and flushes what the publishes left in the write-ahead log.
    erase(&server, 0, events / ORDERS.shops).await?;
    server.process.settle().await?;
    let before = server.process.bytes_written()?;
    for unknown_shop in (ORDERS.shops..).take(ERASURES) {
        erase(&server, unknown_shop, 0).await?;
    }
    server.process.settle().await?;
    Ok((server.process.bytes_written()? - before) / 1024.0)
}

async fn erase(server: &Server, shop: usize, events: usize) -> anyhow::Result<()> {
    let erasure = json!({ "where": { "shop": orders::shop(shop) } });
    let call = post("/v1/erasures").body(erasure.to_string().into())?;
    let answer: Value = serde_json::from_slice(&server.publisher().await?.fetch(call).await?)?;
    anyhow::ensure!(answer["erased"] == events, "an erasure answered {answer}");
    Ok(())
}

//! Handing Outpost the events that piled up while it was away.

use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;

use super::Rows;
use crate::report::{Figure, Row, Target};
use crate::rig::agent::Subscriber;
use crate::rig::database::Database;
use crate::rig::http::Listener;
use crate::rig::orders::Orders;
use crate::rig::outpost::{Access, Outpost, publish_body};
use crate::rig::server::{Deployment, Server};
use crate::rig::{ROUNDS, Samples, Scale, per_second, within_patience};

const ORDERS: Orders = Orders::among(100);
const LOOK_EVERY: Duration = Duration::from_millis(20);

pub async fn measure(scale: Scale, postgres_url: Option<String>, real: Option<Access>) -> Rows {
    let count = scale.of(if real.is_some() { 2000 } else { 10_000 });
    let database = Database::create(postgres_url.as_deref()).await?;
    let deployment = Deployment::new(database, Outpost::start(real).await?)?;
    let Deployment {
        outpost, callback, ..
    } = &deployment;
    let subscribers = Subscriber::many(ORDERS.shops, ORDERS.shops);
    let server = deployment.start().await?;
    server.subscribe(&subscribers, ORDERS, callback).await?;
    server.process.kill().await?;
    let addresses = outpost.addresses(&subscribers).await?;
    let away = Listener::start(Router::new().fallback(StatusCode::SERVICE_UNAVAILABLE))?;

    let [mut ours, mut loops]: [Samples; _] = Default::default();
    for round in 0..ROUNDS {
        let numbers = round * count..(round + 1) * count;
        let server = deployment.start_with_outpost_at(&away.url).await?;
        server.fill(ORDERS, numbers.clone()).await?;
        server.process.kill().await?;

        let server = deployment.start().await?;
        let handed_over = async || Ok(server.metric("publishes_handed_over_total").await? >= count);
        ours.push(per_second(count, until(handed_over)).await?);
        callback.expect(count).await?;
        stop_when_caught_up(server).await?;

        let bodies = numbers
            .map(|n| publish_body(&addresses[n % ORDERS.shops], &ORDERS.payload(n)))
            .collect();
        loops.push(per_second(count, outpost.publish_all(bodies, count)).await?);
        callback.expect(count).await?;
    }
    outpost.remove_tenants(&subscribers).await?;
    deployment.database.remove().await?;
    let row = Row::new("hand over a backlog", Figure(ours.median(), "events/s"));
    Ok(vec![
        row.against("bare loop", loops.median())
            .target(Target::AtLeast(0.85)),
    ])
}

/// So that the next round repeats nothing of this one.
async fn stop_when_caught_up(server: Server) -> anyhow::Result<()> {
    until(async || Ok(server.metric("relay_lag_events").await? == 0)).await?;
    server.process.kill().await
}

async fn until(is_done: impl AsyncFn() -> anyhow::Result<bool>) -> anyhow::Result<()> {
    within_patience("the relay", async {
        while !is_done().await? {
            tokio::time::sleep(LOOK_EVERY).await;
        }
        Ok(())
    })
    .await?
}

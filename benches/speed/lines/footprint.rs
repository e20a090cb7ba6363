//! Resident memory, and the time from a start to the first delivery.

use std::time::Instant;

use super::Rows;
use crate::report::{Figure, Row, Target};
use crate::rig::orders::Orders;
use crate::rig::server::{Deployment, Server};
use crate::rig::streams::Streams;
use crate::rig::{Samples, Scale, crowd};

const ORDERS: Orders = Orders::among(1);
const STARTS: usize = 3;

struct Started {
    millis: f64,
    resident_kib: f64,
}

pub async fn measure(scale: Scale) -> Rows {
    let (many, streams) = (scale.of(100_000), scale.of(1000));
    let idle = start_with(1).await?;
    let (small, large) = (start_with(many / 10).await?, start_with(many).await?);
    let per_subscription = (large.resident_kib - idle.resident_kib) / many as f64;
    let per_stream = kib_per_stream(streams).await?;
    Ok(vec![
        Row::new("memory, idle", Figure(idle.resident_kib / 1024.0, "MiB"))
            .target(Target::AtMost(30.0)),
        Row::new("memory per subscription", Figure(per_subscription, "KiB"))
            .target(Target::AtMost(1.0)),
        Row::new("memory per idle stream", Figure(per_stream, "KiB")).target(Target::AtMost(64.0)),
        Row::new("start-up, 1 subscription", Figure(idle.millis, "ms")),
        Row::new(
            format!("start-up, {many} subscriptions"),
            Figure(large.millis, "ms"),
        )
        .against("a tenth as many", small.millis)
        .target(Target::AtMost(10.0)),
    ])
}

/// A delivery shows that the relay has loaded every subscription.
async fn start_with(subscriptions: usize) -> anyhow::Result<Started> {
    let deployment = crowd::deploy(ORDERS, subscriptions).await?;
    let [mut millis, mut resident]: [Samples; _] = Default::default();
    for number in 0..STARTS {
        let began = Instant::now();
        let server = deployment.start().await?;
        server.fill(ORDERS, number..number + 1).await?;
        deployment.callback.expect(1).await?;
        millis.push_millis(began.elapsed());
        resident.push(resident_at_rest(&server).await?);
        server.process.kill().await?;
    }
    Ok(Started {
        millis: millis.median(),
        resident_kib: resident.median(),
    })
}

/// After each has carried an event.
async fn kib_per_stream(count: usize) -> anyhow::Result<f64> {
    let deployment = Deployment::on_sqlite_and_mock().await?;
    let server = deployment.start().await?;
    let before = resident_at_rest(&server).await?;
    let mut streams = Streams::open(&server, count).await?;
    server.fill(ORDERS, 0..1).await?;
    streams.expect(0..1).await?;
    Ok((resident_at_rest(&server).await? - before) / count as f64)
}

async fn resident_at_rest(server: &Server) -> anyhow::Result<f64> {
    server.process.settle().await?;
    server.process.resident_kib()
}

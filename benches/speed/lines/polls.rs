//! Polls for a second of server CPU, against a server on the TypeScript SDK.

use serde_json::json;

use super::Rows;
use crate::report::{Figure, Row, Target};
use crate::rig::agent::Question;
use crate::rig::http::over_connections;
use crate::rig::orders::Orders;
use crate::rig::server::{Deployment, Server};
use crate::rig::{ROUNDS, Samples, Scale};

const CONNECTIONS: usize = 32;
const PAGE: usize = 50;

pub async fn measure(scale: Scale, postgres: Option<String>) -> Rows {
    let deployment = Deployment::on_mock(postgres.as_deref()).await?;
    let (ours, sdk) = (deployment.start().await?, Server::on_the_sdk().await?);
    // Ours gets more polls, so that both use enough CPU time to measure.
    let ours = per_cpu_second(&ours, [15_000, 4000].map(|polls| scale.of(polls))).await?;
    let sdk = per_cpu_second(&sdk, [2000, 500].map(|polls| scale.of(polls))).await?;
    let row = |index: usize, work| {
        Row::new(work, Figure(ours[index], "per CPU second"))
            .against("SDK", sdk[index])
            .target(Target::AtLeast(10.0))
    };
    Ok(vec![row(0, "empty polls"), row(1, "polls of 50 events")])
}

/// Of empty polls and of full ones.
async fn per_cpu_second(server: &Server, [empty, full]: [usize; 2]) -> anyhow::Result<[f64; 2]> {
    let before = server.newest_cursor().await?;
    server.fill(Orders::among(1), 0..PAGE).await?;
    let after = server.newest_cursor().await?;
    let rate = async |cursor: String, events: usize, count: usize| {
        let question = Question::new("events/poll", json!({ "cursor": cursor }));
        let polls = || {
            over_connections(&server.mcp, CONNECTIONS, count, async |connection, _| {
                connection.poll(&question, events).await.map(drop)
            })
        };
        // Two rounds for Node's compiler to warm up.
        polls().await?;
        polls().await?;
        let mut rates = Samples::default();
        for _ in 0..ROUNDS {
            rates.push(count as f64 / server.process.cpu_seconds(polls()).await?);
        }
        anyhow::Ok(rates.median())
    };
    Ok([
        rate(after, 0, empty).await?,
        rate(before, PAGE, full).await?,
    ])
}

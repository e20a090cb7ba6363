//! What other customers cost one: their subscriptions in its list, and their blocks and revocations in its polls.

use std::time::Instant;

use anyhow::ensure;
use serde_json::{Value, json};

use super::Rows;
use crate::report::{Figure, Row, Target};
use crate::rig::agent::Question;
use crate::rig::http::{Connection, over_connections, post};
use crate::rig::orders::{self, ORDER, Orders};
use crate::rig::server::{Deployment, Server};
use crate::rig::{ROUNDS, Samples, Scale, crowd};

const LISTS: usize = 200;
const CONNECTIONS: usize = 32;

pub async fn listing(scale: Scale, postgres: Option<String>) -> Rows {
    let many = scale.of(100_000);
    let mut sides = Vec::new();
    for count in [many / 10, many] {
        let deployment = Deployment::on_mock(postgres.as_deref()).await?;
        crowd::fill(&deployment, Orders::among(1), count).await?;
        let server = deployment.start().await?;
        deployment.database.until_claims_are_indexed().await?;
        server.process.settle().await?;
        sides.push((deployment, server, Samples::default()));
    }
    for _ in 0..ROUNDS {
        for (_, server, millis) in &mut sides {
            let mut connection = Connection::open(&server.internal).await?;
            for shop in 0..LISTS {
                let path = format!("/v1/subscriptions?claim=shop={}", orders::shop(shop));
                let began = Instant::now();
                let page = connection
                    .fetch(post(&path).method("GET").body("".into())?)
                    .await?;
                millis.push_millis(began.elapsed());
                let listed = serde_json::from_slice::<Value>(&page)?["subscriptions"].take();
                ensure!(listed.as_array().map(Vec::len) == Some(1), "{listed}");
            }
        }
    }
    let (few, among_many) = (sides[0].2.median(), sides[1].2.median());
    for (deployment, server, _) in sides {
        server.process.kill().await?;
        deployment.database.remove().await?;
    }
    let work = format!("one customer's subscriptions, among {many}");
    let row = Row::new(work, Figure(among_many, "ms")).against("a tenth as many", few);
    Ok(vec![row.target(Target::AtMost(1.5))])
}

pub async fn blocked_others(scale: Scale, postgres: Option<String>) -> Rows {
    let (selectors, polls) = (scale.of(3000), scale.of(8000));
    let mut sides = Vec::new();
    for count in [0, selectors] {
        let deployment = Deployment::on_mock(postgres.as_deref()).await?;
        let server = deployment.start().await?;
        shut_out_others(&server, count).await?;
        sides.push((deployment, server, Samples::default()));
    }
    for _ in 0..ROUNDS {
        for (_, server, micros) in &mut sides {
            let params = json!({ "cursor": server.newest_cursor().await? });
            let question = Question::new("events/poll", params);
            let all = over_connections(&server.mcp, CONNECTIONS, polls, async |connection, _| {
                connection.poll(&question, 0).await.map(drop)
            });
            micros.push(server.process.cpu_seconds(all).await? * 1e6 / polls as f64);
        }
    }
    let (with_none, with_all) = (sides[0].2.median(), sides[1].2.median());
    for (deployment, server, _) in sides {
        server.process.kill().await?;
        deployment.database.remove().await?;
    }
    let work = format!("CPU for an empty poll, {selectors} blocks and revocations of others");
    let row = Row::new(work, Figure(with_all, "µs")).against("with none", with_none);
    Ok(vec![row.target(Target::AtMost(1.5))])
}

/// Half of each, by a claim, a principal, a claim with the poll's own type, and another type.
async fn shut_out_others(server: &Server, count: usize) -> anyhow::Result<()> {
    over_connections(&server.internal, 4, count, async |connection, number| {
        let shop = orders::shop(number);
        let selector = match number / 2 % 4 {
            0 => json!({ "claims": { "shop": shop } }),
            1 => json!({ "principal": shop }),
            2 => json!({ "claims": { "shop": shop }, "name": ORDER }),
            _ => json!({ "name": shop }),
        };
        let request = post(["/v1/blocks", "/v1/revocations"][number % 2]);
        connection
            .fetch(request.body(selector.to_string().into())?)
            .await
            .map(drop)
    })
    .await
}

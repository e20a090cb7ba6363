//! What an operator waits for on a long log: a search, and an erasure.

use std::cell::Cell;
use std::time::{Duration, Instant};

use axum::http::Request;
use serde_json::{Value, json};

use super::Rows;
use crate::report::{Figure, Row, Target};
use crate::rig::Scale;
use crate::rig::database::Database;
use crate::rig::http::post;
use crate::rig::orders::{self, Orders};
use crate::rig::outpost::Outpost;
use crate::rig::server::{Deployment, Server};

const ORDERS: Orders = Orders::among(1000);
const BETWEEN_PUBLISHES: Duration = Duration::from_millis(10);

pub async fn measure(scale: Scale, postgres: Option<String>) -> Rows {
    let events = scale.of(1_000_000);
    let deployment = Deployment::new(
        Database::create(postgres.as_deref()).await?,
        Outpost::start(None).await?,
    )?;
    let server = deployment.start().await?;
    server.fill(ORDERS, 0..events).await?;
    server.process.settle().await?;
    let pages = search_for_oldest(&server).await?;
    let (erasure, longest_publish) = erase_one_shop(&server, events).await?;
    let seconds = |time: Duration| Figure(time.as_secs_f64(), "s");
    let slowest = pages.iter().max().copied().unwrap_or_default();
    Ok(vec![
        Row::new(
            format!("slowest page of a search of {events}"),
            seconds(slowest),
        )
        .target(Target::AtMost(1.0)),
        Row::new(
            format!("all its {} pages", pages.len()),
            seconds(pages.iter().sum()),
        ),
        Row::new("erasing one event in 1000", seconds(erasure)),
        Row::new("the slowest publish meanwhile", seconds(longest_publish))
            .target(Target::AtMost(1.0)),
    ])
}

/// The time of each page.
async fn search_for_oldest(server: &Server) -> anyhow::Result<Vec<Duration>> {
    let (mut connection, oldest) = (server.publisher().await?, orders::id(0));
    let (mut times, mut found, mut next) = (Vec::new(), Vec::new(), Some(String::new()));
    while let Some(from) = next {
        let call = Request::get(format!("/v1/events?where=orderId={oldest}&next={from}"));
        let (call, began) = (
            call.header("host", "127.0.0.1").body(Default::default())?,
            Instant::now(),
        );
        let page: Value = serde_json::from_slice(&connection.fetch(call).await?)?;
        times.push(began.elapsed());
        found.extend(
            page["events"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|one| one["id"].clone()),
        );
        next = page["next"].as_str().map(String::from);
    }
    anyhow::ensure!(found == [json!(oldest)], "the search found {found:?}");
    Ok(times)
}

/// How long it takes, and the slowest of the publishes beside it.
async fn erase_one_shop(server: &Server, events: usize) -> anyhow::Result<(Duration, Duration)> {
    let (is_over, began) = (Cell::new(false), Instant::now());
    let erase = async {
        let erasure = json!({ "where": { "shop": orders::shop(0) } }).to_string();
        let answer = server
            .publisher()
            .await?
            .fetch(post("/v1/erasures").body(erasure.into())?)
            .await?;
        is_over.set(true);
        let answer: Value = serde_json::from_slice(&answer)?;
        anyhow::ensure!(
            answer["erased"] == events / ORDERS.shops,
            "it answered {answer}"
        );
        Ok(began.elapsed())
    };
    let publish = async {
        let (mut connection, mut slowest) = (server.publisher().await?, Duration::ZERO);
        for number in (events..).take_while(|_| !is_over.get()) {
            let began = Instant::now();
            connection.publish(ORDERS.event_for(1, number)).await?;
            slowest = slowest.max(began.elapsed());
            tokio::time::sleep(BETWEEN_PUBLISHES).await;
        }
        Ok(slowest)
    };
    tokio::try_join!(erase, publish)
}

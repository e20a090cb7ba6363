//! Empty polls as fast as they are answered, and webhooks beside them.

use std::cell::Cell;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use serde_json::json;
use tokio::time::sleep;

use super::{NEAR, deploy};
use crate::lines::Rows;
use crate::report::{Figure, Row, Target};
use crate::rig::agent::{Question, Subscriber};
use crate::rig::http::Connection;
use crate::rig::orders::{INVOICE, Orders};
use crate::rig::server::{Deployment, Server};
use crate::rig::{ROUNDS, Samples, Scale, millis, rounds_within, within_patience};

/// One for each subscriber. The polls are for another type.
const INVOICES: Orders = Orders {
    name: INVOICE,
    ..Orders::among(100)
};
const UNTIL_STEADY: Duration = Duration::from_millis(300);
const LOOK_EVERY: Duration = Duration::from_millis(10);
const COUNT_FOR: Duration = Duration::from_secs(1);

struct Answers {
    callers: usize,
    count: Cell<usize>,
}

pub async fn measure(scale: Scale, url: String, delay: Duration) -> Rows {
    let callers = scale.of(256);
    let direct = Deployment::on_mock(Some(&url)).await?;
    let on_loopback = direct.start().await?;
    let (deployment, proxy) = deploy(&url).await?;
    let (server, callback) = (deployment.start().await?, &deployment.callback);
    let subscribers = Subscriber::many(INVOICES.shops, INVOICES.shops);
    // Each webhook then has a cursor, which the relay must get from the store.
    let question = |index: usize| subscribers[index].final_subscription(INVOICE, callback, None);
    server.subscribe_each(subscribers.len(), question).await?;
    let mut published = 0;
    let mut webhooks = async || {
        let batch = INVOICES.batch(published..published + INVOICES.shops);
        published += INVOICES.shops;
        let mut publisher = server.publisher().await?;
        let delivered = async {
            publisher.publish_batch(batch).await?;
            callback.expect(INVOICES.shops).await
        };
        millis(delivered).await
    };
    // A tenant's first webhook and a session's first poll cost more than the later ones.
    beside_polls(&server, callers, async |_| webhooks().await).await?;
    proxy.set_delay(delay);

    let polls_per_second = async |answers: &Answers| answers.per_second(COUNT_FOR).await;
    let [mut rates, mut direct_rates, mut alone, mut beside]: [Samples; _] = Default::default();
    for _ in rounds_within(ROUNDS, 15) {
        direct_rates.push(beside_polls(&on_loopback, callers, polls_per_second).await?);
        alone.push(webhooks().await?);
        rates.push(beside_polls(&server, callers, polls_per_second).await?);
        beside.push(beside_polls(&server, callers, async |_| webhooks().await).await?);
    }
    direct.remove(on_loopback).await?;
    deployment.remove(server).await?;
    let rate = Figure(rates.median(), "a second");
    Ok(vec![
        Row::new(format!("empty polls, {callers} callers"), rate)
            .against("loopback", direct_rates.median())
            // Further away, so few callers could not reach that even with one trip for a poll.
            .target((delay == NEAR).then_some(Target::AtLeast(0.5))),
        Row::new("100 webhooks beside them", Figure(beside.median(), "ms"))
            .against("alone", alone.median())
            .target(Target::AtMost(2.0)),
    ])
}

impl Answers {
    /// Over at least `time`, and one for each caller, since a queue gives them in waves.
    async fn per_second(&self, time: Duration) -> anyhow::Result<f64> {
        let (before, began) = (self.count.get(), Instant::now());
        sleep(time).await;
        let wave = async {
            while self.count.get() < before + self.callers {
                sleep(LOOK_EVERY).await;
            }
        };
        within_patience("polls", wave).await?;
        Ok((self.count.get() - before) as f64 / began.elapsed().as_secs_f64())
    }
}

/// Each caller polls again as soon as it has its answer.
async fn beside_polls(
    server: &Server,
    callers: usize,
    work: impl AsyncFnOnce(&Answers) -> anyhow::Result<f64>,
) -> anyhow::Result<f64> {
    let (count, is_over) = (Cell::new(0), Cell::new(false));
    let answers = Answers { callers, count };
    let newest = server.newest_cursor().await?;
    let poll_from = |cursor: &str| Question::new("events/poll", json!({ "cursor": cursor }));
    let caller = |_| async {
        let mut connection = Connection::open(&server.mcp).await?;
        let (mut cursor, mut question) = (newest.clone(), poll_from(&newest));
        while !is_over.get() {
            let next = connection.poll(&question, 0).await?.cursor;
            answers.count.update(|count| count + 1);
            if next != cursor {
                (question, cursor) = (poll_from(&next), next);
            }
        }
        anyhow::Ok(())
    };
    let measured = async {
        answers.per_second(UNTIL_STEADY).await?;
        let figure = work(&answers).await;
        is_over.set(true);
        figure
    };
    let polling = try_join_all((0..callers).map(caller));
    Ok(tokio::try_join!(measured, polling)?.0)
}

//! Publishing while many agents refresh at once.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::try_join_all;

use super::deploy;
use crate::lines::Rows;
use crate::report::{Figure, Row, Target};
use crate::rig::agent::Subscriber;
use crate::rig::http::Connection;
use crate::rig::orders::{INVOICE, ORDER, Orders};
use crate::rig::{ROUNDS, Samples, Scale, millis, rounds_within, within_patience};

/// Nobody subscribes to these.
const INVOICES: Orders = Orders {
    name: INVOICE,
    ..Orders::among(1)
};
/// The slowest of so many publishes is the baseline.
const ALONE: usize = 10;

pub async fn measure(scale: Scale, url: String, delay: Duration) -> Rows {
    let (deployment, proxy) = deploy(&url).await?;
    let (server, callback) = (deployment.start().await?, &deployment.callback);
    let subscribers = Subscriber::many(scale.of(200), 1);
    // Twice, so that the statements of a refresh are prepared too.
    for _ in 0..2 {
        let subscribing = server.subscribe(&subscribers, Orders::among(1), callback);
        subscribing.await?;
    }
    let (mut publisher, mut published) = (server.publisher().await?, 0);
    let mut slowest_until = async |is_done: &dyn Fn(usize) -> bool| {
        let mut slowest = 0.0_f64;
        for _ in (0..).take_while(|&made| !is_done(made)) {
            slowest = slowest.max(millis(publisher.publish(INVOICES.event(published))).await?);
            published += 1;
        }
        anyhow::Ok(slowest)
    };
    slowest_until(&|made| made == ALONE).await?;
    server.process.settle().await?;
    proxy.set_delay(delay);

    let [mut alone, mut beside, mut bursts]: [Samples; _] = Default::default();
    for _ in rounds_within(ROUNDS, 10) {
        alone.push(slowest_until(&|made| made == ALONE).await?);
        let mut agents = Vec::new();
        for one in &subscribers {
            let connection = Connection::open(&server.mcp).await?;
            agents.push((connection, one.subscription(ORDER, callback)));
        }
        let is_over = Cell::new(false);
        let burst = millis(async {
            let each = agents.iter_mut();
            let all = try_join_all(each.map(|(agent, refresh)| agent.subscribe(refresh)));
            within_patience("refreshes", all).await??;
            is_over.set(true);
            Ok(())
        });
        let is_done = |_| is_over.get();
        let (took, slowest) = tokio::try_join!(biased; burst, slowest_until(&is_done))?;
        bursts.push(took);
        beside.push(slowest);
    }
    deployment.database.expect_events(published).await?;
    deployment.remove(server).await?;
    let work = format!("slowest publish beside {} refreshes", subscribers.len());
    Ok(vec![
        Row::new(work, Figure(beside.median(), "ms"))
            .against("alone", alone.median())
            .target(Target::AtMost(3.0)),
        Row::new("all those refreshes", Figure(bursts.median(), "ms")),
    ])
}

//! One event among many tenants, of which one in a hundred wants it.

use std::time::Instant;

use super::Rows;
use crate::report::{Figure, Row, Target};
use crate::rig::agent::Subscriber;
use crate::rig::database::Database;
use crate::rig::orders::Orders;
use crate::rig::outpost::{Access, Outpost, publish_body};
use crate::rig::server::Deployment;
use crate::rig::tap::Tap;
use crate::rig::{ROUNDS, Samples, Scale, per_second};

const ORDERS: Orders = Orders::among(100);

pub async fn measure(scale: Scale, real: Option<Access>) -> Rows {
    let tenants = scale.of(10_000);
    let matches = tenants / ORDERS.shops;
    let deployment = Deployment::new(Database::create(None).await?, Outpost::start(real).await?)?;
    let Deployment {
        outpost, callback, ..
    } = &deployment;
    let subscribers = Subscriber::many(tenants, ORDERS.shops);
    let server = deployment.start().await?;
    let subscribing = server.subscribe(&subscribers, ORDERS, callback);
    let subscribes = per_second(tenants, subscribing).await?;
    server.process.kill().await?;
    let addresses = outpost.addresses(&subscribers).await?;

    // Only our side pays for the extra hop.
    let tap = Tap::before(&outpost.url)?;
    let server = deployment.start_with_outpost_at(&tap.listener.url).await?;
    let mut publisher = server.publisher().await?;
    server.process.settle().await?;
    // The test delivery at start-up is no part of an event.
    tap.reset();
    let [mut ours, mut loops, mut requests]: [Samples; _] = Default::default();
    for round in 0..ROUNDS {
        let began = Instant::now();
        publisher.publish(ORDERS.event(round)).await?;
        ours.push(1.0 / (tap.answered(matches).await? - began).as_secs_f64());
        callback.expect(matches).await?;

        let payload = ORDERS.payload(round);
        let bodies = addresses.iter().map(|one| publish_body(one, &payload));
        loops.push(per_second(1, outpost.publish_all(bodies.collect(), matches)).await?);
        callback.expect(matches).await?;
        requests.push(tap.reset() as f64);
    }
    outpost.remove_tenants(&subscribers).await?;

    let work = format!("one event, {tenants} tenants, {matches} match");
    Ok(vec![
        Row::new(&work, Figure(requests.percentile(100), "requests"))
            .target(Target::Exactly(matches as f64)),
        Row::new(work, Figure(ours.median(), "events/s"))
            .against("a publish per tenant", loops.median())
            .target(outpost.is_real().then_some(Target::AtLeast(10.0))),
        Row::new("first subscribes", Figure(subscribes, "a second")),
    ])
}

//! From a publish to Outpost's answer, with nothing else going on.

use std::fs::File;
use std::io::Write;
use std::time::{Duration, Instant};

use super::Rows;
use crate::report::{Figure, Row, Target};
use crate::rig::agent::Subscriber;
use crate::rig::database::Database;
use crate::rig::orders::Orders;
use crate::rig::outpost::{Access, Outpost, publish_body};
use crate::rig::server::Deployment;
use crate::rig::tap::Tap;
use crate::rig::{Samples, Scale};

const ORDERS: Orders = Orders::among(1);
const PAUSE: Duration = Duration::from_millis(1);
const BASELINE: &str = "an fsync and a publish";

pub async fn measure(scale: Scale, postgres_url: Option<String>, real: Option<Access>) -> Rows {
    let database = Database::create(postgres_url.as_deref()).await?;
    let deployment = Deployment::new(database, Outpost::start(real).await?)?;
    let Deployment {
        database,
        outpost,
        callback,
        ..
    } = &deployment;
    let (tap, subscribers) = (Tap::before(&outpost.url)?, Subscriber::many(1, 1));
    let server = deployment.start_with_outpost_at(&tap.listener.url).await?;
    server.subscribe(&subscribers, ORDERS, callback).await?;
    let addresses = outpost.addresses(&subscribers).await?;
    tap.reset();
    let mut publisher = server.publisher().await?;
    let mut journal = File::create(database.directory().join("journal"))?;
    let time_since = async |began: Instant| {
        let took = tap.answered(1).await? - began;
        callback.expect(1).await?;
        tap.reset();
        tokio::time::sleep(PAUSE).await;
        anyhow::Ok(took)
    };

    let [mut ours, mut direct]: [Samples; _] = Default::default();
    for number in 0..scale.of(1500) {
        let event = ORDERS.event(number);
        let began = Instant::now();
        publisher.publish(event).await?;
        ours.push_millis(time_since(began).await?);

        let body = publish_body(&addresses[0], &ORDERS.payload(number));
        let began = Instant::now();
        journal.write_all(&body)?;
        journal.sync_data()?;
        outpost.publish(&tap.listener.url, body).await?;
        direct.push_millis(time_since(began).await?);
    }
    outpost.remove_tenants(&subscribers).await?;
    server.process.kill().await?;
    deployment.database.remove().await?;
    let row = |work, rank| {
        Row::new(work, Figure(ours.percentile(rank), "ms"))
            .against(BASELINE, direct.percentile(rank))
    };
    Ok(vec![
        row("publish to receipt, median", 50),
        row("publish to receipt, p99", 99).target(Target::AtMost(2.0)),
    ])
}

//! What the ledger costs under a steady load in which every delivery succeeds, and how soon it knows.

use std::time::{Duration, Instant};

use super::Rows;
use crate::report::{Figure, Row, Target};
use crate::rig::agent::Subscriber;
use crate::rig::database::Database;
use crate::rig::orders::Orders;
use crate::rig::outpost::{Access, Outpost};
use crate::rig::server::Deployment;
use crate::rig::{Scale, within_patience};

const ORDERS: Orders = Orders::among(100);
const PER_STEP: usize = 20;
const STEP: Duration = Duration::from_millis(100);
const IDLE_FOR: Duration = Duration::from_secs(35);
const LOOKUPS: &str = r#"outpost_request_seconds_count{operation="list_attempts"}"#;
const LEDGER_BYTES: &str =
    "SELECT SUM(pgsize) FROM dbstat JOIN sqlite_schema USING (name) WHERE tbl_name = 'webhooks'";

pub async fn measure(scale: Scale, real: Option<Access>) -> Rows {
    let count = scale.of(600) * PER_STEP;
    let deployment = Deployment::new(Database::create(None).await?, Outpost::start(real).await?)?;
    let Deployment {
        database,
        outpost,
        callback,
        ..
    } = &deployment;
    let (server, subscribers) = (
        deployment.start().await?,
        Subscriber::many(ORDERS.shops, ORDERS.shops),
    );
    server.subscribe(&subscribers, ORDERS, callback).await?;

    let mut pace = tokio::time::interval(STEP);
    for first in (0..count).step_by(PER_STEP) {
        pace.tick().await;
        server.fill(ORDERS, first..first + PER_STEP).await?;
    }
    callback.expect(count).await?;
    let last_delivery = Instant::now();
    // A cursor passes an event when its row closes.
    within_patience("the ledger", async {
        while database
            .number("SELECT COUNT(*) FROM webhooks WHERE state = 'delivered'")
            .await?
            < count as i64
        {
            tokio::time::sleep(STEP).await;
        }
        anyhow::Ok(())
    })
    .await??;
    let trail = last_delivery.elapsed().as_secs_f64();
    let lookups = server.metric(LOOKUPS).await?;
    tokio::time::sleep(IDLE_FOR).await;
    let idle_lookups = server.metric(LOOKUPS).await? - lookups;
    let row_bytes = database.number(LEDGER_BYTES).await? as f64 / count as f64;
    outpost.remove_tenants(&subscribers).await?;

    Ok(vec![
        Row::new("disk for a delivered webhook", Figure(row_bytes, "bytes"))
            .target(Target::AtMost(200.0)),
        Row::new(
            "publishes for each lookup, at 200 a second",
            Figure(count as f64 / lookups as f64, "publishes"),
        )
        .target(Target::AtLeast(50.0)),
        Row::new(
            "lookups while idle",
            Figure(idle_lookups as f64, "requests"),
        )
        .target(Target::Exactly(0.0)),
        Row::new("last delivery to its record", Figure(trail, "s")).target(Target::AtMost(60.0)),
    ])
}

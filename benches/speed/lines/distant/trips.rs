//! How many round trips to Postgres a request waits for.
//!
//! That is the time which a delay adds to it, divided by what it adds to an empty query. Background tasks
//! and a busy machine can only add more, so the lower quartile counts.

use std::time::Duration;

use anyhow::Context;
use tokio_postgres::Client;

use super::{NEAR, deploy};
use crate::lines::Rows;
use crate::report::{Figure, Row, Target};
use crate::rig::agent::Subscriber;
use crate::rig::http::Connection;
use crate::rig::orders::{INVOICE, ORDER, Orders};
use crate::rig::proxy::Proxy;
use crate::rig::{Samples, millis, rounds_within};

const REQUESTS: usize = 24;
/// So that each session of the server's pools has prepared its statements.
const WARM_UP: usize = 100;
/// Nobody subscribes to these, so the relay has nothing to record.
const INVOICES: Orders = Orders {
    name: INVOICE,
    ..Orders::among(1)
};

struct Meter {
    proxy: Proxy,
    delay: Duration,
    /// Through the proxy.
    session: Client,
}

struct Cost {
    millis: f64,
    /// With those of background tasks, and those that run side by side.
    all_trips: f64,
}

pub async fn measure(url: String, delay: Duration) -> Rows {
    let (deployment, proxy) = deploy(&url).await?;
    let (server, callback) = (deployment.start().await?, &deployment.callback);
    let subscribers = Subscriber::many(WARM_UP + 2 * REQUESTS, 1);
    let (known, new) = subscribers.split_at(WARM_UP);
    for _subscribe_and_refresh in 0..2 {
        server.subscribe(known, Orders::among(1), callback).await?;
    }
    let schema = deployment.database.postgres.as_ref();
    let session = schema.context("no Postgres")?.connect().await?;
    let meter = Meter {
        proxy,
        delay,
        session,
    };
    let mut publisher = server.publisher().await?;
    let mut agent = Connection::open(&server.mcp).await?;

    let publish = async |number| publisher.publish(INVOICES.event(number)).await;
    let (mut rows, published) = meter.rows("a publish", 2.0, publish).await?;
    let mut subscribe = async |one: &Subscriber| {
        let question = one.subscription(ORDER, callback);
        agent.subscribe(&question).await
    };
    let refresh = async |number: usize| subscribe(&known[number]).await;
    rows.extend(meter.rows("a refresh", 3.0, refresh).await?.0);
    let begin = async |number: usize| subscribe(&new[number]).await;
    let (more_rows, begun) = meter.rows("a subscribe", 8.0, begin).await?;
    rows.extend(more_rows);

    meter.proxy.set_delay(Duration::ZERO);
    deployment.database.expect_events(published).await?;
    let order = Orders::among(1).event(published);
    publisher.publish(order).await?;
    callback.expect(WARM_UP + begun).await?;
    deployment.remove(server).await?;
    Ok(rows)
}

impl Meter {
    /// Also says how many requests it made.
    async fn rows(
        &self,
        work: &str,
        most: f64,
        request: impl AsyncFnMut(usize) -> anyhow::Result<()>,
    ) -> anyhow::Result<(Vec<Row>, usize)> {
        let ([near, far], made) = self.costs(request).await?;
        anyhow::ensure!(far.all_trips > 0.0, "{work} did not reach Postgres");
        let ask_nothing = async |_| Ok(self.session.batch_execute("").await?);
        let ([near_trip, far_trip], _) = self.costs(ask_nothing).await?;
        let waited_for = (far.millis - near.millis) / (far_trip.millis - near_trip.millis);
        // However busy the machine, a request cannot wait for more trips than were made.
        let trips = Figure(waited_for.round().min(far.all_trips), "round trips");
        let rows = vec![
            Row::new(format!("{work} waits for"), trips).target(Target::AtMost(most)),
            Row::new("it takes", Figure(far.millis, "ms")).against("no delay", near.millis),
            Row::new("all meanwhile", Figure(far.all_trips, "round trips")),
        ];
        Ok((rows, made))
    }

    /// Without the delay and with it, and how many requests that took. Each is given the next number.
    async fn costs(
        &self,
        mut request: impl AsyncFnMut(usize) -> anyhow::Result<()>,
    ) -> anyhow::Result<([Cost; 2], usize)> {
        let mut made = 0;
        let mut cost_at = async |delay: Duration, seconds| {
            self.proxy.set_delay(delay);
            let [mut times, mut trips]: [Samples; _] = Default::default();
            for _ in rounds_within(REQUESTS, seconds) {
                // For what the last request set off to end, and out of step with the server's timers.
                tokio::time::sleep(delay.max(NEAR) * rand::random_range(6..12)).await;
                let before = self.proxy.round_trips();
                times.push(millis(request(made)).await?);
                trips.push((self.proxy.round_trips() - before) as f64);
                made += 1;
            }
            anyhow::Ok(Cost {
                millis: times.percentile(25),
                all_trips: trips.median(),
            })
        };
        let costs = [
            cost_at(Duration::ZERO, 1).await?,
            cost_at(self.delay, 4).await?,
        ];
        Ok((costs, made))
    }
}

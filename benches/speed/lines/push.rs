//! Events pushed for a second of server CPU, against a server on the TypeScript SDK and a bare loop of writes.

use super::Rows;
use crate::report::{Figure, Row, Target};
use crate::rig::orders::Orders;
use crate::rig::server::{Deployment, Server};
use crate::rig::streams::Streams;
use crate::rig::{ROUNDS, Samples, Scale};

const ORDERS: Orders = Orders::among(1);

pub async fn measure(scale: Scale, postgres: Option<String>) -> Rows {
    let streams = scale.of(1000);
    let deployment = Deployment::on_mock(postgres.as_deref()).await?;
    let mut rows = Vec::new();
    let mut ours = Audience::of(deployment.start().await?, streams).await?;
    let mut sdk = Audience::of(Server::on_the_sdk().await?, streams).await?;
    let mut bare = Audience::of(Server::of_bare_writes().await?, streams).await?;
    for (events, burst, pace) in [(40, 1, "one event at a time"), (100, 10, "ten at a time")] {
        // A round for Node's compiler to warm up.
        sdk.per_cpu_second(events, burst).await?;
        let [mut our_rates, mut sdk_rates, mut bare_rates]: [Samples; _] = Default::default();
        for _ in 0..ROUNDS {
            our_rates.push(ours.per_cpu_second(events, burst).await?);
            sdk_rates.push(sdk.per_cpu_second(events, burst).await?);
            if burst == 1 {
                bare_rates.push(bare.per_cpu_second(events, burst).await?);
            }
        }
        let figure = Figure(our_rates.median(), "per CPU second");
        let row = || Row::new(format!("deliveries to {streams} streams, {pace}"), figure);
        let against_sdk = row().against("SDK", sdk_rates.median());
        match burst {
            // Each delivery is then a write of its own, which no server can spare.
            1 => rows.extend([
                against_sdk,
                row()
                    .against("bare writes", bare_rates.median())
                    .target(Target::AtLeast(0.7)),
            ]),
            _ => rows.push(against_sdk.target(Target::AtLeast(5.0))),
        }
    }
    Ok(rows)
}

struct Audience {
    streams: Streams,
    size: usize,
    server: Server,
    published: usize,
}

impl Audience {
    async fn of(server: Server, size: usize) -> anyhow::Result<Self> {
        Ok(Self {
            streams: Streams::open(&server, size).await?,
            size,
            server,
            published: 0,
        })
    }

    /// Every stream has had one burst before the next is published, so no write carries more than that.
    async fn per_cpu_second(&mut self, events: usize, burst: usize) -> anyhow::Result<f64> {
        let mut publisher = self.server.publisher().await?;
        let round = async {
            for _ in 0..events / burst {
                let numbers = self.published..self.published + burst;
                self.published = numbers.end;
                let published = publisher.publish_batch(ORDERS.batch(numbers.clone()));
                tokio::try_join!(published, self.streams.expect(numbers))?;
            }
            Ok(())
        };
        let seconds = self.server.process.cpu_seconds(round).await?;
        Ok((events * self.size) as f64 / seconds)
    }
}

//! Many lanes that catch up over one stretch of the log.
//!
//! Both sides accept the same events, subscribes and deliveries. Only their order differs.

use super::AT_MOST;
use crate::lines::Rows;
use crate::report::{Figure, Row};
use crate::rig::agent::Subscriber;
use crate::rig::orders::{ORDER, Orders};
use crate::rig::server::Deployment;
use crate::rig::{ROUNDS, Samples, Scale, rounds_within};

#[derive(Clone, Copy, PartialEq)]
enum Subscribing {
    BeforeTheEvents,
    AfterThem,
}

pub async fn measure(scale: Scale) -> Rows {
    let (lanes, events) = (scale.of(150), scale.of(6000));
    let [mut behind, mut live]: [Samples; _] = Default::default();
    for _ in rounds_within(ROUNDS, 12) {
        behind.push(cpu_seconds(lanes, events, Subscribing::AfterThem).await?);
        live.push(cpu_seconds(lanes, events, Subscribing::BeforeTheEvents).await?);
    }
    let work = format!("CPU for {lanes} lanes to catch up over {events} events");
    let row = Row::new(work, Figure(behind.median(), "s"));
    Ok(vec![row.against("live", live.median()).target(AT_MOST)])
}

async fn cpu_seconds(lanes: usize, events: usize, when: Subscribing) -> anyhow::Result<f64> {
    let deployment = Deployment::on_sqlite_and_mock().await?;
    let (server, callback) = (deployment.start().await?, &deployment.callback);
    let subscribers = Subscriber::many(lanes, lanes);
    let start = server.newest_cursor().await?;
    let cursor = (when == Subscribing::AfterThem).then_some(&*start);
    let question = |index: usize| subscribers[index].final_subscription(ORDER, callback, cursor);
    let subscribe = server.subscribe_each(lanes, question);
    // Each lane is owed one of the last events, so its delivery shows that it has passed the others.
    let publish = server.fill(Orders::among(events), lanes..lanes + events);
    let work = async {
        if when == Subscribing::BeforeTheEvents {
            subscribe.await?;
            publish.await?;
        } else {
            publish.await?;
            subscribe.await?;
        }
        callback.expect(lanes).await?;
        server.process.settle().await
    };
    server.process.settle().await?;
    server.process.cpu_seconds(work).await
}

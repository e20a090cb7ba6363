//! One stream: how fast it replays a log, and how soon it has a lone event.

use std::time::Duration;

use serde_json::json;

use super::Rows;
use super::accept::{BATCH, batches_of};
use crate::report::{Figure, Row};
use crate::rig::agent::Question;
use crate::rig::orders::Orders;
use crate::rig::server::Deployment;
use crate::rig::streams::Streams;
use crate::rig::{ROUNDS, Samples, Scale, millis};

const ORDERS: Orders = Orders::among(1);
const PAUSE: Duration = Duration::from_millis(2);

pub async fn replay(scale: Scale, postgres: Option<String>) -> Rows {
    let events = scale.of(100) * BATCH;
    let deployment = Deployment::on_mock(postgres.as_deref()).await?;
    let server = deployment.start().await?;
    let params = json!({ "cursor": server.newest_cursor().await? });
    // On one connection, so that the log has them in the order of their numbers.
    let mut publisher = server.publisher().await?;
    for batch in batches_of(ORDERS, events) {
        publisher.publish_batch(batch).await?;
    }
    server.process.settle().await?;

    let [mut times, mut cpu_millis]: [Samples; _] = Default::default();
    for _ in 0..ROUNDS {
        let question = Question::new("events/stream", params.clone());
        let before = server.process.cpu_time()?;
        let read = async {
            let mut stream = Streams::asking(&server, [question]).await?;
            stream.expect(0..events).await
        };
        times.push(millis(read).await?);
        cpu_millis.push_millis(server.process.cpu_time()? - before);
    }
    deployment.remove(server).await?;
    let work = format!("a stream replays {events} events");
    Ok(vec![
        Row::new(work, Figure(times.median(), "ms")),
        Row::new("the server's CPU for it", Figure(cpu_millis.median(), "ms")),
    ])
}

/// The time ends when the stream has the event, which may be before the publisher has its answer.
pub async fn lone_event(scale: Scale, postgres: Option<String>) -> Rows {
    let deployment = Deployment::on_mock(postgres.as_deref()).await?;
    let server = deployment.start().await?;
    let mut stream = Streams::open(&server, 1).await?;
    let (mut publisher, mut micros) = (server.publisher().await?, Samples::default());
    server.process.settle().await?;
    for number in 0..scale.of(1500) {
        let event = ORDERS.event(number);
        let arrival = millis(stream.expect(number..number + 1));
        let (took, ()) = tokio::try_join!(biased; arrival, publisher.publish(event))?;
        micros.push(took * 1e3);
        tokio::time::sleep(PAUSE).await;
    }
    deployment.remove(server).await?;
    let figure = Figure(micros.median(), "µs");
    Ok(vec![Row::new("a lone publish to a stream, median", figure)])
}

//! How late a window fires beside derived types whose source is silent.

use std::time::{Duration, Instant};

use super::deploy;
use crate::lines::Rows;
use crate::report::{Figure, Row, Target};
use crate::rig::orders::{BY_PREFIX, ORDER, Orders};
use crate::rig::streams::Streams;
use crate::rig::{Samples, Scale, rounds_within};

const BUSY: &str = "order.calm";
const WINDOW: Duration = Duration::from_millis(110);
/// Spreads the publishes over the server's rounds.
const MAX_PAUSE_MILLIS: u64 = 100;

pub async fn measure(scale: Scale, url: String, delay: Duration) -> Rows {
    let types = scale.of(50);
    let among_many = lateness(&url, delay, types).await?;
    let work = format!("how late a window fires, {types} derived types, median");
    let row = Row::new(work, Figure(among_many, "ms"));
    Ok(vec![
        row.against("one type", lateness(&url, delay, 1).await?)
            .target(Target::AtMost(2.0)),
    ])
}

/// From before the publish until a stream has the event, less the window.
async fn lateness(url: &str, delay: Duration, types: usize) -> anyhow::Result<f64> {
    let (mut deployment, proxy) = deploy(url).await?;
    let declare = |name: &str, source: &str| {
        format!(
            "[[events]]\nname = '{name}'\nfrom = '{source}'\nby = ['shop']\ndebounce = '{WINDOW:?}'\n"
        )
    };
    let idle = (1..types).map(|number| declare(&format!("idle.{number}"), BY_PREFIX));
    deployment.more_tables = idle.chain([declare(BUSY, ORDER)]).collect();
    let server = deployment.start().await?;
    let mut stream = Streams::of_type(&server, BUSY).await?;
    let (mut publisher, mut number) = (server.publisher().await?, 0);
    let mut fire = async || {
        let pause = Duration::from_millis(rand::random_range(0..MAX_PAUSE_MILLIS));
        tokio::time::sleep(pause).await;
        let began = Instant::now();
        publisher.publish(Orders::among(1).event(number)).await?;
        stream.expect(number..number + 1).await?;
        number += 1;
        anyhow::Ok(began.elapsed().saturating_sub(WINDOW))
    };
    // These load each type and prepare its statements.
    for _ in 0..3 {
        fire().await?;
    }
    proxy.set_delay(delay);
    let mut late = Samples::default();
    for _ in rounds_within(20, 8) {
        late.push_millis(fire().await?);
    }
    deployment.remove(server).await?;
    Ok(late.median())
}

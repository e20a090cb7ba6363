//! What a recheck costs beside the streams of someone else.

use serde_json::{Value, json};

use super::tenfold;
use crate::lines::Rows;
use crate::rig::http::post;
use crate::rig::orders::Orders;
use crate::rig::server::Deployment;
use crate::rig::streams::Streams;
use crate::rig::{ROUNDS, Samples, Scale};

const RECHECK: &str = r#"{"principal":"someone-else"}"#;

pub async fn measure(scale: Scale) -> Rows {
    let many = scale.of(2000);
    let side = async |count: usize| {
        let deployment = Deployment::on_sqlite_and_mock().await?;
        let server = deployment.start().await?;
        let streams = Streams::open(&server, count).await?;
        anyhow::Ok((server, streams, Samples::default(), deployment))
    };
    let mut sides = [side(many).await?, side(many / 10).await?];
    for round in 0..ROUNDS {
        for (server, streams, micros, _) in &mut sides {
            server.process.settle().await?;
            let mut operator = server.publisher().await?;
            let recheck = async || {
                let call = post("/v1/rechecks").body(RECHECK.into())?;
                let answer: Value = serde_json::from_slice(&operator.fetch(call).await?)?;
                let is_right = answer == json!({ "changed": 0, "ended": 0 });
                anyhow::ensure!(is_right, "a recheck answered {answer}");
                Ok(())
            };
            micros.push(server.process.cpu_seconds_each(recheck).await? * 1e6);
            operator.publish(Orders::among(1).event(round)).await?;
            streams.expect(round..round + 1).await?;
        }
    }
    let work = format!("CPU for a recheck, {many} streams of someone else");
    let micros = sides.map(|(_, _, micros, _)| micros.median());
    Ok(vec![tenfold(work, micros, "µs")])
}

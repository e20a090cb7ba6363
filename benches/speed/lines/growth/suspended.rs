//! How long a webhook waits for the reload of one description, beside very many suspended subscriptions.

use std::cell::Cell;

use serde_json::Value;

use super::tenfold;
use crate::lines::Rows;
use crate::rig::http::post;
use crate::rig::orders::Orders;
use crate::rig::server::{Deployment, Server};
use crate::rig::{ROUNDS, Samples, Scale, crowd, millis, rounds_within};

const ORDERS: Orders = Orders::among(1);
/// The end of the description of the type that they all subscribe to.
const WORDS: &str = "told apart by an argument.";
/// The relay may follow a reload only after it was answered.
const WEBHOOKS_AFTER: usize = 20;

struct Side {
    server: Server,
    deployment: Deployment,
    published: usize,
    waits: Samples,
}

pub async fn measure(scale: Scale) -> Rows {
    let many = scale.of(100_000);
    let mut sides = [Side::start(many).await?, Side::start(many / 10).await?];
    for _ in rounds_within(2 * ROUNDS, 10) {
        for side in &mut sides {
            side.round().await?;
        }
    }
    let work = format!("slowest webhook beside a reload, {many} suspended");
    let waits = sides.map(|side| side.waits.median());
    Ok(vec![tenfold(work, waits, "ms")])
}

impl Side {
    async fn start(suspended: usize) -> anyhow::Result<Self> {
        let deployment = crowd::deploy(ORDERS, suspended + 1).await?;
        crowd::suspend(&deployment, 1).await?;
        let server = deployment.start().await?;
        server.fill(ORDERS, 0..1).await?;
        deployment.callback.expect(1).await?;
        deployment.database.until_claims_are_indexed().await?;
        server.process.settle().await?;
        let behind = server.metric(r#"lanes_behind{reason="suspended"}"#).await?;
        anyhow::ensure!(
            behind == suspended,
            "{behind} are suspended, not {suspended}"
        );
        Ok(Self {
            server,
            deployment,
            published: 1,
            waits: Samples::default(),
        })
    }

    async fn round(&mut self) -> anyhow::Result<()> {
        let (server, file) = (&self.server, self.deployment.config_file());
        let config = std::fs::read_to_string(&file)?;
        std::fs::write(file, config.replace(WORDS, &format!("{WORDS} Really.")))?;
        let is_answered = Cell::new(false);
        let reload = async {
            let call = post("/v1/catalog/reload").body(Default::default())?;
            let answer = server.publisher().await?.fetch(call).await?;
            is_answered.set(true);
            let answer: Value = serde_json::from_slice(&answer)?;
            let changed = answer["changes"].as_array().map_or(0, Vec::len);
            anyhow::ensure!(changed == 1, "a reload answered {answer}");
            Ok(())
        };
        let webhooks = async {
            let (mut publisher, mut slowest, mut after) = (server.publisher().await?, 0.0_f64, 0);
            while after < WEBHOOKS_AFTER {
                after += usize::from(is_answered.get());
                let delivered = async {
                    publisher.publish(ORDERS.event(self.published)).await?;
                    self.deployment.callback.expect(1).await
                };
                slowest = slowest.max(millis(delivered).await?);
                self.published += 1;
            }
            anyhow::Ok(slowest)
        };
        let ((), slowest) = tokio::try_join!(reload, webhooks)?;
        self.waits.push(slowest);
        server.process.settle().await
    }
}

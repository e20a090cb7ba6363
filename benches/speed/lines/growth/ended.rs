//! The first page of live subscriptions, beside very many that have ended.

use serde_json::Value;

use super::tenfold;
use crate::lines::Rows;
use crate::rig::agent::Subscriber;
use crate::rig::http::{Connection, post};
use crate::rig::orders::Orders;
use crate::rig::server::Deployment;
use crate::rig::{Samples, Scale, crowd, millis, rounds_within};

/// Fewer than fill a page, so the list must rule out all the others.
const LIVE: usize = 10;
const PAGE: usize = 100;

pub async fn measure(scale: Scale, postgres: Option<String>) -> Rows {
    let many = scale.of(50_000);
    let side = async |ended: usize| {
        let deployment = Deployment::on_mock(postgres.as_deref()).await?;
        let (server, subscribers) = (deployment.start().await?, Subscriber::many(LIVE, 1));
        let subscribing = server.subscribe(&subscribers, Orders::among(1), &deployment.callback);
        subscribing.await?;
        server.process.kill().await?;
        crowd::add_ended(&deployment, ended).await?;
        if postgres.is_some() {
            // As autovacuum would have long since.
            let analyze = "ANALYZE subscriptions, past_subscriptions";
            deployment.database.execute(analyze).await?;
        }
        let server = deployment.start().await?;
        server.process.settle().await?;
        anyhow::Ok((server, deployment, Samples::default(), ended))
    };
    let mut sides = [side(many).await?, side(many / 10).await?];
    for _ in rounds_within(200, 5) {
        for (server, _, times, _) in &mut sides {
            let mut operator = server.publisher().await?;
            times.push(millis(list(&mut operator, "live", LIVE)).await?);
        }
    }
    let times = sides.each_ref().map(|(_, _, times, _)| times.median());
    for (server, deployment, _, ended) in sides {
        list(&mut server.publisher().await?, "ended", PAGE).await?;
        let count = "SELECT COUNT(*) FROM past_subscriptions";
        let kept = deployment.database.number(count).await?;
        anyhow::ensure!(kept == ended as i64, "{kept} have ended, not {ended}");
        deployment.remove(server).await?;
    }
    let work = format!("the first page of subscriptions, {many} have ended");
    Ok(vec![tenfold(work, times, "ms")])
}

async fn list(operator: &mut Connection, state: &str, count: usize) -> anyhow::Result<()> {
    let request = post(&format!("/v1/subscriptions?state={state}")).method("GET");
    let page: Value = serde_json::from_slice(&operator.fetch(request.body("".into())?).await?)?;
    let listed = page["subscriptions"].as_array().map_or(0, Vec::len);
    anyhow::ensure!(listed == count, "{listed} are {state}, not {count}");
    Ok(())
}

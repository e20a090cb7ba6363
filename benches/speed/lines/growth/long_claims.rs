//! Memory for the subscriptions of principals whose claim is a long list.

use serde_json::json;

use super::tenfold;
use crate::lines::Rows;
use crate::report::{Figure, Row};
use crate::rig::Scale;
use crate::rig::agent::Question;
use crate::rig::callback::{LONG_CLAIM, MANY_SHOPS, shop_of};
use crate::rig::orders::{self, INVOICE};
use crate::rig::server::Deployment;

/// As many subscriptions as a principal may have by default.
const EACH: usize = 20;

pub async fn measure(scale: Scale) -> Rows {
    let principals = scale.of(20);
    let idle = resident_kib(1, 1, false).await?;
    let per_principal = async |each| {
        anyhow::Ok((resident_kib(principals, each, true).await? - idle) / principals as f64)
    };
    let (many, few) = (per_principal(EACH).await?, per_principal(EACH / 10).await?);
    let work = format!("memory for {EACH} subscriptions with one claim of {LONG_CLAIM} UUIDs");
    Ok(vec![
        tenfold(work, [many, few], "KiB"),
        Row::new("for each of them", Figure(many / EACH as f64, "KiB")),
    ])
}

/// After a restart, so that the hook's remembered answers do not count.
async fn resident_kib(principals: usize, each: usize, is_long: bool) -> anyhow::Result<f64> {
    let deployment = Deployment::on_sqlite_and_mock().await?;
    let (server, callback) = (deployment.start().await?, &deployment.callback);
    let shop = shop_of("agent_0", LONG_CLAIM - 1);
    let claim = if is_long { MANY_SHOPS } else { &shop };
    let question = |number: usize| {
        let token = format!("agent_{}.{claim}", number % principals);
        let url = format!("{}?subscription={number}", callback.url());
        Question::subscribe(&token, &url, json!({ "name": INVOICE }))
    };
    server.subscribe_each(principals * each, question).await?;
    server.process.settle().await?;
    server.process.kill().await?;

    let server = deployment.start().await?;
    let event = json!({ "name": INVOICE, "id": orders::id(0), "data": { "shop": shop } });
    server.publisher().await?.publish(event.to_string()).await?;
    // A delivery shows that the relay has loaded every subscription.
    callback.expect(each).await?;
    deployment.database.until_claims_are_indexed().await?;
    server.process.settle().await?;
    server.process.resident_kib()
}

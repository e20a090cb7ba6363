//! A store with very many subscriptions, of which a hundred receive the events.

use std::path::Path;

use anyhow::Context;
use mcp_outpost::catalog::Catalog;
use mcp_outpost::clock::Clock;
use mcp_outpost::config::{Document, StoreUrl};
use mcp_outpost::destinations::Route;
use mcp_outpost::protocol::ids::{self, Life};
use mcp_outpost::protocol::{Arguments, Identity};
use mcp_outpost::store::{Store, Subscription};
use serde_json::{from_value, json};

use super::agent::Subscriber;
use super::orders::{self, Orders};
use super::server::{CATALOG, Deployment};

pub async fn deploy(orders: Orders, count: usize) -> anyhow::Result<Deployment> {
    let deployment = Deployment::on_sqlite_and_mock().await?;
    fill(&deployment, orders, count).await.map(|()| deployment)
}

/// Each subscriber has a shop of their own. Those of `orders` subscribe over MCP. The others would
/// take minutes that way, so their rows are written straight to the store, after the first one's pattern.
pub async fn fill(deployment: &Deployment, orders: Orders, count: usize) -> anyhow::Result<()> {
    let subscribers = Subscriber::many(count, count);
    let (receivers, bystanders) = subscribers.split_at(orders.shops);
    let server = deployment.start().await?;
    server
        .subscribe(receivers, orders, &deployment.callback)
        .await?;
    server.process.kill().await?;

    let catalog = Document::parse(CATALOG, Path::new(""))?.catalog()?;
    let url = StoreUrl::try_from(deployment.database.store_url()).map_err(anyhow::Error::msg)?;
    let store = Store::open(&url, Clock::default()).await?;
    let pattern = store
        .subscriptions
        .subscriptions_of(&receivers[0].tenant())
        .await?
        .pop();
    let pattern = pattern.context("a subscription has no row")?;
    let rows = bystanders
        .iter()
        .map(|subscriber| row_of(subscriber, &pattern, &catalog))
        .collect::<anyhow::Result<Vec<_>>>()?;
    let mut edit = store.subscriptions.edit().await?;
    edit.save(&rows);
    edit.commit().await?;
    let live = store.subscriptions.count_live_subscriptions().await?;
    anyhow::ensure!(live == count, "{live} subscriptions are live, not {count}");
    store.close().await;
    Ok(())
}

/// All but those of the first `spared` shops, while no server runs.
pub async fn suspend(deployment: &Deployment, spared: usize) -> anyhow::Result<()> {
    let spare = |shop| format!(" AND claims NOT LIKE '%\"{}\"%'", orders::shop(shop));
    let others = String::from_iter((0..spared).map(spare));
    let script = format!(
        "UPDATE subscriptions SET stage = 'suspended' WHERE stage = 'active'{others}; \
         INSERT INTO lanes (tenant, life, position, reason, reason_at, since) \
         SELECT tenant, life, 0, stage, created_at, created_at FROM subscriptions WHERE stage = 'suspended'"
    );
    deployment.database.execute(&script).await
}

/// Copies of one live subscription, as the sweeper leaves those that ended a while ago.
pub async fn add_ended(deployment: &Deployment, count: usize) -> anyhow::Result<()> {
    let script = format!(
        "CREATE TEMPORARY TABLE copies AS \
         WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count}) \
         SELECT * FROM (SELECT * FROM subscriptions LIMIT 1) AS pattern, numbers; \
         UPDATE copies SET life = n, id = 'sub_' || n, tenant = 'ended_' || n, principal = 'ended_' || n, \
         stage = 'deleted', end_reason = 'unsubscribed'; \
         ALTER TABLE copies DROP COLUMN n; \
         INSERT INTO past_subscriptions SELECT * FROM copies; \
         DROP TABLE copies"
    );
    deployment.database.execute(&script).await
}

fn row_of(
    subscriber: &Subscriber,
    pattern: &Subscription,
    catalog: &Catalog,
) -> anyhow::Result<Subscription> {
    let Subscriber {
        principal, shop, ..
    } = subscriber;
    let arguments = Arguments::new(from_value(subscriber.arguments(&pattern.name))?)?;
    let id = ids::subscription(
        Some(principal),
        &pattern.url,
        &pattern.name,
        &arguments,
        None,
    );
    let mut row = Subscription {
        life: Life::random(),
        destination_id: id.clone(),
        tenant: subscriber.tenant(),
        identity: Identity::signed_in(principal, from_value(json!({ "shop": shop }))?)
            .context("not a principal")?,
        id,
        arguments,
        ..pattern.clone()
    };
    row.filter_hash = Some(Route::of(&row, catalog).filter_hash());
    Ok(row)
}

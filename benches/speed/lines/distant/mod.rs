//! The lines with Postgres milliseconds away.

mod derived;
mod polls;
mod refreshes;
mod trips;

use std::time::Duration;

use anyhow::Context;

use super::{Line, line};
use crate::rig::Scale;
use crate::rig::proxy::Proxy;
use crate::rig::server::Deployment;

/// These two are each way.
const NEAR: Duration = Duration::from_millis(2);
const FAR: Duration = Duration::from_millis(20);

pub fn all(scale: Scale, url: &str) -> Vec<Line> {
    let at = |delay: Duration| {
        let name = |work| format!("distant/{work}/{delay:?}");
        [
            line(name("trips"), trips::measure(url.into(), delay)),
            line(
                name("refreshes"),
                refreshes::measure(scale, url.into(), delay),
            ),
            line(name("polls"), polls::measure(scale, url.into(), delay)),
            line(name("derived"), derived::measure(scale, url.into(), delay)),
        ]
    };
    [NEAR, FAR].into_iter().flat_map(at).collect()
}

/// The proxy has no delay yet, so that setting up is quick.
async fn deploy(url: &str) -> anyhow::Result<(Deployment, Proxy)> {
    let mut deployment = Deployment::on_mock(Some(url)).await?;
    let schema = deployment.database.postgres.as_mut();
    let proxy = schema.context("no Postgres")?.put_behind_proxy()?;
    Ok((deployment, proxy))
}

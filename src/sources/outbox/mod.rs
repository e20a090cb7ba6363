//! Drains a table that the application writes in its own transactions.
//!
//! It takes no lock. Whoever reads gets the first rows in order, and the log tells a repeat by its id, so two
//! replicas at once only waste work. That is the one reason why the others leave it to the leader.

mod access;
mod drain;
mod row;
mod session;
mod table;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use prometheus_client::metrics::gauge::Gauge;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};

pub use access::Grantee;
pub use table::{Table, definition};

use self::drain::Drain;
use self::table::RowKey;
use crate::backoff::Backoff;
use crate::config::SourceSettings;
use crate::ingest::Ingest;
use crate::services::Services;

/// Under five queries a second, and a row is in the log within a quarter of one.
const POLL_EVERY: Duration = Duration::from_millis(220);
/// For a replica that does not lead.
const LOOK_EVERY: Duration = Duration::from_secs(10);
const RETRY_DELAY: Backoff = Backoff {
    first: Duration::from_millis(500),
    longest: Duration::from_secs(5),
};

/// Decides when an outbox is drained.
struct Worker {
    name: String,
    drain: Drain,
    is_up: Gauge,
    /// The row that was first at the last look.
    first_seen: Option<RowKey>,
    /// The leader may lack this source, as in a rolling deployment, or fail to reach it.
    stands_in: bool,
}

/// Fails only for a mistake in the settings. The future runs until the server stops.
pub fn drain_all(
    services: &Services,
    ingest: &Arc<Ingest>,
    is_leader: &watch::Receiver<bool>,
) -> anyhow::Result<impl Future<Output = ()> + use<>> {
    let mut runs = Vec::new();
    for (name, source) in &services.settings.sources {
        if let (name, SourceSettings::Outbox(settings)) = (name.as_str(), source) {
            let worker = Worker {
                name: name.into(),
                drain: Drain::new(name, settings, services, ingest)
                    .with_context(|| format!("sources.{name}.outbox"))?,
                is_up: services.metrics.outbox_up(name),
                first_seen: None,
                stands_in: false,
            };
            runs.push(worker.run(is_leader.clone()));
        }
    }
    let (mut runs, stopping) = (FuturesUnordered::from_iter(runs), services.stopping.clone());
    Ok(async move {
        tokio::select! {
            Some(_) = runs.next() => {}
            () = stopping.cancelled() => {}
        }
    })
}

impl Worker {
    async fn run(mut self, mut is_leader: watch::Receiver<bool>) {
        let (mut failures, mut last_trouble) = (0, None);
        loop {
            let (began, leads) = (Instant::now(), *is_leader.borrow());
            let has_more = self.step(leads).await;
            self.is_up.set(has_more.is_ok().into());
            let trouble = has_more.as_ref().err().map(|error| format!("{error:#}"));
            match &trouble {
                _ if trouble == last_trouble => {}
                Some(error) => tracing::warn!(source = self.name, ?error, "the outbox waits"),
                None => tracing::info!(source = self.name, "the outbox works again"),
            }
            last_trouble = trouble;
            failures = if has_more.is_ok() { 0 } else { failures + 1 };
            match has_more {
                Err(_) => sleep(RETRY_DELAY.delay(failures - 1)).await,
                Ok(true) => {}
                Ok(false) if leads => sleep_until(began + POLL_EVERY).await,
                Ok(false) => {
                    let leading = async { is_leader.wait_for(|leads| *leads).await.is_ok() };
                    if timeout(LOOK_EVERY, leading).await == Ok(false) {
                        return;
                    }
                }
            }
        }
    }

    /// Whether to go on at once.
    async fn step(&mut self, leads: bool) -> anyhow::Result<bool> {
        if leads || self.stands_in {
            let has_more = self.drain.pass().await? > 0;
            self.stands_in &= has_more;
            return Ok(has_more);
        }
        let first = self.drain.look().await?;
        self.stands_in = first.is_some() && first == self.first_seen;
        self.first_seen = first.filter(|_| !self.stands_in);
        Ok(self.stands_in)
    }
}

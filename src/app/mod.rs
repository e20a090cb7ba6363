//! The server: its core, behind its two ports, and the order in which they shut down.

mod core;

use std::net::SocketAddr;
use std::ops::Deref;
use std::time::Duration;

use anyhow::Context;
use futures_util::future::join_all;
use mock_outpost::MockOutpost;
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

pub use self::core::{Core, Surroundings};

use crate::catalog::Catalog;
use crate::clock::Clock;
use crate::config::{Secret, Settings, Source};
use crate::http::{ConnectionCaps, Listener};
use crate::protocol::ids;
use crate::services::Services;
use crate::store::Store;
use crate::support::reporting;
use crate::{callback, http, relay};

/// Together these stay within the 30 seconds that Kubernetes allows by default.
const REQUEST_DRAIN_TIMEOUT: Duration = Duration::from_secs(15);
const RELAY_DRAIN_TIMEOUT: Duration = Duration::from_secs(5);
const COUNTS_TIMEOUT: Duration = Duration::from_secs(2);
const STAND_IN_DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// A running server. Dropping it stops everything at once, as a crash would.
pub struct App {
    pub mcp_address: SocketAddr,
    pub internal_address: SocketAddr,
    core: Core,
    listeners: [AbortOnDropHandle<()>; 2],
    _sweep_schedule: AbortOnDropHandle<()>,
    stand_in: Option<MockOutpost>,
}

impl Deref for App {
    type Target = Core;

    fn deref(&self) -> &Core {
        &self.core
    }
}

impl App {
    /// `source` is where a reload reads the catalog again.
    pub async fn start(
        settings: Settings,
        catalog: Catalog,
        source: Source,
        clock: Clock,
    ) -> anyhow::Result<Self> {
        settings.check_dev_principal()?;
        settings.check_catalog(&catalog)?;
        let caps = ConnectionCaps::claim(
            settings.limits.connections.get() as usize,
            settings.server.upstream.is_some(),
        );
        let store = Store::open(&settings.store.url, clock.clone()).await?;
        let mcp_listener = bind("server.listen", settings.server.listen).await?;
        let internal_listener = bind("internal.listen", settings.internal.listen).await?;
        let (mcp_address, internal_address) =
            (mcp_listener.local_addr()?, internal_listener.local_addr()?);

        let (outpost_url, outpost_key, stand_in) = find_outpost(&settings).await?;
        let max_agent_connections = caps.agents;
        let surroundings = Surroundings {
            store,
            clock,
            outpost_url,
            outpost_key,
            mcp_address,
            max_agent_connections,
        };
        let core = Core::start(settings, catalog, source, surroundings).await?;
        let (background, stopping) = (core.services.store.background(), &core.services.stopping);
        let serve = |name, listener, cap, router: &axum::Router| {
            background.spawn(
                name,
                http::serve(
                    Listener::new(listener, cap),
                    router.clone(),
                    stopping.clone(),
                ),
            )
        };
        let schedule = core.sweeper.clone().keep_schedule(stopping.clone());
        Ok(Self {
            listeners: [
                serve("the agents' port", mcp_listener, caps.agents, &core.agents),
                serve(
                    "the internal port",
                    internal_listener,
                    caps.internal,
                    &core.internal,
                ),
            ],
            _sweep_schedule: background.spawn("the sweeper's schedule", schedule),
            mcp_address,
            internal_address,
            core,
            stand_in,
        })
    }

    /// Answers the requests under way, hands over what Outpost will take, and closes the store.
    /// Whatever is left is in the log for the next start.
    pub async fn shutdown(mut self) {
        let Services {
            stopping,
            draining,
            tasks,
            store,
            ..
        } = &self.core.services;
        stopping.cancel();
        tasks.close();
        timeout(
            REQUEST_DRAIN_TIMEOUT,
            futures_util::future::join(join_all(&mut self.listeners), tasks.wait()),
        )
        .await
        .ok();
        self.listeners.iter().for_each(AbortOnDropHandle::abort);
        draining.cancel();
        timeout(RELAY_DRAIN_TIMEOUT, &mut self.core.leader)
            .await
            .ok();
        self.core.leader.abort();
        if let Some(stand_in) = self.stand_in {
            timeout(STAND_IN_DRAIN_TIMEOUT, stand_in.idle()).await.ok();
            // Its log of attempts goes with it.
            timeout(
                STAND_IN_DRAIN_TIMEOUT,
                relay::look_up_all(&self.core.services),
            )
            .await
            .ok();
            stand_in.shutdown().await;
        }
        timeout(COUNTS_TIMEOUT, reporting::store_counts(&self.core.services))
            .await
            .ok();
        store.close().await;
    }
}

async fn bind(setting: &str, address: SocketAddr) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}; change {setting}"))
}

/// The configured Outpost, or else a stand-in inside this process.
async fn find_outpost(settings: &Settings) -> anyhow::Result<(Url, Secret, Option<MockOutpost>)> {
    if let (Some(url), Some(key)) = (&settings.outpost.url, &settings.outpost.api_key) {
        return Ok((url.clone(), key.clone(), None));
    }
    let store = settings.store.url.file();
    let key = ids::random();
    let options = mock_outpost::Options {
        data: store.map(|file| file.with_added_extension("outpost")),
        retry_schedule: settings.retries.delays().collect(),
        max_destinations: settings.subscriptions.max_per_principal.saturating_mul(2),
        http: Some(callback::guarded_client(settings)?),
        ..mock_outpost::Options::new(&key)
    };
    let stand_in = MockOutpost::start(options)
        .await
        .context("cannot start the stand-in for Outpost")?;
    Ok((stand_in.url().parse()?, key.as_str().into(), Some(stand_in)))
}

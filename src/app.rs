//! Wires everything together, starts the listeners and workers, and shuts them down in order.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Extension;
use futures_util::future::join_all;
use mock_outpost::MockOutpost;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};
use url::Url;

use crate::api::events::PublishBudgets;
use crate::api::{self, Api};
use crate::auth::{Authenticator, Permissions};
use crate::callback::Challenger;
use crate::catalog::Catalog;
use crate::clock::Clock;
use crate::config::{Secret, Settings, Source};
use crate::destinations::Destinations;
use crate::driver::Driver;
use crate::feed::Feed;
use crate::http::{ConnectionCaps, Listener};
use crate::index::index_log;
use crate::ingest::Ingest;
use crate::live_catalog::LiveCatalog;
use crate::metrics::Metrics;
use crate::outpost::Outpost;
use crate::protocol::ids;
use crate::refusals::Refusals;
use crate::reload::Reloader;
use crate::services::Services;
use crate::store::{LEADER, Store};
use crate::subscriptions::{Subscriptions, Sweeper};
use crate::support::activity;
use crate::support::erasure::Eraser;
use crate::support::manual::ManualSender;
use crate::{callback, console, derive, http, mcp, relay, sources};

/// Together these stay within the 30 seconds that Kubernetes allows by default.
const REQUEST_DRAIN_TIMEOUT: Duration = Duration::from_secs(15);
const RELAY_DRAIN_TIMEOUT: Duration = Duration::from_secs(5);
const STAND_IN_DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
const SECRET_FILES_INTERVAL: Duration = Duration::from_secs(10);
const BEFORE_LEADING_AGAIN: Duration = Duration::from_secs(1);

/// A running server. Dropping it stops everything at once, as a crash would.
pub struct App {
    pub mcp_address: SocketAddr,
    pub internal_address: SocketAddr,
    pub services: Services,
    pub reloader: Arc<Reloader>,
    pub sweeper: Arc<Sweeper>,
    pub subscriptions: Arc<Subscriptions>,
    listeners: [AbortOnDropHandle<()>; 2],
    leader: AbortOnDropHandle<()>,
    _followers: AbortOnDropHandle<()>,
    _sweep_schedule: AbortOnDropHandle<()>,
    _outboxes: AbortOnDropHandle<()>,
    stand_in: Option<MockOutpost>,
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
        let metrics = Arc::new(Metrics::default());
        let outpost = Arc::new(Outpost::new(
            outpost_url,
            &outpost_key,
            &settings.outpost,
            metrics.clone(),
        )?);
        let background = store.background().clone();
        let services = Services {
            driver: Arc::new(Driver::new(
                &settings,
                outpost.clone(),
                clock.clone(),
                metrics.clone(),
            )),
            outpost,
            permissions: Arc::new(Permissions::new(
                &settings.auth,
                store.clone(),
                clock.clone(),
            )?),
            settings: Arc::new(settings),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
            draining: CancellationToken::new(),
            catalog: LiveCatalog::new(store.clone()),
            refusals: Arc::new(Refusals::new(clock.clone())),
            presence: Arc::default(),
            clock,
            store,
            metrics,
        };
        let challenger = Challenger::new(&services.settings)?;
        let destinations = Arc::new(Destinations::new(&services));
        let subscriptions = Arc::new(Subscriptions::new(
            &services,
            challenger,
            destinations.clone(),
        ));
        let reloader = Arc::new(Reloader::new(source, &services, subscriptions.clone()));
        let sweeper = Arc::new(Sweeper::new(subscriptions.clone(), &services.metrics));

        let authenticator = Arc::new(Authenticator::new(
            &services.settings,
            services.store.clone(),
            services.clock.clone(),
        )?);
        let eraser = Arc::new(Eraser::new(
            services.clone(),
            subscriptions.clone(),
            authenticator.clone(),
        ));
        let manual = Arc::new(ManualSender::new(services.clone(), destinations.clone()));

        let ingest = Arc::new(Ingest::new(services.clone()));
        let is_leader = watch::Sender::new(false);
        let outboxes = sources::outbox::drain_all(&services, &ingest, &is_leader.subscribe())?;
        let webhooks = sources::webhook::router(&services, &ingest, caps.agents);
        let agents = http::serve(
            Listener::new(mcp_listener, caps.agents),
            agents_router(&services, subscriptions.clone(), authenticator)?.merge(webhooks),
            services.stopping.clone(),
        );
        let api = Api {
            ingest,
            services: services.clone(),
            subscriptions: subscriptions.clone(),
            reloader: reloader.clone(),
            manual: manual.clone(),
            eraser: eraser.clone(),
        };
        let console = console::router(services.clone(), subscriptions.clone(), manual);
        let application = http::serve(
            Listener::new(internal_listener, caps.internal),
            api::router(api)
                .layer(Extension(Arc::<PublishBudgets>::default()))
                .merge(console),
            services.stopping.clone(),
        );
        // Last, so that a start that fails changes nothing for other replicas.
        reloader.start(catalog).await?;
        subscriptions.end_those_shut_out().await?;
        Ok(Self {
            _followers: background.spawn("following the store", follow(services.clone(), eraser)),
            _sweep_schedule: background.spawn(
                "the sweeper's schedule",
                sweeper.clone().keep_schedule(services.stopping.clone()),
            ),
            _outboxes: background.spawn("draining the outboxes", outboxes),
            listeners: [
                background.spawn("the agents' port", agents),
                background.spawn("the internal port", application),
            ],
            leader: background.spawn(
                "relaying and sweeping",
                lead(services.clone(), destinations, sweeper.clone(), is_leader),
            ),
            mcp_address,
            internal_address,
            services,
            reloader,
            sweeper,
            subscriptions,
            stand_in,
        })
    }

    /// Resolves if a background task ends or panics. The server must then stop, or it would look healthy and do nothing.
    pub async fn failure(&self) -> anyhow::Error {
        let task = self.services.store.background().first_ended().await;
        anyhow::anyhow!(
            "{task} has stopped. That is a bug; a restart loses nothing that was accepted"
        )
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
        } = &self.services;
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
        timeout(RELAY_DRAIN_TIMEOUT, &mut self.leader).await.ok();
        self.leader.abort();
        if let Some(stand_in) = self.stand_in {
            timeout(STAND_IN_DRAIN_TIMEOUT, stand_in.idle()).await.ok();
            // Its log of attempts goes with it.
            timeout(STAND_IN_DRAIN_TIMEOUT, relay::look_up_all(&self.services))
                .await
                .ok();
            stand_in.shutdown().await;
        }
        store.close().await;
    }
}

fn agents_router(
    services: &Services,
    subscriptions: Arc<Subscriptions>,
    authenticator: Arc<Authenticator>,
) -> anyhow::Result<axum::Router> {
    let events = mcp::Events {
        services: services.clone(),
        feed: Arc::new(Feed::new(services.clone(), authenticator.clone())),
        subscriptions,
    };
    let upstream = services.settings.server.upstream.as_ref();
    let upstream = upstream.map(|url| mcp::Upstream::new(url, services.clone()));
    Ok(mcp::router(events, authenticator, upstream.transpose()?))
}

/// What every replica keeps up, whether or not it leads.
async fn follow(services: Services, eraser: Arc<Eraser>) {
    tokio::select! {
        () = services.catalog.clone().follow() => {}
        _ = eraser.follow() => {}
        _ = activity::record(&services) => {}
        _ = reread_secret_files(&services.settings) => {}
    }
}

async fn reread_secret_files(settings: &Arc<Settings>) -> Infallible {
    loop {
        tokio::time::sleep(SECRET_FILES_INTERVAL).await;
        let settings = settings.clone();
        let reread = tokio::task::spawn_blocking(move || settings.reread_secret_files());
        reread.await.ok();
    }
}

/// Relays and sweeps whenever this replica holds the lease, which with SQLite is always.
async fn lead(
    services: Services,
    destinations: Arc<Destinations>,
    sweeper: Arc<Sweeper>,
    is_leader: watch::Sender<bool>,
) {
    while let Some(lease) = services
        .stopping
        .run_until_cancelled(services.store.lease(LEADER))
        .await
    {
        match lease {
            Ok(lease) => {
                tracing::info!("this replica relays and sweeps");
                services.metrics.leader.set(1);
                is_leader.send_replace(true);
                let term = async {
                    tokio::select! {
                        () = relay::run(services.clone(), destinations.clone()) => {}
                        () = sweeper.run() => {}
                        _ = index_log(&services.store, &services.catalog) => {}
                        _ = derive::run(&services) => {}
                        () = services.store.history().cancelled_owned() => {}
                    }
                };
                if lease.guard(term).await.is_err() {
                    tracing::warn!("this replica no longer relays and sweeps");
                }
                services.metrics.leader.set(0);
                is_leader.send_replace(false);
            }
            Err(error) => tracing::debug!(%error, "cannot ask for the lead"),
        }
        services
            .stopping
            .run_until_cancelled(tokio::time::sleep(BEFORE_LEADING_AGAIN))
            .await;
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

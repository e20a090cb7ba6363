//! The server without its ports: every part wired together, and the workers running.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::{Extension, Router};
use tokio::sync::watch;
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
use crate::index::{index_claims, index_log};
use crate::ingest::Ingest;
use crate::live_catalog::LiveCatalog;
use crate::metrics::Metrics;
use crate::outpost::Outpost;
use crate::refusals::Refusals;
use crate::reload::Reloader;
use crate::services::Services;
use crate::store::{LEADER, Store};
use crate::subscriptions::{Subscriptions, Sweeper};
use crate::support::actions::Actions;
use crate::support::audit::AccessLog;
use crate::support::erasure::Eraser;
use crate::support::manual::ManualSender;
use crate::support::reporting;
use crate::usage::Usage;
use crate::{console, derive, host, mcp, relay, sources};

const SECRET_FILES_INTERVAL: Duration = Duration::from_secs(10);
const LEASE_RETRY_DELAY: Duration = Duration::from_secs(1);

/// Dropping it stops the workers at once, as a crash would.
pub struct Core {
    pub services: Services,
    pub actions: Actions,
    pub sweeper: Arc<Sweeper>,
    pub subscriptions: Arc<Subscriptions>,
    pub agents: Router,
    pub internal: Router,
    pub(super) leader: AbortOnDropHandle<()>,
    _followers: AbortOnDropHandle<()>,
    _outboxes: AbortOnDropHandle<()>,
}

/// What the core runs on.
pub struct Surroundings {
    pub store: Store,
    pub clock: Clock,
    pub outpost_url: Url,
    pub outpost_key: Secret,
    pub mcp_address: SocketAddr,
    pub max_agent_connections: usize,
}

impl Core {
    /// `source` is where a reload reads the catalog again.
    pub async fn start(
        settings: Settings,
        catalog: Catalog,
        source: Source,
        surroundings: Surroundings,
    ) -> anyhow::Result<Self> {
        let Surroundings {
            store,
            clock,
            outpost_url,
            outpost_key,
            mcp_address,
            max_agent_connections,
        } = surroundings;
        let metrics = Arc::new(Metrics::default());
        let outpost = Arc::new(Outpost::new(
            outpost_url,
            &outpost_key,
            &settings.outpost,
            metrics.clone(),
        )?);
        let background = store.background().clone();
        let live_catalog = LiveCatalog::new(store.clone());
        let services = Services {
            usage: Arc::new(Usage::new(
                store.clone(),
                live_catalog.clone(),
                clock.clone(),
            )),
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
                &metrics.requests,
            )?),
            settings: Arc::new(settings),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
            draining: CancellationToken::new(),
            catalog: live_catalog,
            refusals: Arc::new(Refusals::new(clock.clone())),
            presence: Arc::default(),
            budgets: Arc::default(),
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
            &services.metrics.requests,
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
        let webhooks = sources::webhook::router(&services, &ingest, max_agent_connections);
        let agents =
            agents_router(&services, subscriptions.clone(), authenticator)?.merge(webhooks);
        let actions = Actions {
            services: services.clone(),
            subscriptions: subscriptions.clone(),
            eraser: eraser.clone(),
            reloader,
            manual,
        };
        let access_log = Arc::<AccessLog>::default();
        let api = Api {
            services: services.clone(),
            actions: actions.clone(),
            access_log: access_log.clone(),
            ingest,
        };
        let console = console::router(actions.clone(), access_log.clone(), mcp_address);
        let internal = api::router(api)
            .layer(Extension(Arc::<PublishBudgets>::default()))
            .merge(console);
        // Last, so that a start that fails changes nothing for other replicas.
        actions.load_at_start(catalog).await?;
        subscriptions.end_those_shut_out().await?;
        let leading = lead(services.clone(), destinations, sweeper.clone(), is_leader);
        Ok(Self {
            _followers: background.spawn(
                "following the store",
                follow(services.clone(), eraser, access_log),
            ),
            _outboxes: background.spawn("draining the outboxes", outboxes),
            leader: background.spawn("relaying and sweeping", leading),
            services,
            actions,
            sweeper,
            subscriptions,
            agents,
            internal,
        })
    }

    /// Resolves if a background task ends or panics. The server must then stop, or it would look healthy and do nothing.
    pub async fn failure(&self) -> anyhow::Error {
        let task = self.services.store.background().first_ended().await;
        anyhow::anyhow!(
            "{task} has stopped. That is a bug; a restart loses nothing that was accepted"
        )
    }
}

fn agents_router(
    services: &Services,
    subscriptions: Arc<Subscriptions>,
    authenticator: Arc<Authenticator>,
) -> anyhow::Result<Router> {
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
async fn follow(services: Services, eraser: Arc<Eraser>, access_log: Arc<AccessLog>) {
    tokio::select! {
        biased;
        () = services.catalog.clone().follow() => {}
        _ = eraser.follow() => {}
        _ = reporting::run(&services, &access_log) => {}
        _ = reread_secret_files(&services.settings) => {}
    }
}

async fn reread_secret_files(settings: &Arc<Settings>) -> Infallible {
    loop {
        tokio::time::sleep(SECRET_FILES_INTERVAL).await;
        let settings = settings.clone();
        let reread = host::blocking(move || settings.reread_secret_files());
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
                        biased;
                        () = relay::run(services.clone(), destinations.clone()) => {}
                        () = sweeper.run() => {}
                        _ = index_log(&services.store, &services.catalog) => {}
                        _ = index_claims(&services.store, &services.catalog) => {}
                        _ = derive::run(&services) => {}
                        () = services.store.log.rollback_token().cancelled_owned() => {}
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
            .run_until_cancelled(tokio::time::sleep(LEASE_RETRY_DELAY))
            .await;
    }
}

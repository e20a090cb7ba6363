//! One run, from starting the processes to the verdict.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use crate::cluster::{Cluster, Replica};
use crate::model::{History, Missing, Time, Verdict, misderived};
use crate::outpost::Outpost;
use crate::own_postgres::OwnPostgres;
use crate::subscriber::{self, Subscriber};
use crate::{chaos, digest, downtime, greed, outbox, publisher, receiver};

const PUBLISHERS: usize = 3;
const MAX_EXPLAINED: usize = 50;
const LOOK_EVERY: Duration = Duration::from_millis(50);

pub struct Plan {
    /// Decides what the actors and the faults do. How they interleave is left to the machine.
    pub seed: u64,
    pub events: usize,
    pub kills: usize,
    pub replicas: usize,
    /// An empty store. A path is relative to the run's own directory.
    pub store_url: String,
    /// Where the application keeps an outbox, if it does.
    pub outbox_url: Option<String>,
    /// The server behind that, and perhaps behind `store_url`. It is killed too.
    pub postgres: Option<tokio::sync::Mutex<OwnPostgres>>,
    /// How long anything may take. Only a run that is about to fail waits it out.
    pub patience: Duration,
}

impl Plan {
    pub fn short() -> Self {
        Self {
            seed: std::env::var("FAULT_SEED").map_or(1, |seed| seed.parse().unwrap()),
            events: 2400,
            kills: 8,
            replicas: 1,
            store_url: "store.db".into(),
            outbox_url: None,
            postgres: None,
            patience: Duration::from_secs(90),
        }
    }

    pub fn long() -> Self {
        Self {
            events: 100_000,
            kills: 56,
            patience: Duration::from_mins(10),
            ..Self::short()
        }
    }

    pub async fn with_an_outbox(self) -> Self {
        let postgres = OwnPostgres::start().await;
        outbox::make_tables(&postgres.url()).await;
        Self {
            outbox_url: Some(postgres.url()),
            postgres: Some(postgres.into()),
            ..self
        }
    }

    pub async fn on_postgres(self) -> Self {
        let plan = self.with_an_outbox().await;
        Self {
            replicas: 3,
            store_url: plan.outbox_url.clone().unwrap(),
            ..plan
        }
    }
}

/// What the actors share.
pub struct World {
    pub cluster: Cluster,
    pub outpost: Outpost,
    pub receiver_url: String,
    pub http: reqwest::Client,
    pub history: Mutex<History>,
    /// By subscription id, oldest first.
    pub secrets: Mutex<HashMap<String, Vec<String>>>,
    /// Spreads the events over the rounds. Closed after the last.
    pub events_allowed: Semaphore,
    /// Whether the callbacks of [`downtime::PRINCIPAL`] are down.
    pub is_down: AtomicBool,
    began: Instant,
    patience: Duration,
}

pub async fn run(plan: Plan) {
    let mut directory = tempfile::tempdir().unwrap();
    directory.disable_cleanup(true);
    let (seed, logs) = (plan.seed, directory.path().display());
    println!("FAULT_SEED={seed}. If the run fails, its logs stay in {logs}");

    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    let http = http.timeout(plan.patience).build().unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let receiver_url = format!("http://{}", listener.local_addr().unwrap());
    let outpost = Outpost::start(http.clone(), directory.path()).await;
    let world = Arc::new(World {
        cluster: Cluster::start(&plan, &outpost, directory.path()).await,
        history: Mutex::new(History {
            subscriptions: subscriber::cast(&receiver_url),
            kills_of_postgres: plan.postgres.as_ref().map(|_| 0),
            restarts_with_old_file: (plan.replicas > 1).then_some(0),
            has_real_outpost: outpost.is_real(),
            ..History::default()
        }),
        secrets: Mutex::default(),
        events_allowed: Semaphore::new(0),
        is_down: AtomicBool::new(false),
        began: Instant::now(),
        patience: plan.patience,
        outpost,
        receiver_url,
        http,
    });
    let _receiver = AbortOnDropHandle::new(tokio::spawn(receiver::serve(world.clone(), listener)));
    act(&world, &plan).await;

    let is_quiet =
        || async { world.outpost.is_idle().await && world.outpost.destinations().await.is_empty() };
    world.wait_for("Outpost to be empty", is_quiet).await;
    let left_over = world.outpost.destinations().await;
    let verdict = Verdict::of(&world.history.lock(), left_over);
    println!("{verdict}in {:.0?}", world.now());
    for missing in verdict.missing.iter().take(MAX_EXPLAINED) {
        println!("{missing}: {:#}", explain(&world, missing).await);
    }
    assert_eq!(verdict.objections(), [""; 0]);
    let summaries = digest::summaries(&world).await;
    let misderived = misderived(&world.history.lock().events, &summaries);
    println!(
        "{:>8} summaries, {} misderived",
        summaries.len(),
        misderived.len()
    );
    assert_eq!(misderived, [""; 0]);
    directory.disable_cleanup(false);
}

/// What the server says became of the event for that subscription.
async fn explain(world: &World, missing: &Missing) -> Value {
    let generated_id = world.history.lock().events[missing.number]
        .generated_id
        .clone();
    let id = generated_id.unwrap_or(missing.number.to_string());
    let url = world.cluster.pick().await.internal_url + "/v1/explanation";
    let request = world.http.get(url).query(&[
        ("name", "order.created"),
        ("id", &id),
        ("principal", missing.principal),
    ]);
    let mut explanation: Value = request.send().await.unwrap().json().await.unwrap();
    if let Some(all) = explanation["subscriptions"].as_array_mut() {
        all.retain(|one| one.to_string().contains(&missing.subscription));
    }
    explanation
}

/// Returns when the rounds are over and every subscriber has left.
async fn act(world: &Arc<World>, plan: &Plan) {
    let mut seeds = StdRng::seed_from_u64(plan.seed);
    let mut rng = || StdRng::from_rng(&mut seeds);
    let mut actors = JoinSet::new();
    let subscribers = world.history.lock().subscriptions.len();
    for index in 0..subscribers {
        actors.spawn(Subscriber::new(world.clone(), rng(), index).run());
    }
    for _ in 0..PUBLISHERS {
        actors.spawn(publisher::publish(world.clone(), rng()));
    }
    if let Some(url) = &plan.outbox_url {
        actors.spawn(outbox::write(world.clone(), url.clone(), rng()));
    }
    let rounds = async {
        tokio::join!(chaos::run(world, plan, rng()), downtime::run(world, plan));
        greed::run(world).await;
        world.events_allowed.close();
    };
    tokio::join!(rounds, actors.join_all());
}

impl World {
    pub fn now(&self) -> Time {
        self.began.elapsed()
    }

    pub fn is_ending(&self) -> bool {
        self.events_allowed.is_closed()
    }

    /// A metric that every replica shows alike.
    pub async fn gauge(&self, name: &str) -> Option<usize> {
        self.gauge_of(&self.cluster.pick().await, name).await
    }

    /// `None` when the replica, or its store, does not answer.
    pub async fn gauge_of(&self, replica: &Replica, name: &str) -> Option<usize> {
        let url = format!("{}/metrics", replica.internal_url);
        let metrics = self.http.get(url).send().await.ok()?.text().await.ok()?;
        let value = |name| {
            let prefix = format!("mcp_outpost_{name} ");
            metrics
                .lines()
                .find_map(|line| line.strip_prefix(&prefix)?.parse().ok())
        };
        value(name).filter(|_| value("store_up") == Some(1))
    }

    /// False when patience ran out first. The run then goes on, so that the verdict can say what else is wrong.
    pub async fn wait_for<F: Future<Output = bool>>(
        &self,
        what: &str,
        condition: impl Fn() -> F,
    ) -> bool {
        let attempt = || {
            let holds = condition();
            async { holds.await.then_some(()) }
        };
        let holds = self.keep_trying(attempt).await.is_some();
        self.history
            .lock()
            .timeouts
            .extend((!holds).then(|| what.into()));
        holds
    }

    pub async fn insist<T, F: Future<Output = Option<T>>>(
        &self,
        what: &str,
        attempt: impl Fn() -> F,
    ) -> T {
        let outcome = self.keep_trying(attempt).await;
        outcome.unwrap_or_else(|| panic!("gave up waiting for {what}"))
    }

    async fn keep_trying<T, F: Future<Output = Option<T>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Option<T> {
        let deadline = self.now() + self.patience;
        while self.now() < deadline {
            if let Some(outcome) = attempt().await {
                return Some(outcome);
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
        None
    }
}

/// Shifts the actors against each other. Nothing depends on its length.
pub async fn pause(rng: &mut StdRng, millis: Range<u64>) {
    tokio::time::sleep(Duration::from_millis(rng.random_range(millis))).await;
}

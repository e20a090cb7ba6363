use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::process::{Child, Command};

use crate::audience::Audience;
use crate::outpost::Outpost;
use crate::publisher::PRINCIPALS;
use crate::run::Plan;
use crate::{outbox, process};

/// The replicas of `mcp-outpost serve`, on one store and one Outpost.
pub struct Cluster {
    directory: PathBuf,
    /// The file, with the tight audience.
    configuration: String,
    running: Mutex<BTreeMap<usize, (Child, Replica)>>,
    turn: AtomicUsize,
}

/// Where one replica listens, until it is killed.
#[derive(Clone)]
pub struct Replica {
    pub mcp_url: String,
    pub internal_url: String,
}

impl Cluster {
    pub async fn start(plan: &Plan, outpost: &Outpost, directory: &Path) -> Self {
        let cluster = Self {
            directory: directory.into(),
            configuration: configuration(&plan.store_url, outpost) + &outbox::source(plan),
            running: Mutex::default(),
            turn: AtomicUsize::new(0),
        };
        cluster.write_file(Audience::Tight);
        for index in 0..plan.replicas {
            cluster.start_replica(index).await;
        }
        cluster
    }

    /// What the next start or reload reads.
    pub fn write_file(&self, audience: Audience) {
        let text = match audience {
            Audience::Tight => self.configuration.clone(),
            Audience::Loose => self
                .configuration
                .replace(r#"{ field = "org", claim = "org" }"#, "'authenticated'"),
        };
        std::fs::write(self.directory.join("mcp-outpost.toml"), text).unwrap();
    }

    pub async fn start_replica(&self, index: usize) {
        self.start_with_limit(index, None).await;
    }

    /// Kills and starts each replica in turn. `limit` is `outpost.requests_per_minute`.
    pub async fn restart_all(&self, limit: Option<u32>) {
        for (index, _) in self.all() {
            self.kill(index).await;
            self.start_with_limit(index, limit).await;
        }
    }

    async fn start_with_limit(&self, index: usize, limit: Option<u32>) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mcp-outpost"));
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("MCP_")) {
            command.env_remove(name);
        }
        command
            .args(["serve", "--config", "mcp-outpost.toml"])
            .envs(limit.map(|limit| {
                (
                    "MCP_OUTPOST_OUTPOST__REQUESTS_PER_MINUTE",
                    limit.to_string(),
                )
            }))
            .current_dir(&self.directory);
        let log = self.directory.join(format!("replica-{index}.log"));
        let (child, [mcp_url, publish_url]) = process::start(command, &log).await;
        let replica = Replica {
            mcp_url,
            internal_url: publish_url.replace("/v1/events", ""),
        };
        self.running.lock().insert(index, (child, replica));
    }

    /// With SIGKILL.
    pub async fn kill(&self, index: usize) {
        let (mut child, _) = self.running.lock().remove(&index).unwrap();
        assert_eq!(child.try_wait().unwrap(), None, "a replica died by itself");
        child.kill().await.unwrap();
    }

    /// Each running replica in turn, as a load balancer would. Waits while there is none.
    pub async fn pick(&self) -> Replica {
        let turn = self.turn.fetch_add(1, Ordering::Relaxed);
        loop {
            if let Some(replica) = self.running_at(turn) {
                return replica;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    pub fn all(&self) -> Vec<(usize, Replica)> {
        let running = self.running.lock();
        running
            .iter()
            .map(|(&index, (_, replica))| (index, replica.clone()))
            .collect()
    }

    fn running_at(&self, turn: usize) -> Option<Replica> {
        let running = self.running.lock();
        let (_, replica) = running.values().nth(turn.checked_rem(running.len())?)?;
        Some(replica.clone())
    }
}

fn configuration(store_url: &str, outpost: &Outpost) -> String {
    let tokens = PRINCIPALS.map(|(name, org)| {
        format!("{{ principal = '{name}', token = '{name}', claims = {{ org = '{org}' }} }}")
    });
    // With no request limit of its own, the server would take a 429 to show one, and crawl for minutes.
    // The last start's test delivery would meet a fault, and its destination stay until a next start.
    format!(
        "server.listen = '127.0.0.1:0'
        internal.listen = '127.0.0.1:0'
        store.url = '{store_url}'
        outpost = {{ url = '{}', api_key = '{}', requests_per_minute = 10_000_000, test_delivery = false }}
        retries = {{ schedule = ['500ms', '500ms', '1s'], window = '8s' }}
        subscriptions = {{ min_ttl = '100ms', sweep = '* * * * * *' }}
        callbacks = {{ allow_local = true, challenges_per_minute = 1_000_000 }}
        limits.subscribes_per_minute = 1_000_000
        auth.tokens = [{}]
        {}",
        outpost.url,
        outpost.key,
        tokens.join(", "),
        include_str!("catalog.toml"),
    )
}

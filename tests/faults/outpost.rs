use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use mock_outpost::{Faults, Rule};
use reqwest::Client;
use serde_json::Value;
use tokio::process::{Child, Command};

use crate::process;
use crate::publisher::PRINCIPALS;

/// `mock-outpost` in a process that outlives every kill, or a real Outpost, which takes no faults.
pub struct Outpost {
    pub url: String,
    pub key: String,
    http: Client,
    stand_in: Option<Child>,
}

impl Outpost {
    pub async fn start(http: Client, directory: &Path) -> Self {
        let variable = |name| std::env::var(format!("MCP_OUTPOST_TEST_OUTPOST_{name}")).ok();
        if let Some((url, key)) = variable("URL").zip(variable("KEY")) {
            return Self {
                url,
                key,
                http,
                stand_in: None,
            };
        }
        let (mut command, key) = (Command::new(binary().await), "outpost-key".to_owned());
        command.args(["--listen", "127.0.0.1:0", "--api-key", &key]);
        command.args(["--retry-schedule", "0.5,0.5,1"]);
        let (child, [url]) = process::start(command, &directory.join("outpost.log")).await;
        Self {
            url,
            key,
            http,
            stand_in: Some(child),
        }
    }

    pub fn is_real(&self) -> bool {
        self.stand_in.is_none()
    }

    pub async fn set_fault(&self, rule: Option<Rule>) {
        if !self.is_real() {
            let request = self.http.put(format!("{}/mock/faults", self.url));
            let faults = rule.map(Faults::from).unwrap_or_default();
            let response = request.json(&faults).bearer_auth(&self.key).send().await;
            response.unwrap().error_for_status().unwrap();
        }
    }

    pub async fn publish_count(&self) -> u64 {
        self.get("/mock/state").await["publish_count"]
            .as_u64()
            .unwrap()
    }

    /// A real one does not tell.
    pub async fn is_idle(&self) -> bool {
        self.is_real() || self.get("/mock/state").await["pending_deliveries"] == 0
    }

    pub async fn destinations(&self) -> Vec<String> {
        let mut ids = Vec::new();
        for (principal, _) in PRINCIPALS {
            let listed = self
                .get(&format!("/tenants/mcp_{principal}/destinations"))
                .await;
            ids.extend(
                listed
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|one| one["id"].to_string()),
            );
        }
        ids
    }

    async fn get(&self, path: &str) -> Value {
        let request = self.http.get(format!("{}{path}", self.url));
        let response = request.bearer_auth(&self.key).send().await.unwrap();
        response.error_for_status().unwrap().json().await.unwrap()
    }
}

/// Cargo names only this package's binaries. `cargo test --workspace` puts the other beside them.
async fn binary() -> PathBuf {
    let path = Path::new(env!("CARGO_BIN_EXE_mcp-outpost"))
        .with_file_name(format!("mock-outpost{EXE_SUFFIX}"));
    if !path.exists() {
        let mut build = Command::new(env!("CARGO"));
        build.args(["build", "--package", "mock-outpost"]);
        build.args((!cfg!(debug_assertions)).then_some("--release"));
        assert!(build.status().await.unwrap().success());
    }
    path
}

//! The real binary, for what only a process can show: signals, crashes, exit codes and output.

use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::{Agent, Reply, TestApp, http, within_patience};

/// `mcp-outpost`, in `directory`, with none of our settings from the environment. It dies with the test.
pub fn command(directory: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mcp-outpost"));
    for (name, _) in
        std::env::vars().filter(|(name, _)| name.starts_with("MCP_") || name.starts_with("OTEL_"))
    {
        command.env_remove(name);
    }
    command
        .current_dir(directory)
        .stdin(Stdio::null())
        .kill_on_drop(true);
    command
}

/// A running `mcp-outpost serve`.
pub struct Served {
    pub mcp_url: String,
    pub internal_url: String,
    child: Child,
    log: PathBuf,
}

impl TestApp {
    /// `serve` with this app's file, settings and Outpost.
    pub fn serve_command(&self) -> Command {
        let mut command = command(self.directory.path());
        command
            .arg("serve")
            .arg("--config")
            .arg(self.config_file())
            .envs(self.environment());
        command
    }

    pub async fn serve(&self) -> Served {
        Served::start(self.serve_command(), self.directory.path()).await
    }
}

impl Served {
    pub async fn start(command: Command, directory: &Path) -> Self {
        Self::try_start(command, directory).await.unwrap()
    }

    pub async fn try_start(mut command: Command, directory: &Path) -> Result<Self, String> {
        let log = directory.join(format!("serve-{}.log", rand::random::<u32>()));
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(std::fs::File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        let mut next_url = async || {
            let line = within_patience("the server to start", lines.next_line())
                .await
                .unwrap();
            let url = line.map(|line| line.rsplit(' ').next().unwrap().to_owned());
            url.ok_or_else(|| {
                format!(
                    "it did not start: {}",
                    std::fs::read_to_string(&log).unwrap()
                )
            })
        };
        let (mcp_url, internal_url) = (
            next_url().await?,
            next_url().await?.replace("/v1/events", ""),
        );
        Ok(Self {
            mcp_url,
            internal_url,
            child,
            log,
        })
    }

    pub fn draft(&self, name: &str) -> Agent {
        Agent::new(self.mcp_url.clone()).token(&format!("{name}-token"))
    }

    pub async fn publish(&self, event: Value) {
        Reply::of(
            http()
                .post(format!("{}/v1/events", self.internal_url))
                .json(&event),
        )
        .await
        .expect(202);
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.child.id().unwrap()
    }

    /// By name, such as `TERM`.
    pub async fn signal(&self, name: &str) {
        let sent = Command::new("sh")
            .arg("-c")
            .arg(format!("kill -{name} {}", self.pid()))
            .status();
        assert!(sent.await.unwrap().success());
    }

    pub async fn exit(&mut self) -> ExitStatus {
        within_patience("the server to exit", self.child.wait())
            .await
            .unwrap()
    }

    pub async fn kill(&mut self) {
        self.child.kill().await.unwrap();
    }
}

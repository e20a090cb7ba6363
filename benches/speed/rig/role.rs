//! The servers that the benchmark's own executable becomes, so that each has a process to itself.

use axum::Json;
use axum::http::StatusCode;
use axum::routing::post;
use axum::serve::ListenerExt;
use mock_outpost::{MockOutpost, Options};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::process::Command;
use url::Url;

use super::bare_pusher;
use super::outpost::MOCK_KEY;
use super::process::Process;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Role {
    MockOutpost,
    /// Parses an event and answers as we do, with no check and no store.
    BareRoute,
    BarePusher,
}

impl Role {
    pub fn command(self) -> anyhow::Result<Command> {
        let name = match self {
            Self::MockOutpost => "mock-outpost",
            Self::BareRoute => "bare-route",
            Self::BarePusher => "bare-pusher",
        };
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["--role", name]);
        Ok(command)
    }

    pub async fn start(self) -> anyhow::Result<(Process, Url)> {
        let mut process = Process::spawn(&mut self.command()?)?;
        let url = process.announced_url().await?;
        Ok((process, url))
    }

    #[tokio::main]
    pub async fn play(self) -> anyhow::Result<()> {
        match self {
            Self::MockOutpost => {
                let outpost = MockOutpost::start(Options::new(MOCK_KEY)).await?;
                println!("{}", outpost.url());
                std::future::pending().await
            }
            Self::BareRoute => {
                let listener = TcpListener::bind("127.0.0.1:0").await?;
                println!("http://{}/v1/events", listener.local_addr()?);
                let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
                let router = axum::Router::new().route("/v1/events", post(accept));
                Ok(axum::serve(listener, router).await?)
            }
            Self::BarePusher => bare_pusher::serve(),
        }
    }
}

async fn accept(Json(event): Json<Value>) -> (StatusCode, Json<Value>) {
    let accepted = json!({ "id": event["id"], "duplicate": false });
    (StatusCode::ACCEPTED, Json(accepted))
}

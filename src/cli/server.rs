//! The client for a running server's internal API. A SQLite store admits one process, so commands ask it.

use std::time::Duration;

use anyhow::anyhow;
use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::configuration::ConfigFlag;
use super::terminal::printable;
use super::usage::http_url;
use crate::config::reachable;

const TIMEOUT: Duration = Duration::from_mins(1);

#[derive(clap::Args)]
#[command(next_help_heading = "Finding the server")]
pub struct ServerFlags {
    #[command(flatten)]
    config: ConfigFlag,
    /// The server's internal port, such as http://10.0.0.5:8081. No configuration is read then
    #[arg(long, value_name = "URL", value_parser = http_url, global = true)]
    server: Option<Url>,
    /// The server's internal.token
    #[arg(
        long,
        env = "MCP_OUTPOST_INTERNAL__TOKEN",
        hide_env_values = true,
        global = true
    )]
    token: Option<String>,
}

pub struct Server {
    http: reqwest::Client,
    base: Url,
    token: Option<SecretString>,
}

/// The server's problem document. The request changed nothing.
#[derive(Debug, Deserialize, thiserror::Error)]
#[error("{}", printable(self.describe()))]
pub struct Refusal {
    pub detail: String,
    pub pointer: Option<String>,
}

impl ServerFlags {
    pub fn connect(&self) -> anyhow::Result<Server> {
        let (base, configured) = match &self.server {
            Some(url) => (url.clone(), None),
            None => {
                let internal = self.config.internal()?;
                let url = format!("http://{}", reachable(internal.listen));
                (url.parse()?, internal.token)
            }
        };
        let given = self.token.as_deref().map(|token| token.trim().into());
        Ok(Server {
            http: crate::http::client_for(&base).timeout(TIMEOUT).build()?,
            token: given.or(configured),
            base,
        })
    }
}

impl Server {
    /// A request to a route under `/v1`. Each segment is escaped.
    pub fn request(&self, method: Method, segments: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().push("v1").extend(segments);
        }
        let request = self.http.request(method, url);
        match &self.token {
            Some(token) => request.bearer_auth(token.expose_secret()),
            None => request,
        }
    }

    pub async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> anyhow::Result<T> {
        let origin = self.base.origin().ascii_serialization();
        let response = request.send().await.map_err(|error| {
            let hint = if error.is_connect() {
                ". Start `mcp-outpost serve`, or say where it runs with --config or --server"
            } else {
                ""
            };
            let error = anyhow::Error::from(error);
            anyhow!("no answer from {origin}: {}{hint}", error.root_cause())
        })?;
        let status = response.status();
        let body = response.bytes().await?;
        let stranger =
            |_| anyhow!("{origin} answered {status}, and not as mcp-outpost's internal port does");
        if status.is_success() {
            return serde_json::from_slice(&body).map_err(stranger);
        }
        let mut refusal: Refusal = serde_json::from_slice(&body).map_err(stranger)?;
        if status == StatusCode::UNAUTHORIZED {
            refusal.detail = format!("{origin} wants its internal.token; pass --token or --config");
        }
        Err(refusal.into())
    }
}

impl Refusal {
    fn describe(&self) -> String {
        match self.pointer.as_deref() {
            None | Some("") => self.detail.clone(),
            Some(pointer) => format!("{pointer}: {}", self.detail),
        }
    }
}

//! The client for a running server's internal API. A SQLite store admits one process, so commands ask it.

use std::time::Duration;

use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::configuration::{ConfigFlag, environment};
use super::terminal::printable;
use super::usage::http_url;
use crate::config::{Document, reachable};

const TIMEOUT: Duration = Duration::from_mins(1);

#[derive(clap::Args)]
#[command(next_help_heading = "Finding the server")]
pub struct ServerFlags {
    #[command(flatten)]
    config: ConfigFlag,
    /// The server's internal port, such as http://10.0.0.5:8081. No configuration is read then
    #[arg(long, value_name = "URL", value_parser = http_url, global = true)]
    server: Option<Url>,
    /// The server's internal.token, or one of its internal.tokens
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

/// A request that did not succeed.
#[derive(Debug, thiserror::Error)]
#[error("{}", printable(self.describe()))]
pub struct Failure {
    pub detail: String,
    /// The field at fault, where the server names one.
    pub pointer: Option<String>,
    /// Only a 4xx, or a request that never left, is sure to have changed nothing.
    pub may_have_acted: bool,
}

#[derive(Deserialize)]
struct Problem {
    detail: String,
    pointer: Option<String>,
}

impl ServerFlags {
    pub fn connect(&self) -> anyhow::Result<Server> {
        let document = match self.server {
            Some(_) => Document::default(),
            None => self.config.source().read()?,
        };
        let base = match &self.server {
            Some(url) => url.clone(),
            None => {
                let listen = document.internal_address(environment())?;
                format!("http://{}", reachable(listen)).parse()?
            }
        };
        let token = match &self.token {
            Some(given) => Some(given.trim().into()),
            None => {
                let settings = document.internal_settings(environment())?;
                let token = settings.all_tokens().next();
                token.and_then(|token| token.values().into_iter().next())
            }
        };
        Ok(Server {
            http: crate::http::client_for(&base).timeout(TIMEOUT).build()?,
            token,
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

    pub async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Failure> {
        let origin = self.base.origin().ascii_serialization();
        let unanswered = |error| Failure::unanswered(&origin, error);
        let response = request.send().await.map_err(unanswered)?;
        let status = response.status();
        let body = response.bytes().await.map_err(unanswered)?;
        let failure = |detail, pointer| Failure {
            detail,
            pointer,
            may_have_acted: !status.is_client_error(),
        };
        let stranger = |_| {
            let detail =
                format!("{origin} answered {status}, and not as mcp-outpost's internal port does");
            failure(detail, None)
        };
        if status.is_success() {
            return serde_json::from_slice(&body).map_err(stranger);
        }
        let Problem {
            mut detail,
            pointer,
        } = serde_json::from_slice(&body).map_err(stranger)?;
        if status == StatusCode::UNAUTHORIZED {
            detail = format!("{origin} wants its internal.token; pass --token or --config");
        }
        Err(failure(detail, pointer))
    }
}

impl Failure {
    fn unanswered(origin: &str, error: reqwest::Error) -> Self {
        let may_have_acted = !(error.is_connect() || error.is_builder());
        let hint = if error.is_connect() {
            ". Start `mcp-outpost serve`, or say where it runs with --config or --server"
        } else {
            ""
        };
        let error = anyhow::Error::from(error);
        Self {
            detail: format!("no answer from {origin}: {}{hint}", error.root_cause()),
            pointer: None,
            may_have_acted,
        }
    }

    fn describe(&self) -> String {
        match self.pointer.as_deref() {
            None | Some("") => self.detail.clone(),
            Some(pointer) => format!("{pointer}: {}", self.detail),
        }
    }
}

//! One exchange with the upstream. Its answer is handed on as it arrives, and dropping that hangs up.

use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::Response;
use bytes::Bytes;
use reqwest::redirect::Policy;
use url::Url;

use super::headers;
use crate::http;
use crate::mcp::reply::Refusal;
use crate::metrics::Calls;
use crate::protocol::RpcError;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Node.js and uvicorn close an idle connection after 5 seconds and gunicorn after 2. A request that crossed
/// with the close would fail, and a tool call cannot be sent twice.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Link {
    client: reqwest::Client,
    pub calls: Calls,
}

/// Clients are told which of these it was, and never the upstream's address.
#[derive(Debug, thiserror::Error)]
pub enum Unreachable {
    #[error("The MCP server behind this endpoint cannot be reached. Events still work")]
    Down,
    #[error("The MCP server behind this endpoint did not answer in time. Events still work")]
    Silent,
    #[error("The MCP server behind this endpoint sent an answer that cannot be read")]
    Unreadable,
    #[error("server.upstream leads back to this server")]
    Loop,
    #[error("This server is shutting down. Try again")]
    Stopping,
}

impl Link {
    pub fn new(url: &Url, calls: Calls) -> reqwest::Result<Self> {
        let client = http::client_for(url)
            .redirect(Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .build()?;
        Ok(Self { client, calls })
    }

    pub async fn send(
        &self,
        url: Url,
        parts: &Parts,
        body: Bytes,
    ) -> Result<Response, Unreachable> {
        if headers::came_through_us(&parts.headers) {
            return Err(Unreachable::Loop);
        }
        let request = self.client.request(parts.method.clone(), url);
        let sent = request.headers(headers::onward(parts)).body(body).send();
        let has_failed = |sent: &reqwest::Result<reqwest::Response>| {
            sent.as_ref()
                .ok()
                .is_none_or(|answer| is_from_a_gateway(answer.status()))
        };
        let answer = self
            .calls
            .measure(sent, has_failed)
            .await
            .map_err(|error| {
                let error = anyhow::Error::from(error.without_url());
                tracing::warn!(
                    error = format!("{error:#}"),
                    "server.upstream cannot be reached"
                );
                Unreachable::Down
            })?;
        if answer.status().is_redirection() && answer.status() != StatusCode::NOT_MODIFIED {
            tracing::warn!("server.upstream answered with a redirect. Set it to the final URL");
        }
        if is_from_a_gateway(answer.status()) {
            tracing::warn!(status = %answer.status(), "server.upstream is down behind its gateway");
        }
        let head = (answer.status(), headers::end_to_end(answer.headers()));
        let mut response = Response::new(Body::new(reqwest::Body::from(answer)));
        (*response.status_mut(), *response.headers_mut()) = head;
        Ok(response)
    }
}

/// What a load balancer says for a server that is down.
pub fn is_from_a_gateway(status: StatusCode) -> bool {
    matches!(status.as_u16(), 502..=504)
}

impl Unreachable {
    pub fn refusal(&self) -> Refusal {
        let status = match self {
            Self::Down | Self::Unreadable => StatusCode::BAD_GATEWAY,
            Self::Silent => StatusCode::GATEWAY_TIMEOUT,
            Self::Loop => StatusCode::LOOP_DETECTED,
            Self::Stopping => StatusCode::SERVICE_UNAVAILABLE,
        };
        Refusal::new(status, RpcError::INTERNAL, self.to_string())
    }
}

//! `server.upstream`: standing in front of an existing MCP server.
//!
//! `events/*` go on to our own endpoint, with our sign-in, and so do our tools where they are offered.
//! Everything else is the upstream's to answer or refuse.

mod handshake;
mod headers;
mod link;
mod metadata;
mod rewrite;
mod scopes;
mod tools;

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use bytes::Bytes;
use futures_util::StreamExt;
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};
use tracing::Instrument;
use url::Url;

use self::handshake::Discovered;
use self::link::{Link, Unreachable};
use super::reply::Refusal;
use super::sign_in::METADATA_PATH;
use crate::protocol::{TraceParent, json, limits};
use crate::services::Services;
use crate::{http, traces};

const OURS: &str = "events/";

pub struct Upstream {
    url: Url,
    link: Link,
    services: Services,
    discovered: Mutex<Discovered>,
}

/// As much of a message as decides where it goes.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Heading<'a> {
    id: Value,
    method: String,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

impl Heading<'_> {
    /// `None` unless it is of that type.
    fn param<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let params: HashMap<String, &RawValue> = serde_json::from_str(self.params?.get()).ok()?;
        serde_json::from_str(params.get(name)?.get()).ok()
    }

    fn traceparent(&self) -> Option<TraceParent> {
        TraceParent::parse(self.param::<Value>("_meta")?[TraceParent::NAME].as_str()?)
    }
}

impl Upstream {
    pub fn new(url: &Url, services: Services) -> reqwest::Result<Self> {
        Ok(Self {
            url: url.clone(),
            link: Link::new(url, services.metrics.requests.upstream.clone())?,
            services,
            discovered: Mutex::default(),
        })
    }

    /// The middleware. `ours` is the endpoint as it is with no upstream.
    pub async fn route(
        State(upstream): State<Arc<Self>>,
        request: Request,
        ours: Next,
    ) -> Result<Response, Refusal> {
        if request.uri().path().starts_with(METADATA_PATH) {
            return Ok(upstream.resource_metadata(request, ours).await);
        }
        let (parts, body) = request.into_parts();
        let named_method = parts.headers.get("mcp-method");
        if named_method.is_some_and(|method| method.as_bytes().starts_with(OURS.as_bytes())) {
            return Ok(answer(ours, parts, body).await);
        }
        let timeout = upstream.services.settings.limits.request_timeout;
        let body = http::read_body(body, limits::PROXIED_REQUEST_BYTES, timeout).await?;
        // What we cannot read, the upstream may.
        let heading: Heading = serde_json::from_slice(json::without_bom(&body)).unwrap_or_default();
        let body = body.clone();
        if heading.method.starts_with(OURS) || upstream.is_our_tool(&heading) {
            return Ok(answer(ours, parts, body.into()).await);
        }
        let method = (upstream.services.metrics.requests).method_name(&heading.method);
        let parent = (heading.traceparent()).or_else(|| TraceParent::in_headers(&parts.headers));
        let forwarded = upstream.forward(parts, body, &heading, ours);
        (forwarded
            .instrument(traces::serving(method, parent.as_ref()))
            .await)
            .map_err(|unreachable| unreachable.refusal().answering(&heading.id))
    }

    async fn forward(
        self: Arc<Self>,
        parts: Parts,
        body: Bytes,
        heading: &Heading<'_>,
        ours: Next,
    ) -> Result<Response, Unreachable> {
        match heading.method.as_str() {
            "tools/list" if self.offers_tool() => self.list_tools(parts, body, heading, ours).await,
            "server/discover" => self.discover(parts, body, ours).await,
            "initialize" => self.initialize(&parts, body).await,
            "subscriptions/listen" => self.pass_endless(&parts, body).await,
            _ if parts.method == Method::GET => self.pass_endless(&parts, body).await,
            _ if parts.method == Method::OPTIONS => Ok(self.preflight(parts, ours).await),
            _ => self.pass(&parts, body).await,
        }
    }

    fn offers_tool(&self) -> bool {
        self.services.settings.server.upstream_get_events
    }

    fn scopes(&self) -> &[String] {
        let oauth = self.services.settings.auth.oauth.as_ref();
        oauth.map_or(&[], |oauth| &oauth.scopes)
    }

    fn is_our_tool(&self, call: &Heading) -> bool {
        call.method == "tools/call"
            && self.offers_tool()
            && call
                .param::<String>("name")
                .is_some_and(|name| super::tools::NAMES.contains(&&*name))
    }

    fn deadline(&self) -> Instant {
        Instant::now() + self.services.settings.limits.request_timeout
    }

    async fn in_time(
        &self,
        exchange: impl Future<Output = Result<Response, Unreachable>>,
    ) -> Result<Response, Unreachable> {
        timeout_at(self.deadline(), exchange).await.map_err(|_| {
            tracing::warn!("server.upstream did not answer within limits.request_timeout");
            self.link.calls.count_failure();
            Unreachable::Silent
        })?
    }

    /// With no time limit: how long a tool may take is between the client and the upstream.
    async fn pass(&self, parts: &Parts, body: Bytes) -> Result<Response, Unreachable> {
        let mut url = self.url.clone();
        if let Some(theirs) = parts.uri.query() {
            let query: Vec<_> = self.url.query().into_iter().chain([theirs]).collect();
            url.set_query(Some(&query.join("&")));
        }
        let mut response = self.link.send(url, parts, body).await?;
        scopes::add_to_challenges(response.headers_mut(), self.scopes());
        Ok(response)
    }

    /// A page must pass this before it can ask for events, which go on while the upstream is down.
    async fn preflight(&self, parts: Parts, ours: Next) -> Response {
        match self.in_time(self.pass(&parts, Bytes::new())).await {
            Ok(theirs) => theirs,
            Err(_) => answer(ours, parts, Body::empty()).await,
        }
    }

    /// A stream that only its client would end must not hold up a shutdown.
    async fn pass_endless(&self, parts: &Parts, body: Bytes) -> Result<Response, Unreachable> {
        let stopping = self.services.stopping.clone();
        let response = stopping.run_until_cancelled(self.pass(parts, body)).await;
        let response = response.ok_or(Unreachable::Stopping)??;
        if response.status() != StatusCode::OK || !headers::is_event_stream(response.headers()) {
            return Ok(response);
        }
        let stopped = stopping.cancelled_owned();
        Ok(response.map(|body| Body::from_stream(body.into_data_stream().take_until(stopped))))
    }
}

/// A session is the upstream's, and means nothing to a subscription.
async fn answer(ours: Next, mut parts: Parts, body: Body) -> Response {
    parts.headers.remove("mcp-session-id");
    ours.run(Request::from_parts(parts, body)).await
}

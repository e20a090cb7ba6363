//! Streamable HTTP in both protocol eras: stateless on 2026-07-28, with a session before it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use reqwest::{
    RequestBuilder, StatusCode,
    header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderValue},
    redirect,
};
use serde_json::{Value, json};
use url::Url;

use super::{ClientError, reply::Reply};
use crate::config::is_loopback;

const REVISION: &str = "2026-07-28";
const LEGACY_REVISION: &str = "2025-11-25";
const EXTENSION: &str = "io.modelcontextprotocol/events";
const CLIENT_NAME: &str = "mcp-outpost";
const CLIENT_VERSION: &str = env!("CARGO_PKG_VERSION");
const CALL_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Transport {
    http: reqwest::Client,
    url: Url,
    next_id: Arc<AtomicU64>,
    era: Era,
    draft: bool,
}

#[derive(Clone)]
enum Era {
    Stateless,
    /// Empty until the next request opens a session.
    Legacy(Arc<Mutex<Option<Session>>>),
}

#[derive(Clone)]
struct Session {
    revision: String,
    id: Option<String>,
}

impl Transport {
    pub async fn connect(url: Url, token: Option<String>) -> Result<Self, ClientError> {
        let mut transport = Self {
            http: http_client(&url, token)?,
            url,
            next_id: Arc::new(AtomicU64::new(1)),
            era: Era::Stateless,
            draft: false,
        };
        match in_time(transport.discover()).await {
            Ok(found) => require_events(&found, REVISION)?,
            Err(error @ (ClientError::Connection(_) | ClientError::Unauthorized)) => {
                return Err(error);
            }
            // Older servers refuse an unknown method or revision in many ways.
            Err(_) => {
                let session = in_time(transport.initialize()).await?;
                transport.era = Era::Legacy(Arc::new(Mutex::new(Some(session))));
            }
        }
        Ok(transport)
    }

    pub fn become_draft(&mut self) {
        self.draft = true;
        // The session that is open has declared the extension.
        if let Era::Legacy(session) = &mut self.era {
            *session = Arc::default();
        }
    }

    pub async fn send(
        &self,
        method: &str,
        mut params: Value,
        routing: HeaderMap,
    ) -> Result<Reply, ClientError> {
        let routing = if self.draft {
            HeaderMap::new()
        } else {
            routing
        };
        let Era::Legacy(current) = &self.era else {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": REVISION,
                "io.modelcontextprotocol/clientInfo": client_info(),
                "io.modelcontextprotocol/clientCapabilities": self.capabilities(),
            });
            let request = self.request(method, &params).headers(routing);
            let request = request.header("mcp-protocol-version", REVISION);
            return Reply::read(request.send().await?).await;
        };

        let request = || self.request(method, &params).headers(routing.clone());
        let known = current.lock().clone();
        if let Some(session) = known {
            let response = session.mark(request()).send().await?;
            // A server that forgot the session should answer 404, and many answer 400.
            let forgotten = [StatusCode::NOT_FOUND, StatusCode::BAD_REQUEST];
            if session.id.is_none() || !forgotten.contains(&response.status()) {
                return Reply::read(response).await;
            }
        }
        let session = self.initialize().await?;
        *current.lock() = Some(session.clone());
        Reply::read(session.mark(request()).send().await?).await
    }

    async fn discover(&self) -> Result<Value, ClientError> {
        let reply = self.send("server/discover", json!({}), HeaderMap::new());
        reply.await?.result().await
    }

    async fn initialize(&self) -> Result<Session, ClientError> {
        let params = json!({
            "protocolVersion": LEGACY_REVISION,
            "capabilities": self.capabilities(),
            "clientInfo": client_info(),
        });
        let reply = Reply::read(self.request("initialize", &params).send().await?).await?;
        let id = reply.session_id.clone();
        let result: Value = reply.result().await?;
        let revision = result["protocolVersion"].as_str();
        let revision = revision.unwrap_or(LEGACY_REVISION).to_owned();
        require_events(&result, &revision)?;

        let session = Session { revision, id };
        let method = "notifications/initialized";
        let notification = self.post(method, &json!({"jsonrpc": "2.0", "method": method}));
        session.mark(notification).send().await?;
        Ok(session)
    }

    fn request(&self, method: &str, params: &Value) -> RequestBuilder {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let body = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        self.post(method, &body)
    }

    fn post(&self, method: &str, body: &Value) -> RequestBuilder {
        self.http
            .post(self.url.clone())
            .header(ACCEPT, "application/json, text/event-stream")
            .header("mcp-method", method)
            .json(body)
    }

    fn capabilities(&self) -> Value {
        if self.draft {
            json!({})
        } else {
            json!({"extensions": {EXTENSION: {}}})
        }
    }
}

impl Session {
    fn mark(&self, request: RequestBuilder) -> RequestBuilder {
        let request = request.header("mcp-protocol-version", &self.revision);
        match &self.id {
            Some(id) => request.header("mcp-session-id", id),
            None => request,
        }
    }
}

/// Bounds one call. The HTTP client has no timeout of its own, because a stream has no end.
pub async fn in_time<T>(
    call: impl Future<Output = Result<T, ClientError>>,
) -> Result<T, ClientError> {
    within(CALL_TIMEOUT, call).await
}

pub async fn within<T>(
    limit: Duration,
    call: impl Future<Output = Result<T, ClientError>>,
) -> Result<T, ClientError> {
    tokio::time::timeout(limit, call)
        .await
        .map_err(|_| ClientError::Connection(format!("nothing came for {limit:?}")))?
}

fn http_client(url: &Url, token: Option<String>) -> Result<reqwest::Client, ClientError> {
    let mut headers = HeaderMap::new();
    if let Some(token) = token.as_deref().map(str::trim).filter(|t| !t.is_empty()) {
        let mut bearer = HeaderValue::try_from(format!("Bearer {token}"))
            .map_err(|_| ClientError::MalformedToken)?;
        bearer.set_sensitive(true);
        headers.insert(AUTHORIZATION, bearer);
    }
    let mut builder = reqwest::Client::builder()
        .user_agent(format!("{CLIENT_NAME}/{CLIENT_VERSION}"))
        .default_headers(headers)
        // A redirect would carry the signing secret to a place that the user did not name.
        .redirect(redirect::Policy::none());
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    Ok(builder.build()?)
}

fn client_info() -> Value {
    json!({"name": CLIENT_NAME, "version": CLIENT_VERSION})
}

fn require_events(handshake: &Value, revision: &str) -> Result<(), ClientError> {
    let capabilities = &handshake["capabilities"];
    if capabilities["extensions"][EXTENSION].is_object() || capabilities["events"].is_object() {
        Ok(())
    } else {
        Err(ClientError::NoEvents(revision.to_owned()))
    }
}

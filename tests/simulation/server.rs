//! Starting the server, calling it, and starting it again after a crash.

use std::path::PathBuf;
use std::sync::Arc;

use axum::body::Body;
use axum::http::{Method, Request, Response};
use http_body_util::BodyExt;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use mcp_outpost::app::{Core, Surroundings};
use mcp_outpost::clock::Clock;
use mcp_outpost::config::Source;
use mcp_outpost::http::Peer;
use mcp_outpost::store::Store;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::model::Catalog;
use crate::world::World;

pub const OUTPOST_KEY: &str = "outpost-key";

pub struct Server {
    world: Arc<World>,
    pub clock: Clock,
    settings: String,
    directory: TempDir,
    core: Option<Core>,
}

impl Server {
    pub fn new(world: Arc<World>, settings: String) -> Self {
        Self {
            // In memory where that can be had, since syncing a disk would take most of the time.
            directory: TempDir::new_in("/dev/shm")
                .or_else(|_| TempDir::new())
                .unwrap(),
            clock: Clock::default(),
            core: None,
            world,
            settings,
        }
    }

    pub fn store_file(&self) -> PathBuf {
        self.directory.path().join("store.db")
    }

    fn config_file(&self) -> PathBuf {
        self.directory.path().join("mcp-outpost.toml")
    }

    pub fn write_catalog(&self, catalog: Catalog) {
        std::fs::write(
            self.config_file(),
            format!("{}\n{}", self.settings, catalog.toml()),
        )
        .unwrap();
    }

    pub fn core(&self) -> &Core {
        self.core.as_ref().unwrap()
    }

    pub fn has_crashed(&self) -> bool {
        self.world.state.lock().server.has_crashed
    }

    /// Also after a crash during the start.
    pub async fn start(&mut self) {
        while self.core.is_none() || self.has_crashed() {
            if let Some(store) = self.core.take().map(|core| core.services.store.clone()) {
                store.close().await;
            }
            let incarnation = {
                let (state, now) = (&mut *self.world.state.lock(), self.world.elapsed());
                state.wire.shares = Default::default();
                state.wire.taken.clear();
                state.wire.doubts.push(now);
                (state.server.has_crashed, state.server.incarnation) =
                    (false, state.server.incarnation + 1);
                state.server.incarnation
            };
            self.world.note(None, None, "the server starts");
            match self.try_to_start(incarnation).await {
                Ok(core) => self.core = Some(core),
                Err(error) => assert!(self.has_crashed(), "{error:#}"),
            }
        }
    }

    async fn try_to_start(&self, incarnation: usize) -> anyhow::Result<Core> {
        let source = Source::File(self.config_file());
        let document = source.read()?;
        let (settings, catalog) = (document.settings([])?, document.catalog()?);
        let store = Store::open(&settings.store.url, self.clock.clone()).await?;
        let surroundings = Surroundings {
            store: store.clone(),
            clock: self.clock.clone(),
            outpost_url: format!("http://outpost-{incarnation}.test/api/v1").parse()?,
            outpost_key: OUTPOST_KEY.into(),
            mcp_address: ([127, 0, 0, 1], 8080).into(),
            max_agent_connections: 100,
        };
        let started = Core::start(settings, catalog, source, surroundings).await;
        if started.is_err() {
            store.close().await;
        }
        started
    }

    /// The status of the answer. `None` if the server crashed before it was given.
    pub async fn post(&self, path: &str, body: &Value) -> Option<u16> {
        let response = call(&self.core().internal, Request::post(path), body).await;
        (!self.has_crashed()).then_some(response.status().as_u16())
    }

    /// The answer to a request with no body, or null if the server crashed before it was given.
    pub async fn send(&self, method: Method, path: &str) -> Value {
        let request = Request::builder().method(method).uri(path);
        self.read(call(&self.core().internal, request, &Value::Null).await)
            .await
    }

    pub async fn open(
        &self,
        principal: usize,
        is_final: bool,
        method: &str,
        mut params: Value,
    ) -> Response<Body> {
        let extensions = if is_final {
            json!({ "io.modelcontextprotocol/events": {} })
        } else {
            json!({})
        };
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": { "extensions": extensions },
        });
        let mut request = Request::post("/mcp")
            .header("authorization", format!("Bearer p{principal}-token"))
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", "2026-07-28")
            .header("mcp-method", method);
        if is_final {
            request = request.header("mcp-name", params["name"].as_str().unwrap());
        }
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        call(&self.core().agents, request, &message).await
    }

    /// The JSON-RPC answer, or null if the server crashed before it was given.
    pub async fn ask(
        &self,
        principal: usize,
        is_final: bool,
        method: &str,
        params: Value,
    ) -> Value {
        self.read(self.open(principal, is_final, method, params).await)
            .await
    }

    async fn read(&self, response: Response<Body>) -> Value {
        let body = response.into_body().collect().await.unwrap().to_bytes();
        if self.has_crashed() {
            Value::Null
        } else {
            serde_json::from_slice(&body).unwrap()
        }
    }
}

async fn call(
    router: &axum::Router,
    request: axum::http::request::Builder,
    body: &Value,
) -> Response<Body> {
    let request = request
        .header("host", "127.0.0.1")
        .header("content-type", "application/json")
        .extension(Peer([127, 0, 0, 1].into()));
    let request = request.body(Body::from(body.to_string())).unwrap();
    let Ok(response) = TowerToHyperService::new(router.clone()).call(request).await;
    response
}

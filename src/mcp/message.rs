//! One incoming JSON-RPC message.

use axum::http::header::USER_AGENT;
use axum::http::{HeaderMap, StatusCode};
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::reply::Refusal;
use crate::auth::Caller;
use crate::protocol::{
    ClientSignals, Dialect, EXTENSION, EventsError, RpcError, TraceParent, json, limits,
    parse_params,
};

pub const NAME_HEADER: &str = "mcp-name";

/// Who sent a message, and how to answer them.
#[derive(Clone)]
pub struct Asker {
    pub caller: Caller,
    pub dialect: Dialect,
}

pub struct Message {
    bytes: Bytes,
    json: Value,
}

impl Message {
    pub fn parse(body: Bytes) -> Result<Self, Refusal> {
        let bad = |code, message: String| Refusal::new(StatusCode::BAD_REQUEST, code, message);
        let bytes = body.slice_ref(json::without_bom(&body));
        if json::depth(&bytes) > limits::JSON_DEPTH {
            return Err(bad(
                RpcError::INVALID_REQUEST,
                format!("JSON may nest at most {} deep", limits::JSON_DEPTH),
            ));
        }
        let json: Value = serde_json::from_slice(&bytes).map_err(|error| {
            let problem = match json::pointer_to_failure(&bytes).as_str() {
                "" => format!("The body is not JSON: {error}"),
                pointer => format!("The body is not JSON: {error}, in {pointer}"),
            };
            bad(RpcError::PARSE, problem)
        })?;
        if !json.is_object() {
            return Err(bad(
                RpcError::INVALID_REQUEST,
                "Send one JSON-RPC message, as an object".into(),
            ));
        }
        Ok(Self { bytes, json })
    }

    pub fn into_bytes(self) -> Bytes {
        self.bytes
    }

    pub fn id(&self) -> &Value {
        &self.json["id"]
    }

    pub fn is_notification(&self) -> bool {
        self.json.get("id").is_none()
    }

    pub fn is_json_rpc(&self) -> bool {
        let id = self.id();
        self.json["jsonrpc"] == "2.0" && (self.is_notification() || id.is_string() || id.is_i64())
    }

    pub fn traceparent(&self) -> Option<TraceParent> {
        TraceParent::parse(self.params()["_meta"][TraceParent::NAME].as_str()?)
    }

    pub fn method(&self) -> &str {
        self.json["method"].as_str().unwrap_or_default()
    }

    pub fn params(&self) -> &Value {
        &self.json["params"]
    }

    pub fn parse_params<T: DeserializeOwned>(&self) -> Result<T, EventsError> {
        parse_params(Some(self.params()))
    }

    pub fn signals<'a>(&'a self, headers: &'a HeaderMap) -> ClientSignals<'a> {
        let meta = &self.params()["_meta"];
        ClientSignals {
            client_name: meta["io.modelcontextprotocol/clientInfo"]["name"]
                .as_str()
                .unwrap_or_default(),
            user_agent: text(headers, USER_AGENT.as_str()).unwrap_or_default(),
            callback: self.callback(),
            declares_extension: !self.client_capabilities()["extensions"][EXTENSION].is_null(),
            carries_mcp_name: headers.contains_key(NAME_HEADER),
            polls_or_streams: matches!(self.method(), "events/poll" | "events/stream"),
        }
    }

    pub fn callback(&self) -> Option<Url> {
        self.params()["delivery"]["url"].as_str()?.parse().ok()
    }

    pub fn client_capabilities(&self) -> &Value {
        &self.params()["_meta"]["io.modelcontextprotocol/clientCapabilities"]
    }

    pub fn stated_version(&self) -> Option<&str> {
        self.params()["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str()
    }
}

pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

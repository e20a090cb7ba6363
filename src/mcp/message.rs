//! One incoming JSON-RPC message, and the HTTP headers that must agree with it.

use axum::http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use rmcp::model::ProtocolVersion;
use serde_json::Value;

use super::reply::Refusal;
use crate::protocol::{ClientSignals, EXTENSION, RpcError, json, limits};

const VERSION_HEADER: &str = "mcp-protocol-version";
const METHOD_HEADER: &str = "mcp-method";
const NAME_HEADER: &str = "mcp-name";
const JSON: &str = "application/json";
const SSE: &str = "text/event-stream";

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
        let json: Value = serde_json::from_slice(&bytes)
            .map_err(|error| bad(RpcError::PARSE, format!("The body is not JSON: {error}")))?;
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

    pub fn method(&self) -> &str {
        self.json["method"].as_str().unwrap_or_default()
    }

    pub fn params(&self) -> &Value {
        &self.json["params"]
    }

    pub fn signals<'a>(&'a self, headers: &'a HeaderMap) -> ClientSignals<'a> {
        let meta = &self.params()["_meta"];
        ClientSignals {
            client_name: meta["io.modelcontextprotocol/clientInfo"]["name"]
                .as_str()
                .unwrap_or_default(),
            user_agent: text(headers, USER_AGENT.as_str()).unwrap_or_default(),
            callback: self.params()["delivery"]["url"]
                .as_str()
                .and_then(|url| url.parse().ok()),
            declares_extension: !self.client_capabilities()["extensions"][EXTENSION].is_null(),
            carries_mcp_name: headers.contains_key(NAME_HEADER),
            polls_or_streams: matches!(self.method(), "events/poll" | "events/stream"),
        }
    }

    /// Refuses a header that contradicts the body. Unless `strict`, supplies those that real clients leave out.
    pub fn check_headers(&self, headers: &mut HeaderMap, strict: bool) -> Result<(), Refusal> {
        let is_named = matches!(
            self.method(),
            "events/subscribe"
                | "events/unsubscribe"
                | "events/poll"
                | "events/stream"
                | "tools/call"
        );
        let name = self.params()["name"].as_str().filter(|_| is_named);
        let is_required = strict && is_modern(headers) && self.method() != "initialize";
        for (header, expected) in [
            (METHOD_HEADER, self.json["method"].as_str()),
            (NAME_HEADER, name),
        ] {
            let Some(expected) = expected else { continue };
            let mismatch = |problem| {
                Refusal::new(
                    StatusCode::BAD_REQUEST,
                    RpcError::HEADER_MISMATCH,
                    format!("The {header} header {problem}"),
                )
                .answering(self.id())
            };
            if headers
                .get_all(header)
                .iter()
                .any(|value| decode(value).as_deref() != Some(expected.as_bytes()))
            {
                return Err(mismatch("does not match the body"));
            }
            if !headers.contains_key(header) {
                if is_required {
                    return Err(mismatch("is missing"));
                }
                headers.extend(
                    HeaderValue::from_str(expected)
                        .map(|value| (HeaderName::from_static(header), value)),
                );
            }
        }
        if !strict {
            headers.insert(
                ACCEPT,
                HeaderValue::from_static("application/json, text/event-stream"),
            );
        }
        Ok(())
    }

    /// Whether `rmcp` would let this request through. Any other goes to it, for the error that it has for each case.
    pub fn is_well_formed(&self, headers: &HeaderMap) -> bool {
        let media_type =
            text(headers, CONTENT_TYPE.as_str()).and_then(|value| value.split(';').next());
        let accepts = |wanted| {
            headers
                .get_all(ACCEPT)
                .iter()
                .any(|value| value.to_str().is_ok_and(|value| value.contains(wanted)))
        };
        let version = text(headers, VERSION_HEADER);
        let is_known = version.is_none_or(|version| {
            ProtocolVersion::KNOWN_VERSIONS
                .iter()
                .any(|known| known.as_str() == version)
        });
        let states_its_era =
            match self.params()["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str() {
                Some(stated) => {
                    Some(stated) == version
                        && (!is_modern(headers) || self.client_capabilities().is_object())
                }
                None => !is_modern(headers),
            };
        self.json["jsonrpc"] == "2.0"
            && (self.id().is_string() || self.id().is_i64())
            && media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case(JSON))
            && accepts(JSON)
            && accepts(SSE)
            && is_known
            && states_its_era
    }

    fn client_capabilities(&self) -> &Value {
        &self.params()["_meta"]["io.modelcontextprotocol/clientCapabilities"]
    }
}

/// Of revision 2026-07-28 or later, where each request stands alone.
fn is_modern(headers: &HeaderMap) -> bool {
    text(headers, VERSION_HEADER)
        .is_some_and(|version| version >= ProtocolVersion::V_2026_07_28.as_str())
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The transport wraps a value that is not plain ASCII as `=?base64?…?=`.
fn decode(value: &HeaderValue) -> Option<Vec<u8>> {
    match value
        .as_bytes()
        .strip_prefix(b"=?base64?")
        .and_then(|rest| rest.strip_suffix(b"?="))
    {
        Some(encoded) => STANDARD.decode(encoded).ok(),
        None => Some(value.as_bytes().to_vec()),
    }
}

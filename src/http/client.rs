use http_body_util::{BodyExt, Limited};
use reqwest::{Body, ClientBuilder, Response};
use serde::de::DeserializeOwned;
use url::Url;

use crate::config::is_loopback;
use crate::protocol::json;

pub fn client() -> ClientBuilder {
    reqwest::Client::builder().user_agent(concat!("mcp-outpost/", env!("CARGO_PKG_VERSION")))
}

/// For a URL that the operator chose. The environment's proxy applies, except to this machine.
pub fn client_for(url: &Url) -> ClientBuilder {
    let builder = if is_loopback(url) {
        client().no_proxy()
    } else {
        client()
    };
    // Loading the system's authorities costs time and memory that plain http has no use for.
    if url.scheme() == "http" {
        builder.tls_certs_only([])
    } else {
        builder
    }
}

/// Reads no more than `max_bytes`, however much the other side sends.
pub async fn read_json<T: DeserializeOwned>(
    response: Response,
    max_bytes: usize,
) -> anyhow::Result<T> {
    let body = Limited::new(Body::from(response), max_bytes)
        .collect()
        .await
        .map_err(anyhow::Error::from_boxed)?;
    Ok(serde_json::from_slice(json::without_bom(&body.to_bytes()))?)
}

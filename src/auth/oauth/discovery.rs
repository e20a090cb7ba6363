//! Reading what an authorization server publishes.

use std::time::Duration;

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use crate::config::is_tamper_proof;
use crate::http;

const TIMEOUT: Duration = Duration::from_secs(5);
const DOCUMENT_BYTES: usize = 1024 * 1024;

#[derive(Deserialize)]
pub struct ServerMetadata {
    pub issuer: String,
    pub jwks_uri: Option<Url>,
    pub scopes_supported: Option<Vec<String>>,
}

impl ServerMetadata {
    /// By OpenID Connect's document, or else by that of RFC 8414.
    pub async fn fetch(server: &str) -> anyhow::Result<Self> {
        let base: Url = server.parse()?;
        let path = base.path().trim_end_matches('/');
        match get(&base.join(&format!("{path}/.well-known/openid-configuration"))?).await {
            Ok(metadata) => Ok(metadata),
            Err(first) => {
                get(&base.join(&format!("/.well-known/oauth-authorization-server{path}"))?)
                    .await
                    .map_err(|_| first)
            }
        }
    }
}

pub async fn get<T: DeserializeOwned>(url: &Url) -> anyhow::Result<T> {
    ensure!(is_tamper_proof(url), "{url} is not https");
    let client = http::client_for(url)
        .timeout(TIMEOUT)
        .https_only(url.scheme() == "https")
        .build()?;
    let response = client.get(url.clone()).send().await?.error_for_status()?;
    http::read_json(response, DOCUMENT_BYTES)
        .await
        .with_context(|| format!("cannot read {url}"))
}

//! Asking the application.

use std::time::Duration;

use anyhow::Context;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{StatusCode, redirect};
use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

use crate::http;
use crate::protocol::{EventsError, Identity};

const REPLY_BYTES: usize = 64 * 1024;

pub struct Hook {
    http: reqwest::Client,
    url: Url,
}

#[derive(Deserialize)]
struct Holder {
    principal: String,
    claims: Option<Map<String, Value>>,
}

#[derive(Clone, Deserialize)]
pub struct Verdict {
    allow: bool,
    not_found: Option<String>,
}

impl Hook {
    pub fn new(url: Option<&Url>, timeout: Duration) -> reqwest::Result<Option<Self>> {
        let Some(url) = url else { return Ok(None) };
        let http = http::client_for(url)
            .redirect(redirect::Policy::none())
            .timeout(timeout)
            .build()?;
        Ok(Some(Self {
            http,
            url: url.clone(),
        }))
    }

    /// `None` when the application does not know the credential.
    pub async fn who_holds(&self, authorization: &HeaderValue) -> anyhow::Result<Option<Identity>> {
        let request = self
            .http
            .get(self.url.clone())
            .header(AUTHORIZATION, authorization);
        let response = request.send().await.map_err(reqwest::Error::without_url)?;
        if matches!(
            response.status(),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN
        ) {
            return Ok(None);
        }
        let Holder { principal, claims } = answer(response).await?;
        let identity = Identity::signed_in(&principal, claims.unwrap_or_default());
        identity
            .with_context(|| format!("its principal {}", Identity::PRINCIPAL_RULE))
            .map(Some)
    }

    pub async fn verdict(&self, question: &Value) -> anyhow::Result<Verdict> {
        let request = self.http.post(self.url.clone()).json(question);
        answer(request.send().await.map_err(reqwest::Error::without_url)?).await
    }
}

async fn answer<T: serde::de::DeserializeOwned>(response: reqwest::Response) -> anyhow::Result<T> {
    anyhow::ensure!(
        response.status().is_success(),
        "it answered {}",
        response.status()
    );
    // As a map first, or an array would pass for the fields in order. The parser's message could quote the reply.
    http::read_json::<Map<String, Value>>(response, REPLY_BYTES)
        .await
        .ok()
        .and_then(|fields| serde_json::from_value(fields.into()).ok())
        .context("its answer is not the JSON that the docs describe")
}

impl Verdict {
    pub fn into_result(self) -> Result<(), EventsError> {
        match self {
            Self { allow: true, .. } => Ok(()),
            Self {
                not_found: Some(kind),
                ..
            } => Err(EventsError::not_found(kind)),
            Self {
                not_found: None, ..
            } => Err(EventsError::forbidden(
                "The application does not allow this",
            )),
        }
    }
}

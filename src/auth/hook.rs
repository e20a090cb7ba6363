//! Asking the application.

use std::time::Duration;

use anyhow::Context;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{StatusCode, redirect};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use url::Url;

use crate::metrics::Calls;
use crate::protocol::{EventsError, Identity, json};
use crate::{http, traces};

/// Claims may list thousands of groups.
pub(super) const CLAIMS_BYTES: usize = 256 * 1024;
const VERDICT_BYTES: usize = 64 * 1024;
const MALFORMED: &str = "its answer is not the JSON that the docs describe";

pub struct Hook {
    http: reqwest::Client,
    url: Url,
    calls: Calls,
}

#[derive(Deserialize)]
struct Holder {
    principal: String,
    claims: Option<Map<String, Value>>,
}

#[derive(Deserialize)]
struct Known {
    claims: Map<String, Value>,
}

#[derive(Clone, Deserialize)]
pub struct Verdict {
    allow: bool,
    not_found: Option<String>,
}

impl Hook {
    pub fn new(
        url: Option<&Url>,
        timeout: Duration,
        calls: &Calls,
    ) -> reqwest::Result<Option<Self>> {
        let Some(url) = url else { return Ok(None) };
        Ok(Some(Self {
            http: client(url, timeout)?,
            url: url.clone(),
            calls: calls.clone(),
        }))
    }

    /// `None` when the application does not know the credential.
    pub async fn who_holds(&self, authorization: &HeaderValue) -> anyhow::Result<Option<Identity>> {
        self.calls
            .measure(self.ask_who_holds(authorization), Result::is_err)
            .await
    }

    async fn ask_who_holds(&self, authorization: &HeaderValue) -> anyhow::Result<Option<Identity>> {
        let request = self
            .http
            .get(self.url.clone())
            .header(AUTHORIZATION, authorization);
        let response = crate::host::send(traces::continued(request))
            .await
            .map_err(reqwest::Error::without_url)?;
        if matches!(
            response.status(),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN
        ) {
            return Ok(None);
        }
        let mut fields = answer(response, CLAIMS_BYTES).await?;
        json::integer_to_string(&mut fields, "principal");
        let Holder { principal, claims } = parse(fields)?;
        let identity = Identity::signed_in(&principal, claims.unwrap_or_default());
        identity
            .with_context(|| format!("its principal {}", Identity::PRINCIPAL_RULE))
            .map(Some)
    }

    /// The caller with the application's claims, in place of any earlier ones.
    pub async fn add_claims(&self, caller: &Identity) -> anyhow::Result<Identity> {
        let question = json!({ "principal": caller.principal, "claims": caller.claims });
        let Known { claims } = self.post(&question, CLAIMS_BYTES).await?;
        Ok(Identity {
            application_claims: claims,
            ..caller.clone()
        })
    }

    pub(super) async fn verdict(&self, question: &Value) -> anyhow::Result<Verdict> {
        self.post(question, VERDICT_BYTES).await
    }

    async fn post<T: DeserializeOwned>(
        &self,
        question: &Value,
        max_bytes: usize,
    ) -> anyhow::Result<T> {
        let call = async {
            let request = self.http.post(self.url.clone()).json(question);
            let response = crate::host::send(traces::continued(request)).await;
            parse(answer(response.map_err(reqwest::Error::without_url)?, max_bytes).await?)
        };
        self.calls.measure(call, Result::is_err).await
    }
}

/// It follows no redirect, which could take a credential elsewhere.
pub(super) fn client(url: &Url, timeout: Duration) -> reqwest::Result<reqwest::Client> {
    http::client_for(url)
        .redirect(redirect::Policy::none())
        .timeout(timeout)
        .build()
}

/// As a map first, or an array would pass for the fields in order.
pub(super) async fn answer(
    response: reqwest::Response,
    max_bytes: usize,
) -> anyhow::Result<Map<String, Value>> {
    anyhow::ensure!(
        response.status().is_success(),
        "it answered {}",
        response.status()
    );
    let fields = http::read_json(response, max_bytes).await.ok();
    fields.with_context(|| format!("{MALFORMED}, or is over {max_bytes} bytes"))
}

/// The parser's message could quote the reply.
fn parse<T: DeserializeOwned>(fields: Map<String, Value>) -> anyhow::Result<T> {
    serde_json::from_value(fields.into())
        .ok()
        .context(MALFORMED)
}

impl Verdict {
    pub fn bytes(&self) -> usize {
        self.not_found.as_ref().map_or(0, String::len)
    }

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

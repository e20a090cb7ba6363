use std::error::Error;

use serde::Deserialize;
use subtle::ConstantTimeEq;
use url::Url;

use super::guard::{ResolveError, guarded_client, resolve_public};
use super::url::ADDRESS_NOT_ALLOWED;
use crate::config::{CallbackSettings, Settings, is_loopback};
use crate::host;
use crate::protocol::{
    CallbackFailure, Control, EventsError, SUBSCRIPTION_HEADER, SigningSecret, ids,
};
use crate::rate::RateLimit;

const REPLY_BYTES: usize = 16 * 1024;

pub struct Challenger {
    http: reqwest::Client,
    settings: CallbackSettings,
    per_host: RateLimit,
    is_strict: bool,
}

#[derive(Deserialize)]
struct Echo {
    challenge: String,
}

impl Challenger {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let callbacks = settings.callbacks.clone();
        let per_host = RateLimit::per_minute("verification", callbacks.challenges_per_minute);
        Ok(Self {
            http: guarded_client(settings)?,
            settings: callbacks,
            per_host,
            is_strict: settings.server.strict,
        })
    }

    /// Refuses a name that leads anywhere but to public addresses. `parse_allowed` has judged loopback.
    pub async fn check_address(&self, url: &Url) -> Result<(), EventsError> {
        let Some(name) = url
            .domain()
            .filter(|_| !self.settings.allow_local && !is_loopback(url))
        else {
            return Ok(());
        };
        match tokio::time::timeout(self.settings.timeout, resolve_public(name)).await {
            Ok(resolved) => resolved.map(drop).map_err(|error| failure(&error)),
            Err(_) => Err(EventsError::Callback(CallbackFailure::Timeout)),
        }
    }

    /// Sends one signed challenge, which the callback must echo. It is never tried again.
    pub async fn challenge(
        &self,
        url: &Url,
        subscription_id: &str,
        secret: &SigningSecret,
    ) -> Result<(), EventsError> {
        self.per_host
            .take(url.host_str().unwrap_or_default().trim_end_matches('.'))?;
        let failed = EventsError::Callback(CallbackFailure::ChallengeFailed);
        let challenge = ids::random();
        let body = serde_json::json!(Control::Verification {
            challenge: &challenge
        })
        .to_string();
        let id = format!("msg_verification_{}", ids::random());
        // The receiver checks this against its own clock, so it is never a test's.
        let now = host::now() / 1000;
        let signature = secret
            .sign(&id, now, body.as_bytes())
            .map_err(|_| failed.clone())?;
        let request = self
            .http
            .post(url.clone())
            .header("content-type", "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", now)
            .header("webhook-signature", signature)
            .header(SUBSCRIPTION_HEADER, subscription_id);
        let response = host::send(request.body(body))
            .await
            .map_err(|error| failure(&error))?;
        if !response.status().is_success() {
            // The specification has one word for any endpoint that answers, though the status class says more.
            let class = CallbackFailure::of_status(response.status().as_u16());
            return Err(if self.is_strict {
                failed
            } else {
                EventsError::Callback(class)
            });
        }
        match crate::http::read_json::<Echo>(response, REPLY_BYTES).await {
            Ok(echo) if echo.challenge.as_bytes().ct_eq(challenge.as_bytes()).into() => Ok(()),
            Err(error) if error.chain().any(is_timeout) => {
                Err(EventsError::Callback(CallbackFailure::Timeout))
            }
            _ => Err(failed),
        }
    }
}

fn failure(error: &(dyn Error + 'static)) -> EventsError {
    let causes = || std::iter::successors(Some(error), |&error| cause_of(error));
    if causes().any(|cause| matches!(cause.downcast_ref(), Some(ResolveError::NotPublic))) {
        return ADDRESS_NOT_ALLOWED;
    }
    if let Some(cause) = causes().find(|cause| cause.is::<ResolveError>()) {
        // The specification has no word for it, so the agent cannot tell the operator.
        tracing::warn!(%cause, "a callback's name could not be looked up");
    }
    EventsError::Callback(if causes().any(is_timeout) {
        CallbackFailure::Timeout
    } else if causes().any(|cause| cause.is::<rustls::Error>()) {
        CallbackFailure::TlsError
    } else {
        CallbackFailure::ConnectionRefused
    })
}

fn is_timeout(error: &(dyn Error + 'static)) -> bool {
    error.downcast_ref().is_some_and(reqwest::Error::is_timeout)
}

/// An `io::Error`'s `source` skips the error that it wraps, which is where TLS puts its own.
fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error
        .downcast_ref::<std::io::Error>()
        .and_then(std::io::Error::get_ref)
    {
        Some(wrapped) => Some(wrapped),
        None => error.source(),
    }
}

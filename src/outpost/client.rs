use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{Method, StatusCode, redirect};
use secrecy::ExposeSecret;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;
use tracing::Instrument;
use url::Url;

use super::budget::Budget;
use super::{Operation, OutpostError, Priority};
use crate::backoff::Backoff;
use crate::config::{OutpostSettings, Secret};
use crate::metrics::Metrics;
use crate::traces;

/// Outpost holds a repeat of a publish that is still in flight for five seconds.
const TIMEOUT: Duration = Duration::from_secs(10);
const SPARE_TIMEOUT: Duration = Duration::from_secs(2);
/// For a subscriber who is waiting. The relay has its own rules.
const QUICK_RETRIES: usize = 2;
const QUICK_RETRY_BACKOFF: Backoff = Backoff {
    first: Duration::from_millis(100),
    longest: Duration::from_millis(250),
};
const DEFAULT_RETRY_AFTER: Duration = Duration::from_secs(1);
const MAX_RETRY_AFTER: Duration = Duration::from_mins(5);

pub struct Outpost {
    http: reqwest::Client,
    base: Url,
    key: Secret,
    budget: Budget,
    metrics: Arc<Metrics>,
    last_answer: Mutex<Option<LastAnswer>>,
}

/// Of the newest request that showed whether Outpost is there and takes our key.
type LastAnswer = (Instant, Result<(), OutpostError>);

/// The turn of one request, which was waited for already.
pub struct Permit(Priority);

/// The API, at one priority.
#[derive(Clone, Copy)]
pub struct Requests<'a> {
    outpost: &'a Outpost,
    priority: Priority,
    /// Its turn in the budget was waited for already.
    prepaid: bool,
}

impl Outpost {
    pub fn new(
        base: Url,
        key: &Secret,
        settings: &OutpostSettings,
        metrics: Arc<Metrics>,
    ) -> anyhow::Result<Self> {
        let headers = [(CONTENT_TYPE, HeaderValue::from_static("application/json"))];
        let http = crate::http::client_for(&base)
            .default_headers(HeaderMap::from_iter(headers))
            .redirect(redirect::Policy::none())
            .build()?;
        Ok(Self {
            http,
            base,
            key: key.clone(),
            budget: Budget::new(settings.requests_per_minute),
            last_answer: Mutex::default(),
            metrics,
        })
    }

    pub fn last_answer(&self) -> Option<LastAnswer> {
        self.last_answer.lock().clone()
    }

    pub fn at(&self, priority: Priority) -> Requests<'_> {
        Requests {
            outpost: self,
            priority,
            prepaid: false,
        }
    }

    /// Waits for the turn of one request, for a caller who must decide what to send after the wait.
    pub async fn permit(&self, priority: Priority) -> Result<Permit, OutpostError> {
        self.budget.spend(priority).await?;
        Ok(Permit(priority))
    }

    /// Waits until the share of probes has room for one more. Its request then needs a permit like any other.
    pub async fn wait_for_probe_share(&self) {
        self.budget.spend_probe_share().await;
    }

    /// Whether a request limit is configured, or a 429 has lately shown one.
    pub fn is_limited(&self) -> bool {
        self.budget.is_limited()
    }

    pub fn using(&self, Permit(priority): Permit) -> Requests<'_> {
        Requests {
            prepaid: true,
            ..self.at(priority)
        }
    }
}

impl Requests<'_> {
    /// Each segment is escaped, so an id stays one segment whatever it holds.
    pub(super) fn url(self, segments: &[&str]) -> Url {
        let mut url = self.outpost.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    pub(super) async fn get<T: DeserializeOwned>(
        self,
        operation: Operation,
        url: Url,
    ) -> Result<T, OutpostError> {
        self.exchange(operation, Method::GET, url, Bytes::new())
            .await
    }

    pub(super) async fn delete(self, operation: Operation, url: Url) -> Result<(), OutpostError> {
        let deleted = self
            .exchange::<serde::de::IgnoredAny>(operation, Method::DELETE, url, Bytes::new())
            .await;
        found(deleted).map(drop)
    }

    pub(super) async fn send<T: DeserializeOwned>(
        self,
        operation: Operation,
        method: Method,
        url: Url,
        body: &impl Serialize,
    ) -> Result<T, OutpostError> {
        let body = serde_json::to_vec(body)
            .map_err(|error| OutpostError::Unreachable(error.to_string()))?;
        self.exchange(operation, method, url, body.into()).await
    }

    async fn exchange<T: DeserializeOwned>(
        self,
        operation: Operation,
        method: Method,
        url: Url,
        body: Bytes,
    ) -> Result<T, OutpostError> {
        let mut retries = (0..QUICK_RETRIES)
            .map(|earlier| QUICK_RETRY_BACKOFF.delay(earlier))
            .filter(|_| self.priority == Priority::Subscribe);
        let mut prepaid = self.prepaid;
        loop {
            if !std::mem::take(&mut prepaid) {
                self.outpost.budget.spend(self.priority).await?;
            }
            let began = Instant::now();
            let span = traces::calling("outpost", operation.label());
            let once = self.once(method.clone(), url.clone(), body.clone());
            let outcome = once.instrument(span.clone()).await;
            let failure = outcome.as_ref().err();
            failure.inspect(|failure| traces::mark_failed(&span, failure.kind()));
            self.outpost.metrics.outpost_request(
                operation.label(),
                began.elapsed(),
                failure.map(OutpostError::kind),
            );
            if !matches!(
                failure,
                Some(
                    OutpostError::NotFound
                        | OutpostError::Refused { .. }
                        | OutpostError::Throttled(_)
                )
            ) {
                let answer = failure.cloned().map_or(Ok(()), Err);
                *self.outpost.last_answer.lock() = Some((Instant::now(), answer));
            }
            let passing = matches!(
                failure,
                Some(
                    OutpostError::Unreachable(_)
                        | OutpostError::Failed { .. }
                        | OutpostError::Throttled(_)
                )
            );
            match retries.next() {
                Some(pause) if passing => tokio::time::sleep(pause).await,
                _ => return outcome,
            }
        }
    }

    async fn once<T: DeserializeOwned>(
        self,
        method: Method,
        url: Url,
        body: Bytes,
    ) -> Result<T, OutpostError> {
        let timeout = if self.priority == Priority::Spare {
            SPARE_TIMEOUT
        } else {
            TIMEOUT
        };
        let request = self
            .outpost
            .http
            .request(method, url)
            .bearer_auth(self.outpost.key.get().expose_secret())
            .timeout(timeout)
            .body(body);
        let response = crate::host::send(traces::continued(request)).await?;
        let status = response.status();
        if status == StatusCode::TOO_MANY_REQUESTS {
            let seconds = response
                .headers()
                .get(RETRY_AFTER)
                .and_then(|value| value.to_str().ok()?.parse().ok());
            let wait = seconds
                .map_or(DEFAULT_RETRY_AFTER, Duration::from_secs)
                .min(MAX_RETRY_AFTER);
            self.outpost.budget.throttled(wait);
            return Err(OutpostError::Throttled(wait));
        }
        let body = response.bytes().await?;
        if !status.is_success() {
            return Err(OutpostError::of_reply(status, &body));
        }
        // The parser's message could quote a secret from the reply.
        serde_json::from_slice(&body).map_err(|_| {
            OutpostError::Unreachable("its reply is not Outpost's; check outpost.url".into())
        })
    }
}

/// For routes where a 404 is an answer.
pub(super) fn found<T>(outcome: Result<T, OutpostError>) -> Result<Option<T>, OutpostError> {
    match outcome {
        Err(OutpostError::NotFound) => Ok(None),
        other => other.map(Some),
    }
}

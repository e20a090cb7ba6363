use std::future::ready;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tracing::Instrument;
use utoipa::ToSchema;

use super::cloud_event::BinaryMode;
use super::problem::{MEDIA_TYPE, Problem};
use super::{Api, as_text, batch};
use crate::catalog::Catalog;
use crate::clock::Timestamp;
use crate::http::{BodyBudget, BodyError, Share};
use crate::ingest::envelope::read_event;
use crate::ingest::{Cause, Checked, Failure, Position, Refusal};
use crate::live_catalog::Revision;
use crate::protocol::{TraceParent, limits};
use crate::store::Appended;
use crate::traces;

/// An event. A CloudEvent is accepted too, with `type` as the name and `time` as the timestamp.
// Only describes the body: `ingest` reads it, without rebuilding `data`.
#[derive(Serialize, ToSchema)]
pub struct PublishedEvent {
    /// An event type of the catalog.
    name: String,
    /// The same name and id again within the retention is a duplicate. Generated when absent. A whole number counts as its digits.
    id: Option<String>,
    /// When it happened. The time of acceptance when absent.
    #[schema(format = DateTime)]
    timestamp: Option<String>,
    /// Must fit the event type's payload schema.
    #[schema(value_type = Object)]
    data: Map<String, Value>,
    /// Narrows the audience to these. Required when the audience is `listed`.
    principals: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Accepted {
    /// With a suffix, where another source has used the id for another event.
    pub id: String,
    /// The log had it already, and it is not delivered again.
    pub duplicate: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AcceptedBatch {
    pub events: Vec<Accepted>,
}

/// Apart, so that an event never waits behind batches.
pub struct PublishBudgets {
    events: BodyBudget,
    batches: BodyBudget,
}

impl Default for PublishBudgets {
    fn default() -> Self {
        Self {
            events: BodyBudget::new(limits::PUBLISHING_BYTES, limits::EVENT_REQUEST_BYTES),
            batches: BodyBudget::new(limits::PUBLISHING_BYTES, limits::BATCH_BYTES),
        }
    }
}

/// Publish an event
#[utoipa::path(post, path = "/v1/events", tag = "publishing", security(("token" = [])), request_body = PublishedEvent, responses(
    (status = 202, description = "It is on disk", body = Accepted),
    (status = "4XX", description = "400 not JSON, 401, 409 its id has other data, 413 over a limit, 415 an unsupported Content-Encoding, 422 invalid", body = Problem, content_type = MEDIA_TYPE),
    (status = 503, description = "The store is unavailable or busy; send it again", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn publish(
    State(api): State<Arc<Api>>,
    Extension(budgets): Extension<Arc<PublishBudgets>>,
    request: Request,
) -> Result<(StatusCode, Json<Option<Accepted>>), Problem> {
    let (head, body) = request.into_parts();
    let binary_mode =
        BinaryMode::of(&head.headers).inspect_err(|refusal| api.ingest.note(refusal))?;
    let timeout = api.services.settings.limits.request_timeout;
    let body = budgets.events.read(&head.headers, body, timeout).await;
    let (body, share) = body.map_err(|error| api.unread(error))?;
    let now = api.services.clock.now();
    let (span, trace) =
        traces::publishing("POST /v1/events", TraceParent::in_headers(&head.headers));
    let read = move |catalog: Arc<Revision>| {
        let event = as_text(&body).and_then(|text| match &binary_mode {
            Some(attributes) => attributes.read(&text, &catalog, now),
            None => read_event(&text, &catalog, now),
        });
        ready(
            event
                .map(|event| vec![event.or_in_trace(trace.as_ref())])
                .map_err(Failure::from),
        )
    };
    let mut accepted = api.accept_within(share, read).instrument(span).await?;
    Ok((StatusCode::ACCEPTED, Json(accepted.pop())))
}

/// Publish up to 1,000 events, all or nothing
#[utoipa::path(post, path = "/v1/events/batch", tag = "publishing", security(("token" = [])),
    request_body(content((Vec<PublishedEvent> = "application/json"), (PublishedEvent = "application/jsonl"))), responses(
    (status = 202, description = "All are on disk", body = AcceptedBatch),
    (status = "4XX", description = "As for one event. None was stored", body = Problem, content_type = MEDIA_TYPE),
    (status = 503, description = "The store is unavailable or busy; send it again", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn publish_batch(
    State(api): State<Arc<Api>>,
    Extension(budgets): Extension<Arc<PublishBudgets>>,
    request: Request,
) -> Result<(StatusCode, Json<AcceptedBatch>), Problem> {
    let (head, body) = request.into_parts();
    let timeout = api.services.settings.limits.request_timeout;
    let body = budgets.batches.read(&head.headers, body, timeout).await;
    let (body, share) = body.map_err(|error| api.unread(error))?;
    let now = api.services.clock.now();
    let (span, trace) = traces::publishing(
        "POST /v1/events/batch",
        TraceParent::in_headers(&head.headers),
    );
    let read = move |catalog: Arc<Revision>| {
        let (body, trace) = (body.clone(), trace.clone());
        // Checking megabytes takes long enough to hold up other requests on the same thread.
        let read =
            tokio::task::spawn_blocking(move || read_batch(&body, &catalog, trace.as_ref(), now));
        async move { Ok(read.await.map_err(Failure::Interrupted)??) }
    };
    let events = api.accept_within(share, read).instrument(span).await?;
    Ok((StatusCode::ACCEPTED, Json(AcceptedBatch { events })))
}

fn read_batch(
    body: &[u8],
    catalog: &Catalog,
    trace: Option<&TraceParent>,
    now: Timestamp,
) -> Result<Vec<Checked>, Refusal> {
    let body = as_text(body)?;
    let read = |(index, (event, line)): (usize, batch::Entry)| {
        let position = Position {
            index: Some(index),
            line,
        };
        match read_event(event.get(), catalog, now) {
            Ok(event) => Ok(event.placed(position).or_in_trace(trace)),
            Err(refusal) => Err(refusal.placed(position)),
        }
    };
    batch::split(&body)?
        .into_iter()
        .enumerate()
        .map(read)
        .collect()
}

impl Api {
    /// The store keeps the events of a sender who hangs up, so a task keeps their share as long.
    async fn accept_within<F: Future<Output = Result<Vec<Checked>, Failure>> + Send>(
        self: Arc<Self>,
        share: Share,
        read: impl Fn(Arc<Revision>) -> F + Send + 'static,
    ) -> Result<Vec<Accepted>, Problem> {
        let appended = match share {
            None => self.ingest.accept_all(read).await?,
            Some(share) => {
                let ingest = self.ingest.clone();
                let accepted = self.services.tasks.spawn(async move {
                    let _share = share;
                    ingest.accept_all(read).await
                });
                accepted.await??
            }
        };
        let accepted = |Appended { id, duplicate }| Accepted { id, duplicate };
        Ok(appended.into_iter().map(accepted).collect())
    }

    /// A body that would fail again as it is counts as a refusal.
    fn unread(&self, error: BodyError) -> Problem {
        let cause = match error {
            BodyError::TooLarge(_) => Cause::TooLarge,
            BodyError::UnsupportedEncoding | BodyError::Corrupt(_) => Cause::Malformed,
            _ => return error.into(),
        };
        self.ingest.note(&Refusal::new(cause, error.to_string()));
        error.into()
    }
}

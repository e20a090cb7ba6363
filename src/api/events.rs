use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::problem::{MEDIA_TYPE, Problem};
use super::{Api, as_text, batch, intake};
use crate::http::read_body;
use crate::protocol::limits;
use crate::store::{AppendError, Appended, NewEvent};

/// An event. A structured CloudEvent is accepted too, with `type` as the name and `time` as the timestamp.
// Only describes the body: `intake` reads it, without rebuilding `data`.
#[derive(Serialize, ToSchema)]
pub struct PublishedEvent {
    /// An event type of the catalog.
    name: String,
    /// The same name and id again within the retention is a duplicate. Generated when absent.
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
    pub id: String,
    /// The log had it already, and it is not delivered again.
    pub duplicate: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AcceptedBatch {
    pub events: Vec<Accepted>,
}

/// Publish an event
#[utoipa::path(post, path = "/v1/events", tag = "publishing", security(("token" = [])), request_body = PublishedEvent, responses(
    (status = 202, description = "It is on disk", body = Accepted),
    (status = "4XX", description = "400 not JSON, 401, 409 its id has other data, 413 over a limit, 422 invalid", body = Problem, content_type = MEDIA_TYPE),
    (status = 503, description = "The store is unavailable; send it again", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn publish(
    State(api): State<Arc<Api>>,
    body: Body,
) -> Result<(StatusCode, Json<Option<Accepted>>), Problem> {
    let services = &api.services;
    let body = read_body(
        body,
        limits::EVENT_REQUEST_BYTES,
        services.settings.limits.request_timeout,
    )
    .await?;
    let catalog = services.catalog.borrow().clone();
    let event = intake::read_event(&as_text(&body)?, &catalog, services.clock.now())?;
    let mut accepted = api.append(vec![event], |problem, _| problem).await?;
    Ok((StatusCode::ACCEPTED, Json(accepted.pop())))
}

/// Publish up to 1,000 events, all or nothing
#[utoipa::path(post, path = "/v1/events/batch", tag = "publishing", security(("token" = [])),
    request_body(content((Vec<PublishedEvent> = "application/json"), (PublishedEvent = "application/jsonl"))), responses(
    (status = 202, description = "All are on disk", body = AcceptedBatch),
    (status = "4XX", description = "As for one event. None was stored", body = Problem, content_type = MEDIA_TYPE),
    (status = 503, description = "The store is unavailable; send it again", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn publish_batch(
    State(api): State<Arc<Api>>,
    body: Body,
) -> Result<(StatusCode, Json<AcceptedBatch>), Problem> {
    let services = &api.services;
    let body = read_body(
        body,
        limits::BATCH_BYTES,
        services.settings.limits.request_timeout,
    )
    .await?;
    let (catalog, now) = (services.catalog.borrow().clone(), services.clock.now());
    // Checking megabytes takes long enough to hold up other requests on the same thread.
    let checked = tokio::task::spawn_blocking(move || {
        let body = as_text(&body)?;
        let entries = batch::split(&body)?.into_iter().enumerate();
        let read = entries.map(|(index, (event, line))| {
            match intake::read_event(event.get(), &catalog, now) {
                Ok(event) => Ok((event, line)),
                Err(problem) => Err(problem.in_batch(index, line)),
            }
        });
        read.collect::<Result<(Vec<_>, Vec<_>), Problem>>()
    });
    let (events, lines) = checked.await??;
    let events = api
        .append(events, |problem, index| {
            problem.in_batch(index, lines.get(index).copied().flatten())
        })
        .await?;
    Ok((StatusCode::ACCEPTED, Json(AcceptedBatch { events })))
}

impl Api {
    async fn append(
        &self,
        events: Vec<NewEvent>,
        locate: impl FnOnce(Problem, usize) -> Problem,
    ) -> Result<Vec<Accepted>, Problem> {
        let names: Vec<String> = events.iter().map(|event| event.name.clone()).collect();
        let appended = self
            .services
            .store
            .append(events)
            .await
            .map_err(|error| match error {
                AppendError::Conflict { index } => locate(
                    Problem::new(StatusCode::CONFLICT, error.to_string()).at("/id"),
                    index,
                ),
                AppendError::Store(error) => error.into(),
            })?;
        let metrics = &self.services.metrics;
        let count = |(Appended { id, duplicate }, name)| {
            if duplicate {
                metrics.duplicates.inc();
            } else {
                metrics.accepted(name);
            }
            Accepted { id, duplicate }
        };
        Ok(appended.into_iter().zip(names).map(count).collect())
    }
}

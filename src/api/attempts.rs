use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Api;
use super::limit::Limit;
use super::problem::{MEDIA_TYPE, Problem};
use crate::clock::Timestamp;
use crate::outpost::{Attempt, Priority};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AttemptList {
    pub attempts: Vec<AttemptView>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AttemptView {
    /// Outpost's id of the event, which the dashboard shows too.
    pub webhook_id: String,
    #[schema(value_type = String, format = DateTime)]
    pub time: Timestamp,
    pub number: usize,
    pub succeeded: bool,
    /// The callback's HTTP status, or a word for a network failure.
    pub code: String,
}

/// List Outpost's latest attempts to deliver to a subscription
#[utoipa::path(get, path = "/v1/subscriptions/{id}/attempts", operation_id = "list_attempts", tag = "subscriptions", security(("token" = [])),
    params(("id" = String, Path, description = "The subscription"), Limit), responses(
    (status = 200, description = "Newest first. Outpost's log runs up to 10 seconds late", body = AttemptList),
    (status = "4XX", description = "400 a bad parameter, 401, 404 no such subscription", body = Problem, content_type = MEDIA_TYPE),
    (status = 502, description = "Outpost did not give them", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn list(
    State(api): State<Arc<Api>>,
    Path(id): Path<String>,
    limit: Result<Query<Limit>, QueryRejection>,
) -> Result<Json<AttemptList>, Problem> {
    let limit = limit?.get()?;
    let lives = api.services.store.lives_of(&id).await?;
    if lives.is_empty() {
        let detail =
            "No subscription has this id. One that has ended is forgotten after retries.window";
        return Err(Problem::new(StatusCode::NOT_FOUND, detail));
    }
    let outpost = api.services.outpost.at(Priority::Subscribe);
    let mut attempts = Vec::new();
    for (tenant, destination) in BTreeSet::from_iter(
        lives
            .iter()
            .map(|life| (&life.tenant, &life.destination_id)),
    ) {
        attempts.extend(outpost.latest_attempts(tenant, destination, limit).await?);
    }
    attempts.sort_by_key(|attempt| Reverse((attempt.time, attempt.attempt_number)));
    Ok(Json(AttemptList {
        attempts: attempts.iter().take(limit).map(AttemptView::from).collect(),
    }))
}

impl From<&Attempt> for AttemptView {
    fn from(attempt: &Attempt) -> Self {
        Self {
            webhook_id: attempt.event_id.clone(),
            time: attempt.time,
            number: attempt.attempt_number,
            succeeded: attempt.succeeded(),
            code: attempt.code.clone(),
        }
    }
}

use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Api;
use super::limit::Limit;
use super::problem::{MEDIA_TYPE, Problem};
use crate::clock::Timestamp;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ParkedList {
    pub parked: Vec<ParkedPublish>,
    /// With those past the limit.
    pub total: usize,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ParkedPublish {
    /// The event's type.
    pub name: String,
    /// The event's id.
    pub id: String,
    pub tenant: String,
    pub reason: String,
    #[schema(value_type = String, format = DateTime)]
    pub next_try_at: Timestamp,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Resent {
    /// How many are now due. Those that fail again stay parked.
    pub resent: usize,
}

/// List the publishes that Outpost would not take
#[utoipa::path(get, path = "/v1/parked", operation_id = "list_parked", tag = "operating", security(("token" = [])), params(Limit), responses(
    (status = 200, description = "Oldest event first", body = ParkedList),
    (status = "4XX", description = "400 a bad parameter, 401", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn list(
    State(api): State<Arc<Api>>,
    limit: Result<Query<Limit>, QueryRejection>,
) -> Result<Json<ParkedList>, Problem> {
    let (store, limit) = (&api.services.store, limit?.get()?);
    let mut parked = Vec::new();
    for row in store.parked(limit).await? {
        if let Some(event) = store.event_at(row.first).await? {
            parked.push(ParkedPublish {
                name: event.name.clone(),
                id: event.id.clone(),
                tenant: row.tenant,
                reason: row.reason,
                next_try_at: row.next_try_at,
            });
        }
    }
    Ok(Json(ParkedList {
        parked,
        total: store.count_parked().await?,
    }))
}

/// Try every parked publish again now
#[utoipa::path(post, path = "/v1/parked/resend", tag = "operating", security(("token" = [])), responses(
    (status = 200, description = "They are due", body = Resent),
    (status = 401, description = "No token, or a wrong one", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn resend(State(api): State<Arc<Api>>) -> Result<Json<Resent>, Problem> {
    Ok(Json(Resent {
        resent: api.services.store.hasten_owed().await?,
    }))
}

use std::sync::Arc;

use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

use super::limit::Limit;
use super::problem::{MEDIA_TYPE, Problem};
use super::{Api, as_text};
use crate::clock::Timestamp;
use crate::http::read_body;
use crate::protocol::{Tenant, limits};
use crate::support::audit::Actor;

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

#[derive(Default, Deserialize, IntoParams, ToSchema)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Discard {
    /// As the list of parked publishes shows it. All tenants when absent.
    tenant: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Discarded {
    pub discarded: usize,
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
    for row in store.jobs.parked(limit).await? {
        if let Some(event) = store.log.event_at(row.position).await? {
            parked.push(ParkedPublish {
                name: event.name.clone(),
                id: event.id.clone(),
                tenant: row.lane.tenant().to_string(),
                reason: row.reason,
                next_try_at: row.due_at,
            });
        }
    }
    Ok(Json(ParkedList {
        parked,
        total: store.jobs.count_parked().await?,
    }))
}

/// Try every parked publish again now
#[utoipa::path(post, path = "/v1/parked/resend", tag = "operating", security(("token" = [])), responses(
    (status = 200, description = "They are due", body = Resent),
    (status = 401, description = "No token, or a wrong one", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn resend(
    State(api): State<Arc<Api>>,
    Extension(actor): Extension<Actor>,
) -> Result<Json<Resent>, Problem> {
    let resent = api.actions.resend_parked(actor).await?;
    Ok(Json(Resent { resent }))
}

/// Give up parked publishes, all or one tenant's
#[utoipa::path(post, path = "/v1/parked/discard", tag = "operating", security(("token" = [])), params(Discard),
    request_body(content = Option<Discard>, description = "The tenant may be named here instead"), responses(
    (status = 200, description = "They are given up, and their subscribers told where that is possible", body = Discarded),
    (status = "4XX", description = "400 a bad parameter or body, 401", body = Problem, content_type = MEDIA_TYPE),
    (status = 503, description = "The store is unavailable; send it again", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn discard(
    State(api): State<Arc<Api>>,
    Extension(actor): Extension<Actor>,
    query: Result<Query<Discard>, QueryRejection>,
    body: Body,
) -> Result<Json<Discarded>, Problem> {
    let patience = api.services.settings.limits.request_timeout;
    let body = read_body(body, limits::MCP_REQUEST_BYTES, patience).await?;
    let tenant = tenant_named(query?.0, &as_text(&body)?)?;
    let discarded = api
        .actions
        .discard_parked(actor, tenant.map(Tenant::with_id))
        .await?;
    Ok(Json(Discarded { discarded }))
}

/// A slip must not widen a discard to everyone.
fn tenant_named(query: Discard, body: &str) -> Result<Option<String>, Problem> {
    let refuse = |detail: String| Problem::new(StatusCode::BAD_REQUEST, detail);
    let body = match body.trim() {
        "" => Discard::default(),
        body => {
            let members: Map<String, Value> =
                serde_json::from_str(body).map_err(|error| Problem::not_json(&error))?;
            if members.values().any(Value::is_null) {
                return Err(refuse(
                    "tenant must not be null; leave it out to discard all".into(),
                ));
            }
            serde_json::from_value(members.into()).map_err(|error| refuse(error.to_string()))?
        }
    };
    match (query.tenant, body.tenant) {
        (Some(_), Some(_)) => Err(refuse(
            "name the tenant in the query or in the body, not in both".into(),
        )),
        (in_query, in_body) => Ok(in_query.or(in_body)),
    }
}

use std::sync::Arc;

use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::problem::{MEDIA_TYPE, Problem};
use super::{Api, NoParameters, body, selector};
use crate::support::actions::{Blocked, reason_or_default};
use crate::support::audit::Actor;
use crate::support::blocks::{self, BlockList, BlockView};
use crate::support::times::parse_until;

/// At least one of `principal`, `claims` and `name` is required.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BlockRequest {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,
    /// Selects the callers who have each of these claims, by its name or path. A list selects any of its values.
    #[schema(value_type = Option<Object>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claims: Option<Map<String, Value>>,
    /// An event type, with those that are derived from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Shown to the agent. The default is "Access revoked".
    pub reason: Option<String>,
    /// A time with a zone, or a length such as `2h`. Without it, the block lasts until it is lifted.
    pub until: Option<String>,
}

/// Revoke, and refuse what this selects until the block is lifted
#[utoipa::path(post, path = "/v1/blocks", operation_id = "add_block", tag = "subscriptions", security(("token" = [])), request_body = BlockRequest, responses(
    (status = 200, description = "The block is on disk, and holds on every replica", body = Blocked),
    (status = "4XX", description = "400 not JSON, 401, 403, 422 invalid", body = Problem, content_type = MEDIA_TYPE),
    (status = 503, description = "The store is unavailable; send it again", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn add(
    State(api): State<Arc<Api>>,
    Extension(actor): Extension<Actor>,
    parameters: Result<Query<NoParameters>, QueryRejection>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Blocked>, Problem> {
    parameters?;
    let mut fields = api.read_object(&headers, body).await?;
    if fields.contains_key("arguments") {
        let detail = "a block takes none, since an agent could get the same events with others";
        return Err(Problem::invalid("/arguments", detail));
    }
    selector::prepare(&mut fields)?;
    let request: BlockRequest = body::parse(fields)?;
    let selector = selector::check(request.principal, request.claims, request.name, None)?;
    let reason =
        reason_or_default(request.reason).map_err(|rule| Problem::invalid("/reason", rule))?;
    let until = request
        .until
        .map(|text| parse_until(&text, api.services.clock.now()));
    let until =
        (until.transpose()).map_err(|error| Problem::invalid("/until", error.to_string()))?;
    Ok(Json(
        api.actions.block(actor, selector, reason, until).await?,
    ))
}

/// List the blocks that are in force
#[utoipa::path(get, path = "/v1/blocks", operation_id = "list_blocks", tag = "subscriptions", security(("token" = [])), responses(
    (status = 200, description = "Newest first", body = BlockList),
    (status = "4XX", description = "400 any parameter, 401, 403", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn list(
    State(api): State<Arc<Api>>,
    parameters: Result<Query<NoParameters>, QueryRejection>,
) -> Result<Json<BlockList>, Problem> {
    parameters?;
    Ok(Json(blocks::list(&api.services.store.revocations).await?))
}

/// Lift a block. The events from while it lasted stay hidden
#[utoipa::path(delete, path = "/v1/blocks/{id}", operation_id = "lift_block", tag = "subscriptions", security(("token" = [])),
    params(("id" = String, Path, description = "The block")), responses(
    (status = 200, description = "The block, as it was", body = BlockView),
    (status = "4XX", description = "400 any parameter, 401, 403, 404 no such block", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn lift(
    State(api): State<Arc<Api>>,
    Extension(actor): Extension<Actor>,
    Path(id): Path<String>,
    parameters: Result<Query<NoParameters>, QueryRejection>,
) -> Result<Json<BlockView>, Problem> {
    parameters?;
    Ok(Json(api.actions.lift(actor, id).await?))
}

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::problem::{MEDIA_TYPE, Problem};
use super::{Api, body, selector};
use crate::support::actions::{Revoked, reason_or_default};
use crate::support::audit::Actor;

/// At least one of `principal`, `claims` and `name` is required.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RevocationRequest {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,
    /// Selects the callers who have each of these claims, by its name or path. A list selects any of its values.
    #[schema(value_type = Option<Object>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claims: Option<Map<String, Value>>,
    /// An event type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Selects the subscriptions that have these arguments, whatever others they have. Lists need only share a value.
    #[schema(value_type = Option<Object>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Map<String, Value>>,
    /// Shown to the subscriber. The default is "Access revoked".
    pub reason: Option<String>,
}

/// End the matching subscriptions, and hide earlier events from those callers
#[utoipa::path(post, path = "/v1/revocations", tag = "subscriptions", security(("token" = [])), request_body = RevocationRequest, responses(
    (status = 200, description = "The revocation is on disk", body = Revoked),
    (status = "4XX", description = "400 not JSON, 401, 422 invalid", body = Problem, content_type = MEDIA_TYPE),
    (status = 503, description = "The store is unavailable; send it again", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn revoke(
    State(api): State<Arc<Api>>,
    Extension(actor): Extension<Actor>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Revoked>, Problem> {
    let mut fields = api.read_object(&headers, body).await?;
    selector::prepare(&mut fields)?;
    let request: RevocationRequest = body::parse(fields)?;
    let selector = selector::check(
        request.principal,
        request.claims,
        request.name,
        request.arguments,
    )?;
    let reason =
        reason_or_default(request.reason).map_err(|rule| Problem::invalid("/reason", rule))?;
    Ok(Json(api.actions.revoke(actor, selector, reason).await?))
}

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::problem::{MEDIA_TYPE, Problem, pointer_to};
use super::{Api, NoParameters, as_text, body};
use crate::http::read_unpacked;
use crate::protocol::{json, limits};
use crate::support::audit::Actor;
use crate::support::manual::Sent;

#[derive(Serialize, ToSchema)]
pub struct TestRequest {
    /// A payload. By default, that of the subscription's newest match.
    #[schema(value_type = Option<Object>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<RawValue>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ResendRequest {
    /// The publisher's id of the event.
    pub id: String,
}

/// Send one subscription a test event, which stays out of the log
#[utoipa::path(post, path = "/v1/subscriptions/{id}/test", operation_id = "test_subscription", tag = "subscriptions", security(("token" = [])),
    params(("id" = String, Path, description = "The subscription")), request_body = Option<TestRequest>, responses(
    (status = 202, description = "Outpost took it, and tries once", body = Sent),
    (status = "4XX", description = "400 not JSON, 401, 404 no such subscription, 409 it may not receive this now, 422 invalid", body = Problem, content_type = MEDIA_TYPE),
    (status = "5XX", description = "502 Outpost did not take it, 503 send it again", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn test(
    State(api): State<Arc<Api>>,
    Extension(actor): Extension<Actor>,
    Path(id): Path<String>,
    parameters: Result<Query<NoParameters>, QueryRejection>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Sent>), Problem> {
    parameters?;
    let patience = api.services.settings.limits.request_timeout;
    let body = read_unpacked(&headers, body, limits::EVENT_REQUEST_BYTES, patience).await?;
    let data = data_in(&as_text(&body)?)?.map(RawValue::to_owned);
    let sent = api.actions.test(actor, id, data).await?;
    Ok((StatusCode::ACCEPTED, Json(sent)))
}

/// Send one subscription an event again
#[utoipa::path(post, path = "/v1/subscriptions/{id}/resend", operation_id = "resend_event", tag = "subscriptions", security(("token" = [])),
    params(("id" = String, Path, description = "The subscription")), request_body = ResendRequest, responses(
    (status = 202, description = "Outpost took it, under a new webhook-id", body = Sent),
    (status = "4XX", description = "400 not JSON, 401, 404 no such subscription or event, 409 it may not receive this now, 422 invalid", body = Problem, content_type = MEDIA_TYPE),
    (status = "5XX", description = "502 Outpost did not take it, 503 send it again", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn resend(
    State(api): State<Arc<Api>>,
    Extension(actor): Extension<Actor>,
    Path(id): Path<String>,
    parameters: Result<Query<NoParameters>, QueryRejection>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Sent>), Problem> {
    parameters?;
    let mut fields = api.read_object(&headers, body).await?;
    json::integer_to_string(&mut fields, "id");
    let request: ResendRequest = body::parse(fields)?;
    let sent = api.actions.resend(actor, id, request.id).await?;
    Ok((StatusCode::ACCEPTED, Json(sent)))
}

/// As text, since a parsed payload would have its numbers respelled.
fn data_in(body: &str) -> Result<Option<&RawValue>, Problem> {
    if body.trim().is_empty() {
        return Ok(None);
    }
    let mut members: HashMap<String, &RawValue> =
        serde_json::from_str(body).map_err(|error| Problem::not_json(&error))?;
    let data = members.remove("data").filter(|data| data.get() != "null");
    match members.keys().next() {
        Some(unknown) => Err(Problem::invalid(
            pointer_to(unknown),
            "unknown field; put the payload in data",
        )),
        None => Ok(data),
    }
}

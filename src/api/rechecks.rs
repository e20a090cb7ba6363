use std::sync::Arc;

use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::problem::{MEDIA_TYPE, Problem};
use super::{Api, NoParameters, body};
use crate::protocol::{Identity, json};
use crate::support::audit::Actor;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RecheckRequest {
    pub principal: String,
}

/// Counts of webhook subscriptions. Streams follow too, and are not counted.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Rechecked {
    /// How many now select other events.
    pub changed: usize,
    pub ended: usize,
}

/// Ask the hooks about one principal again, and narrow, widen or end its subscriptions and streams
#[utoipa::path(post, path = "/v1/rechecks", tag = "subscriptions", security(("token" = [])), request_body = RecheckRequest, responses(
    (status = 200, description = "No replica hands out anything that the new answers exclude", body = Rechecked),
    (status = "4XX", description = "400 not JSON, 401, 422 invalid", body = Problem, content_type = MEDIA_TYPE),
    (status = 503, description = "A hook or the store gave no answer, and no subscription changed; send it again", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn recheck(
    State(api): State<Arc<Api>>,
    Extension(actor): Extension<Actor>,
    query: Result<Query<NoParameters>, QueryRejection>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Rechecked>, Problem> {
    query?;
    let mut fields = api.read_object(&headers, body).await?;
    json::integer_to_string(&mut fields, "principal");
    let RecheckRequest { principal } = body::parse(fields)?;
    if !Identity::is_principal(&principal) {
        return Err(Problem::invalid("/principal", Identity::PRINCIPAL_RULE));
    }
    let rechecked = api.actions.recheck(actor, principal).await?;
    Ok(Json(Rechecked {
        changed: rechecked.changed,
        ended: rechecked.ended,
    }))
}

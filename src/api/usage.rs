use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};

use super::Api;
use super::problem::{MEDIA_TYPE, Problem};
use crate::support::usage::{self, UsageQuery, UsageReport};

/// Count what agents were given, in every mode
#[utoipa::path(get, path = "/v1/usage", operation_id = "get_usage", tag = "operating", security(("token" = [])), params(UsageQuery), responses(
    (status = 200, description = "Largest first", body = UsageReport),
    (status = "4XX", description = "400 a bad parameter, 401, 403", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn show(
    State(api): State<Arc<Api>>,
    query: Result<Query<UsageQuery>, QueryRejection>,
) -> Result<Json<UsageReport>, Problem> {
    Ok(Json(usage::report(&api.services, &query?.0).await?))
}

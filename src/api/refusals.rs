use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};

use super::problem::{MEDIA_TYPE, Problem};
use super::{Api, NoParameters};
use crate::support::refusals::{self, RefusalList};

/// List what was refused or warned of lately
#[utoipa::path(get, path = "/v1/refusals", operation_id = "list_refusals", tag = "operating", security(("token" = [])), responses(
    (status = 200, description = "Of every replica, the latest first", body = RefusalList),
    (status = "4XX", description = "400 any parameter, 401", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn list(
    State(api): State<Arc<Api>>,
    parameters: Result<Query<NoParameters>, QueryRejection>,
) -> Result<Json<RefusalList>, Problem> {
    parameters?;
    Ok(Json(refusals::list(&api.services).await))
}

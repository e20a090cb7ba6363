use std::sync::Arc;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

use super::Api;
use super::problem::{MEDIA_TYPE, Problem};
use crate::support::audit::{self, AuditPage};

#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    /// From 1 to 1,000. The default is 100.
    pub limit: Option<usize>,
    /// From the page before.
    pub next: Option<String>,
}

/// List who changed what, and who signed in to the console
#[utoipa::path(get, path = "/v1/audit", operation_id = "list_audit", tag = "operating", security(("token" = [])), params(AuditQuery), responses(
    (status = 200, description = "Newest first, for 400 days", body = AuditPage),
    (status = "4XX", description = "400 a bad parameter, 401, 403", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn list(
    State(api): State<Arc<Api>>,
    query: Result<Query<AuditQuery>, QueryRejection>,
) -> Result<Json<AuditPage>, Problem> {
    let AuditQuery { limit, next } = query?.0;
    Ok(Json(
        audit::list(&api.services.store, next.as_deref(), limit).await?,
    ))
}

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

use super::Api;
use super::problem::{MEDIA_TYPE, Problem};
use crate::reload::{ReloadError, Reloaded};

#[derive(Serialize, ToSchema)]
pub struct CatalogReloaded {
    event_types: usize,
    /// Webhook subscriptions that the new catalog cannot serve.
    subscriptions_ended: usize,
}

/// Read the event types from the configuration file again
#[utoipa::path(post, path = "/v1/catalog/reload", tag = "operating", security(("token" = [])), responses(
    (status = 200, description = "The new catalog is in force on this replica", body = CatalogReloaded),
    (status = "4XX", description = "401, or 422 when the file has a mistake and the old catalog stays", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn reload(State(api): State<Arc<Api>>) -> Result<Json<CatalogReloaded>, Problem> {
    let reloader = api.reloader.clone();
    match api
        .services
        .tasks
        .spawn(async move { reloader.reload().await })
        .await?
    {
        Ok(Reloaded {
            event_types,
            subscriptions_ended,
        }) => Ok(Json(CatalogReloaded {
            event_types,
            subscriptions_ended,
        })),
        Err(ReloadError::Refused(error)) => Err(Problem::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            error.to_string(),
        )),
        Err(ReloadError::Store(error)) => Err(error.into()),
    }
}

use std::sync::Arc;

use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::problem::{MEDIA_TYPE, Problem};
use super::{Api, NoParameters};
use crate::catalog::{Audience, Change, Descriptor, Part};
use crate::http::read_body;
use crate::protocol::limits;
use crate::reload::Reloaded;
use crate::support::audit::Actor;

#[derive(Serialize, ToSchema)]
pub struct CatalogView<'a> {
    /// Rises with each change.
    revision: i64,
    /// In order of name, each as in `events/list` and with its `audience`.
    #[schema(value_type = Vec<Object>)]
    events: Vec<EventTypeView<'a>>,
}

#[derive(Serialize)]
struct EventTypeView<'a> {
    #[serde(flatten)]
    descriptor: Descriptor<'a>,
    audience: &'a Audience,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ReloadOptions {
    /// Answer as a reload would, and change nothing.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CatalogReloaded {
    pub event_types: usize,
    /// Webhook subscriptions that the new catalog cannot serve.
    pub subscriptions_ended: usize,
    pub revision: i64,
    pub dry_run: bool,
    pub changes: Vec<ChangeView>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ChangeView {
    /// An event type.
    pub name: String,
    /// `added`, `removed`, or any of `description`, `deprecated`, `audience`, `delivery`, `payload_schema`, `keep`, `clip`, `payload_check`, `arguments` and `derivation`.
    #[schema(value_type = Vec<String>)]
    pub changed: Vec<Part>,
    /// The payload's field that was removed or retyped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breaking: Option<String>,
    /// Each way in which it could end a subscriber, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ends: Vec<String>,
    /// Each way in which someone could see more, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exposes: Vec<String>,
    pub subscriptions_ended: usize,
}

/// Show the catalog that is in force
#[utoipa::path(get, path = "/v1/catalog", operation_id = "get_catalog", tag = "operating", security(("token" = [])), responses(
    (status = 200, description = "The same on every replica", body = CatalogView),
    (status = "4XX", description = "400 any parameter, 401", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn show(
    State(api): State<Arc<Api>>,
    parameters: Result<Query<NoParameters>, QueryRejection>,
) -> Result<Response, Problem> {
    parameters?;
    let catalog = api.services.catalog.latest().await?;
    let events = catalog.types().map(|one| EventTypeView {
        descriptor: one.descriptor(),
        audience: &one.audience,
    });
    let view = CatalogView {
        revision: catalog.number,
        events: events.collect(),
    };
    Ok(Json(view).into_response())
}

/// Read the event types from this replica's configuration file again
#[utoipa::path(post, path = "/v1/catalog/reload", tag = "operating", security(("token" = [])), params(ReloadOptions), responses(
    (status = 200, description = "Unless it was a dry run, the new catalog is in force on every replica", body = CatalogReloaded),
    (status = "4XX", description = "400 a bad parameter, 401, 422 the file has a mistake and the old catalog stays", body = Problem, content_type = MEDIA_TYPE),
    (status = 503, description = "The store is unavailable; send it again", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn reload(
    State(api): State<Arc<Api>>,
    Extension(actor): Extension<Actor>,
    options: Result<Query<ReloadOptions>, QueryRejection>,
    body: Body,
) -> Result<Json<CatalogReloaded>, Problem> {
    let Query(ReloadOptions { dry_run }) = options?;
    let timeout = api.services.settings.limits.request_timeout;
    let body = read_body(body, limits::MCP_REQUEST_BYTES, timeout).await?;
    // A body means nothing here, but one that asks for a dry run must not get a real one.
    if !dry_run
        && String::from_utf8_lossy(&body)
            .to_lowercase()
            .contains("dry")
    {
        let detail = "a dry run is asked for in the query: /v1/catalog/reload?dry_run=true";
        return Err(Problem::new(StatusCode::BAD_REQUEST, detail));
    }
    let reloaded = match dry_run {
        true => api.actions.dry_run().await?,
        false => api.actions.reload(actor).await?,
    };
    Ok(Json(CatalogReloaded::new(reloaded, dry_run)))
}

impl CatalogReloaded {
    fn new(reloaded: Reloaded, dry_run: bool) -> Self {
        let view = |(change, subscriptions_ended): (Change, usize)| ChangeView {
            name: change.name,
            changed: change.changed,
            breaking: change.breaking,
            ends: change.risks.ends,
            exposes: change.risks.exposes,
            subscriptions_ended,
        };
        Self {
            event_types: reloaded.event_types,
            subscriptions_ended: reloaded.subscriptions_ended(),
            revision: reloaded.revision,
            changes: reloaded.changes.into_iter().map(view).collect(),
            dry_run,
        }
    }
}

//! The internal HTTP API, for the application and for operators.

mod access;
pub mod audit;
mod batch;
pub mod blocks;
mod body;
pub mod catalog;
mod cloud_event;
pub mod erasures;
pub mod events;
mod explanation;
mod health;
mod limit;
pub mod manual;
mod openapi;
pub mod parked;
mod problem;
pub mod rechecks;
mod refusals;
pub mod revocations;
mod search;
mod selector;
mod subscriptions;
mod usage;

use std::borrow::Cow;
use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::get;
use axum::{Extension, Router, middleware};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{InfoBuilder, OpenApiBuilder};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::ingest::{Cause, Ingest, Refusal};
use crate::services::Services;
use crate::support::actions::Actions;
use crate::support::audit::AccessLog;
use crate::text;
pub use problem::Problem;

pub struct Api {
    pub services: Services,
    pub ingest: Arc<Ingest>,
    pub actions: Actions,
    pub access_log: Arc<AccessLog>,
}

/// The query of a route that takes none.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoParameters {}

pub fn router(api: Api) -> Router {
    let api = Arc::new(api);
    let guarded = OpenApiRouter::new()
        .routes(routes!(events::publish, search::search))
        .routes(routes!(events::publish_batch))
        .routes(routes!(refusals::list))
        .routes(routes!(subscriptions::list))
        .routes(routes!(subscriptions::show))
        .routes(routes!(subscriptions::attempts))
        .routes(routes!(subscriptions::revoke))
        .routes(routes!(manual::test))
        .routes(routes!(manual::resend))
        .routes(routes!(erasures::erase))
        .routes(routes!(revocations::revoke))
        .routes(routes!(blocks::add, blocks::list))
        .routes(routes!(blocks::lift))
        .routes(routes!(usage::show))
        .routes(routes!(audit::list))
        .routes(routes!(rechecks::recheck))
        .routes(routes!(parked::list))
        .routes(routes!(parked::resend))
        .routes(routes!(parked::discard))
        .routes(routes!(explanation::explain))
        .routes(routes!(catalog::show))
        .routes(routes!(catalog::reload))
        .route_layer(middleware::from_fn_with_state(api.clone(), access::check));
    let info = InfoBuilder::new()
        .title("mcp-outpost")
        .version(env!("CARGO_PKG_VERSION"))
        .description(Some("The internal API."));
    let (router, mut document) =
        OpenApiRouter::with_openapi(OpenApiBuilder::new().info(info).build())
            .merge(guarded)
            .routes(routes!(health::healthz))
            .routes(routes!(health::readyz))
            .routes(routes!(health::metrics))
            .split_for_parts();
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", bearer);
    router
        .route(
            "/openapi.json",
            get(openapi::show).layer(Extension(Arc::new(document))),
        )
        .fallback(async || {
            Problem::new(
                StatusCode::NOT_FOUND,
                "There is no such route. /openapi.json lists them",
            )
        })
        .method_not_allowed_fallback(async || {
            Problem::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "This route takes another method",
            )
        })
        .with_state(api)
}

/// A body is often a file, sent as it was saved.
fn as_text(body: &[u8]) -> Result<Cow<'_, str>, Refusal> {
    text::decode(body).map_err(|error| Refusal::new(Cause::Malformed, error.to_string()))
}

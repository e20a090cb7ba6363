//! Outpost's routes, and a few of our own for a test in another process.

mod attempts;
mod config;
mod control;
mod destination_fields;
mod destinations;
mod error;
mod publish;
mod retry;
mod tenants;

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    extract::{Request, State},
    http::{StatusCode, header::AUTHORIZATION},
    middleware::{self, Next},
    response::Response,
    routing::{get, post, put},
};
use subtle::ConstantTimeEq;

pub use error::ApiError;

use crate::project::Project;

pub const BASE: &str = "/api/v1";
pub const CONTROL: &str = "/mock/";

type Shared = State<Arc<Project>>;
type Answer<T> = Result<T, ApiError>;

/// The part of a fault that only the route can act out.
#[derive(Clone, Copy, Default)]
pub struct RouteFault {
    pub stall: Option<Duration>,
    pub no_match: bool,
    pub never_attempted: bool,
}

impl RouteFault {
    async fn stall(&self) {
        if let Some(stall) = self.stall {
            tokio::time::sleep(stall).await;
        }
    }
}

pub fn is_publish(method: &str, path: &str) -> bool {
    method == "POST" && path == "/publish"
}

/// Whether the route acts out [`RouteFault::stall`].
pub fn stalls_midway(method: &str, path: &str) -> bool {
    is_publish(method, path) || (method == "PATCH" && path.contains("/destinations/"))
}

pub fn routes(project: Arc<Project>) -> Router {
    let control = Router::new()
        .route("/mock/faults", put(control::set_faults))
        .route("/mock/forget-ids", post(control::forget_ids))
        .route("/mock/lose-data", post(control::lose_data))
        .route("/mock/state", get(control::state));
    let destination = Router::new()
        .route(
            "/",
            get(destinations::read)
                .patch(destinations::update)
                .delete(destinations::delete),
        )
        .route("/enable", put(destinations::enable))
        .route("/disable", put(destinations::disable))
        .route("/attempts", get(attempts::of_destination));
    let mut outpost = Router::new()
        .route("/topics", get(config::topics))
        .route("/publish", post(publish::publish))
        .route("/retry", post(retry::retry))
        .route("/attempts", get(attempts::of_project))
        .route("/tenants", get(tenants::list))
        .route(
            "/tenants/{tenant}",
            get(tenants::read).put(tenants::put).delete(tenants::delete),
        )
        .route(
            "/tenants/{tenant}/destinations",
            get(destinations::list).post(destinations::create),
        )
        .nest("/tenants/{tenant}/destinations/{destination}", destination);
    if project.managed {
        outpost = outpost.route("/config", get(config::read).patch(config::update));
    }
    let not_found = || async { ApiError::new(StatusCode::NOT_FOUND, "not found") };
    Router::new()
        .nest(BASE, outpost.merge(control.clone()))
        .merge(control)
        .route_layer(middleware::from_fn_with_state(project.clone(), require_key))
        .fallback(not_found)
        .method_not_allowed_fallback(not_found)
        .with_state(project)
}

async fn require_key(State(project): Shared, request: Request, next: Next) -> Answer<Response> {
    let header = request.headers().get(AUTHORIZATION);
    let key = header.and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    if !key.is_some_and(|key| key.ct_eq(project.api_key.as_bytes()).into()) {
        return Err(ApiError::Status(StatusCode::UNAUTHORIZED));
    }
    Ok(next.run(request).await)
}

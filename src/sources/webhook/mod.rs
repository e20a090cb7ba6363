//! `POST /sources/NAME`. Anyone can reach it, so a request is bounded, then verified, and only then read.

mod arrivals;
mod endpoint;
mod message;
mod signature;

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Path, Request, State};
use axum::http::header::{CONNECTION, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::json;

use self::arrivals::Arrivals;
use self::endpoint::{Endpoint, Receipt, Rejection};
use crate::api::Problem;
use crate::api::events::Accepted;
use crate::config::SourceSettings;
use crate::http::BodyError;
use crate::ingest::{Cause, Failure, Ingest};
use crate::services::Services;
use crate::store::Appended;

type Endpoints = HashMap<String, Arc<Endpoint>>;

/// `connections` is the cap of the port that serves it.
pub fn router(services: &Services, ingest: &Arc<Ingest>, connections: usize) -> Router {
    let timeout = services.settings.limits.request_timeout;
    let arrivals = Arc::new(Arrivals::new(connections, timeout));
    let mut endpoints = Endpoints::new();
    for (name, source) in &services.settings.sources {
        if let SourceSettings::Webhook(source) = source {
            let endpoint = Endpoint::new(name.as_str(), source, services, ingest, &arrivals);
            endpoints.insert(name.as_str().into(), Arc::new(endpoint));
        }
    }
    let other_method =
        async || Problem::new(StatusCode::METHOD_NOT_ALLOWED, "Send webhooks by POST");
    Router::new()
        .route("/sources/{name}", post(receive).fallback(other_method))
        .with_state(Arc::new(endpoints))
}

async fn receive(
    State(endpoints): State<Arc<Endpoints>>,
    Path(name): Path<String>,
    request: Request,
) -> Response {
    match endpoints.get(&name) {
        Some(endpoint) => endpoint.receive(request).await.into_response(),
        None => Problem::new(StatusCode::NOT_FOUND, "There is no such source").into_response(),
    }
}

impl IntoResponse for Receipt {
    fn into_response(self) -> Response {
        match self {
            Self::Stored(status, Appended { id, duplicate }) => {
                (status, Json(Accepted { id, duplicate })).into_response()
            }
            Self::Ignored(reason) => {
                Json(json!({ "ignored": true, "reason": reason })).into_response()
            }
        }
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let is_unread = matches!(self, Self::Unread(_));
        let problem = match self {
            Self::Unverified(why) => Problem::new(StatusCode::UNAUTHORIZED, why.to_string()),
            Self::Unread(error @ BodyError::UnsupportedEncoding) => {
                Problem::new(error.status(), "a webhook must not be compressed")
            }
            Self::Unread(error) => error.into(),
            Self::Failed(Failure::Refused(refusal)) if refusal.cause == Cause::Malformed => {
                Problem::new(StatusCode::UNPROCESSABLE_ENTITY, refusal.detail)
            }
            // The sender is another company, which the store's own words do not concern.
            Self::Failed(Failure::Store(error)) => {
                tracing::error!(%error, "a webhook failed in the store");
                Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the store is unavailable")
            }
            Self::Failed(failure) => failure.into(),
        };
        let mut response = problem.into_response();
        // No token would help.
        response.headers_mut().remove(WWW_AUTHENTICATE);
        if is_unread {
            let close = HeaderValue::from_static("close");
            response.headers_mut().insert(CONNECTION, close);
        }
        response
    }
}

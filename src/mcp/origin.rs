//! The Host and Origin checks, which keep web pages from reaching us through a visitor's browser.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{ACCESS_CONTROL_ALLOW_ORIGIN, ORIGIN, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::middleware::Next;
use axum::response::Response;
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};
use url::Url;

use super::reply::{Refusal, Refused};
use crate::config::{ServerSettings, Settings, is_loopback};
use crate::http::addressed_to;
use crate::protocol::RpcError;

pub async fn check(
    State(settings): State<Arc<Settings>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let forbidden =
        |message| Refusal::new(StatusCode::FORBIDDEN, RpcError::INVALID_REQUEST, message);
    let server = &settings.server;
    if !addressed_to(request.headers()).is_some_and(|host| allows_host(server, &host)) {
        return Err(forbidden(
            "This Host is not allowed. Set server.public_url, or add it to server.allowed_hosts",
        ));
    }
    for origin in request.headers().get_all(ORIGIN) {
        let origin = origin.to_str().ok().and_then(|origin| origin.parse().ok());
        if !origin.is_some_and(|origin| allows_origin(server, &origin)) {
            return Err(forbidden(
                "This Origin is not allowed. Add it to server.allowed_origins",
            ));
        }
    }
    let origin = request.headers().get(ORIGIN).cloned();
    let mut response = next.run(request).await;
    // A refusal on the way to an upstream has not passed through `cors`.
    if let (Some(origin), Some(Refused)) = (origin, response.extensions().get()) {
        let headers = response.headers_mut();
        headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    }
    Ok(response)
}

/// Lets a page read our answers. `check` has already turned away the origins that may not.
pub fn cors() -> CorsLayer {
    CorsLayer::new()
        .allow_origin(AllowOrigin::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([WWW_AUTHENTICATE, RETRY_AFTER])
}

fn allows_host(server: &ServerSettings, host: &Url) -> bool {
    let name = host.host_str().unwrap_or_default();
    is_loopback(host)
        || server
            .public_url
            .as_ref()
            .is_some_and(|public| public.host_str() == Some(name))
        || server
            .allowed_hosts
            .iter()
            .any(|allowed| allowed.eq_ignore_ascii_case(name))
}

fn allows_origin(server: &ServerSettings, origin: &Url) -> bool {
    is_loopback(origin)
        || server
            .public_url
            .iter()
            .chain(&server.allowed_origins)
            .any(|allowed| allowed.origin() == origin.origin())
}

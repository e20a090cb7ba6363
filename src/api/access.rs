use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::ORIGIN;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;

use super::Api;
use super::problem::Problem;
use crate::auth::Operator;
use crate::config::{InternalSettings, is_loopback};
use crate::http::{addressed_to, bearer_token};

pub async fn check(
    State(api): State<Arc<Api>>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    match operator(&api.services.settings.internal, request.headers())? {
        Operator::Reader if !request.method().is_safe() => Err(Problem::new(
            StatusCode::FORBIDDEN,
            "internal.read_token only reads. This needs internal.token",
        )),
        _ => Ok(next.run(request).await),
    }
}

pub fn operator(settings: &InternalSettings, headers: &HeaderMap) -> Result<Operator, Problem> {
    // Loopback is all that guards us then, and a web page can reach loopback through its visitor's browser.
    if settings.token.is_none()
        && (headers.contains_key(ORIGIN)
            || addressed_to(headers).is_some_and(|host| !is_loopback(&host)))
    {
        let detail = "Set internal.token to be reached from a browser or under another host name";
        return Err(Problem::new(StatusCode::FORBIDDEN, detail));
    }
    Operator::holding(bearer_token(headers), settings).ok_or_else(|| {
        Problem::new(
            StatusCode::UNAUTHORIZED,
            "Send internal.token as a bearer token",
        )
    })
}

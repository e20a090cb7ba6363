use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::ORIGIN;
use axum::middleware::Next;
use axum::response::Response;
use secrecy::ExposeSecret;

use super::Api;
use super::problem::Problem;
use crate::config::is_loopback;
use crate::http::{addressed_to, bearer_token, same_secret};

pub async fn check(
    State(api): State<Arc<Api>>,
    request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let headers = request.headers();
    match &api.services.settings.internal.token {
        Some(token)
            if !bearer_token(headers)
                .is_some_and(|given| same_secret(given, token.expose_secret())) =>
        {
            Err(Problem::new(
                StatusCode::UNAUTHORIZED,
                "Send internal.token as a bearer token",
            ))
        }
        // Loopback is all that guards us then, and a web page can reach loopback through its visitor's browser.
        None if headers.contains_key(ORIGIN)
            || addressed_to(headers).is_some_and(|host| !is_loopback(&host)) =>
        {
            Err(Problem::new(
                StatusCode::FORBIDDEN,
                "Set internal.token to be reached from a browser or under another host name",
            ))
        }
        _ => Ok(next.run(request).await),
    }
}

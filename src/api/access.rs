//! Which token may call which route.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{MatchedPath, Request, State};
use axum::http::header::ORIGIN;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;

use super::Api;
use super::problem::Problem;
use crate::auth::Operator;
use crate::config::{InternalSettings, Right, is_loopback};
use crate::http::{Peer, addressed_to, bearer_token};
use crate::refusals::{Asked, Refused};
use crate::support::audit::Actor;
use crate::words::in_words;

pub async fn check(
    State(api): State<Arc<Api>>,
    Extension(Peer(peer)): Extension<Peer>,
    route: MatchedPath,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let (route, headers) = (route.as_str(), request.headers());
    let right = right_for(request.method(), route);
    let operator = operator(&api.services.settings.internal, headers)
        .inspect_err(|_| api.access_log.failed_sign_in(route, peer))
        .and_then(|operator| require(operator, right));
    if let (Err(problem), Right::Publish) = (&operator, right) {
        let refused = Refused::new(Asked::Publish, "unauthorized", problem.detail());
        api.services.refusals.record(refused);
    }
    let name = operator?.name;
    match (right, route) {
        (Right::Publish, _) => {}
        (Right::Read, "/v1/events" | "/v1/explanation") => {
            api.access_log.read_payloads(&name, route, peer)
        }
        _ => drop(request.extensions_mut().insert(Actor::named(&name))),
    }
    Ok(next.run(request).await)
}

fn right_for(method: &Method, route: &str) -> Right {
    match route {
        _ if method.is_safe() => Right::Read,
        "/v1/events" | "/v1/events/batch" => Right::Publish,
        "/v1/erasures" => Right::Erase,
        _ => Right::Manage,
    }
}

fn require(operator: Operator, right: Right) -> Result<Operator, Problem> {
    if operator.may(right) {
        return Ok(operator);
    }
    let (name, right) = (operator.name, in_words(right));
    let detail = format!(
        "The token named {name} may not {right}. This needs internal.token, or one of internal.tokens that may"
    );
    Err(Problem::new(StatusCode::FORBIDDEN, detail))
}

pub fn operator(settings: &InternalSettings, headers: &HeaderMap) -> Result<Operator, Problem> {
    // Loopback is all that guards us then, and a web page can reach loopback through its visitor's browser.
    if settings.is_open()
        && (headers.contains_key(ORIGIN)
            || addressed_to(headers).is_some_and(|host| !is_loopback(&host)))
    {
        let detail = "Set internal.token to be reached from a browser or under another host name";
        return Err(Problem::new(StatusCode::FORBIDDEN, detail));
    }
    Operator::holding(bearer_token(headers), settings).ok_or_else(|| {
        Problem::new(
            StatusCode::UNAUTHORIZED,
            "Send internal.token, or one of internal.tokens, as a bearer token",
        )
    })
}

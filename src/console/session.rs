//! Signing in. The cookie is the id of a stored session, signed with the token. So signing out or a new token voids
//! it on every replica, and whoever sees it, such as a server on another port of this host, has no token for the API.

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::hmac;
use axum::extract::{MatchedPath, Request, State};
use axum::http::header::WWW_AUTHENTICATE;
use axum::http::{HeaderMap, HeaderName, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use maud::html;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use super::cookie::Cookie;
use super::viewer::Viewer;
use super::{Console, flash, layout};
use crate::auth::Operator;
use crate::config::Right;
use crate::http::{Peer, bearer_token, same_secret};
use crate::protocol::ids;
use crate::store::StoreError;
use crate::support::SupportError;
use crate::support::audit::{self, Actor};

const COOKIE: Cookie = Cookie("mcp_outpost_console");
const LASTS: Duration = Duration::from_hours(12);
const CHALLENGE: [(HeaderName, &str); 1] = [(WWW_AUTHENTICATE, "Bearer")];
const SIGN_IN: &str = "/console/sign-in";
/// The routes that show payloads, or values from them.
const WITH_PAYLOADS: [&str; 4] = [
    "/console/events",
    "/console/events/tail",
    "/console/event",
    "/console/catalog/{*name}",
];

#[derive(Deserialize)]
pub struct SignIn {
    token: String,
    /// The page that was asked for.
    #[serde(default)]
    then: String,
}

pub async fn require(
    State(console): State<Arc<Console>>,
    Extension(Peer(peer)): Extension<Peer>,
    route: MatchedPath,
    mut request: Request,
    next: Next,
) -> Response {
    let (settings, headers) = (&console.services.settings.internal, request.headers());
    let operator = match Operator::holding(bearer_token(headers), settings) {
        Some(operator) => Some(operator),
        None => match session(&console, headers).await {
            Ok(session) => session.map(|(_, operator)| operator),
            Err(error) => return form(&request.uri().to_string(), Some(error.into())),
        },
    };
    let Some(operator) = operator.filter(|one| one.may(Right::Read)) else {
        if bearer_token(headers).is_some() {
            console.access_log.failed_sign_in(route.as_str(), peer);
        }
        return form(&request.uri().to_string(), None);
    };
    let viewer = Viewer {
        may_manage: operator.may(Right::Manage),
        may_erase: operator.may(Right::Erase),
        can_sign_out: !settings.is_open(),
        now: console.services.clock.now(),
        done: flash::read(headers),
    };
    let may_post = if route.as_str() == "/console/erasure" {
        viewer.may_erase
    } else {
        viewer.may_manage
    };
    if !may_post && !request.method().is_safe() {
        let detail =
            "This token may not do that. Sign in with internal.token, or with another that may.";
        return viewer.error(StatusCode::FORBIDDEN, detail);
    }
    if WITH_PAYLOADS.contains(&route.as_str()) {
        (console.access_log).read_payloads(&operator.name, route.as_str(), peer);
    }
    let is_page = request.method().is_safe() && route.as_str() != "/console/events/tail";
    let forget_done = viewer
        .done
        .filter(|_| is_page)
        .map(|_| flash::forget(headers));
    request.extensions_mut().insert(viewer);
    request
        .extensions_mut()
        .insert(Actor::named(&operator.name));
    (forget_done, next.run(request).await).into_response()
}

pub async fn show_form(State(console): State<Arc<Console>>) -> Response {
    match console.services.settings.internal.is_open() {
        true => Redirect::to("/console").into_response(),
        false => page("/console", None).into_response(),
    }
}

pub async fn sign_in(
    State(console): State<Arc<Console>>,
    Extension(Peer(peer)): Extension<Peer>,
    headers: HeaderMap,
    Form(SignIn { token, then }): Form<SignIn>,
) -> Response {
    let (services, token) = (&console.services, token.trim());
    let operator = Operator::holding(Some(token), &services.settings.internal);
    let Some(operator) = operator.filter(|one| one.may(Right::Read)) else {
        console.access_log.failed_sign_in(SIGN_IN, peer);
        let mistake = "That is neither internal.token nor another token that may read.";
        return (
            StatusCode::UNAUTHORIZED,
            CHALLENGE,
            page(&then, Some(mistake)),
        )
            .into_response();
    };
    let id = ids::random();
    let begin = async {
        Ok(services
            .store
            .sessions
            .begin_session(&id, services.clock.now() + LASTS)
            .await?)
    };
    let (actor, entry) = (
        Actor::named(&operator.name),
        ("sign_in", json!({ "peer": peer })),
    );
    if let Err(error) = audit::record(services, &actor, entry, begin, |()| Value::Null).await {
        return form(&then, Some(error));
    }
    let value = format!("{id}.{}", signature(&token.into(), &id));
    let is_ours = then.starts_with("/console") && then.parse::<Uri>().is_ok() && then.is_ascii();
    let then = if is_ours { &then } else { "/console" };
    (COOKIE.set(&value, LASTS, &headers), Redirect::to(then)).into_response()
}

/// The cookie stays until the session is over, so that signing out can be tried again.
pub async fn sign_out(State(console): State<Arc<Console>>, headers: HeaderMap) -> Response {
    let end = async {
        match session(&console, &headers).await? {
            Some((id, _)) => console.services.store.sessions.end_session(id).await,
            None => Ok(()),
        }
    };
    match end.await {
        Ok(()) => (
            COOKIE.set("", Duration::ZERO, &headers),
            Redirect::to("/console"),
        )
            .into_response(),
        Err(error) => form("/console", Some(error.into())),
    }
}

/// With its id.
async fn session<'a>(
    console: &Console,
    headers: &'a HeaderMap,
) -> Result<Option<(&'a str, Operator)>, StoreError> {
    for (id, given) in COOKIE
        .values(headers)
        .into_iter()
        .filter_map(|one| one.split_once('.'))
    {
        let is_signed = |token: &SecretString| same_secret(given, &signature(token, id));
        if let Some(operator) = Operator::proving(&console.services.settings.internal, is_signed)
            && console.services.store.sessions.has_session(id).await?
        {
            return Ok(Some((id, operator)));
        }
    }
    Ok(None)
}

fn signature(token: &SecretString, id: &str) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, token.expose_secret().as_bytes());
    hex::encode(hmac::sign(&key, format!("{} {id}", COOKIE.0).as_bytes()))
}

fn form(then: &str, failure: Option<SupportError>) -> Response {
    match failure {
        Some(error) => (error.status(), page(then, Some(&error.to_string()))).into_response(),
        None => (StatusCode::UNAUTHORIZED, CHALLENGE, page(then, None)).into_response(),
    }
}

fn page(then: &str, mistake: Option<&str>) -> Html<String> {
    let body = html! {
        main.sign-in {
            form.card method="post" action=(SIGN_IN) {
                (layout::brand())
                h1 { "Sign in" }
                p.muted { "Use " code { "internal.token" } ", or another token that may read." }
                @if let Some(mistake) = mistake { p.notice.bad role="alert" { (mistake) } }
                input type="hidden" name="then" value=(then);
                label { "Token" input type="password" name="token" autocomplete="current-password" required autofocus; }
                button.primary { "Sign in" }
            }
        }
    };
    layout::document("Sign in", &body)
}

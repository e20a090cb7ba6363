//! Another site's page reaches us through its visitor's browser, with the visitor's cookie and on loopback too.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Console;
use crate::config::is_loopback;
use crate::http::addressed_to;

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const HEADERS: [(&str, &str); 7] = [
    ("content-security-policy", POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    // Under `no-referrer` our own forms would send `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub async fn keep_other_sites_out(
    State(console): State<Arc<Console>>,
    request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let is_open = console.services.settings.internal.is_open();
    // A site can make its own name resolve to loopback, and would then be the same origin.
    let mut response = if is_open && addressed_to(headers).is_none_or(|host| !is_loopback(&host)) {
        (
            StatusCode::FORBIDDEN,
            "Set internal.token to reach the console under this host name.",
        )
            .into_response()
    } else if is_from_elsewhere(headers) && !follows_a_link(&request) {
        (
            StatusCode::FORBIDDEN,
            "Another site's page may only link to the console.",
        )
            .into_response()
    } else {
        next.run(request).await
    };
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Browsers send `Sec-Fetch-Site` only to https and loopback, and elsewhere an `Origin` with all that could act.
fn is_from_elsewhere(headers: &HeaderMap) -> bool {
    match (text(headers, "sec-fetch-site"), text(headers, "origin")) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => origin
            .split_once("://")
            .is_none_or(|(_, host)| Some(host) != text(headers, "host")),
        (None, None) => false,
    }
}

fn follows_a_link(request: &Request) -> bool {
    request.method().is_safe() && text(request.headers(), "sec-fetch-dest") == Some("document")
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers
        .get(name)
        .map(|value| value.to_str().unwrap_or("unreadable"))
}

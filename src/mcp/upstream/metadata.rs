//! One URL has one protected-resource document. It is the upstream's if that has one, so that its clients
//! sign in as they always did, and otherwise ours.

use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use url::Url;

use super::Upstream;
use super::handshake::is_from_a_gateway;
use super::link::Unreachable;
use crate::mcp::sign_in::METADATA_PATH;

impl Upstream {
    pub(super) async fn resource_metadata(&self, request: Request, ours: Next) -> Response {
        let (parts, body) = request.into_parts();
        let is_read = matches!(parts.method, Method::GET | Method::HEAD | Method::OPTIONS);
        let Some(url) = self.metadata_url(parts.uri.path()).filter(|_| is_read) else {
            return ours.run(Request::from_parts(parts, body)).await;
        };
        let timeout = self.services.settings.limits.request_timeout;
        let asked = tokio::time::timeout(timeout, self.link.send(url, &parts, Bytes::new())).await;
        let outage = match asked.unwrap_or(Err(Unreachable::Silent)) {
            Ok(theirs) if theirs.status().is_success() => return theirs,
            Ok(theirs) => is_from_a_gateway(theirs.status()).then_some(Unreachable::Down),
            Err(unreachable) => Some(unreachable),
        };
        let response = ours.run(Request::from_parts(parts, body)).await;
        match outage {
            // A 404 would tell the client that there is nowhere to sign in, which we do not know.
            Some(outage) if response.status() == StatusCode::NOT_FOUND => {
                outage.refusal().into_response()
            }
            _ => response,
        }
    }

    /// Only for the paths that name this endpoint. The rest of the upstream's host may be private.
    fn metadata_url(&self, path: &str) -> Option<Url> {
        let resource = path.strip_prefix(METADATA_PATH)?;
        let public = self.services.settings.server.public_url.as_ref();
        let mut known = ["", "/mcp", self.url.path()]
            .into_iter()
            .chain(public.map(Url::path));
        known
            .any(|known| known.trim_end_matches('/') == resource.trim_end_matches('/'))
            .then(|| self.url.join(path).ok())?
    }
}

//! One URL has one protected-resource document. It is the upstream's if that has one, so that its clients
//! sign in as they always did, and otherwise ours. Either way it has our scopes.

use axum::extract::Request;
use axum::http::header::{IF_MODIFIED_SINCE, IF_NONE_MATCH};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use url::Url;

use super::link::Unreachable;
use super::{Upstream, rewrite, scopes};
use crate::mcp::sign_in::METADATA_PATH;

impl Upstream {
    pub(super) async fn resource_metadata(&self, request: Request, ours: Next) -> Response {
        let (parts, body) = request.into_parts();
        let is_read = matches!(parts.method, Method::GET | Method::HEAD | Method::OPTIONS);
        let Some(url) = self.metadata_url(parts.uri.path()).filter(|_| is_read) else {
            return ours.run(Request::from_parts(parts, body)).await;
        };
        let asked = self.in_time(self.their_metadata(url, &parts));
        let theirs = asked
            .await
            .unwrap_or_else(|unreachable| unreachable.refusal().into_response());
        let status = theirs.status();
        if status.is_success() || status == StatusCode::NOT_MODIFIED {
            return theirs;
        }
        let has_none = status.is_client_error() && status != StatusCode::TOO_MANY_REQUESTS;
        let response = ours.run(Request::from_parts(parts, body)).await;
        // After an outage or a redirect, a 404 would say that there is nowhere to sign in, which we do not know.
        if response.status() == StatusCode::NOT_FOUND && !has_none {
            return theirs;
        }
        response
    }

    async fn their_metadata(&self, url: Url, parts: &Parts) -> Result<Response, Unreachable> {
        let ours = self.scopes().to_vec();
        if ours.is_empty() {
            return self.link.send(url, parts, Bytes::new()).await;
        }
        // A copy that the client holds may be from before we added them.
        let mut parts = rewrite::uncompressed(parts);
        parts.headers.remove(IF_NONE_MATCH);
        parts.headers.remove(IF_MODIFIED_SINCE);
        let theirs = self.link.send(url, &parts, Bytes::new()).await?;
        let edit = move |document: &[u8]| scopes::add_to_metadata(document, &ours);
        rewrite::messages(theirs, edit, self.deadline()).await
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

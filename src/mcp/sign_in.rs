//! How a client learns where to sign in: RFC 9728 metadata, and the `WWW-Authenticate` that points to it.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde_json::{Value, json};

use super::reply::Refusal;
use crate::auth::SignInError;
use crate::config::Settings;
use crate::protocol::RpcError;

pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

pub async fn resource_metadata(
    State(settings): State<Arc<Settings>>,
) -> Result<Json<Value>, StatusCode> {
    let oauth = settings.auth.oauth.as_ref().ok_or(StatusCode::NOT_FOUND)?;
    let mut metadata = json!({
        "resource": settings.server.resource,
        "bearer_methods_supported": ["header"],
    });
    for (name, values) in [
        ("authorization_servers", &oauth.authorization_servers()),
        ("scopes_supported", &oauth.scopes),
    ] {
        if !values.is_empty() {
            metadata[name] = json!(values);
        }
    }
    Ok(Json(metadata))
}

pub fn refusal(settings: &Settings, error: &SignInError) -> Refusal {
    let (status, code) = match error {
        SignInError::Missing => (StatusCode::UNAUTHORIZED, None),
        SignInError::Invalid { .. } => (StatusCode::UNAUTHORIZED, Some("invalid_token")),
        SignInError::InsufficientScope { .. } => {
            (StatusCode::FORBIDDEN, Some("insufficient_scope"))
        }
        SignInError::Unavailable { .. } => {
            return Refusal::new(
                StatusCode::SERVICE_UNAVAILABLE,
                RpcError::INTERNAL,
                error.to_string(),
            )
            .with_header("retry-after", "5");
        }
    };
    let mut challenge = vec![("realm", "mcp".to_owned())];
    if let Some(code) = code {
        challenge.extend([
            ("error", code.to_owned()),
            ("error_description", error.to_string()),
        ]);
    }
    if let Some((oauth, resource)) = settings
        .auth
        .oauth
        .as_ref()
        .zip(settings.server.public_url.as_ref())
    {
        let (origin, path) = (
            resource.origin().ascii_serialization(),
            resource.path().trim_end_matches('/'),
        );
        challenge.push((
            "resource_metadata",
            format!("{origin}{METADATA_PATH}{path}"),
        ));
        challenge.extend((!oauth.scopes.is_empty()).then(|| ("scope", oauth.scopes.join(" "))));
    }
    let challenge: Vec<_> = challenge
        .iter()
        .map(|(name, value)| format!("{name}=\"{value}\""))
        .collect();
    Refusal::new(status, RpcError::INVALID_REQUEST, error.to_string()).with_header(
        "www-authenticate",
        format!("Bearer {}", challenge.join(", ")),
    )
}

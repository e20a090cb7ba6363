use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::problem::{MEDIA_TYPE, Problem, pointer_to};
use super::{Api, body};
use crate::catalog::claim;
use crate::protocol::{Arguments, Identity, json};
use crate::store::Selector;
use crate::subscriptions::Subscriptions;

const REASON_BYTES: usize = 512;

/// At least one of `principal`, `claims` and `name` is required.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RevocationRequest {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,
    /// Selects the callers who have each of these claims, by its name or path. A list selects any of its values.
    #[schema(value_type = Option<Object>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claims: Option<Map<String, Value>>,
    /// An event type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Selects the subscriptions that have these arguments, whatever others they have. Lists need only share a value.
    #[schema(value_type = Option<Object>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<Map<String, Value>>,
    /// Shown to the subscriber. The default is "Access revoked".
    pub reason: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Revoked {
    /// How many webhook subscriptions ended. Streams end too, and are not counted.
    pub revoked: usize,
}

/// End the matching subscriptions, and hide earlier events from those callers
#[utoipa::path(post, path = "/v1/revocations", tag = "subscriptions", security(("token" = [])), request_body = RevocationRequest, responses(
    (status = 200, description = "The revocation is on disk", body = Revoked),
    (status = "4XX", description = "400 not JSON, 401, 422 invalid", body = Problem, content_type = MEDIA_TYPE),
    (status = 503, description = "The store is unavailable; send it again", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn revoke(
    State(api): State<Arc<Api>>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Revoked>, Problem> {
    let (selector, reason) = read(api.read_object(&headers, body).await?)?;
    let subscriptions = api.subscriptions.clone();
    let revoked = api
        .services
        .tasks
        .spawn(async move { subscriptions.revoke(&selector, &reason).await })
        .await??;
    Ok(Json(Revoked { revoked }))
}

fn read(mut fields: Map<String, Value>) -> Result<(Selector, String), Problem> {
    // An unset variable in the application must not widen a revocation to everyone.
    for part in ["principal", "claims", "name", "arguments"] {
        if fields.get(part).is_some_and(Value::is_null) {
            return Err(Problem::invalid(
                pointer_to(part),
                "must not be null; leave it out to select all",
            ));
        }
    }
    json::integer_to_string(&mut fields, "principal");
    let RevocationRequest {
        principal,
        claims,
        name,
        arguments,
        reason,
    } = body::parse(fields)?;
    if principal.is_none() && claims.is_none() && name.is_none() {
        return Err(Problem::invalid(
            "",
            "name a principal, claims, an event type, or several of these",
        ));
    }
    claims.as_ref().map(check_claims).transpose()?;
    for (pointer, text) in [("/principal", &principal), ("/name", &name)] {
        if text
            .as_deref()
            .is_some_and(|text| !Identity::is_principal(text))
        {
            return Err(Problem::invalid(pointer, Identity::PRINCIPAL_RULE));
        }
    }
    let reason = reason.unwrap_or_else(|| Subscriptions::ACCESS_REVOKED.into());
    if reason.len() > REASON_BYTES || reason.contains('\0') {
        return Err(Problem::invalid(
            "/reason",
            format!("must be text of at most {REASON_BYTES} bytes"),
        ));
    }
    let arguments = Arguments::new(arguments)
        .map_err(|error| Problem::invalid("/arguments", error.to_string()))?;
    Ok((
        Selector {
            principal,
            claims: claims.unwrap_or_default(),
            name,
            arguments,
        },
        reason,
    ))
}

/// Each mistake here would select everyone or nobody, without a word.
fn check_claims(claims: &Map<String, Value>) -> Result<(), Problem> {
    if claims.is_empty() {
        return Err(Problem::invalid("/claims", "must name at least one claim"));
    }
    for (name, selected) in claims {
        let values = selected
            .as_array()
            .map_or(std::slice::from_ref(selected), Vec::as_slice);
        if values.is_empty() || values.iter().any(|value| claim::value(value).is_none()) {
            return Err(Problem::invalid(
                format!("/claims{}", pointer_to(name)),
                r#"must be a string that is not empty, a number of at most 64 bits, a boolean, or a list of those. Name a nested claim by its path, as in "o.id""#,
            ));
        }
    }
    Ok(())
}

use std::sync::Arc;

use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::problem::{MEDIA_TYPE, Problem, pointer_to};
use super::{Api, NoParameters, body, selector};
use crate::protocol::{Identity, json};
use crate::support::FieldTest;
use crate::support::audit::Actor;
use crate::support::erasure::{Erased, Erasure};

/// Either `where`, with or without `name`, or `principal`, or `claims`.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ErasureRequest {
    /// Selects the events in which each of these paths has its value.
    #[schema(value_type = Option<Object>)]
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub fields: Option<Map<String, Value>>,
    /// Only this event type, and those derived from it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Letter case does not count in the values of `where`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ignore_case: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,
    /// Selects each principal that is known to have these claims, and no other value of them.
    #[schema(value_type = Option<Object>)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claims: Option<Map<String, Value>>,
}

/// Erase events by their content, a principal, or the principals that have some claims
#[utoipa::path(post, path = "/v1/erasures", tag = "operating", security(("token" = [])), request_body = ErasureRequest, responses(
    (status = 200, description = "No replica hands it out any more", body = Erased),
    (status = "4XX", description = "400 not JSON, 401, 422 invalid", body = Problem, content_type = MEDIA_TYPE),
    (status = 503, description = "Some may be erased; send it again", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn erase(
    State(api): State<Arc<Api>>,
    Extension(actor): Extension<Actor>,
    parameters: Result<Query<NoParameters>, QueryRejection>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Erased>, Problem> {
    parameters?;
    let erasure = read(api.read_object(&headers, body).await?)?;
    if let Erasure::Events {
        name: Some(name), ..
    } = &erasure
        && api.services.catalog.latest().await?.get(name).is_err()
        && !api.services.store.log.has_events_named(name).await?
    {
        return Err(Problem::invalid(
            "/name",
            "neither the catalog nor the log has an event type of this name",
        ));
    }
    Ok(Json(api.actions.erase(actor, erasure).await?))
}

fn read(mut members: Map<String, Value>) -> Result<Erasure, Problem> {
    // An unset variable in the application must not widen an erasure.
    if let Some((part, _)) = members.iter().find(|(_, value)| value.is_null()) {
        return Err(Problem::invalid(pointer_to(part), "must not be null"));
    }
    json::integer_to_string(&mut members, "principal");
    let ErasureRequest {
        fields,
        name,
        ignore_case,
        principal,
        claims,
    } = body::parse(members)?;
    match (fields, principal, claims) {
        (Some(fields), None, None) if fields.is_empty() => {
            Err(Problem::invalid("/where", "must name at least one field"))
        }
        (Some(fields), None, None) => {
            let mut tests: Vec<_> = fields.into_iter().map(test_of).collect::<Result<_, _>>()?;
            if ignore_case {
                tests.iter_mut().for_each(FieldTest::ignore_case);
            }
            Ok(Erasure::Events { name, tests })
        }
        (None, ..) if ignore_case => Err(Problem::invalid(
            "/ignore_case",
            "goes with where; principals that differ in case are different ones",
        )),
        (None, None, Some(claims)) if name.is_none() => {
            selector::check_claims(&claims).map(|()| Erasure::Claims(claims))
        }
        (None, Some(principal), None) if name.is_none() => match Identity::is_principal(&principal)
        {
            true => Ok(Erasure::Principal(principal)),
            false => Err(Problem::invalid("/principal", Identity::PRINCIPAL_RULE)),
        },
        _ => Err(Problem::invalid(
            "",
            "give either where, with or without name, or principal, or claims",
        )),
    }
}

fn test_of((path, value): (String, Value)) -> Result<FieldTest, Problem> {
    let pointer = format!("/where{}", pointer_to(&path));
    let invalid = |detail: String| Problem::invalid(&pointer, detail);
    let text = match value {
        Value::String(text) => text,
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) if !number.is_f64() => number.to_string(),
        // A float may have lost digits, and would then select other events.
        _ => {
            return Err(invalid(
                "must be a string, a boolean or a whole number; put any other number in quotes"
                    .into(),
            ));
        }
    };
    Ok(FieldTest::new(path.try_into().map_err(invalid)?, text))
}

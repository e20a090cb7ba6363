use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::problem::{MEDIA_TYPE, Problem, pointer_to};
use super::{Api, NoParameters, body};
use crate::protocol::{Identity, json};
use crate::support::FieldTest;
use crate::support::erasure::{Erased, Subject};

/// Either `where`, with or without `name`, or `principal`.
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
}

/// Erase events by their content, or a principal
#[utoipa::path(post, path = "/v1/erasures", tag = "operating", security(("token" = [])), request_body = ErasureRequest, responses(
    (status = 200, description = "No replica hands it out any more", body = Erased),
    (status = "4XX", description = "400 not JSON, 401, 422 invalid", body = Problem, content_type = MEDIA_TYPE),
    (status = 503, description = "Some may be erased; send it again", body = Problem, content_type = MEDIA_TYPE),
))]
pub async fn erase(
    State(api): State<Arc<Api>>,
    parameters: Result<Query<NoParameters>, QueryRejection>,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<Erased>, Problem> {
    parameters?;
    let subject = read(api.read_object(&headers, body).await?)?;
    if let Subject::Events {
        name: Some(name), ..
    } = &subject
        && api.services.catalog.latest().await?.get(name).is_err()
        && !api.services.store.has_events_named(name).await?
    {
        return Err(Problem::invalid(
            "/name",
            "neither the catalog nor the log has an event type of this name",
        ));
    }
    let eraser = api.eraser.clone();
    let erasing = api
        .services
        .tasks
        .spawn(async move { eraser.erase(&subject).await });
    Ok(Json(erasing.await??))
}

fn read(mut members: Map<String, Value>) -> Result<Subject, Problem> {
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
    } = body::parse(members)?;
    match (fields, principal) {
        (Some(fields), None) if fields.is_empty() => {
            Err(Problem::invalid("/where", "must name at least one field"))
        }
        (Some(fields), None) => {
            let mut tests: Vec<_> = fields.into_iter().map(test_of).collect::<Result<_, _>>()?;
            if ignore_case {
                tests.iter_mut().for_each(FieldTest::ignore_case);
            }
            Ok(Subject::Events { name, tests })
        }
        (None, Some(_)) if ignore_case => Err(Problem::invalid(
            "/ignore_case",
            "goes with where; principals that differ in case are different ones",
        )),
        (None, Some(principal)) if name.is_none() => match Identity::is_principal(&principal) {
            true => Ok(Subject::Principal(principal)),
            false => Err(Problem::invalid("/principal", Identity::PRINCIPAL_RULE)),
        },
        _ => Err(Problem::invalid(
            "",
            "give either where, with or without name, or principal",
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

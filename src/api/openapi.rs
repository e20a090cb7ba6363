//! `/openapi.json`, with the catalog's event types, so that a generated client is typed.

use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::{Extension, Json};
use serde_json::{Map, Value, json};
use utoipa::openapi::OpenApi;

use super::problem::Problem;
use super::{Api, access};
use crate::catalog::{Audience, Bundle, Catalog, EventType};
use crate::config::Right;
use crate::http::Peer;

const SCHEMAS: &str = "#/components/schemas/";
/// A schema for each of the catalog's types is made from this one.
const UNTYPED: &str = "PublishedEvent";
const TYPED: &str = "CatalogEvent";
const WITHOUT_CATALOG: &str = "The internal API. For the event types too, send internal.token, or another that may read, as a bearer token.";

pub async fn show(
    State(api): State<Arc<Api>>,
    Extension(routes): Extension<Arc<OpenApi>>,
    Extension(Peer(peer)): Extension<Peer>,
    headers: HeaderMap,
) -> Result<Json<Value>, Problem> {
    // The routes are the same on every server. The catalog is this one's own.
    let may_read = match access::operator(&api.services.settings.internal, &headers) {
        Err(refusal) if headers.contains_key(AUTHORIZATION) => {
            api.access_log.failed_sign_in("/openapi.json", peer);
            return Err(refusal);
        }
        operator => operator.is_ok_and(|operator| operator.may(Right::Read)),
    };
    if !may_read {
        let mut document = json!(routes);
        document["info"]["description"] = WITHOUT_CATALOG.into();
        return Ok(Json(document));
    }
    // The document is still of use while the store is away.
    let catalog = &api.services.catalog;
    let catalog = catalog.latest().await.unwrap_or_else(|_| catalog.loaded());
    let typed = tokio::task::spawn_blocking(move || with_event_types(json!(routes), &catalog));
    Ok(Json(typed.await?))
}

fn with_event_types(mut document: Value, catalog: &Catalog) -> Value {
    let Value::Object(schemas) = &mut document["components"]["schemas"] else {
        return document;
    };
    let mut mapping = Map::new();
    for event_type in catalog.published() {
        let name = add_event_type(schemas, event_type);
        mapping.insert(event_type.name.clone(), format!("{SCHEMAS}{name}").into());
    }
    if mapping.is_empty() {
        return document;
    }
    let each = Vec::from_iter(mapping.values().map(|target| json!({ "$ref": target })));
    let any =
        json!({ "oneOf": each, "discriminator": { "propertyName": "name", "mapping": mapping } });
    schemas.insert(TYPED.into(), any);
    retarget(&mut document["paths"]);
    document
}

/// Gives the name of the event's schema: `order.created` has `OrderCreatedEvent` and `OrderCreatedPayload`.
fn add_event_type(schemas: &mut Map<String, Value>, event_type: &EventType) -> String {
    let words = event_type.name.split(|c: char| !c.is_ascii_alphanumeric());
    let words = words.filter_map(|word| word.split_at_checked(1));
    let mut stem = String::from_iter(words.map(|(initial, rest)| initial.to_uppercase() + rest));
    while format!("{stem}Event") == TYPED || schemas.contains_key(&format!("{stem}Event")) {
        stem.push('_');
    }
    let (event_name, payload_name) = (format!("{stem}Event"), format!("{stem}Payload"));
    let bundle = event_type
        .payload
        .parse()
        .and_then(|schema| Bundle::of_value(schema, &format!("{SCHEMAS}{payload_name}.")));
    let (payload, definitions) = bundle
        .map_or((json!({ "type": "object" }), Map::new()), |bundle| {
            (bundle.root, bundle.definitions)
        });
    schemas.extend(
        definitions
            .into_iter()
            .map(|(name, schema)| (format!("{payload_name}.{name}"), schema)),
    );

    let mut event = schemas[UNTYPED].clone();
    event["description"] = event_type
        .description
        .as_ref()
        .unwrap_or(&event_type.name)
        .as_str()
        .into();
    event["properties"]["name"] = json!({ "type": "string", "enum": [event_type.name] });
    event["properties"]["data"] = json!({ "$ref": format!("{SCHEMAS}{payload_name}") });
    if event_type.audience == Audience::Listed {
        event["required"] = json!(["name", "data", "principals"]);
    }
    schemas.insert(payload_name, payload);
    schemas.insert(event_name.clone(), event);
    event_name
}

fn retarget(json: &mut Value) {
    match json {
        Value::String(target) if target.strip_prefix(SCHEMAS) == Some(UNTYPED) => {
            *target = format!("{SCHEMAS}{TYPED}")
        }
        Value::Object(members) => members.values_mut().for_each(retarget),
        _ => {}
    }
}

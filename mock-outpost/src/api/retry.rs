use axum::{Json, body::Bytes, extract::State, http::StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, ApiError, Shared, error::required};
use crate::attempts::Query;

#[derive(Deserialize)]
struct Retry {
    event_id: Option<String>,
    destination_id: Option<String>,
}

pub async fn retry(State(project): Shared, body: Bytes) -> Answer<(StatusCode, Json<Value>)> {
    let request: Retry = serde_json::from_slice(&body)?;
    let query = Query::latest(
        required("event_id", request.event_id)?,
        required("destination_id", request.destination_id)?,
    );
    let latest = project.attempts.lock().find(&query).pop();
    let delivery = &latest
        .as_ref()
        .ok_or_else(|| ApiError::not_found("event"))?
        .delivery;

    // It has an attempt, so it was deleted, and Outpost v1.2 takes that for a fault of its own.
    let destination = project
        .tenants
        .read()
        .destination(&delivery.event.tenant_id, &delivery.destination_id);
    let destination = destination.ok_or(ApiError::Status(StatusCode::INTERNAL_SERVER_ERROR))?;
    if destination.disabled_at.is_some() {
        return Err(ApiError::bad_request("Destination is disabled")
            .with_data(json!({"error": "destination_disabled"})));
    }
    if !delivery.event.matcher()(&destination) {
        return Err(ApiError::bad_request("destination does not match event"));
    }
    // Numbered after the latest listed attempt, so requests made before the next one is listed share a number.
    project.queue.push(delivery.next(true));
    Ok((StatusCode::ACCEPTED, Json(json!({"success": true}))))
}

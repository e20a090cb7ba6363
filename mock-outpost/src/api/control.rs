use std::collections::BTreeMap;

use axum::{Json, body::Bytes, extract::State};
use serde_json::{Value, json};

use super::{Answer, ApiError, Shared};

pub async fn set_faults(State(project): Shared, body: Bytes) -> Answer<Json<Value>> {
    let faults =
        serde_json::from_slice(&body).map_err(|error| ApiError::invalid(error.to_string()))?;
    project.set_faults(faults);
    Ok(Json(json!({"success": true})))
}

pub async fn forget_ids(State(project): Shared) -> Json<Value> {
    project.forget_ids();
    Json(json!({"success": true}))
}

pub async fn lose_data(State(project): Shared) -> Answer<Json<Value>> {
    project.lose_data()?;
    Ok(Json(json!({"success": true})))
}

pub async fn state(State(project): Shared) -> Json<Value> {
    let tenants = project.tenants.read();
    let destination_ids: BTreeMap<_, Vec<_>> = tenants
        .iter()
        .map(|tenant| (&tenant.profile.id, tenant.destinations.keys().collect()))
        .collect();
    Json(json!({
        "pending_deliveries": project.queue.pending(),
        "publish_count": project.requests.publish_count(),
        "tenants": destination_ids,
    }))
}

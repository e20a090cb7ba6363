use std::collections::BTreeSet;

use axum::{
    Json,
    body::Bytes,
    extract::{Path, State},
    http::StatusCode,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, ApiError, Shared};
use crate::simulation;
use crate::tenants::{Change, Profile, Strings, Tenant, Tenants};

#[derive(Default, Deserialize)]
struct PutTenant {
    metadata: Option<Strings>,
}

pub fn find<'a>(tenants: &'a Tenants, id: &str) -> Answer<&'a Tenant> {
    tenants.get(id).ok_or_else(|| ApiError::not_found("tenant"))
}

/// As on a Redis without RediSearch.
pub async fn list() -> ApiError {
    ApiError::new(
        StatusCode::NOT_IMPLEMENTED,
        "list tenant feature is not enabled",
    )
}

pub async fn read(State(project): Shared, Path(id): Path<String>) -> Answer<Json<Value>> {
    Ok(view(find(&project.tenants.read(), &id)?))
}

pub async fn put(
    State(project): Shared,
    Path(id): Path<String>,
    body: Bytes,
) -> Answer<(StatusCode, Json<Value>)> {
    let request = if body.is_empty() {
        PutTenant::default()
    } else {
        serde_json::from_slice(&body)?
    };
    let now = simulation::now();
    let mut tenants = project.tenants.write();
    let (status, created_at) = match tenants.get(&id) {
        Some(existing) => (StatusCode::OK, existing.profile.created_at),
        None => (StatusCode::CREATED, now),
    };
    let metadata = request.metadata.unwrap_or_default();
    tenants.commit(Change::PutTenant(Profile {
        id: id.clone(),
        metadata,
        created_at,
        updated_at: now,
    }))?;
    Ok((status, view(find(&tenants, &id)?)))
}

pub async fn delete(State(project): Shared, Path(id): Path<String>) -> Answer<Json<Value>> {
    let mut tenants = project.tenants.write();
    find(&tenants, &id)?;
    tenants.commit(Change::DeleteTenant { id })?;
    Ok(Json(json!({"success": true})))
}

fn view(tenant: &Tenant) -> Json<Value> {
    let destinations = tenant.destinations.values();
    let mut topics: BTreeSet<_> = destinations
        .flat_map(|one| &one.topics)
        .map(String::as_str)
        .collect();
    if topics.contains("*") {
        topics = ["*"].into();
    }
    let mut view = json!(tenant.profile);
    view["destinations_count"] = json!(tenant.destinations.len());
    view["topics"] = json!(topics);
    Json(view)
}

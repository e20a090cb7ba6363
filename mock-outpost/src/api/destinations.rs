use std::sync::Arc;

use axum::{
    Extension, Json,
    body::Bytes,
    extract::{Path, State},
    http::StatusCode,
};
use serde_json::{Value, json};

use super::{Answer, ApiError, RouteFault, Shared, destination_fields::DestinationFields, tenants};
use crate::simulation;
use crate::tenants::{Change, Destination, Tenants};

type Ids = Path<(String, String)>;

pub async fn list(State(project): Shared, Path(tenant_id): Path<String>) -> Answer<Json<Value>> {
    let store = project.tenants.read();
    let destinations = tenants::find(&store, &tenant_id)?.destinations.values();
    Ok(Json(
        destinations.map(|destination| view(destination)).collect(),
    ))
}

pub async fn create(
    State(project): Shared,
    Path(tenant_id): Path<String>,
    body: Bytes,
) -> Answer<(StatusCode, Json<Value>)> {
    let settings = project.settings.read().clone();
    let mut store = project.tenants.write();
    let existing = &tenants::find(&store, &tenant_id)?.destinations;
    let destination =
        serde_json::from_slice::<DestinationFields>(&body)?.create(tenant_id, &settings)?;
    if existing.contains_key(&destination.id) {
        return Err(ApiError::bad_request("destination already exists"));
    }
    if existing.len() >= settings.max_destinations {
        return Err(ApiError::bad_request(
            "maximum number of destinations per tenant reached",
        ));
    }
    Ok((StatusCode::CREATED, save(&mut store, destination)?))
}

pub async fn read(State(project): Shared, ids: Ids) -> Answer<Json<Value>> {
    let destination = find(&project.tenants.read(), &ids)?;
    Ok(Json(view(&destination)))
}

pub async fn update(
    State(project): Shared,
    ids: Ids,
    Extension(fault): Extension<RouteFault>,
    body: Bytes,
) -> Answer<Json<Value>> {
    let found = find(&project.tenants.read(), &ids);
    fault.stall().await;
    let settings = project.settings.read().clone();
    let mut store = project.tenants.write();
    // Outpost reads and then writes, so a delete in between is undone.
    let existing = find(&store, &ids).or(found)?;
    let fields: DestinationFields = serde_json::from_slice(&body)?;
    save(&mut store, fields.update(&existing, &settings)?)
}

pub async fn delete(State(project): Shared, ids: Ids) -> Answer<Json<Value>> {
    let mut store = project.tenants.write();
    find(&store, &ids)?;
    let Path((tenant_id, id)) = ids;
    store.commit(Change::DeleteDestination { tenant_id, id })?;
    Ok(Json(json!({"success": true})))
}

pub async fn enable(State(project): Shared, ids: Ids) -> Answer<Json<Value>> {
    let mut store = project.tenants.write();
    let destination = Arc::unwrap_or_clone(find(&store, &ids)?);
    save(
        &mut store,
        Destination {
            disabled_at: None,
            ..destination
        },
    )
}

pub async fn disable(State(project): Shared, ids: Ids) -> Answer<Json<Value>> {
    let mut store = project.tenants.write();
    let mut destination = Arc::unwrap_or_clone(find(&store, &ids)?);
    destination.disabled_at.get_or_insert_with(simulation::now);
    save(&mut store, destination)
}

fn find(store: &Tenants, Path((tenant_id, id)): &Ids) -> Answer<Arc<Destination>> {
    let destination = tenants::find(store, tenant_id)?.destinations.get(id);
    destination
        .cloned()
        .ok_or(ApiError::Status(StatusCode::NOT_FOUND))
}

fn save(store: &mut Tenants, destination: Destination) -> Answer<Json<Value>> {
    let view = view(&destination);
    store.commit(Change::PutDestination(Arc::new(destination)))?;
    Ok(Json(view))
}

fn view(destination: &Destination) -> Value {
    let mut shown = destination.clone();
    shown.forget_ended_rotation();
    let mut view = json!(shown);
    view["type"] = json!("webhook");
    view["target"] = json!(destination.url());
    view
}

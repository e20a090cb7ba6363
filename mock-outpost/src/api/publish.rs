use std::{sync::Arc, time::Duration};

use axum::{Extension, Json, body::Bytes, extract::State, http::StatusCode};
use chrono::{DateTime, FixedOffset};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Answer, ApiError, RouteFault, Shared, error::required};
use crate::simulation;
use crate::{
    delivery::Delivery,
    event::{Event, encode_like_go, random_id},
    project::Project,
    tenants::Strings,
};

/// Outpost waits this long whether or not the first publish ends sooner.
const WAIT_FOR_SAME_ID: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Publish<'a> {
    id: Option<String>,
    tenant_id: Option<String>,
    destination_id: Option<String>,
    topic: Option<String>,
    eligible_for_retry: Option<bool>,
    time: Option<DateTime<FixedOffset>>,
    metadata: Option<Strings>,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
}

#[derive(Serialize)]
pub struct Published {
    id: String,
    duplicate: bool,
    destination_ids: Vec<String>,
}

pub async fn publish(
    State(project): Shared,
    Extension(fault): Extension<RouteFault>,
    body: Bytes,
) -> Answer<(StatusCode, Json<Published>)> {
    let mut request: Publish = serde_json::from_slice(&body)?;
    let only = request.destination_id.take().filter(|id| !id.is_empty());
    let event = Arc::new(request.into_event(&project)?);

    let claim = project.event_ids.claim(&event.id);
    fault.stall().await;
    let destination_ids = if fault.no_match {
        Vec::new()
    } else {
        matching(&project, &event, only)
    };

    let duplicate = if destination_ids.is_empty() {
        false
    } else if claim.is_none() {
        await_first_publish(&project, &event.id).await?;
        true
    } else {
        !project.event_ids.done.lock().insert(&event.id)
    };
    if !duplicate && !fault.never_attempted {
        for id in &destination_ids {
            project
                .queue
                .push(Delivery::first(event.clone(), id.clone()));
        }
    }
    Ok((
        StatusCode::ACCEPTED,
        Json(Published {
            id: event.id.clone(),
            duplicate,
            destination_ids,
        }),
    ))
}

impl Publish<'_> {
    fn into_event(self, project: &Project) -> Answer<Event> {
        let tenant_id = required("tenant_id", self.tenant_id)?;
        let Some(data) = self.data.filter(|data| data.get().starts_with('{')) else {
            return Err(ApiError::invalid("data must be a valid JSON object"));
        };
        let topic = self.topic.unwrap_or_default();
        if topic != "*" && !project.settings.read().allows_topic(&topic) {
            return Err(ApiError::invalid(if topic.is_empty() {
                "topic is required"
            } else {
                "topic is invalid"
            }));
        }
        Ok(Event {
            id: self
                .id
                .filter(|id| !id.is_empty())
                .unwrap_or_else(random_id),
            tenant_id,
            topic,
            time: self.time.unwrap_or_else(|| simulation::now().into()),
            eligible_for_retry: self.eligible_for_retry.unwrap_or(true),
            metadata: self.metadata.unwrap_or_default(),
            body: encode_like_go(data),
        })
    }
}

fn matching(project: &Project, event: &Event, only: Option<String>) -> Vec<String> {
    let tenants = project.tenants.read();
    let Some(tenant) = tenants.get(&event.tenant_id) else {
        return Vec::new();
    };
    let candidates: Vec<_> = match only {
        Some(id) => tenant.destinations.get(&id).into_iter().collect(),
        None => tenant.destinations.values().collect(),
    };
    let takes_event = event.matcher();
    candidates
        .into_iter()
        .filter(|one| takes_event(one))
        .map(|one| one.id.clone())
        .collect()
}

async fn await_first_publish(project: &Project, id: &str) -> Answer<()> {
    let is_published = || project.event_ids.done.lock().contains(id);
    if !is_published() {
        tokio::time::sleep(WAIT_FOR_SAME_ID).await;
    }
    is_published()
        .then_some(())
        .ok_or(ApiError::Status(StatusCode::CONFLICT))
}

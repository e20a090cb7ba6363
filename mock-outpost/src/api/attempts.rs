mod parameters;

use axum::{
    Json,
    extract::{Path, RawQuery, State},
};
use serde_json::{Value, json};

use super::{Answer, Shared, tenants};
use crate::{
    attempts::{Attempt, Query},
    project::Project,
};
use parameters::{Parameters, cursor};

pub async fn of_project(State(project): Shared, RawQuery(text): RawQuery) -> Answer<Json<Value>> {
    let parameters = Parameters::parse(text);
    page(&project, parameters.query()?, &parameters)
}

/// Also for a destination that was deleted or never existed.
pub async fn of_destination(
    State(project): Shared,
    Path((tenant_id, destination_id)): Path<(String, String)>,
    RawQuery(text): RawQuery,
) -> Answer<Json<Value>> {
    tenants::find(&project.tenants.read(), &tenant_id)?;
    let parameters = Parameters::parse(text);
    let query = Query {
        tenant_ids: vec![tenant_id],
        destination_ids: vec![destination_id],
        ..parameters.query()?
    };
    page(&project, query, &parameters)
}

fn page(project: &Project, mut query: Query, parameters: &Parameters) -> Answer<Json<Value>> {
    let (limit, dir) = (query.limit, if query.oldest_first { "asc" } else { "desc" });
    let backwards = parameters.one("prev").is_some();
    query.oldest_first ^= backwards;

    let from = parameters.cursor()?;
    if let Some(from) = from {
        let (first, last) = query.positions.into_inner();
        query.positions = if query.oldest_first {
            first.max(from)..=last
        } else {
            first..=last.min(from)
        };
    }
    // One more for an attempt exactly at the cursor, and one to see whether the list goes on.
    query.limit += 2;
    let mut attempts = project.attempts.lock().find(&query);
    attempts.retain(|attempt| Some(attempt.position()) != from);
    let goes_on = attempts.len() > limit;
    attempts.truncate(limit);
    if backwards {
        attempts.reverse();
    }

    let (has_prev, has_next) = if backwards {
        (goes_on, true)
    } else {
        (from.is_some(), goes_on)
    };
    Ok(Json(json!({
        "models": attempts.iter().map(|attempt| view(attempt)).collect::<Value>(),
        "pagination": {
            "order_by": "time",
            "dir": dir,
            "limit": limit,
            "next": attempts.last().filter(|_| has_next).map(|last| cursor(last.position())),
            "prev": attempts.first().filter(|_| has_prev).map(|first| cursor(first.position())),
        },
    })))
}

fn view(attempt: &Attempt) -> Value {
    let delivery = &attempt.delivery;
    json!({
        "id": format!("atm_{:016x}", attempt.id),
        "tenant_id": delivery.event.tenant_id,
        "status": attempt.status(),
        "time": attempt.time,
        "code": attempt.outcome.code,
        "attempt_number": delivery.number,
        "manual": delivery.manual,
        "destination_type": "webhook",
        "event_id": delivery.event.id,
        "destination_id": delivery.destination_id,
    })
}

//! What became of one event, by the ledger and, where that has no row, the rest of the store and the catalog.

mod derived;
mod inquiry;
mod verdict;

use std::cmp::Reverse;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

pub use self::derived::{DerivedFate, DerivedOutcome, Sources};
pub(super) use self::verdict::obstacle_in_words;

use self::inquiry::Inquiry;
use super::SupportError;
use super::attempts::AttemptView;
use super::status::{OutpostState, RelayStatus};
use crate::clock::Timestamp;
use crate::protocol::{Arguments, Event, ids};
use crate::services::Services;
use crate::store::Loss;

const MAX_SUBSCRIPTIONS: usize = 50;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Question {
    /// The event's type.
    pub name: String,
    /// The publisher's id of the event.
    pub id: String,
    pub principal: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Explanation {
    pub name: String,
    pub id: String,
    #[schema(value_type = String, format = DateTime)]
    pub accepted_at: Timestamp,
    /// For each type that is derived from this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub derived: Vec<DerivedFate>,
    /// Of a derived event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sources: Option<Sources>,
    pub subscriptions: Vec<Fate>,
    /// What the list leaves out, in sentences.
    pub notes: Vec<String>,
}

/// What became of the event for one webhook subscription.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Fate {
    pub id: String,
    pub life: String,
    /// Whether the subscription is over by now.
    pub has_ended: bool,
    pub principal: Option<String>,
    #[schema(value_type = Object)]
    pub arguments: Arguments,
    pub outcome: Outcome,
    pub detail: String,
    /// The last attempt of each webhook, oldest first.
    pub attempts: Vec<AttemptView>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Delivered,
    Failed,
    HandedOver,
    Waiting,
    Parked,
    GivenUp,
    FilteredOut,
    NotInAudience,
    BeganLater,
    Ended,
    Erased,
    NotSent,
    Unknown,
}

pub async fn explain(
    services: &Services,
    question: &Question,
) -> Result<(Arc<Event>, Explanation), SupportError> {
    let (Question { name, id, .. }, principal) = (question, question.principal.as_deref());
    let Some(event) = services.store.log.event_by_id(name, id).await? else {
        return Err(SupportError::NotFound(
            why_absent(services, question).await?,
        ));
    };
    let event = Arc::new(event);
    let rows = (services.store).listing.remembered_around(
        event.accepted_at,
        name,
        principal,
        MAX_SUBSCRIPTIONS + 1,
    );
    let (mut rows, mut notes) = (rows.await?, Vec::new());
    if rows.len() > MAX_SUBSCRIPTIONS {
        notes.push(format!(
            "These are only the newest {MAX_SUBSCRIPTIONS} subscriptions. A principal narrows them."
        ));
    }
    rows.truncate(MAX_SUBSCRIPTIONS);
    rows.sort_by_key(|row| Reverse(row.created_at));

    let catalog = services.catalog.latest().await?;
    let inquiry = Inquiry::new(&services.store, &catalog, &event).await?;
    let mut subscriptions = Vec::new();
    for row in &rows {
        subscriptions.push(inquiry.fate_of(row, services.clock.now()).await?);
    }
    if rows.is_empty() {
        notes.push(match principal {
            Some(principal) => format!("{principal} has no webhook subscription to {name}."),
            None => format!("Nobody has a webhook subscription to {name}."),
        });
    }
    match (event.erased_at, principal.zip(event.principals.as_ref())) {
        (Some(time), _) if event.is_erased() => {
            notes.push(format!("It was erased at {}.", time.to_whole_seconds()))
        }
        (_, Some((principal, listed))) if !listed.iter().any(|one| one == principal) => {
            notes.push(format!(
                "The event's principals do not include {principal}, in any mode."
            ));
        }
        _ => {}
    }
    if subscriptions
        .iter()
        .any(|one| one.outcome == Outcome::Waiting)
        && let OutpostState::Fails(cause) = RelayStatus::read(services).await?.outpost
    {
        notes.push(format!("The relay is waiting. {cause}."));
    }
    notes.push("Polls and streams leave no record of single events. What would match is judged by today's catalog and claims.".into());
    let explanation = Explanation {
        name: name.clone(),
        id: id.clone(),
        accepted_at: event.accepted_at,
        derived: derived::fates_of(&event, services).await?,
        sources: derived::sources_of(&event, &services.store).await?,
        subscriptions,
        notes,
    };
    Ok((event, explanation))
}

async fn why_absent(services: &Services, question: &Question) -> Result<String, SupportError> {
    let Question {
        name,
        id,
        principal,
    } = question;
    let tenant = principal.as_deref().map(ids::tenant);
    let mut losses = services
        .store
        .jobs
        .losses_of(name, id, MAX_SUBSCRIPTIONS)
        .await?;
    losses.retain(|loss| {
        tenant
            .as_ref()
            .is_none_or(|tenant| loss.lane.tenant() == tenant)
    });
    let in_words = |loss: &Loss| {
        format!(
            "for {}, since {}",
            loss.lane.tenant(),
            loss.cause.sentence()
        )
    };
    let given_up = Vec::from_iter(losses.iter().map(in_words)).join("; ");
    Ok(if !given_up.is_empty() {
        format!(
            "The {name} with the id {id} is older than store.retention. It was given up {given_up}"
        )
    } else if services.catalog.latest().await?.get(name).is_ok() {
        format!(
            "The log has no {name} with the id {id}. It was never accepted, or is older than store.retention"
        )
    } else {
        format!("The catalog has no event type named {name}")
    })
}

//! Which derived events an event went into, or which events it was derived from.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::catalog::derived::{self, Burst, Derivation, Rule, SOURCE_EVENT, key_of};
use crate::clock::Timestamp;
use crate::derive::{Trace, trace};
use crate::protocol::{Event, Position};
use crate::services::Services;
use crate::store::{Lineage, Order, Span, Store, StoreError};

const EARLIER_RULE: &str = "an earlier rule of this type passed it over";
/// A derived event's sources are looked for among this many events.
const EVENTS_SEARCHED: usize = 20_000;
const SOURCES_LISTED: usize = 1000;

/// What became of the event in one derived type.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct DerivedFate {
    /// The derived type.
    pub name: String,
    pub outcome: DerivedOutcome,
    /// Of the derived event that it went into.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// How long it waits, unless more events come.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub until: Option<Timestamp>,
    pub detail: String,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DerivedOutcome {
    WentInto,
    Waiting,
    HeldBack,
    BeganLater,
}

/// The events that a derived event stands for.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Sources {
    /// Their type. Of several sources it is the newest event's, and the ids are only of that type.
    pub name: String,
    pub count: usize,
    /// Null once retention has taken that event.
    pub oldest_id: Option<String>,
    pub newest_id: Option<String>,
    /// Oldest first: those that are neither trimmed nor erased, up to 1,000.
    pub ids: Vec<String>,
    /// The rule, as it was then.
    pub detail: String,
}

pub async fn fates_of(
    event: &Arc<Event>,
    services: &Services,
) -> Result<Vec<DerivedFate>, StoreError> {
    let (catalog, mut fates) = (services.catalog.latest().await?, Vec::new());
    for (name, derivation) in catalog.derived() {
        // An erasure takes the key that an event could be traced by, also where it only takes a principal.
        if derivation.source.includes(&event.name) && event.erased_at.is_none() {
            let trace = trace(event, name, &services.store).await?;
            let is_by_changed = matches!(
                (&trace, &derivation.rule),
                (Trace::HeldBack, Rule::Changed(_))
            );
            let mut fate = fate(event, name, &derivation.rule, trace, services.clock.now());
            if is_by_changed
                && let Some(newer) = newer_before(event, derivation, &services.store).await?
            {
                fate.detail = format!(
                    "it was passed over, since {} came before it with a later timestamp",
                    newer.id
                );
            }
            fates.push(fate);
        }
    }
    Ok(fates)
}

fn fate(event: &Event, name: &str, rule: &Rule, trace: Trace, now: Timestamp) -> DerivedFate {
    let fate = |outcome, detail| DerivedFate {
        name: name.to_owned(),
        id: None,
        until: None,
        outcome,
        detail,
    };
    let waiting = |until, detail| DerivedFate {
        until,
        ..fate(DerivedOutcome::Waiting, detail)
    };
    match (trace, rule) {
        (Trace::WentInto(derived, lineage), _) => DerivedFate {
            id: Some(derived.id.clone()),
            ..fate(
                DerivedOutcome::WentInto,
                went_into(event, &derived, lineage, rule.summarizes()),
            )
        },
        (Trace::BeganLater, _) => fate(
            DerivedOutcome::BeganLater,
            "the type was added after the event".into(),
        ),
        (Trace::PassedOver, _) => fate(DerivedOutcome::HeldBack, EARLIER_RULE.into()),
        (Trace::Unread, _) => waiting(None, "the leader has yet to read it".into()),
        (Trace::Waiting(until), Rule::Burst(Burst { count, .. })) if until > now => waiting(
            Some(until),
            format!("it counts towards a burst of {count} until {until}"),
        ),
        (Trace::Waiting(until), Rule::Debounce { .. }) => waiting(
            Some(until),
            format!("it waits until {until}, or longer if more events of its key come"),
        ),
        (Trace::Waiting(until), Rule::Digest(_)) => {
            waiting(Some(until), format!("it waits until {until}"))
        }
        (Trace::Waiting(_) | Trace::HeldBack, _) => fate(DerivedOutcome::HeldBack, held_back(rule)),
    }
}

fn went_into(event: &Event, derived: &Event, lineage: Lineage, is_summary: bool) -> String {
    let Event { name, id, .. } = derived;
    match lineage.events {
        1 => format!("it went out as {name} {id}"),
        count if derived.id == event.id => {
            format!("it is the newest of {count} events that became {name} {id}")
        }
        count
            if derived.oldest_source < Some(event.position)
                && event.happened() < derived.happened()
                && !is_summary =>
        {
            format!(
                "it is one of {count} events that became {name} {id}, and was passed over for one that came before it with a later timestamp"
            )
        }
        count => format!("it is one of {count} events that became {name} {id}"),
    }
}

fn held_back(rule: &Rule) -> String {
    let time = humantime::format_duration;
    match rule {
        Rule::Cooldown(length) => {
            format!(
                "an event of its key went out less than {} before it",
                time(*length)
            )
        }
        Rule::Changed(field) => format!("its {field} is that of the event before it"),
        Rule::Burst(Burst { count, within }) => format!(
            "fewer than {count} events of its key came within {}, or it came in the quiet time after a summary",
            time(*within)
        ),
        Rule::Debounce { .. } | Rule::Digest(_) => EARLIER_RULE.into(),
        Rule::Each => "its type became a source after the event".into(),
    }
}

pub async fn sources_of(event: &Event, store: &Store) -> Result<Option<Sources>, StoreError> {
    let Some(lineage) = store.derived.lineage_at(event.position).await? else {
        return Ok(None);
    };
    let all = store.derived.series_of(&event.name).await?;
    let Some(series) = all.into_iter().find(|one| one.id == lineage.series) else {
        return Ok(None);
    };
    let name = match &series.derivation.source {
        derived::Sources::One(name) => name,
        derived::Sources::Several(_) => {
            (event.field(SOURCE_EVENT).and_then(Value::as_str)).unwrap_or_default()
        }
    };
    let id_at = async |position| {
        let source = store
            .log
            .event_at(position)
            .await?
            .filter(|one| one.name == name);
        Ok::<_, StoreError>(source.map(|source| source.id.clone()))
    };
    Ok(Some(Sources {
        count: lineage.events,
        oldest_id: id_at(lineage.oldest).await?,
        newest_id: id_at(lineage.newest).await?,
        ids: ids_of(lineage, name, &series.derivation, store).await?,
        detail: series.derivation.to_string(),
        name: name.to_owned(),
    }))
}

async fn ids_of(
    lineage: Lineage,
    name: &str,
    derivation: &Derivation,
    store: &Store,
) -> Result<Vec<String>, StoreError> {
    let (mut ids, mut searched, order) = (Vec::new(), 0, Order::OldestFirst);
    let mut rest = Span {
        after: lineage.oldest - 1,
        through: lineage.newest,
    };
    while !rest.is_empty() && searched < EVENTS_SEARCHED && ids.len() < SOURCES_LISTED {
        let page = store.log.kept_events(Some(name), rest, order).await?;
        (rest, searched) = (rest.past(page.reached, order), searched + page.events.len());
        let is_source = |event: &&Arc<Event>| derivation.files_under(lineage.key, event);
        ids.extend(
            page.events
                .iter()
                .filter(is_source)
                .map(|event| event.id.clone()),
        );
    }
    ids.truncate(SOURCES_LISTED);
    Ok(ids)
}

/// An event of its key that came before it, and happened after it.
async fn newer_before(
    event: &Event,
    derivation: &Derivation,
    store: &Store,
) -> Result<Option<Arc<Event>>, StoreError> {
    let (key, happened, order) = (
        key_of(event, derivation),
        event.happened(),
        Order::NewestFirst,
    );
    let (mut rest, mut searched) = (
        Span {
            after: Position::START,
            through: event.position - 1,
        },
        0,
    );
    while !rest.is_empty() && searched < EVENTS_SEARCHED {
        let page = store
            .log
            .kept_events(derivation.source.only(), rest, order)
            .await?;
        (rest, searched) = (rest.past(page.reached, order), searched + page.events.len());
        let is_newer =
            |one: &Arc<Event>| one.happened() > happened && derivation.files_under(key, one);
        if let Some(newer) = page.events.into_iter().find(is_newer) {
            return Ok(Some(newer));
        }
    }
    Ok(None)
}

//! What became of a source event in one derived type.

use std::slice;
use std::sync::Arc;

use super::arrivals::standings_of;
use super::window::{Standing, Window};
use crate::catalog::derived::{Rule, key_of};
use crate::clock::Timestamp;
use crate::protocol::Event;
use crate::store::{Lineage, SeriesStage, Store, StoreError};

pub enum Trace {
    WentInto(Arc<Event>, Lineage),
    BeganLater,
    Unread,
    /// Until then it can go out, or count towards a burst.
    Waiting(Timestamp),
    HeldBack,
    /// It came under an earlier rule, and went into nothing.
    PassedOver,
}

/// Reads in the order in which an event moves, so that a step meanwhile cannot hide it.
pub async fn trace(event: &Arc<Event>, name: &str, store: &Store) -> Result<Trace, StoreError> {
    let mut all = store.derived.series_of(name).await?;
    all.retain(|series| series.derivation.source.includes(&event.name));
    let Some(current) = all.last().filter(|last| last.stage == SeriesStage::Current) else {
        return Ok(Trace::BeganLater);
    };
    let key = key_of(event, &current.derivation);
    let window: Option<Window> = store.derived.windows_at(current, [key]).await?.pop();
    let retired = all.iter().filter(|one| one.stage == SeriesStage::Retired);
    let retired = Vec::from_iter(retired.cloned());
    let is_held =
        standings_of(slice::from_ref(event), &retired, store).await? == [Standing::Waiting];

    for series in &all {
        let key = key_of(event, &series.derivation);
        if let Some((position, lineage)) = store
            .derived
            .lineage_with(series, key, event.position)
            .await?
            && let Some(derived) = store.log.event_at(position).await?
        {
            return Ok(Trace::WentInto(derived, lineage));
        }
    }
    let window = window.filter(|one| one.standing_of(event.position) == Standing::Waiting);
    Ok(match (window, &current.derivation.rule) {
        _ if event.position <= current.began_after => Trace::BeganLater,
        _ if !is_held => Trace::PassedOver,
        _ if event.position > current.position => Trace::Unread,
        (Some(_), Rule::Burst(burst)) => Trace::Waiting(event.accepted_at + burst.within),
        (Some(window), _) => Trace::Waiting(window.due_at),
        (None, _) if event.position <= current.rule_after => Trace::PassedOver,
        (None, _) => Trace::HeldBack,
    })
}

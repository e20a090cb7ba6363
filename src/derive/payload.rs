//! From what a rule gave to events for the log.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::value::{RawValue, to_raw_value};

use super::window::{Fold, Source};
use crate::catalog::Trim;
use crate::catalog::derived::{COUNT, EVENTS, WindowKey, with_source_event};
use crate::protocol::limits::envelope_bytes;
use crate::protocol::{Event, json, limits};
use crate::store::{DerivedEvent, Lineage, LogStore, Order, Series, Span, StoreError};

pub async fn events_of(
    mut given: Vec<(WindowKey, Fold)>,
    series: &Series,
    store: &LogStore,
) -> Result<Vec<DerivedEvent>, StoreError> {
    let shown = given.iter().flat_map(|(_, fold)| &fold.newest);
    let mut sources = store
        .all_events_at(shown.map(|source| source.position).collect())
        .await?;
    for (key, fold) in &mut given {
        let through = fold.last();
        let is_erased = |source: &Source| {
            sources
                .get(&source.position)
                .is_some_and(|one| one.is_erased())
        };
        fold.retain_shown(|source| !is_erased(source));
        // A summary stands for its older events too, which must not go with the erased ones.
        if fold.newest.is_empty() && series.derivation.rule.summarizes() {
            let span = Span {
                after: fold.first.position - 1,
                through,
            };
            if let Some(event) = newest_kept(*key, span, series, store).await? {
                fold.newest.push(Source::of(&event));
                sources.insert(event.position, event);
            }
        }
    }
    given.retain(|(_, fold)| !fold.newest.is_empty());
    let derivation = &series.derivation;
    if derivation.source.are_several() {
        for event in sources.values_mut().filter(|one| !one.is_erased()) {
            let data = with_source_event(&event.name, &event.data);
            Arc::make_mut(event).data =
                data.map_err(|error| StoreError::Corrupt(error.to_string()))?;
        }
    }
    let key_fields = (derivation.rule.summarizes()).then(|| Trim::keeping(&derivation.key));
    let event_of = |(key, fold): (WindowKey, Fold)| {
        let shown = fold.newest.iter();
        let shown = Vec::from_iter(shown.filter_map(|one| sources.get(&one.position)));
        let newest = *shown.last()?;
        let (data, oldest_source) = match &key_fields {
            Some(key_fields) => (
                summary(&series.name, key_fields, fold.count, &shown)?,
                fold.first.position,
            ),
            None => (newest.data.clone(), newest.position),
        };
        Some(DerivedEvent {
            lineage: Lineage {
                series: series.id,
                key,
                oldest: fold.first.position,
                newest: fold.last(),
                events: fold.count,
            },
            newest_source: newest.clone(),
            principals: common_principals(&shown),
            erasures: shown.iter().map(|one| one.erasures).min()?,
            trim_stamp: (newest.trim_stamp)
                .filter(|_| shown.iter().all(|one| one.trim_stamp == newest.trim_stamp)),
            oldest_source,
            data,
        })
    };
    let count = given.len();
    let events = Vec::from_iter(given.into_iter().filter_map(event_of));
    if events.len() < count {
        let windows = count - events.len();
        tracing::error!(
            series.name,
            windows,
            "windows closed whose events cannot be read"
        );
    }
    Ok(events)
}

/// They differ only where an event joined a window while a principal was being erased from the others.
fn common_principals(shown: &[&Arc<Event>]) -> Option<Vec<String>> {
    let mut lists = shown.iter().filter_map(|one| one.principals.as_ref());
    let mut common = lists.next()?.clone();
    for listed in lists {
        common.retain(|one| listed.binary_search(one).is_ok());
    }
    Some(common)
}

async fn newest_kept(
    key: WindowKey,
    mut span: Span,
    series: &Series,
    store: &LogStore,
) -> Result<Option<Arc<Event>>, StoreError> {
    let (derivation, order) = (&series.derivation, Order::NewestFirst);
    let is_wanted = |event: &Arc<Event>| derivation.files_under(key, event);
    while !span.is_empty() {
        let page = store
            .kept_events(derivation.source.only(), span, order)
            .await?;
        span = span.past(page.reached, order);
        if let Some(event) = page.events.into_iter().find(is_wanted) {
            return Ok(Some(event));
        }
    }
    Ok(None)
}

fn summary(
    name: &str,
    key_fields: &Trim,
    count: usize,
    shown: &[&Arc<Event>],
) -> Option<Box<RawValue>> {
    let newest = shown.last()?;
    let key_fields = key_fields.apply(&newest.data).ok()?;
    let key_fields: IndexMap<String, &RawValue> = serde_json::from_str(key_fields.get()).ok()?;
    let count = to_raw_value(&count).ok()?;
    let with = |payloads: &[&RawValue]| {
        let payloads = to_raw_value(payloads).ok()?;
        let mut members = key_fields.clone();
        members.extend([(COUNT.into(), &*count), (EVENTS.into(), &*payloads)]);
        to_raw_value(&members).ok()
    };
    let (mut bytes, mut fitting) = (envelope_bytes(name, &newest.id, &with(&[])?), Vec::new());
    for event in shown.iter().rev() {
        let with_it = bytes + json::length_as_sent(event.data.get()) + ",".len();
        if with_it <= limits::ENVELOPE_BYTES {
            fitting.insert(0, &*event.data);
            bytes = with_it;
        }
    }
    with(&fitting)
}

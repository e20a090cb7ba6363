//! Reading a series' source events from the log.
//!
//! After a change of key or rule it reads again from the oldest open window, and takes only the
//! events that the retired series still held. Those that they had given are not given again.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::window::{Arrival, Source, Standing, Window};
use crate::catalog::Derivation;
use crate::catalog::derived::{Rule, fingerprint_of, key_of};
use crate::protocol::{Cursor, Event, Position};
use crate::store::{Series, Store, StoreError};

const EVENTS_PER_STEP: usize = 4096;
/// Bounds a step of large events.
const PAGES_PER_STEP: usize = 16;

/// The next arrivals after `after`, and how far towards `until` they are all that there are.
pub async fn read(
    store: &Store,
    derivation: &Derivation,
    retired: &[Series],
    after: Position,
    until: Cursor,
) -> Result<(Vec<Arrival>, Cursor), StoreError> {
    let (mut arrivals, mut after, mut through) = (Vec::new(), after, until);
    for _ in 0..PAGES_PER_STEP {
        let limit = EVENTS_PER_STEP - arrivals.len();
        let Some(mut page) = store
            .log
            .read(derivation.source.only(), after, until, limit)
            .await?
        else {
            tracing::error!(
                %derivation.source,
                "events were trimmed before they were derived from"
            );
            return Ok((arrivals, store.log.head().await?.floor));
        };
        page.events
            .retain(|event| derivation.source.includes(&event.name));
        let standings = standings_of(&page.events, retired, store).await?;
        let events = page.events.iter().zip(standings);
        let held =
            events.filter(|&(event, standing)| standing != Standing::Over && !event.is_erased());
        arrivals.extend(held.map(|(event, standing)| arrival(event, standing, derivation)));
        (after, through) = (page.through.position, page.through);
        if after >= until.position || arrivals.len() >= EVENTS_PER_STEP {
            break;
        }
        tokio::task::yield_now().await;
    }
    Ok((arrivals, through))
}

/// An event still waits unless one of the series that read it has finished with it.
pub async fn standings_of(
    events: &[Arc<Event>],
    series: &[Series],
    store: &Store,
) -> Result<Vec<Standing>, StoreError> {
    let mut standings = vec![Standing::Waiting; events.len()];
    for series in series {
        let read = events
            .iter()
            .take_while(|one| one.position <= series.position);
        let keys = Vec::from_iter(read.map(|event| key_of(event, &series.derivation)));
        let distinct = BTreeSet::from_iter(keys.iter().copied());
        let windows: Vec<Window> = store.derived.windows_at(series, distinct).await?;
        let windows = HashMap::<_, _>::from_iter(windows.iter().map(|one| (one.key, one)));
        for ((event, key), standing) in events.iter().zip(keys).zip(&mut standings) {
            let window = windows
                .get(&key)
                .filter(|_| series.derivation.source.includes(&event.name));
            let own = window.map_or(Standing::Over, |one| one.standing_of(event.position));
            *standing = own.min(*standing);
        }
    }
    Ok(standings)
}

impl Source {
    pub fn of(event: &Event) -> Self {
        Self {
            position: event.position,
            at: event.accepted_at,
            bytes: event.bytes(),
            happened: event.happened(),
        }
    }
}

fn arrival(event: &Event, standing: Standing, derivation: &Derivation) -> Arrival {
    Arrival {
        key: key_of(event, derivation),
        source: Source::of(event),
        fingerprint: match &derivation.rule {
            Rule::Changed(field) => fingerprint_of(field, event, derivation),
            _ => 0,
        },
        was_given: standing == Standing::BeganQuietTime,
    }
}

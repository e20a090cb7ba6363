use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;

use super::{Lineage, Series, StoredWindow, lineages, windows};
use crate::catalog::Form;
use crate::catalog::derived::WindowKey;
use crate::clock::Timestamp;
use crate::protocol::{Event, Position, ids};
use crate::store::database::{Durability, Statement};
use crate::store::row::{Row, params};
use crate::store::{DerivedStore, Head, NewEvent, Origin, Result, append, head};

/// One step of one series.
pub struct Progress<State> {
    /// As it is stored.
    pub series: Series,
    pub position: Position,
    /// The keys whose stored window has closed or changed.
    pub removed: Vec<WindowKey>,
    pub added: Vec<StoredWindow<State>>,
    pub events: Vec<DerivedEvent>,
    /// That of the series' type.
    pub form: Arc<Form>,
}

/// A series after a step.
pub struct Advanced {
    pub series: Series,
    pub next_due: Option<Timestamp>,
}

pub struct DerivedEvent {
    /// It gives the id and the timestamp.
    pub newest_source: Arc<Event>,
    pub principals: Option<Vec<String>>,
    pub oldest_source: Position,
    pub data: Box<RawValue>,
    /// That of the sources that it shows, if they all have one.
    pub trim_stamp: Option<i64>,
    pub lineage: Lineage,
    /// The least `Event::erasures` of the sources that it shows.
    pub erasures: i64,
}

impl DerivedStore {
    /// The head, and a time before which no later event is accepted, as far as the replicas' clocks agree.
    pub async fn present(&self) -> Result<(Head, Timestamp)> {
        // An append reads the clock while it holds the head, so one that this head lacks reads it later than this.
        let (shared, now) = (&self.shared, self.shared.clock.now());
        let head = shared.head_between_transactions().await?;
        Ok((head, now.max(head.newest.accepted_at)))
    }

    /// Commits the steps of several series together. One is left out if someone else has moved its series on,
    /// another catalog is in force, or an erasure came after its sources were read.
    pub async fn advance<State: Serialize>(
        &self,
        mut steps: Vec<Progress<State>>,
        catalog_revision: i64,
    ) -> Result<Vec<Advanced>> {
        let shared = &self.shared;
        // Windows alone can be worked out again, but an event that was read must stay.
        let durability = match steps.iter().all(|step| step.events.is_empty()) {
            true => Durability::Deferred,
            false => Durability::Synced,
        };
        let unmoved = Statement::for_each(
            "SELECT id FROM series WHERE id = ?1 AND version = ?2 AND stage = 'current'",
            steps
                .iter()
                .map(|step| (step.series.id, step.series.version)),
        );
        let ids = steps.iter().flat_map(|step| {
            (step.events.iter()).map(|event| (&step.series.name, &event.newest_source.id))
        });
        let taken = Statement::for_each(
            "SELECT name, id FROM events WHERE name = ?1 AND id = ?2",
            ids,
        );
        let mut transaction = shared.database.begin(durability).await?;
        let (mut head, [unmoved, taken]) =
            shared.hold_head(&mut transaction, [unmoved, taken]).await?;
        let unmoved: Vec<i64> = Row::decode_all(unmoved)?;
        let mut taken = HashSet::from_iter(Row::decode_all(taken)?);
        steps.retain(|step| {
            let may_show_erased = step.events.iter().any(|one| one.erasures < head.erasures);
            unmoved.contains(&step.series.id) && !may_show_erased
        });
        if steps.is_empty() || head.catalog_revision != catalog_revision {
            return Ok(Vec::new());
        }

        let (mut moved, mut events, now) = (Vec::new(), Vec::new(), shared.clock.now());
        for step in steps {
            let (series, form) = (&step.series, &step.form);
            windows::replace(&mut transaction, series.id, &step.removed, &step.added);
            let each_lineage = step.events.iter().map(|one| one.lineage);
            lineages::insert(
                &mut transaction,
                (1..)
                    .map(|count| head.newest.position + count)
                    .zip(each_lineage),
            );
            events.extend(number(
                step.events,
                &series.name,
                form,
                &mut taken,
                &mut head,
                now,
            ));
            moved.push(Series {
                position: step.position,
                version: crate::host::random(),
                ..step.series
            });
        }
        let places = moved
            .iter()
            .map(|one| params![one.id, one.position, one.version]);
        let place = "UPDATE series SET (position, version) = (?2, ?3) WHERE id = ?1";
        transaction.write_each(place, places.collect());
        if !events.is_empty() {
            let origins = std::iter::repeat(Origin::Unnamed);
            append::insert(shared, &mut transaction, &events, origins).await?;
            head::write(&mut transaction, &head);
        }
        let next_due = Statement::for_each(windows::NEXT_DUE, moved.iter().map(|one| one.id));
        let next_due = Row::decode_all(transaction.commit_after(next_due).await?)?;
        if !events.is_empty() {
            shared.tail.write().extend(events);
            shared.advance_head(head);
        }
        let advanced = |(series, next_due)| Advanced { series, next_due };
        Ok(moved.into_iter().zip(next_due).map(advanced).collect())
    }
}

/// Places the events after `head`, which moves on.
fn number(
    events: Vec<DerivedEvent>,
    name: &str,
    form: &Arc<Form>,
    taken_ids: &mut HashSet<(String, String)>,
    head: &mut Head,
    now: Timestamp,
) -> Vec<Arc<Event>> {
    let place = |derived: DerivedEvent| {
        let source = derived.newest_source;
        // A publisher may use an id again once retention has taken it, which is before it takes ours.
        let id = match taken_ids.insert((name.to_owned(), source.id.clone())) {
            true => source.id.clone(),
            false => format!("evt_{:.32}", ids::random()),
        };
        let new = NewEvent {
            name: name.to_owned(),
            id,
            timestamp: Some(source.timestamp.clone()),
            data: derived.data,
            principals: derived.principals,
            origin: Origin::Unnamed,
            traceparent: source.traceparent.clone(),
            form: form.clone(),
        };
        let event = Event {
            oldest_source: Some(derived.oldest_source),
            trim_stamp: derived.trim_stamp,
            ..new.following(head, now.max(head.newest.accepted_at))
        };
        head.newest = event.cursor();
        Arc::new(event)
    };
    events.into_iter().map(place).collect()
}

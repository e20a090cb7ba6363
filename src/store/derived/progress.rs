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
use crate::store::{Head, NewEvent, Origin, Result, Store, append, head};

/// One step of one series.
pub struct Progress<State> {
    pub position: Position,
    /// The keys whose stored window has closed or changed.
    pub removed: Vec<WindowKey>,
    pub added: Vec<StoredWindow<State>>,
    pub events: Vec<DerivedEvent>,
    /// That of the series' type.
    pub form: Arc<Form>,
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

impl Store {
    /// The head, and a time before which no later event is accepted, as far as the replicas' clocks agree.
    pub async fn present(&self) -> Result<(Head, Timestamp)> {
        // An append reads the clock while it holds the head.
        let edit = self.edit().await?;
        let now = self.shared.clock.now().max(edit.head.newest.accepted_at);
        Ok((edit.head, now))
    }

    /// All or nothing. False if someone else has moved the series on, another catalog is in force, or
    /// an erasure came after the sources were read.
    pub async fn advance<State: Serialize>(
        &self,
        series: &mut Series,
        progress: Progress<State>,
        catalog_revision: i64,
    ) -> Result<bool> {
        let shared = &self.shared;
        // Windows alone can be worked out again, but an event that was read must stay.
        let durability = match progress.events.is_empty() {
            true => Durability::Deferred,
            false => Durability::Synced,
        };
        let mut transaction = shared.database.begin(durability).await?;
        let version = crate::host::random::<i64>();
        let claim = Statement::once(
            "UPDATE series SET position = ?3, version = ?4 WHERE id = ?1 AND version = ?2 AND stage = 'current' RETURNING id",
            params![series.id, series.version, progress.position, version],
        );
        let (mut head, claimed) = shared.hold_head(&mut transaction, claim).await?;
        let may_show_erased = progress
            .events
            .iter()
            .any(|one| one.erasures < head.erasures);
        if claimed.is_empty() || head.catalog_revision != catalog_revision || may_show_erased {
            return Ok(false);
        }
        windows::replace(
            &mut transaction,
            series.id,
            &progress.removed,
            &progress.added,
        );
        if progress.events.is_empty() {
            transaction.commit().await?;
        } else {
            let id_of = |one: &DerivedEvent| params![&*series.name, &*one.newest_source.id];
            let taken = Statement {
                sql: "SELECT id FROM events WHERE name = ?1 AND id = ?2",
                each: progress.events.iter().map(id_of).collect(),
            };
            let [taken] = transaction.run([taken]).await?;
            let taken = HashSet::from_iter(Row::decode_all(taken)?);
            let each_lineage = progress.events.iter().map(|one| one.lineage);
            lineages::insert(
                &mut transaction,
                (head.newest.position + 1..).zip(each_lineage),
            );
            let now = shared.clock.now();
            let events = number(
                progress.events,
                &series.name,
                &progress.form,
                taken,
                &mut head,
                now,
            );
            let origins = std::iter::repeat(Origin::Unnamed);
            append::insert(shared, &mut transaction, &events, origins).await?;
            head::commit(transaction, head).await?;
            shared.tail.write().extend(events);
            shared.advance_head(head);
        }
        (series.position, series.version) = (progress.position, version);
        Ok(true)
    }
}

/// Places the events after `head`, which moves on.
fn number(
    events: Vec<DerivedEvent>,
    name: &str,
    form: &Arc<Form>,
    mut taken_ids: HashSet<String>,
    head: &mut Head,
    now: Timestamp,
) -> Vec<Arc<Event>> {
    let place = |derived: DerivedEvent| {
        let source = derived.newest_source;
        // A publisher may use an id again once retention has taken it, which is before it takes ours.
        let id = match taken_ids.insert(source.id.clone()) {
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

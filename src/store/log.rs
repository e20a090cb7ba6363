//! Reading the log.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::columns::{Columns, columns, sql};
use super::database::Statement;
use super::row::{Datum, JsonOrNull, Row, params};
use super::{LogStore, Order, Result, Shared, Span, tail};
use crate::protocol::{Cursor, Event, Position};

/// A page ends with the event that takes it past this size.
const PAGE_BYTES: usize = 512 * 1024;

columns!(Event {
    position,
    accepted_at,
    nonce,
    name,
    id,
    timestamp as "occurred_at",
    principals: JsonOrNull,
    data,
    oldest_source,
    traceparent,
    erased_at,
    trim_stamp,
    derivation,
    window_keys: JsonOrNull,
} default { erasures, fields });

/// For `decode_events`.
macro_rules! select_events {
    ($rest:expr) => {
        sql!(
            "SELECT {}, (SELECT erasures FROM log_head) FROM events {}",
            Event::names(),
            $rest
        )
    };
}

pub(super) fn select_at(positions: &[Position]) -> Statement {
    Statement {
        sql: select_events!("WHERE position = ?1"),
        each: positions.iter().map(|&one| params![one]).collect(),
    }
}

pub(super) fn decode_events(rows: Vec<Row>) -> Result<Vec<Event>> {
    let counted = |mut row: Row| {
        let (event, erasures) = row.take()?;
        Ok(Event { erasures, ..event })
    };
    rows.into_iter().map(counted).collect()
}

#[derive(Debug)]
pub struct Page {
    pub events: Vec<Arc<Event>>,
    /// How far the page looked, which may be past its last event.
    pub through: Cursor,
}

/// As `Page`, in either order.
pub struct Found {
    pub events: Vec<Arc<Event>>,
    /// The last position that was looked at.
    pub reached: Position,
}

impl LogStore {
    /// Up to `limit` events between `after` and `until`, of one name or of all.
    /// `None` when retention has taken some of them.
    pub async fn read(
        &self,
        name: Option<&str>,
        after: Position,
        until: Cursor,
        limit: usize,
    ) -> Result<Option<Page>> {
        let through = until.position;
        let span = Span { after, through };
        let found = self.scan(name, span, Order::OldestFirst, limit).await?;
        Ok(found.map(|Found { events, reached }| Page {
            through: events
                .last()
                .filter(|_| reached < through)
                .map_or(until, |last| last.cursor()),
            events,
        }))
    }

    pub(super) async fn scan(
        &self,
        name: Option<&str>,
        span: Span,
        order: Order,
        limit: usize,
    ) -> Result<Option<Found>> {
        let (events, full, floor) = match self.read_tail(name, span, order, limit) {
            _ if span.is_empty() => (Vec::new(), false, Position::MIN),
            Some((events, full)) => (events, full, self.shared.head.get().floor.position),
            None => {
                let (events, full) = self.shared.read_stored(name, span, order, limit).await?;
                // The floor rises before rows go, so it must be read after them.
                (events, full, self.head().await?.floor.position)
            }
        };
        let last = events.last().filter(|_| full);
        let reached = last.map_or(span.end(order), |last| last.position);
        Ok((span.after >= floor).then_some(Found { events, reached }))
    }

    fn read_tail(
        &self,
        name: Option<&str>,
        span: Span,
        order: Order,
        limit: usize,
    ) -> Option<(Vec<Arc<Event>>, bool)> {
        let tail = self.shared.tail.read();
        let (mut events, mut bytes) = (Vec::new(), 0);
        for event in order
            .arrange(tail.between(span.after, span.through)?)
            .filter(|event| name.is_none_or(|name| name == event.name))
        {
            if events.len() == limit || bytes >= PAGE_BYTES {
                return Some((events, true));
            }
            bytes += event.bytes();
            events.push(event.clone());
        }
        Some((events, false))
    }

    /// The first events at `positions`, as many as fit a page, without those that retention has taken.
    /// `reached` is what the result says when all of them fit.
    pub async fn events_at(&self, positions: &[Position], reached: Position) -> Result<Found> {
        let cached: Option<_> = {
            let tail = self.shared.tail.read();
            positions.iter().map(|&one| tail.get(one)).collect()
        };
        if let Some(events) = cached {
            return Ok(Found { events, reached });
        }
        let select = select_at(positions);
        let (events, full) = decode_page(self.shared.database.read(PAGE_BYTES, select).await?)?;
        let last = events.last().filter(|_| full);
        let reached = last.map_or(reached, |last| last.position);
        Ok(Found { events, reached })
    }

    /// As `events_at`, however many pages that takes.
    pub async fn all_events_at(
        &self,
        positions: BTreeSet<Position>,
    ) -> Result<HashMap<Position, Arc<Event>>> {
        let positions = Vec::from_iter(positions);
        let (mut rest, mut events) = (&positions[..], HashMap::new());
        while let Some(&last) = rest.last() {
            let found = self.events_at(rest, last).await?;
            events.extend(found.events.into_iter().map(|one| (one.position, one)));
            rest = &rest[rest.partition_point(|&one| one <= found.reached)..];
        }
        Ok(events)
    }

    /// A page of what the database holds, with the events that jobs keep past retention.
    pub async fn kept_events(&self, name: Option<&str>, span: Span, order: Order) -> Result<Found> {
        let read = self.shared.read_stored(name, span, order, tail::MAX_EVENTS);
        let (events, full) = read.await?;
        let last = events.last().filter(|_| full);
        let reached = last.map_or(span.end(order), |last| last.position);
        Ok(Found { events, reached })
    }

    pub async fn event_at(&self, position: Position) -> Result<Option<Arc<Event>>> {
        Ok(self.events_at(&[position], position).await?.events.pop())
    }

    pub async fn event_by_id(&self, name: &str, id: &str) -> Result<Option<Event>> {
        Ok(self.events_by_id(&[name], id).await?.pop())
    }

    /// An id is unique only within an event type.
    pub async fn events_by_id(&self, names: &[&str], id: &str) -> Result<Vec<Event>> {
        let each = names.iter().map(|&name| params![name, id]).collect();
        let sql = select_events!("WHERE name = ?1 AND id = ?2");
        let select = Statement { sql, each };
        decode_events(self.shared.database.read(usize::MAX, select).await?)
    }

    pub async fn has_events_named(&self, name: &str) -> Result<bool> {
        let sql = "SELECT position FROM events WHERE name = ?1 LIMIT 1";
        let found = self.shared.database.first::<()>(sql, params![name]);
        Ok(found.await?.is_some())
    }
}

impl Shared {
    /// The events, and whether a limit cut them short.
    async fn read_stored(
        &self,
        name: Option<&str>,
        Span { after, through }: Span,
        order: Order,
        limit: usize,
    ) -> Result<(Vec<Arc<Event>>, bool)> {
        macro_rules! select {
            ($also:literal, $direction:literal) => {
                select_events!(concat!(
                    "WHERE position > ?1 AND position <= ?2",
                    $also,
                    " ORDER BY position",
                    $direction,
                    " LIMIT ?3"
                ))
            };
        }
        let sql = match (name, order) {
            (None, Order::OldestFirst) => select!("", ""),
            (None, Order::NewestFirst) => select!("", " DESC"),
            (Some(_), Order::OldestFirst) => select!(" AND name = ?4", ""),
            (Some(_), Order::NewestFirst) => select!(" AND name = ?4", " DESC"),
        };
        let mut params = params![after, through, limit];
        params.extend(name.map(Datum::from));
        let select = Statement::once(sql, params);
        let (events, full) = decode_page(self.database.read(PAGE_BYTES, select).await?)?;
        let full = full || events.len() == limit;
        Ok((events, full))
    }

    /// Reads what other replicas appended, once, for all of this replica's readers.
    pub async fn fill_tail(&self, until: Position) -> Result<()> {
        let known = self
            .tail
            .read()
            .newest()
            .unwrap_or(self.head.get().newest.position);
        let mut after = known.max(until - tail::MAX_EVENTS as i64);
        while after < until {
            let span = Span {
                after,
                through: until,
            };
            let (events, _) = self
                .read_stored(None, span, Order::OldestFirst, tail::MAX_EVENTS)
                .await?;
            after = events.last().map_or(until, |last| last.position);
            self.tail.write().extend(events);
        }
        Ok(())
    }
}

/// The events, and whether they fill a page.
fn decode_page(rows: Vec<Row>) -> Result<(Vec<Arc<Event>>, bool)> {
    let full = rows.iter().map(Row::bytes).sum::<usize>() >= PAGE_BYTES;
    let events = decode_events(rows)?.into_iter().map(Arc::new);
    Ok((events.collect(), full))
}

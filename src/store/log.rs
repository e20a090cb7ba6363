//! Reading the log.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::row::{FromRow, Json, Row, corrupt, params};
use super::{Result, Shared, Store, tail};
use crate::protocol::{Cursor, Event, Fields, Position};

/// A page ends with the event that takes it past this size.
const PAGE_BYTES: usize = 512 * 1024;

macro_rules! event_columns {
    () => {
        "position, accepted_at, nonce, name, id, occurred_at, principals, data"
    };
}
pub(super) use event_columns;

#[derive(Debug)]
pub struct Page {
    pub events: Vec<Arc<Event>>,
    /// How far the page looked, which may be past its last event.
    pub through: Cursor,
}

impl Store {
    /// Up to `limit` events between `after` and `until`, of one name or of all.
    /// `None` when retention has taken some of them.
    pub async fn read(
        &self,
        name: Option<&str>,
        after: Position,
        until: Cursor,
        limit: usize,
    ) -> Result<Option<Page>> {
        if after >= until.position {
            return Ok(Some(Page {
                events: Vec::new(),
                through: until,
            }));
        }
        let (events, full, floor) = match self.read_tail(name, after, until.position, limit) {
            Some((events, full)) => (events, full, self.shared.head.borrow().floor),
            None => {
                let (events, full) = self
                    .shared
                    .read_stored(name, after, until.position, limit)
                    .await?;
                // The floor rises before rows go, so it must be read after them.
                (events, full, self.head().await?.floor)
            }
        };
        let through = events
            .last()
            .filter(|_| full)
            .map_or(until, |last| last.cursor());
        Ok((after >= floor.position).then_some(Page { events, through }))
    }

    fn read_tail(
        &self,
        name: Option<&str>,
        after: Position,
        until: Position,
        limit: usize,
    ) -> Option<(Vec<Arc<Event>>, bool)> {
        let tail = self.shared.tail.read();
        let (mut events, mut bytes) = (Vec::new(), 0);
        for event in tail
            .between(after, until)?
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

    pub async fn event_at(&self, position: Position) -> Result<Option<Arc<Event>>> {
        let cached = self
            .shared
            .tail
            .read()
            .between(position - 1, position)
            .and_then(|mut one| one.next().cloned());
        if cached.is_some() {
            return Ok(cached);
        }
        let sql = concat!(
            "SELECT ",
            event_columns!(),
            " FROM events WHERE position = ?1"
        );
        Ok(self
            .shared
            .database
            .first(sql, params![position])
            .await?
            .map(Arc::new))
    }

    pub async fn event_by_id(&self, name: &str, id: &str) -> Result<Option<Event>> {
        let sql = concat!(
            "SELECT ",
            event_columns!(),
            " FROM events WHERE name = ?1 AND id = ?2"
        );
        self.shared.database.first(sql, params![name, id]).await
    }

    /// The position just before the newest events of a name, as many as fit `count` and `bytes`.
    pub async fn before_newest(
        &self,
        name: &str,
        count: usize,
        mut bytes: usize,
    ) -> Result<Position> {
        let sql = "SELECT position, CAST(octet_length(data) + COALESCE(octet_length(principals), 0) AS BIGINT) \
                   FROM events WHERE name = ?1 ORDER BY position DESC LIMIT ?2";
        let newest: Vec<(Position, usize)> =
            self.shared.database.all(sql, params![name, count]).await?;
        let fitting = newest.into_iter().take_while(|&(_, size)| {
            let has_room = bytes > 0;
            bytes = bytes.saturating_sub(size);
            has_room
        });
        Ok(fitting.last().map_or(0, |(oldest, _)| oldest - 1))
    }
}

impl Shared {
    /// The events, and whether a limit cut them short.
    async fn read_stored(
        &self,
        name: Option<&str>,
        after: Position,
        until: Position,
        limit: usize,
    ) -> Result<(Vec<Arc<Event>>, bool)> {
        macro_rules! select {
            ($also:literal) => {
                concat!(
                    "SELECT ",
                    event_columns!(),
                    " FROM events WHERE position > ?1 AND position <= ?2",
                    $also,
                    " ORDER BY position LIMIT ?3"
                )
            };
        }
        let (sql, params) = match name {
            Some(name) => (
                select!(" AND name = ?4"),
                params![after, until, limit, name],
            ),
            None => (select!(""), params![after, until, limit]),
        };
        let rows = self.database.read_up_to(PAGE_BYTES, sql, params).await?;
        let full = rows.len() == limit || rows.iter().map(Row::bytes).sum::<usize>() >= PAGE_BYTES;
        Ok((
            Row::decode_all(rows)?.into_iter().map(Arc::new).collect(),
            full,
        ))
    }

    /// Reads what other replicas appended, once, for all of this replica's readers.
    pub async fn fill_tail(&self, until: Position) -> Result<()> {
        let known = self
            .tail
            .read()
            .newest()
            .unwrap_or(self.head.borrow().newest.position);
        let mut after = known.max(until - tail::MAX_EVENTS as Position);
        while after < until {
            let (events, _) = self
                .read_stored(None, after, until, tail::MAX_EVENTS)
                .await?;
            after = events.last().map_or(until, |last| last.position);
            self.tail.write().extend(events);
        }
        Ok(())
    }
}

impl FromRow for Event {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            position: row.take()?,
            accepted_at: row.take()?,
            nonce: row
                .take::<Vec<u8>>()?
                .try_into()
                .map_err(|_| corrupt("a nonce has the wrong length"))?,
            name: row.take()?,
            id: row.take()?,
            timestamp: row.take()?,
            principals: row.take::<Option<_>>()?.map(|Json(principals)| principals),
            data: RawValue::from_string(row.take()?).map_err(corrupt)?,
            fields: Fields::default(),
        })
    }
}

//! Finding events in the log, newest first.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout_at};
use utoipa::ToSchema;

use super::times::parse_since;
use super::{FieldTest, SupportError, bad_limit, bad_next, page_size, search_hints};
use crate::catalog::Catalog;
use crate::clock::Timestamp;
use crate::protocol::{Event, Position};
use crate::services::Services;
use crate::store::{Found, Order, Span, StoreError};

/// After this long a search answers with what it has.
const PATIENCE: Duration = Duration::from_millis(500);
const PAGE_BYTES: usize = 4 * 1024 * 1024;
const MAX_TESTS: usize = 16;

#[derive(Default)]
pub struct Search {
    pub name: Option<String>,
    pub id: Option<String>,
    pub tests: Vec<FieldTest>,
    pub since: Option<Timestamp>,
    pub limit: usize,
    /// Bounds on the position, which a page before has set.
    pub through: Option<Position>,
    pub after: Position,
}

pub struct Results {
    pub events: Vec<Arc<Event>>,
    /// What it had to search. A live tail goes on after this.
    pub span: Span,
    /// Where it stopped early.
    pub next: Option<Position>,
    pub notes: Vec<String>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct EventPage {
    pub events: Vec<EventView>,
    /// Present while there is more to search, however few events this page has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    /// Where nothing was found, what may be wrong with the search.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct EventView {
    pub id: String,
    pub name: String,
    #[schema(format = DateTime)]
    pub timestamp: String,
    #[schema(value_type = String, format = DateTime)]
    pub accepted_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principals: Option<Vec<String>>,
    #[schema(value_type = Object)]
    pub data: Box<RawValue>,
}

impl Search {
    /// From a query, in which `where` may be repeated. A form sends its unused fields empty.
    pub fn parse(parameters: &[(String, String)], now: Timestamp) -> Result<Self, SupportError> {
        let malformed = SupportError::Malformed;
        let (mut search, mut limit, mut ignores_case) = (Self::default(), None, false);
        for (key, value) in parameters {
            match (key.as_str(), value.trim()) {
                ("name" | "id" | "where" | "since" | "limit" | "next", "") => {}
                ("name", name) => search.name = Some(name.into()),
                ("id", _) => search.id = Some(value.clone()),
                ("where", _) if search.tests.len() == MAX_TESTS => {
                    return Err(malformed(format!(
                        "where may be given {MAX_TESTS} times at most"
                    )));
                }
                ("where", test) => {
                    let test = test
                        .parse()
                        .map_err(|error| malformed(format!("where: {error}")))?;
                    search.tests.push(test);
                }
                ("ignore_case", flag) => {
                    let mistake = |_| malformed("ignore_case is true or false".into());
                    ignores_case = flag.parse().map_err(mistake)?;
                }
                ("since", since) => search.since = Some(parse_since(since, now)?),
                ("limit", number) => limit = Some(number.parse().map_err(|_| bad_limit())?),
                ("next", next) => {
                    search.through = Some(
                        next.parse::<u64>()
                            .ok()
                            .and_then(|next| next.try_into().ok().map(Position))
                            .ok_or_else(bad_next)?,
                    )
                }
                (unknown, _) => {
                    return Err(malformed(format!(
                        "there is no parameter {unknown:?}; use name, id, where, ignore_case, since, limit and next"
                    )));
                }
            }
        }
        if ignores_case {
            search.tests.iter_mut().for_each(FieldTest::ignore_case);
        }
        search.limit = page_size(limit)?;
        Ok(search)
    }

    pub async fn run(&self, services: &Services) -> Result<Results, StoreError> {
        let (store, deadline) = (&services.store, Instant::now() + PATIENCE);
        let head = store.log.head().await?;
        let oldest = match self.since {
            Some(time) => {
                store
                    .log
                    .start_at(&head, time, Position::START)
                    .await?
                    .after
            }
            None => head.floor,
        };
        let span = Span {
            after: oldest.position.max(self.after),
            through: self
                .through
                .unwrap_or(Position::MAX)
                .min(head.newest.position),
        };
        let (mut events, mut bytes, mut rest) = (Vec::new(), 0, span);
        'log: while !rest.is_empty() {
            let reading = self.candidates(services, rest);
            // The first read has no deadline, so that following `next` always gets further.
            let page = match rest == span {
                true => reading.await?,
                false if Instant::now() >= deadline => break,
                false => match timeout_at(deadline, reading).await {
                    Ok(page) => page?,
                    Err(_) => break,
                },
            };
            for event in page.events.into_iter().filter(|one| self.selects(one)) {
                if events.len() == self.limit || bytes >= PAGE_BYTES {
                    rest.through = event.position;
                    break 'log;
                }
                bytes += event.bytes();
                events.push(event);
            }
            rest = rest.past(page.reached, Order::NewestFirst);
        }
        let next = (!rest.is_empty()).then_some(rest.through);
        let notes =
            match events.is_empty() && self.through.is_none() && self.after == Position::START {
                true => self.hints(&*services.catalog.latest().await?),
                false => Vec::new(),
            };
        Ok(Results {
            events,
            span,
            next,
            notes,
        })
    }

    fn hints(&self, catalog: &Catalog) -> Vec<String> {
        let name = self.name.as_deref();
        match name.and_then(|name| search_hints::about_name(name, catalog)) {
            Some(hint) => vec![hint],
            None => (self.tests.iter())
                .filter_map(|test| search_hints::about_test(test, name, catalog))
                .collect(),
        }
    }

    async fn candidates(&self, services: &Services, span: Span) -> Result<Found, StoreError> {
        let (store, order) = (&services.store, Order::NewestFirst);
        let Some(id) = &self.id else {
            return store
                .log
                .kept_events(self.name.as_deref(), span, order)
                .await;
        };
        let catalog = services.catalog.latest().await?;
        let names = match &self.name {
            Some(name) => vec![name.as_str()],
            None => catalog.types().map(|one| one.name.as_str()).collect(),
        };
        let mut events = store.log.events_by_id(&names, id).await?;
        // An id may have spaces around it, and more often they were pasted with it.
        if id.trim() != id {
            events.extend(store.log.events_by_id(&names, id.trim()).await?);
        }
        events.retain(|event| span.contains(event.position));
        events.sort_by_key(|event| Reverse(event.position));
        Ok(Found {
            events: events.into_iter().map(Arc::new).collect(),
            reached: span.end(order),
        })
    }

    fn selects(&self, event: &Event) -> bool {
        !event.is_erased() && self.tests.iter().all(|test| test.holds(&event.data))
    }
}

impl From<Results> for EventPage {
    fn from(results: Results) -> Self {
        let view = |event: &Arc<Event>| EventView {
            id: event.id.clone(),
            name: event.name.clone(),
            timestamp: event.timestamp.clone(),
            accepted_at: event.accepted_at,
            principals: event.principals.clone(),
            data: event.data.clone(),
        };
        Self {
            events: results.events.iter().map(view).collect(),
            next: results.next.map(|next| next.to_string()),
            notes: results.notes,
        }
    }
}

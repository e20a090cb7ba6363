//! Following the log, and giving each event to the live lanes that are owed it.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::protocol::Event;
use crate::relay::lanes::Lanes;
use crate::relay::routing::RoutingTable;
use crate::store::{Head, LogStore, StoreError};

/// The most weight that live lanes have in memory, beside that of one event. Past it the log waits.
pub const WINDOW: usize = 2048;
const EVENTS_PER_READ: usize = 256;
/// So that publishes begin while a long backlog is being matched.
const EVENTS_PER_STEP: usize = 32;

pub struct Dispatcher {
    store: LogStore,
    routes: Arc<RoutingTable>,
    /// Read, and yet to be given out.
    page: VecDeque<Arc<Event>>,
}

impl Dispatcher {
    pub fn new(store: LogStore, routes: Arc<RoutingTable>) -> Self {
        Self {
            store,
            routes,
            page: VecDeque::new(),
        }
    }

    /// Drops what was read before the newest erasure.
    pub fn outdate(&mut self, erasures: i64) {
        if self.page.front().is_some_and(|one| one.erasures < erasures) {
            self.page.clear();
        }
    }

    /// The routing table is as of `head`, so it knows every subscription that these events can match.
    /// False when there was no event, or no room.
    pub async fn read(&mut self, lanes: &mut Lanes, head: &Head) -> Result<bool, StoreError> {
        let has_room = |lanes: &Lanes| lanes.load().live < WINDOW;
        if !has_room(lanes) || lanes.dispatched() >= head.newest.position {
            return Ok(false);
        }
        if self.page.is_empty() {
            let page = self
                .store
                .read(None, lanes.dispatched(), head.newest, EVENTS_PER_READ)
                .await?;
            let page = page.filter(|page| !page.events.is_empty());
            let page = page
                .ok_or_else(|| StoreError::Corrupt("the log is trimmed past the relay".into()))?;
            self.page = page.events.into();
        }
        for _ in 0..EVENTS_PER_STEP {
            let Some(event) = self.page.pop_front_if(|_| has_room(lanes)) else {
                break;
            };
            lanes.dispatch(&event, self.routes.lanes_for(&event));
        }
        Ok(true)
    }
}

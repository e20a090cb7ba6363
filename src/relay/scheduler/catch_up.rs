//! Reading the log for the lanes that are behind, a page at a time and each in turn.

#[cfg(test)]
mod tests;

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use super::checkpoints::Checkpoints;
use super::dispatch::WINDOW;
use super::shared_pages::{Page, SharedPages};
use crate::clock::Timestamp;
use crate::index::wanted_by;
use crate::protocol::{Event, Position};
use crate::relay::lanes::Lanes;
use crate::relay::routing::RoutingTable;
use crate::store::{
    Found, Head, Lane, LogStore, Loss, LossCause, Order, Reason, Span, StoreError, Wanted,
};

const EVENTS_PER_READ: usize = 256;
/// Larger, since each lane takes a turn for each page.
const EVENTS_PER_SHARED_PAGE: usize = 1024;
/// Enough to keep every place busy for a tenant that has Outpost to itself.
const MAX_PER_TENANT: usize = 128;
/// A lane this far before a page will come to it while it is still in memory.
const NEAR: i64 = 4096;
/// How many lanes are asked whether they are near.
const LANES_SAMPLED: usize = 256;

pub struct CatchUp {
    store: LogStore,
    routes: Arc<RoutingTable>,
    /// The lanes that were not paused at the last tick.
    line: VecDeque<Lane>,
    pages: SharedPages,
}

impl CatchUp {
    pub fn new(store: LogStore, routes: Arc<RoutingTable>) -> Self {
        Self {
            store,
            routes,
            line: VecDeque::new(),
            pages: SharedPages::default(),
        }
    }

    /// Adds the lanes that have become able to read, after those that are waiting their turn.
    pub fn list(&mut self, lanes: &mut Lanes, now: Timestamp) {
        self.line
            .retain(|lane| lanes.lag(lane).is_some_and(|lag| lag.wants_to_read(now)));
        let listed: HashSet<_> = self.line.iter().collect();
        let mut able = lanes.awake(now);
        able.retain(|lane| {
            !listed.contains(lane) && lanes.lag(lane).is_some_and(|lag| lag.wants_to_read(now))
        });
        self.line.extend(able);
        if self.line.is_empty() {
            self.pages.clear();
        }
    }

    /// Reads one page for the next lane that has room. False when none has.
    pub async fn read(
        &mut self,
        lanes: &mut Lanes,
        checkpoints: &mut Checkpoints,
        head: &Head,
        now: Timestamp,
    ) -> Result<bool, StoreError> {
        self.pages.outdate(head);
        // The lanes that are passed over keep their places, so that each of a tenant's gets its turn.
        let share = (WINDOW / self.line.len().max(1)).clamp(1, MAX_PER_TENANT);
        let mut waiting = self.line.iter().enumerate();
        let Some((place, room)) =
            waiting.find_map(|(place, lane)| Some((place, room_for(lanes, lane, share, now)?)))
        else {
            return Ok(false);
        };
        let Some(lane) = self.line.remove(place) else {
            return Ok(false);
        };
        self.line.push_back(lane.clone());
        let Some((read, skip_through)) = lanes.lag(&lane).map(|lag| (lag.read, lag.skip_through))
        else {
            return Ok(false);
        };
        let is_skipping = read < skip_through;
        let until = if is_skipping {
            skip_through
        } else {
            lanes.dispatched()
        };
        let room = if is_skipping { usize::MAX } else { room };
        let span = Span {
            after: read,
            through: until,
        };
        match self.read_owed(lanes, &lane, span, room).await? {
            Some((events, through)) if is_skipping => {
                if let Some((first, last)) = events.first().zip(events.last()) {
                    checkpoints.add_loss(overtaken(
                        &lane,
                        first.position,
                        last.position,
                        events.len(),
                    ));
                }
                lanes.add_read(&lane, Vec::new(), through);
            }
            Some((events, through)) => {
                lanes.add_read(&lane, events, through);
                lanes.follow_log_if_caught_up(&lane);
            }
            // Retention took the start of a replay just as it was asked for, so how many it was owed is not known.
            None => {
                let floor = self.store.head().await?.floor.position;
                checkpoints.add_loss(overtaken(&lane, read + 1, floor, 0));
                lanes.add_read(&lane, Vec::new(), floor);
            }
        }
        Ok(true)
    }

    /// Up to `most` events that the lane is owed, and how far that has looked. `None` when some are trimmed.
    async fn read_owed(
        &mut self,
        lanes: &Lanes,
        lane: &Lane,
        span: Span,
        most: usize,
    ) -> Result<Option<(Vec<Arc<Event>>, Position)>, StoreError> {
        if let Some(page) = self.pages.after(span.after) {
            return Ok(Some(self.owed_in(page, lane, span, most)));
        }
        let recipients = self.routes.recipients_of(lane);
        let selections = recipients.iter();
        let wanted = wanted_by(
            selections.map(|one| (&*one.name, one.selection.as_ref())),
            |name| span.after < self.routes.reshaped_through(name),
        );
        let Some((looked, events)) = self.search(&wanted, span, EVENTS_PER_READ).await? else {
            return Ok(None);
        };
        if !self.is_worth_sharing(lanes, looked, events.len()) {
            let page = Page::new(looked, events, None);
            return Ok(Some(self.owed_in(&page, lane, span, most)));
        }
        let everything = Wanted {
            name: None,
            key_sets: Vec::new(),
        };
        let Some((looked, events)) = self
            .search(&everything, span, EVENTS_PER_SHARED_PAGE)
            .await?
        else {
            return Ok(None);
        };
        let shortlist = self.routes.shortlist(&events);
        let page = Page::new(looked, events, shortlist);
        let owed = self.owed_in(&page, lane, span, most);
        self.pages.add(page);
        Ok(Some(owed))
    }

    /// The first events of `span`, with the part of it that was looked at.
    async fn search(
        &self,
        wanted: &Wanted<'_>,
        span: Span,
        limit: usize,
    ) -> Result<Option<(Span, Vec<Arc<Event>>)>, StoreError> {
        let found = (self.store).search(wanted, span, Order::OldestFirst, limit);
        Ok(found.await?.map(|Found { events, reached }| {
            let through = reached;
            (Span { through, ..span }, events)
        }))
    }

    /// Whether the lanes near `looked` would read twice its events, if each found as many there as this one.
    /// Otherwise each does better with the log's index.
    fn is_worth_sharing(&self, lanes: &Lanes, looked: Span, found: usize) -> bool {
        // From the back, where the lane that has just read stands.
        let sample = self.line.iter().rev().take(LANES_SAMPLED);
        let lags = sample.filter_map(|lane| lanes.lag(lane).filter(|lag| !lag.follows_log));
        let near = lags.filter(|lag| (looked.after - NEAR..looked.through).contains(&lag.read));
        found > 0 && found * near.count() >= 2 * looked.len()
    }

    fn owed_in(
        &self,
        page: &Page,
        lane: &Lane,
        span: Span,
        most: usize,
    ) -> (Vec<Arc<Event>>, Position) {
        let candidates = page.candidates(&self.routes.recipients_of(lane), span);
        let mut owed = candidates.filter(|event| self.routes.is_owed(lane, event));
        let events = owed.by_ref().take(most).cloned().collect();
        let end = page.span.through.min(span.through);
        let through = owed.next().map_or(end, |next| next.position - 1);
        (events, through.max(span.after))
    }
}

/// How many events the lane may read now.
fn room_for(lanes: &Lanes, lane: &Lane, share: usize, now: Timestamp) -> Option<usize> {
    let lag = lanes.lag(lane).filter(|lag| lag.wants_to_read(now))?;
    let load = lanes.load_of(lane.tenant()).read;
    match lag.reason {
        _ if lag.read < lag.skip_through => Some(share),
        _ if lag.read > lanes.dispatched() || lanes.load().read >= 2 * WINDOW => None,
        // One at a time, until Outpost takes one.
        Reason::Refused => lanes.is_empty(lane).then_some(1),
        _ => (load <= share / 2).then_some(share),
    }
}

fn overtaken(lane: &Lane, first: Position, last: Position, events: usize) -> Loss {
    Loss {
        lane: lane.clone(),
        cause: LossCause::Overtaken,
        is_told: false,
        first,
        last,
        events,
    }
}

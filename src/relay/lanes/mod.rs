//! What each lane has yet to hand over. Nothing here does I/O.
//!
//! A lane is *live*, and is given its events as the log goes by, or *behind*: it has a position of its
//! own, and reads the log from there. A live lane with nothing to do takes up no memory.

mod behind;
mod lag;
mod queue;
mod throttle;
mod turns;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

pub use lag::Lag;
pub use queue::Entry;
pub use throttle::Throttle;
pub use turns::{Turns, Work};

use crate::clock::Timestamp;
use crate::protocol::{Event, Position, Tenant};
use crate::store::{Behind, Checkpoint, Lane, Reason};
use behind::Lags;
use queue::Queue;

pub struct Lanes {
    pub turns: Turns,
    queues: HashMap<Lane, Queue>,
    behind: Lags,
    /// Each live lane has been given its events up to here.
    dispatched: Position,
    /// The relay's position at the last checkpoint.
    passed: Position,
    load: Load,
    loads: HashMap<Tenant, Load>,
    /// No waiting event was read before this many erasures.
    erasures: i64,
}

/// The weight of the entries that are waiting or under way.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Load {
    pub live: usize,
    pub read: usize,
}

impl Lanes {
    pub fn new(position: Position, behind: Vec<(Lane, Behind)>) -> Self {
        Self {
            turns: Turns::default(),
            queues: HashMap::new(),
            behind: Lags::new(behind),
            dispatched: position,
            passed: position,
            load: Load::default(),
            loads: HashMap::new(),
            erasures: 0,
        }
    }

    pub fn dispatched(&self) -> Position {
        self.dispatched
    }

    pub fn load(&self) -> Load {
        self.load
    }

    pub fn load_of(&self, tenant: &Tenant) -> Load {
        self.loads.get(tenant).copied().unwrap_or_default()
    }

    pub fn lag(&self, lane: &Lane) -> Option<&Lag> {
        self.behind.get(lane)
    }

    pub fn lag_mut(&mut self, lane: &Lane) -> Option<&mut Lag> {
        self.behind.get_mut(lane)
    }

    pub fn lags(&self) -> impl Iterator<Item = (&Lane, &Lag)> {
        self.behind.iter()
    }

    /// Those that are behind, but for the ones that only wait.
    pub fn awake(&mut self, now: Timestamp) -> Vec<Lane> {
        self.behind.awake(now)
    }

    pub fn wake(&mut self, lane: &Lane) {
        self.behind.get_mut(lane);
    }

    /// Outpost took a publish at `earlier`, and the next at `later`.
    pub fn discount_outage(&mut self, earlier: Timestamp, later: Timestamp, retention: Duration) {
        if later.since(earlier) > lag::MAX_USUAL_SILENCE.min(retention) {
            self.behind.change_all(|lag| {
                let since = lag.since;
                lag.discount_outage(earlier, later, retention);
                lag.since != since
            });
        }
    }

    /// Gives the next event of the log to those of `lanes` that follow it.
    pub fn dispatch(&mut self, event: &Arc<Event>, lanes: Vec<Lane>) {
        for lane in lanes {
            if self.behind.get(&lane).is_none_or(|lag| lag.follows_log) {
                self.add(lane, Entry::new(event.clone(), true));
            }
        }
        self.dispatched = event.position;
    }

    /// Takes what a lane that is behind has read, up to `through`.
    pub fn add_read(&mut self, lane: &Lane, events: Vec<Arc<Event>>, through: Position) {
        for event in events {
            if !self
                .queues
                .get(lane)
                .is_some_and(|queue| queue.is_under_way(event.position))
            {
                self.add(lane.clone(), Entry::new(event, false));
            }
        }
        if let Some(lag) = self.behind.get_mut(lane) {
            lag.read = through;
        }
    }

    pub fn follow_log_if_caught_up(&mut self, lane: &Lane) {
        if let Some(lag) = self.behind.get_mut(lane) {
            lag.follows_log = lag.read == self.dispatched;
        }
    }

    /// The first entry of the lane whose turn it is. It is under way until `finish` or `put_back`.
    pub fn next(&mut self, max_at_once: usize) -> Option<(Lane, Entry)> {
        let lane = self.turns.next(max_at_once)?;
        let queue = self.queues.get_mut(&lane)?;
        let entry = queue.begin()?;
        if queue.front().is_some() {
            self.turns.add(lane.clone());
        }
        Some((lane, entry))
    }

    pub fn finish(&mut self, lane: &Lane, entry: &Entry) {
        if let Some(queue) = self.queues.get_mut(lane) {
            queue.end(entry.position());
        }
        self.unload(lane, entry);
        self.forget_if_empty(lane);
    }

    /// It is tried again at the lane's next turn, or read again once a pause is over.
    pub fn put_back(&mut self, lane: &Lane, entry: Entry, now: Timestamp) {
        let position = entry.position();
        match self.behind.get(lane).filter(|lag| !lag.follows_log) {
            // It will be read again anyway.
            Some(lag) if lag.read < position => self.finish(lane, &entry),
            Some(lag) if lag.is_paused(now) => {
                let reason = lag.reason;
                self.finish(lane, &entry);
                self.rewind(lane, position - 1, reason, now);
            }
            _ => {
                self.queues.entry(lane.clone()).or_default().end(position);
                self.enqueue(lane.clone(), entry);
            }
        }
    }

    pub fn note_sent(&mut self, lane: &Lane, position: Position) {
        if let Some(queue) = self.queues.get_mut(lane) {
            queue.note_sent(position);
        }
    }

    /// The position after which nothing has been sent in the lane, whose entry at `next` is under way.
    pub fn sent_before(&self, lane: &Lane, next: Position) -> Position {
        self.queues
            .get(lane)
            .map_or(next - 1, |queue| queue.sent_before(next))
    }

    /// Has the lane stop following the log, for `reason`.
    pub fn fall_behind(
        &mut self,
        lane: &Lane,
        reason: Reason,
        resumes_at: Option<Timestamp>,
        now: Timestamp,
    ) {
        let lag = self.rewind(lane, Position::MAX, reason, now);
        lag.set_reason(reason, resumes_at, now);
    }

    /// Has the lane read on from `position`, or from its first waiting event if that is earlier. A lane that
    /// was live is behind for `reason`.
    pub fn rewind(
        &mut self,
        lane: &Lane,
        position: Position,
        reason: Reason,
        now: Timestamp,
    ) -> &mut Lag {
        let dropped = self.take_waiting(lane);
        let first = dropped.front().map(|entry| entry.position() - 1);
        let dispatched = self.dispatched;
        let lag = self
            .behind
            .get_or_insert(lane, Lag::new(dispatched, reason, now));
        if std::mem::take(&mut lag.follows_log) {
            lag.read = dispatched;
        }
        lag.read = first.into_iter().fold(lag.read.min(position), Ord::min);
        lag
    }

    /// For a lane whose subscription is over.
    pub fn remove(&mut self, lane: &Lane) {
        self.take_waiting(lane);
        self.behind.remove(lane);
    }

    /// The lanes that are given their events by the log, each with its oldest waiting entry.
    pub fn waiting_live(&self) -> impl Iterator<Item = (&Lane, &Entry)> {
        let waiting = self
            .queues
            .iter()
            .filter_map(|(lane, queue)| Some((lane, queue.front()?)));
        waiting.filter(|(lane, _)| self.behind.get(lane).is_none_or(|lag| lag.follows_log))
    }

    /// The waiting events, if any was read before this many erasures.
    pub fn outdated_by(&mut self, erasures: i64) -> Option<BTreeSet<Position>> {
        let events = self.queues.values_mut().flat_map(Queue::waiting_events);
        (self.erasures < erasures).then(|| events.map(|event| event.position).collect())
    }

    pub fn replace_events(&mut self, fresh: &HashMap<Position, Arc<Event>>, erasures: i64) {
        for event in self.queues.values_mut().flat_map(Queue::waiting_events) {
            *event = fresh.get(&event.position).unwrap_or(event).clone();
        }
        self.erasures = erasures;
    }

    pub fn is_empty(&self, lane: &Lane) -> bool {
        !self.queues.contains_key(lane)
    }

    /// The lane's events up to here are done with.
    pub fn position_of(&self, lane: &Lane) -> Position {
        let given = self.behind.get(lane).filter(|lag| !lag.follows_log);
        let given = given.map_or(self.dispatched, |lag| lag.read);
        let oldest = self.queues.get(lane).and_then(Queue::oldest);
        oldest.map_or(given, |oldest| given.min(oldest - 1))
    }

    /// The position of the live lanes, and what has changed of the others. Those that have caught up become live.
    pub fn take_changes(&mut self, now: Timestamp) -> Checkpoint {
        let live = self.queues.keys().filter(|lane| self.lag(lane).is_none());
        let position = live
            .map(|lane| self.position_of(lane))
            .fold(self.dispatched, Ord::min);
        // A lane that was removed may still have a publish under way, from further back.
        let position = position.max(self.passed);
        self.passed = position;
        let mut changed = Vec::new();
        for lane in self.behind.awake(now) {
            let (own, is_empty) = (self.position_of(&lane), self.is_empty(&lane));
            let Some(lag) = self.behind.get_mut(&lane) else {
                continue;
            };
            if lag.follows_log && own >= position {
                self.behind.remove(&lane);
                continue;
            }
            let row = lag.record(own);
            let has_changed = lag.stored.replace(row) != Some(row);
            if has_changed {
                changed.push((lane, row));
            } else if is_empty && !lag.follows_log && !lag.wants_to_read(now) {
                self.behind.sleep(&lane);
            }
        }
        Checkpoint {
            caught_up: self.behind.take_removed(),
            behind: changed,
            position,
            ..Checkpoint::default()
        }
    }

    fn add(&mut self, lane: Lane, entry: Entry) {
        *self.load.part_for(&entry) += entry.weight();
        *self
            .loads
            .entry(lane.tenant().clone())
            .or_default()
            .part_for(&entry) += entry.weight();
        self.enqueue(lane, entry);
    }

    fn enqueue(&mut self, lane: Lane, entry: Entry) {
        self.erasures = self.erasures.min(entry.event.erasures);
        let queue = self.queues.entry(lane.clone()).or_default();
        if queue.front().is_none() {
            self.turns.add(lane);
        }
        queue.insert(entry);
    }

    fn take_waiting(&mut self, lane: &Lane) -> VecDeque<Entry> {
        let waiting = self
            .queues
            .get_mut(lane)
            .map(Queue::take_waiting)
            .unwrap_or_default();
        if !waiting.is_empty() {
            self.turns.remove(lane);
        }
        waiting.iter().for_each(|entry| self.unload(lane, entry));
        self.forget_if_empty(lane);
        waiting
    }

    fn unload(&mut self, lane: &Lane, entry: &Entry) {
        *self.load.part_for(entry) -= entry.weight();
        if let Some(load) = self.loads.get_mut(lane.tenant()) {
            *load.part_for(entry) -= entry.weight();
            if *load == Load::default() {
                self.loads.remove(lane.tenant());
            }
        }
    }

    fn forget_if_empty(&mut self, lane: &Lane) {
        if self
            .queues
            .get(lane)
            .is_some_and(|queue| queue.oldest().is_none())
        {
            self.queues.remove(lane);
        }
    }
}

impl Load {
    fn part_for(&mut self, entry: &Entry) -> &mut usize {
        if entry.is_live {
            &mut self.live
        } else {
            &mut self.read
        }
    }
}

//! Plays arrivals and closing windows in the order of their times. So the outcome does not depend
//! on when it is worked out, or on how the work is cut into steps.

use std::collections::{BTreeMap, HashMap};

use super::window::{Arrival, Fold, Machine, Window};
use crate::catalog::derived::WindowKey;
use crate::clock::Timestamp;
use crate::protocol::Position;

/// A window that is due at an event's time closes first, since its own events came earlier.
type Moment = (Timestamp, Position);

/// What one step knows.
pub struct Stretch {
    /// No event after `arrivals` is earlier than this.
    pub horizon: Timestamp,
    pub arrivals: Vec<Arrival>,
    /// The stored windows of the arrivals' keys.
    pub met: Vec<Window>,
    /// The first stored windows that are due by the horizon, in order.
    pub due: Vec<Window>,
    pub are_more_due: bool,
}

#[derive(Default)]
pub struct Played {
    /// In the order in which they go out.
    pub given: Vec<(WindowKey, Fold)>,
    /// The keys whose stored window has closed or changed.
    pub removed: Vec<WindowKey>,
    pub added: Vec<Window>,
    /// The first arrival that is left for the next step.
    pub unplayed: Option<Position>,
    pub has_reached_horizon: bool,
}

#[derive(Default)]
struct OpenWindows {
    by_key: HashMap<WindowKey, Window>,
    by_moment: BTreeMap<Moment, WindowKey>,
}

impl Stretch {
    /// Stops early where windows are not known, or once what goes out has `most_bytes`.
    pub fn play(self, machine: Machine, most_bytes: usize) -> Played {
        let last_known = self.due.last().filter(|_| self.are_more_due);
        let end = last_known.map_or((self.horizon, Position::MAX), moment_of);
        let stored = self.met.into_iter().chain(self.due);
        let stored = HashMap::<_, _>::from_iter(stored.map(|window| (window.key, window)));
        let mut open = OpenWindows::default();
        stored.values().for_each(|one| open.insert(one.clone()));

        let (mut played, mut bytes) = (Played::default(), 0);
        let mut arrivals = self.arrivals.into_iter().peekable();
        let moment = |one: &Arrival| (one.source.at, one.source.position);
        while bytes < most_bytes {
            let next = arrivals.peek().map_or(end, moment).min(end);
            let (key, fold) = if let Some(closed) = open.take_due_by(next) {
                (closed.key, closed.state.into_fold())
            } else if let Some(arrival) = arrivals.next_if(|one| moment(one) <= end) {
                let (window, fold) = machine.accept(open.take(arrival.key), arrival);
                window.into_iter().for_each(|one| open.insert(one));
                (arrival.key, fold)
            } else {
                played.has_reached_horizon = !self.are_more_due;
                break;
            };
            bytes += fold.as_ref().map_or(0, Fold::bytes);
            played.given.extend(fold.map(|fold| (key, fold)));
        }
        played.unplayed = arrivals.next().map(|one| one.source.position);
        for (key, window) in stored {
            if open.by_key.get(&key) == Some(&window) {
                open.by_key.remove(&key);
            } else {
                played.removed.push(key);
            }
        }
        played.added.extend(open.by_key.into_values());
        // In the order of the store's index, which then meets each of its pages once.
        played.removed.sort_unstable();
        played.added.sort_unstable_by_key(|window| window.key);
        played
    }
}

fn moment_of(window: &Window) -> Moment {
    (window.due_at, window.newest)
}

impl OpenWindows {
    fn insert(&mut self, window: Window) {
        self.by_moment.insert(moment_of(&window), window.key);
        self.by_key.insert(window.key, window);
    }

    fn take(&mut self, key: WindowKey) -> Option<Window> {
        let window = self.by_key.remove(&key)?;
        self.by_moment.remove(&moment_of(&window));
        Some(window)
    }

    fn take_due_by(&mut self, moment: Moment) -> Option<Window> {
        let (_, &key) = self.by_moment.range(..=moment).next()?;
        self.take(key)
    }
}

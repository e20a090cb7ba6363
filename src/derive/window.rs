//! Each rule as a state machine for one key. It knows no store and no clock: time is the events' own.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::catalog::derived::{Burst, PAYLOADS_IN_A_SUMMARY, Rule, WindowKey};
use crate::clock::Timestamp;
use crate::protocol::Position;
use crate::store::StoredWindow;

pub type Window = StoredWindow<State>;

/// A source event, whose payload stays in the log.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredSource", into = "StoredSource")]
pub struct Source {
    pub position: Position,
    pub at: Timestamp,
    pub bytes: usize,
    /// Its `timestamp` in microseconds, and no later than `at`.
    pub happened: i64,
}

#[derive(Serialize, Deserialize)]
struct StoredSource(Position, i64, usize, #[serde(default)] Option<i64>);

/// A source event as a rule sees it.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    pub key: WindowKey,
    pub source: Source,
    /// Of the field that `changed` watches.
    pub fingerprint: u64,
    /// It went out under an earlier key or rule, and can only start a quiet time.
    pub was_given: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// `debounce` and `digest`: what goes out when the window closes.
    Gathering(Fold),
    /// `burst`: the events that still count, oldest first.
    Counting(Vec<Source>),
    /// `cooldown`, and `burst` after its summary.
    Quiet,
    /// `changed`: of the newest event.
    Remembering(Seen),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Seen {
    /// Its fingerprint, and when it happened.
    At(u64, i64),
    /// As format 7 stored it.
    Fingerprint(u64),
}

/// The events that one derived event stands for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fold {
    pub first: Source,
    pub count: usize,
    /// Those whose payloads it shows, oldest first.
    pub newest: Vec<Source>,
    /// The position of the last to come, where that is none of those.
    #[serde(default)]
    last: Position,
}

/// What a window has to do with an event of its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Over,
    BeganQuietTime,
    Waiting,
}

#[derive(Clone, Copy)]
pub struct Machine<'a> {
    pub rule: &'a Rule,
    /// How long `changed` remembers a key that has gone quiet.
    pub retention: Duration,
}

impl Machine<'_> {
    /// The key's next window, and what goes out at once. `open` is not yet due.
    pub fn accept(self, open: Option<Window>, arrival: Arrival) -> (Option<Window>, Option<Fold>) {
        let Arrival { key, source, .. } = arrival;
        let window = |due_at, state: State| {
            Some(Window {
                key,
                due_at,
                newest: source.position,
                oldest: state.oldest_needed(source),
                state,
            })
        };
        let alone = || (!arrival.was_given).then(|| Fold::of(source));
        let is_quiet = open.as_ref().is_some_and(|one| one.state == State::Quiet);
        match *self.rule {
            Rule::Each => (None, alone()),
            Rule::Debounce { .. } | Rule::Digest(_) if arrival.was_given => (open, None),
            Rule::Debounce { quiet, max_wait } => {
                let fold = gather(open, source, 1);
                let due_at = (source.at + quiet).min(fold.first.at + max_wait);
                (window(due_at, State::Gathering(fold)), None)
            }
            Rule::Digest(length) => {
                let fold = gather(open, source, PAYLOADS_IN_A_SUMMARY);
                (window(fold.first.at + length, State::Gathering(fold)), None)
            }
            Rule::Cooldown(_) | Rule::Burst(_) if is_quiet && !arrival.was_given => (open, None),
            Rule::Cooldown(length) => (window(source.at + length, State::Quiet), alone()),
            Rule::Burst(Burst { within, .. }) if arrival.was_given => {
                (window(source.at + within, State::Quiet), None)
            }
            Rule::Burst(Burst { count, within }) => {
                let recent = count_recent(open, source, within);
                match Fold::of_all(&recent).filter(|fold| fold.count >= count) {
                    None => (window(source.at + within, State::Counting(recent)), None),
                    summary => (window(source.at + within, State::Quiet), summary),
                }
            }
            Rule::Changed(_) => {
                let differs = match open.as_ref().map(|before| &before.state) {
                    Some(&State::Remembering(Seen::At(_, happened)))
                        if source.happened < happened =>
                    {
                        return (open, None);
                    }
                    Some(&State::Remembering(Seen::At(last, _) | Seen::Fingerprint(last))) => {
                        last != arrival.fingerprint
                    }
                    _ => true,
                };
                let state = State::Remembering(Seen::At(arrival.fingerprint, source.happened));
                let given = alone().filter(|_| differs);
                (window(source.at + self.retention, state), given)
            }
        }
    }
}

fn gather(open: Option<Window>, source: Source, most_shown: usize) -> Fold {
    let Some(mut fold) = open.and_then(|open| open.state.into_fold()) else {
        return Fold::of(source);
    };
    fold.add(source, most_shown);
    fold
}

fn count_recent(open: Option<Window>, source: Source, within: Duration) -> Vec<Source> {
    let mut recent = match open.map(|open| open.state) {
        Some(State::Counting(recent)) => recent,
        _ => Vec::new(),
    };
    recent.drain(..recent.partition_point(|one| one.at + within <= source.at));
    recent.push(source);
    recent
}

impl State {
    /// What goes out when its window closes.
    pub fn into_fold(self) -> Option<Fold> {
        match self {
            Self::Gathering(fold) => Some(fold),
            _ => None,
        }
    }

    /// A quiet time needs the event that began it only in case the key changes.
    fn oldest_needed(&self, newest: Source) -> Option<Position> {
        match self {
            Self::Gathering(fold) => Some(fold.first.position),
            Self::Counting(recent) => recent.first().map(|oldest| oldest.position),
            Self::Quiet => Some(newest.position),
            Self::Remembering(_) => None,
        }
    }
}

impl Window {
    pub fn standing_of(&self, position: Position) -> Standing {
        match self.oldest.filter(|&oldest| oldest <= position) {
            Some(_) if self.state != State::Quiet => Standing::Waiting,
            Some(oldest) if oldest == position => Standing::BeganQuietTime,
            _ => Standing::Over,
        }
    }
}

impl Fold {
    fn of(source: Source) -> Self {
        Self {
            first: source,
            count: 1,
            newest: vec![source],
            last: source.position,
        }
    }

    fn of_all(sources: &[Source]) -> Option<Self> {
        let (&first, others) = sources.split_first()?;
        let mut fold = Self::of(first);
        others
            .iter()
            .for_each(|&one| fold.add(one, PAYLOADS_IN_A_SUMMARY));
        Some(fold)
    }

    /// Senders keep no order, so the newest are those that happened last. Of two alike, it is the later to come.
    fn add(&mut self, source: Source, most_shown: usize) {
        (self.count, self.last) = (self.count + 1, source.position);
        let place = self
            .newest
            .partition_point(|one| one.happened <= source.happened);
        self.newest.insert(place, source);
        self.newest
            .drain(..self.newest.len().saturating_sub(most_shown));
    }

    /// Keeps its span when `newest` loses the erased.
    pub fn retain_shown(&mut self, stays: impl Fn(&Source) -> bool) {
        self.last = self.last();
        self.newest.retain(stays);
    }

    pub fn last(&self) -> Position {
        self.newest
            .iter()
            .map(|one| one.position)
            .fold(self.last, Ord::max)
    }

    /// Of the payloads that must be read to make its event.
    pub fn bytes(&self) -> usize {
        self.newest.iter().map(|source| source.bytes).sum()
    }
}

impl From<StoredSource> for Source {
    fn from(StoredSource(position, at, bytes, happened): StoredSource) -> Self {
        Self {
            position,
            at: Timestamp(at),
            bytes,
            happened: happened.unwrap_or(at.saturating_mul(1000)),
        }
    }
}

impl From<Source> for StoredSource {
    fn from(source: Source) -> Self {
        Self(
            source.position,
            source.at.0,
            source.bytes,
            Some(source.happened),
        )
    }
}

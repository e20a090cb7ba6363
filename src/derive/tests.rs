//! The state machines, played in steps of any size, against a model that sees the whole log at once.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::timeline::Stretch;
use super::window::{Arrival, Machine, Source, Window};
use crate::catalog::derived::WindowKey;
use crate::catalog::derived::{Burst, Rule};
use crate::clock::{Timestamp, millis};
use crate::protocol::Position;

const RETENTION: i64 = 60;

#[derive(Clone, Copy, Debug)]
enum Action {
    Publish {
        key: u8,
        value: u64,
    },
    Wait(i64),
    /// With limits on what it reads and gives. One that crashes stores nothing.
    Step {
        events: usize,
        windows: usize,
        bytes: usize,
        crashes: bool,
    },
}

/// The oldest event, the count, and the events that are shown.
type Given = (Position, usize, Vec<Position>);

/// Only text outlives a step, so each step is a restart.
#[derive(Default)]
struct Stored {
    windows: HashMap<WindowKey, (Window, String)>,
    read: usize,
    given: Vec<Given>,
}

impl Stored {
    /// Says whether it has caught up.
    fn step(&mut self, rule: &Rule, log: &[Arrival], now: i64, action: Action) -> bool {
        let Action::Step {
            events,
            windows,
            bytes,
            crashes,
        } = action
        else {
            return false;
        };
        let through = log.len().min(self.read.saturating_add(events));
        let horizon = match through == log.len() {
            true => Timestamp(now),
            false => log[through - 1].source.at,
        };
        let arrivals = log[self.read..through].to_vec();
        let all = self.windows.values().map(|(window, state)| Window {
            state: serde_json::from_str(state).unwrap(),
            ..window.clone()
        });
        let mut due = Vec::from_iter(all.clone().filter(|one| one.due_at <= horizon));
        due.sort_by_key(|one| (one.due_at, one.newest));
        due.truncate(windows);
        let is_met = |window: &Window| arrivals.iter().any(|one| one.key == window.key);
        let stretch = Stretch {
            met: all.filter(is_met).collect(),
            are_more_due: due.len() == windows,
            horizon,
            arrivals,
            due,
        };
        let retention = Duration::from_millis(RETENTION as u64);
        let played = stretch.play(Machine { rule, retention }, bytes);
        if crashes {
            return false;
        }
        self.read = played
            .unplayed
            .map_or(through, |first| first.0 as usize - 1);
        for key in played.removed {
            assert!(self.windows.remove(&key).is_some());
        }
        for window in played.added {
            if let Some(oldest) = window.oldest {
                assert!(window.due_at <= log[oldest.0 as usize - 1].source.at + rule.reach());
            }
            let state = serde_json::to_string(&window.state).unwrap();
            assert!(self.windows.insert(window.key, (window, state)).is_none());
        }
        self.given.extend(played.given.into_iter().map(|(_, fold)| {
            let shown = fold.newest.iter().map(|one| one.position);
            (fold.first.position, fold.count, shown.collect())
        }));
        played.has_reached_horizon && self.read == log.len()
    }
}

/// For the events of one key: when each derived event goes out, and the events that it stands for.
fn model_of_key<'a>(rule: &Rule, events: &'a [Arrival]) -> Vec<(i64, &'a [Arrival])> {
    let at = |index: usize| events[index].source.at.0;
    let first_from = |from: usize, is_it: &dyn Fn(usize) -> bool| {
        (from..events.len())
            .find(|&index| is_it(index))
            .unwrap_or(events.len())
    };
    let (mut given, mut first) = (Vec::new(), 0);
    while first < events.len() {
        first = match *rule {
            Rule::Debounce { quiet, max_wait } => {
                let due = |last| (at(last) + millis(quiet)).min(at(first) + millis(max_wait));
                let next = first_from(first + 1, &|index| at(index) >= due(index - 1));
                given.push((due(next - 1), &events[first..next]));
                next
            }
            Rule::Digest(length) => {
                let next = first_from(first, &|index| at(index) >= at(first) + millis(length));
                given.push((at(first) + millis(length), &events[first..next]));
                next
            }
            Rule::Each => {
                given.push((at(first), &events[first..=first]));
                first + 1
            }
            Rule::Cooldown(length) => {
                given.push((at(first), &events[first..=first]));
                first_from(first, &|index| at(index) >= at(first) + millis(length))
            }
            Rule::Changed(_) => {
                given.push((at(first), &events[first..=first]));
                first_from(first + 1, &|index| {
                    events[index].fingerprint != events[index - 1].fingerprint
                        || at(index) - at(index - 1) >= RETENTION
                })
            }
            Rule::Burst(Burst { count, within }) => {
                let last = first + count - 1;
                if last < events.len() && at(last) - at(first) < millis(within) {
                    given.push((at(last), &events[first..=last]));
                    first_from(last, &|index| at(index) >= at(last) + millis(within))
                } else {
                    first + 1
                }
            }
        };
    }
    given
}

fn model(rule: &Rule, log: &[Arrival], now: i64) -> Vec<Given> {
    let mut given = Vec::new();
    for key in BTreeSet::from_iter(log.iter().map(|one| one.key)) {
        let events = Vec::from_iter(log.iter().copied().filter(|one| one.key == key));
        for (time, folded) in model_of_key(rule, &events) {
            let all = Vec::from_iter(folded.iter().map(|one| one.source.position));
            let most = if rule.summarizes() { 10 } else { 1 };
            let shown = all[all.len().saturating_sub(most)..].to_vec();
            given.push(((time, all[all.len() - 1]), (all[0], all.len(), shown)));
        }
    }
    given.retain(|((time, _), _)| *time <= now);
    given.sort();
    given.into_iter().map(|(_, given)| given).collect()
}

fn rules() -> impl Strategy<Value = Rule> {
    let length = || (1..40_u64).prop_map(Duration::from_millis);
    prop_oneof![
        (length(), 1..5_u32).prop_map(|(quiet, times)| Rule::Debounce {
            quiet,
            max_wait: quiet * times
        }),
        length().prop_map(Rule::Cooldown),
        Just(Rule::Changed("value".to_owned().try_into().unwrap())),
        length().prop_map(Rule::Digest),
        (2..14_usize, length()).prop_map(|(count, within)| Rule::Burst(Burst { count, within })),
    ]
}

fn actions() -> impl Strategy<Value = Vec<Action>> {
    let key = prop_oneof![Just(0), 0..5_u8];
    let limits = (
        1..20_usize,
        1..6_usize,
        1..30_usize,
        proptest::bool::weighted(0.2),
    );
    let action = prop_oneof![
        20 => (key, 0..2_u64).prop_map(|(key, value)| Action::Publish { key, value }),
        6 => (0..8_i64).prop_map(Action::Wait),
        1 => (0..80_i64).prop_map(Action::Wait),
        4 => limits.prop_map(|(events, windows, bytes, crashes)| Action::Step { events, windows, bytes, crashes }),
    ];
    vec(action, 0..200)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_pace_gives_what_the_model_does(rule in rules(), actions in actions()) {
        let (mut stored, mut log, mut now) = (Stored::default(), Vec::new(), 0);
        for action in actions {
            match action {
                Action::Publish { key, value } => log.push(Arrival {
                    key: WindowKey([key; 16]),
                    source: Source { position: Position(log.len() as i64 + 1), at: Timestamp(now), bytes: 1, happened: now },
                    fingerprint: value,
                    was_given: false,
                }),
                Action::Wait(length) => now += length,
                step if stored.step(&rule, &log, now, step) => prop_assert_eq!(&stored.given, &model(&rule, &log, now)),
                _ => prop_assert!(model(&rule, &log, now).starts_with(&stored.given)),
            }
        }
        now += 1000;
        let small = Action::Step { events: 7, windows: 2, bytes: 3, crashes: false };
        prop_assert!((0..1000).any(|_| stored.step(&rule, &log, now, small)), "it never catches up");
        prop_assert_eq!(stored.given, model(&rule, &log, now));
        prop_assert!(stored.windows.is_empty());
    }
}

#[test]
fn the_states_of_format_7_are_read() {
    let machine = |rule| Machine {
        rule,
        retention: Duration::from_secs(1),
    };
    let window = |state| Window {
        key: WindowKey([0; 16]),
        due_at: Timestamp(100),
        newest: Position(2),
        oldest: Some(Position(1)),
        state: serde_json::from_str(state).unwrap(),
    };
    let arrival = Arrival {
        key: WindowKey([0; 16]),
        source: Source {
            position: Position(3),
            at: Timestamp(9),
            bytes: 1,
            happened: 1000,
        },
        fingerprint: u64::MAX,
        was_given: false,
    };
    let changed = Rule::Changed(crate::catalog::FieldPath::top_level("a"));
    let remembering = window(r#"{"remembering":18446744073709551615}"#);
    assert_eq!(machine(&changed).accept(Some(remembering), arrival).1, None);
    let digest = Rule::Digest(Duration::from_secs(1));
    let gathering =
        window(r#"{"gathering":{"first":[1,5,1],"count":2,"newest":[[1,5,1],[2,6,1]]}}"#);
    let (open, _) = machine(&digest).accept(Some(gathering), arrival);
    let fold = open.unwrap().state.into_fold().unwrap();
    assert_eq!(
        Vec::from_iter(fold.newest.iter().map(|one| one.position.0)),
        [3, 1, 2]
    );
}

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use super::{Delivery, Ending, Event, History, Life, Subscription};

const EXAMPLES: usize = 5;
/// Outpost's first attempt and its own retries.
pub(super) const ATTEMPTS: usize = 4;

#[derive(Default)]
pub struct Verdict {
    pub missing: Vec<Missing>,
    pub misdelivered: Vec<String>,
    pub repeated: Vec<String>,
    pub left_over: Vec<String>,
    pub badly_signed: Vec<String>,
    timeouts: Vec<String>,
    /// What the run did. If any is zero, it proved less than it claims.
    exercised: Vec<(&'static str, usize)>,
    owed_in_draft: usize,
    owed_in_final: usize,
    came_loosely: usize,
    came_after_retries: usize,
    /// Selected while a life began or ended, so not demanded; and how many of those never came.
    unowed: usize,
    unowed_and_absent: usize,
}

pub struct Missing {
    pub number: usize,
    pub subscription: String,
    pub principal: &'static str,
}

impl Verdict {
    /// `left_over` is the destinations that Outpost still had after every subscription was over.
    pub fn of(history: &History, left_over: Vec<String>) -> Self {
        let mut verdict = Self {
            left_over,
            timeouts: history.timeouts.clone(),
            ..Self::default()
        };
        for subscription in &history.subscriptions {
            verdict.look_for_missing(history, subscription);
        }
        for (id, received) in &history.deliveries {
            let subscription = history.subscriptions.iter().find(|one| one.id == *id);
            for (&number, deliveries) in received {
                match subscription.zip(history.events.get(number)) {
                    Some((to, event)) => verdict.judge(history, to, number, event, deliveries),
                    None => verdict.misdelivered.push(format!("{number} to {id}")),
                }
            }
        }
        verdict.take_stock(history);
        verdict
    }

    /// Empty when the run passed.
    pub fn objections(&self) -> Vec<&'static str> {
        let broken = self.zeros().into_iter().filter(|(_, all)| !all.is_empty());
        let vacuous = self.exercised.iter().any(|&(_, count)| count == 0);
        let names = broken.map(|(name, _)| name);
        names.chain(vacuous.then_some("vacuous")).collect()
    }

    fn zeros(&self) -> [(&'static str, Vec<String>); 6] {
        [
            (
                "missing",
                self.missing.iter().map(Missing::to_string).collect(),
            ),
            ("misdelivered", self.misdelivered.clone()),
            ("repeated under a new id", self.repeated.clone()),
            ("destinations left over", self.left_over.clone()),
            ("badly signed", self.badly_signed.clone()),
            ("timeouts", self.timeouts.clone()),
        ]
    }

    fn look_for_missing(&mut self, history: &History, to: &Subscription) {
        let selected = |span: fn(&Life) -> &_| -> BTreeSet<usize> {
            let lives = to.lives.iter();
            lives
                .flat_map(|life| history.selected(to, span(life)))
                .collect()
        };
        let mut owed = selected(|life| &life.owed);
        owed.retain(|&number| history.events[number].accepted.is_some());
        let is_absent = |number: &&usize| !history.has_come(&to.id, **number);
        let absent = owed.iter().filter(is_absent);
        self.missing.extend(absent.map(|&number| Missing {
            number,
            subscription: to.id.clone(),
            principal: to.principal,
        }));
        if to.is_final {
            self.owed_in_final += owed.len();
        } else {
            self.owed_in_draft += owed.len();
        }
        let unowed = &selected(|life| &life.span) - &owed;
        self.unowed += unowed.len();
        self.unowed_and_absent += unowed.iter().filter(is_absent).count();
    }

    fn judge(
        &mut self,
        history: &History,
        to: &Subscription,
        number: usize,
        event: &Event,
        all: &[Delivery],
    ) {
        let which = || format!("{number} to {}", to.id);
        let is_as_asked = |one: &Delivery| {
            let event_id = if to.is_final {
                &event.generated_id.clone().unwrap_or(number.to_string())
            } else {
                &one.webhook_id
            };
            one.path == to.path && one.has_email != to.redacts && one.event_id == *event_id
        };
        let is_in_a_life = to.lives.iter().any(|life| event.may_fall_in(&life.span));
        let came_loosely = event.org != to.org
            && to.selects_loosely(event)
            && all
                .iter()
                .all(|one| history.may_have_left_loosely(event, one.at));
        self.came_loosely += usize::from(came_loosely);
        self.came_after_retries +=
            usize::from(all.iter().position(|one| one.is_taken) >= Some(ATTEMPTS));
        if !((to.selects(event) || came_loosely) && is_in_a_life && all.iter().all(is_as_asked)) {
            self.misdelivered.push(which());
        }

        let ids: HashSet<_> = all.iter().map(|one| &one.webhook_id).collect();
        let replays = to.lives.iter().filter_map(|life| life.replayed.as_ref());
        if ids.len() > 1 + replays.filter(|span| event.may_fall_in(span)).count() {
            self.repeated.push(which());
        }

        let secret_in_force = to.rotations.partition_point(|&at| at < event.sent);
        if all.iter().any(|one| one.secret < Some(secret_in_force)) {
            self.badly_signed.push(which());
        }
    }

    fn take_stock(&mut self, history: &History) {
        let subscriptions = || history.subscriptions.iter();
        let lives = || subscriptions().flat_map(|one| &one.lives);
        let ended = |how| lives().filter(|life| life.ending == how).count();
        let in_lane = |is_final, prefix| {
            let of_dialect = subscriptions().filter(|one| one.is_final == is_final);
            let received = of_dialect.filter_map(|one| history.deliveries.get(&one.id));
            let all = received.flat_map(|received| received.values().flatten());
            all.filter(|one| one.webhook_id.starts_with(prefix)).count()
        };
        let accepted = history.events.iter().filter_map(|event| event.accepted);
        let replays = lives().filter(|life| life.replayed.is_some());
        let rotations = subscriptions().flat_map(|one| &one.rotations);
        self.exercised = vec![
            ("events accepted", accepted.count()),
            ("kills", history.kills),
            ("greedy backlogs overtaken", history.overtakings),
            (
                "came after Outpost's retries ran out",
                self.came_after_retries,
            ),
            ("audiences loosened and tightened", history.loosened.len()),
            ("came under a loose audience", self.came_loosely),
            ("lapses", ended(Ending::Lapsed)),
            ("unsubscribes", ended(Ending::Unsubscribed)),
            ("replays", replays.count()),
            ("rotations", rotations.count()),
            ("owed, draft", self.owed_in_draft),
            ("owed, final", self.owed_in_final),
            ("delivered, draft, shared lane", in_lane(false, "evt_")),
            ("delivered, draft, direct lane", in_lane(false, "msg_")),
            ("delivered, final", in_lane(true, "msg_")),
        ];
        if !history.has_real_outpost {
            self.exercised.extend([
                ("faults of Outpost met", history.faults_met),
                ("publishes refused for their payloads", history.refused),
            ]);
        }
        self.exercised.extend(
            history
                .kills_of_postgres
                .map(|kills| ("kills of Postgres", kills)),
        );
        if let Some(outbox) = &history.outbox {
            let without_id = (history.events.iter()).filter(|event| event.generated_id.is_some());
            self.exercised.extend([
                ("outbox rows committed", outbox.committed),
                ("outbox rows without an id", without_id.count()),
                ("outbox rows rolled back", outbox.rolled_back),
                ("outbox commits out of order", outbox.overtaken),
            ]);
        }
        let restarts = history.restarts_with_old_file;
        self.exercised
            .extend(restarts.map(|count| ("restarts with the old file", count)));
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {}", self.number, self.subscription)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, count) in &self.exercised {
            writeln!(f, "{count:>8} {name}")?;
        }
        writeln!(
            f,
            "{:>8} not owed, at the edge of a life; {} of them did not come",
            self.unowed, self.unowed_and_absent
        )?;
        for (name, all) in self.zeros() {
            writeln!(f, "{:>8} {name}", all.len())?;
            for example in all.iter().take(EXAMPLES) {
                writeln!(f, "           {example}")?;
            }
        }
        Ok(())
    }
}

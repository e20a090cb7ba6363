//! Whether an event may wake an agent: a type's `max_age`, and a budget.
//!
//! A budget counts events by when they were accepted, so the answer does not depend on when it is asked, or how often.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use parking_lot::Mutex;

use crate::catalog::{Budget, EventType};
use crate::clock::Timestamp;
use crate::protocol::{Arguments, Cursor, Position, Tenant};
use crate::store::{BudgetKey, LossCause, WakeUp};

/// Beyond two budgets' worth, for lanes that are at different places in the log.
const SPARE_ENTRIES: usize = 256;
/// One who keeps varying its arguments gets new budgets anyway, and must not fill the memory with them.
const INTERESTS_PER_TENANT: usize = 1000;

/// Those of one subscription or stream.
#[derive(Clone, Debug)]
pub struct WakeLimits {
    budget: Option<(Budget, BudgetKey)>,
    max_age: Option<Duration>,
}

#[derive(Default)]
pub struct Budgets {
    /// The leader's, which the store has too.
    pub of_webhooks: Spending,
    pub of_streams: Spending,
}

/// By tenant and interest.
#[derive(Default)]
pub struct Spending(Mutex<HashMap<Tenant, HashMap<i64, Spent>>>);

#[derive(Default)]
struct Spent {
    /// Sorted.
    wake_ups: VecDeque<(Timestamp, Position)>,
    per: Duration,
    /// When it was last asked, and the acceptance of the event that it was asked about.
    asked_at: Timestamp,
    reached: Timestamp,
}

impl WakeLimits {
    /// `None` where there are none. `usual` is `subscriptions.budget`.
    pub fn of(
        event_type: &EventType,
        usual: Option<Budget>,
        tenant: impl FnOnce() -> Tenant,
        arguments: &Arguments,
    ) -> Option<Box<Self>> {
        let (budget, max_age) = (
            event_type.declaration.budget.or(usual),
            event_type.declaration.max_age,
        );
        let budget = budget.map(|budget| {
            (
                budget,
                BudgetKey::new(tenant(), &event_type.name, &event_type.normalize(arguments)),
            )
        });
        (budget.is_some() || max_age.is_some()).then(|| Self { budget, max_age }.into())
    }

    pub fn check_age(&self, event: Cursor, now: Timestamp) -> Result<(), LossCause> {
        match self.max_age {
            Some(max_age) if now.since(event.accepted_at) > max_age => Err(LossCause::TooOld),
            _ => Ok(()),
        }
    }

    /// Gives what it has counted, where there is a budget.
    pub fn admit(
        &self,
        event: Cursor,
        spending: &Spending,
        now: Timestamp,
    ) -> Result<Option<WakeUp>, LossCause> {
        self.check_age(event, now)?;
        let Some((budget, key)) = &self.budget else {
            return Ok(None);
        };
        let mut spending = spending.0.lock();
        let of_tenant = spending.entry(key.tenant.clone()).or_default();
        if of_tenant.len() >= INTERESTS_PER_TENANT && !of_tenant.contains_key(&key.interest) {
            let stalest = of_tenant
                .iter()
                .map(|(&interest, one)| (one.asked_at, interest))
                .min();
            stalest.map(|(_, interest)| of_tenant.remove(&interest));
        }
        let spent = of_tenant.entry(key.interest).or_default();
        (spent.per, spent.asked_at, spent.reached) = (budget.per, now, event.accepted_at);
        if !spent.spend((event.accepted_at, event.position), *budget) {
            return Err(LossCause::OverBudget);
        }
        Ok(Some(WakeUp {
            key: key.clone(),
            position: event.position,
            accepted_at: event.accepted_at,
            counts_until: event.accepted_at + budget.per,
        }))
    }
}

impl Budgets {
    pub fn forget(&self, tenant: &Tenant) {
        for spending in [&self.of_webhooks, &self.of_streams] {
            spending.0.lock().remove(tenant);
        }
    }
}

impl Spending {
    /// `wake_ups` are oldest first.
    pub fn replace(&self, wake_ups: Vec<WakeUp>) {
        let mut all = HashMap::<_, HashMap<_, Spent>>::new();
        for one in wake_ups {
            let spent = all
                .entry(one.key.tenant)
                .or_default()
                .entry(one.key.interest)
                .or_default();
            spent.wake_ups.push_back((one.accepted_at, one.position));
            (spent.per, spent.asked_at) =
                (one.counts_until.since(one.accepted_at), one.accepted_at);
        }
        *self.0.lock() = all;
    }

    /// Drops what bears on no event that is accepted from `time` on, or that a replay has yet to come to.
    pub fn trim(&self, time: Timestamp) {
        let is_needed = |spent: &mut Spent| {
            let needed_from = time.min(spent.reached);
            let over = spent
                .wake_ups
                .partition_point(|&(at, _)| at + spent.per <= needed_from);
            spent.wake_ups.drain(..over);
            spent.asked_at.max(spent.reached) + spent.per > time
        };
        self.0.lock().retain(|_, of_tenant| {
            of_tenant.retain(|_, spent| is_needed(spent));
            !of_tenant.is_empty()
        });
    }
}

impl Spent {
    /// False if some stretch would then have more than the budget.
    fn spend(&mut self, event: (Timestamp, Position), Budget { events, per }: Budget) -> bool {
        let all = &mut self.wake_ups;
        let Err(place) = all.binary_search(&event) else {
            return true;
        };
        all.insert(place, event);
        let mut stretches = (place.saturating_sub(events)..=place)
            .map_while(|first| all.get(first).zip(all.get(first + events)));
        if stretches.any(|(first, last)| last.0 < first.0 + per) {
            all.remove(place);
            return false;
        }
        if all.len() > 2 * events + SPARE_ENTRIES {
            let farthest = if place > all.len() / 2 {
                0
            } else {
                all.len() - 1
            };
            all.remove(farthest);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_stretch_has_more_than_the_budget_in_any_order_and_an_event_counts_once() {
        let budget = Budget {
            events: 2,
            per: Duration::from_millis(10),
        };
        let mut spent = Spent::default();
        let mut spend = |at| spent.spend((Timestamp(at), Position(at)), budget);
        let times = [20, 25, 29, 20, 30, 34, 35, 16, 15, 29, 25];
        let expected = [
            true, true, false, true, true, false, true, false, true, false, true,
        ];
        assert_eq!(times.map(&mut spend), expected);
    }
}

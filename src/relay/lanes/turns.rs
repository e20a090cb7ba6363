//! Whose turn it is. Tenants take turns, and so do the lanes of one tenant.

use std::collections::{HashMap, VecDeque};

use crate::protocol::Tenant;
use crate::store::Lane;

#[derive(Default)]
pub struct Turns {
    tenants: HashMap<Tenant, Share>,
    /// The tenants that may have a turn, each once.
    line: VecDeque<Tenant>,
}

#[derive(Default)]
struct Share {
    /// Those with something waiting.
    lanes: VecDeque<Lane>,
    is_in_line: bool,
    publishes: usize,
    repairs: usize,
}

/// What takes up one of the relay's places.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Publish,
    /// The tenant gets no turn meanwhile, since its publishes would all ask for the same.
    Repair,
}

impl Turns {
    /// For a lane that had nothing waiting, or has just had its turn.
    pub fn add(&mut self, lane: Lane) {
        let name = lane.tenant().clone();
        self.tenants
            .entry(name.clone())
            .or_default()
            .lanes
            .push_back(lane);
        self.review(&name);
    }

    pub fn remove(&mut self, lane: &Lane) {
        if let Some(tenant) = self.tenants.get_mut(lane.tenant()) {
            tenant.lanes.retain(|other| other != lane);
            self.review(lane.tenant());
        }
    }

    /// Whether `next` would give a lane. A tenant with `max_at_once` publishes under way is passed over.
    pub fn has_next(&mut self, max_at_once: usize) -> bool {
        while let Some(name) = self.line.front().cloned() {
            if let Some(tenant) = self.tenants.get_mut(&name) {
                if !tenant.lanes.is_empty() && tenant.repairs == 0 && tenant.publishes < max_at_once
                {
                    return true;
                }
                tenant.is_in_line = false;
                if tenant.is_idle() {
                    self.tenants.remove(&name);
                }
            }
            self.line.pop_front();
        }
        false
    }

    pub fn next(&mut self, max_at_once: usize) -> Option<Lane> {
        let name = self
            .has_next(max_at_once)
            .then(|| self.line.pop_front())??;
        let tenant = self.tenants.get_mut(&name)?;
        let lane = tenant.lanes.pop_front();
        tenant.is_in_line = false;
        self.review(&name);
        lane
    }

    pub fn begin(&mut self, name: &Tenant, work: Work) {
        *self.tenants.entry(name.clone()).or_default().count_of(work) += 1;
    }

    pub fn end(&mut self, name: &Tenant, work: Work) {
        if let Some(tenant) = self.tenants.get_mut(name) {
            *tenant.count_of(work) -= 1;
            self.review(name);
        }
    }

    pub fn is_repairing(&self, name: &Tenant) -> bool {
        self.tenants
            .get(name)
            .is_some_and(|tenant| tenant.repairs > 0)
    }

    fn review(&mut self, name: &Tenant) {
        match self.tenants.get_mut(name) {
            Some(tenant) if tenant.is_idle() => drop(self.tenants.remove(name)),
            Some(tenant) if !tenant.is_in_line && !tenant.lanes.is_empty() => {
                tenant.is_in_line = true;
                self.line.push_back(name.clone());
            }
            _ => {}
        }
    }
}

impl Share {
    fn count_of(&mut self, work: Work) -> &mut usize {
        match work {
            Work::Publish => &mut self.publishes,
            Work::Repair => &mut self.repairs,
        }
    }

    fn is_idle(&self) -> bool {
        self.lanes.is_empty() && !self.is_in_line && self.publishes + self.repairs == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::ids::Life;

    fn lane(tenant: &str, life: i64) -> Lane {
        Lane::Direct {
            tenant: Tenant::with_id(tenant),
            life: Life(life),
        }
    }

    #[test]
    fn a_tenant_with_many_lanes_gets_no_more_turns_than_one_with_one() {
        let mut turns = Turns::default();
        (1..=20).for_each(|life| turns.add(lane("greedy", life)));
        turns.add(lane("modest", 21));
        let mut order = Vec::new();
        for _ in 0..4 {
            order.extend(turns.next(8));
            turns.add(order[order.len() - 1].clone());
        }
        assert_eq!(
            order,
            [
                lane("greedy", 1),
                lane("modest", 21),
                lane("greedy", 2),
                lane("modest", 21)
            ]
        );
    }

    #[test]
    fn a_tenant_is_passed_over_while_it_is_repaired_or_has_its_most_under_way() {
        for (work, max_at_once) in [(Work::Repair, 8), (Work::Publish, 1)] {
            let mut turns = Turns::default();
            turns.add(lane("busy", 1));
            turns.add(lane("other", 2));
            turns.begin(&Tenant::with_id("busy"), work);
            assert_eq!(turns.next(max_at_once), Some(lane("other", 2)));
            assert_eq!(turns.next(max_at_once), None);
            turns.end(&Tenant::with_id("busy"), work);
            assert_eq!(turns.next(max_at_once), Some(lane("busy", 1)));
            assert!(turns.tenants.is_empty());
        }
    }
}

//! What one replica knows of revocations, blocks and rechecks.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::index::SelectorIndex;
use super::{Kind, Revocation};
use crate::catalog::TypeName;
use crate::clock::Timestamp;
use crate::protocol::{Arguments, Identity, Position};

/// Far more than come between two looks of the task that wakes streams.
const RECENT_KEPT: usize = 1024;

#[derive(Default)]
pub struct Revocations {
    through: i64,
    /// The newest of every kind, oldest first.
    recent: VecDeque<Arc<Revocation>>,
    /// All that hide events, blocks and lifts too.
    hiding: SelectorIndex,
    blocking: SelectorIndex,
    blocks_by_id: HashMap<String, Arc<Revocation>>,
    /// Each principal's newest: its number and its time.
    rechecks: HashMap<String, (i64, Timestamp)>,
    /// The numbers of the newest that names no principal, and of the newest that names no claim either.
    without_principal: i64,
    for_every_caller: i64,
}

impl Revocations {
    /// The events up to here are hidden from this caller.
    pub fn hidden_through(
        &self,
        identity: &Identity,
        name: TypeName,
        arguments: &Arguments,
    ) -> Position {
        self.hiding.last_position(identity, name, arguments)
    }

    pub fn newest(
        &self,
        identity: &Identity,
        name: TypeName,
        arguments: &Arguments,
    ) -> Option<&Arc<Revocation>> {
        self.hiding.newest(identity, name, arguments)
    }

    /// It may have expired, and is in force until it is lifted.
    pub fn block_of(
        &self,
        identity: &Identity,
        name: TypeName,
        arguments: &Arguments,
    ) -> Option<&Arc<Revocation>> {
        self.blocking.newest(identity, name, arguments)
    }

    pub fn block_of_subscription(&self, id: &str) -> Option<&Arc<Revocation>> {
        self.blocking.newest_of_subscription(id)
    }

    /// Newest first.
    pub(super) fn blocks(&self) -> Vec<Arc<Revocation>> {
        let mut blocks = Vec::from_iter(self.blocks_by_id.values().cloned());
        blocks.sort_by_key(|block| Reverse(block.number));
        blocks
    }

    /// Its number, or 0. So are the next two.
    pub fn last_recheck(&self, identity: &Identity) -> i64 {
        let principal = identity.principal.as_deref();
        let recheck = principal.and_then(|principal| self.rechecks.get(principal));
        recheck.map_or(0, |&(number, _)| number)
    }

    /// The newest of any kind that selects this caller, for whatever event type.
    pub fn last_about_caller(&self, identity: &Identity) -> i64 {
        let own = self.hiding.newest_of_caller(identity);
        (own.map_or(0, |one| one.number))
            .max(self.for_every_caller)
            .max(self.last_recheck(identity))
    }

    /// The same for its principal, whatever claims that may have.
    pub fn last_about_principal(&self, identity: &Identity) -> i64 {
        let own = self.hiding.newest_of_principal(identity);
        (own.map_or(0, |one| one.number))
            .max(self.without_principal)
            .max(self.last_recheck(identity))
    }

    /// All whose numbers are after `after` and up to `through`. `None` unless each of them is still known.
    pub fn between(&self, after: i64, through: i64) -> Option<Vec<Arc<Revocation>>> {
        let newer = self
            .recent
            .iter()
            .rev()
            .take_while(|one| one.number > after);
        let found = Vec::from_iter(newer.filter(|one| one.number <= through).cloned());
        (found.len() == (after..through).count()).then_some(found)
    }

    pub(super) fn through(&self) -> i64 {
        self.through
    }

    /// `newer` is all that is stored after `after`, as of `stored` or later.
    pub(super) fn add(&mut self, after: i64, mut newer: Vec<Revocation>, stored: i64) {
        let through = newer.last().map_or(stored, |last| last.number.max(stored));
        let is_whole = (after..through).count() == newer.len();
        if !is_whole && after > 0 && !self.blocks_by_id.is_empty() {
            // What retention took may have been the lift of one of these.
            *self = Self::default();
        } else if after <= self.through {
            newer.retain(|one| one.number > self.through);
            newer.into_iter().for_each(|one| self.add_one(one.into()));
            self.through = self.through.max(through);
        }
    }

    fn add_one(&mut self, one: Arc<Revocation>) {
        if self.recent.len() == RECENT_KEPT {
            self.recent.pop_front();
        }
        self.recent.push_back(one.clone());
        match (one.kind, &one.block, &one.selector.principal) {
            (Kind::Recheck, _, Some(principal)) => {
                (self.rechecks).insert(principal.clone(), (one.number, one.revoked_at));
                return;
            }
            (Kind::Block, Some(id), _) => {
                self.blocks_by_id.insert(id.clone(), one.clone());
                self.blocking.insert(one.clone());
            }
            (Kind::Lift, Some(id), _) => {
                self.blocks_by_id.remove(id);
                self.blocking.retain(|block| block.block != one.block);
            }
            _ => {}
        }
        if one.subscription.is_some() {
            return;
        }
        if one.selector.principal.is_none() {
            self.without_principal = one.number;
            if one.selector.claims.is_empty() {
                self.for_every_caller = one.number;
            }
        }
        self.hiding.insert(one);
    }

    /// Drops those that hide nothing any more.
    pub(in crate::store) fn forget(&mut self, floor: Position, before: Timestamp) {
        (self.hiding).retain(|one| one.position > floor || one.revoked_at >= before);
        self.recent.retain(|one| one.revoked_at >= before);
        self.rechecks.retain(|_, (_, at)| *at >= before);
    }
}

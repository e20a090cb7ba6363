//! Whether the server's requests keep to Outpost's limit, and each kind to its share of it.

use std::collections::{BTreeMap, VecDeque};

use crate::scenario::MINUTE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Share {
    All,
    Subscribes,
    ProbesAndRepeats,
}

/// When each kind of request was made in the last minute. A restart begins anew.
#[derive(Default)]
pub struct Shares(BTreeMap<Share, VecDeque<i64>>);

impl Share {
    pub fn of(self, limit: usize) -> usize {
        match self {
            // A permit is taken a moment before its request.
            Self::All => limit + 1,
            Self::Subscribes => limit / 2 + 2,
            Self::ProbesAndRepeats => limit / 10,
        }
    }
}

impl Shares {
    /// Gives how many of its kind there were in the minute that ends with it.
    pub fn count(&mut self, share: Share, now: i64) -> usize {
        let times = self.0.entry(share).or_default();
        times.retain(|at| now - at < MINUTE);
        times.push_back(now);
        times.len()
    }
}

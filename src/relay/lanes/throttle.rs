//! `subscriptions.max_per_minute`, over a sliding minute.

use std::collections::{HashMap, VecDeque};
use std::num::NonZeroU32;
use std::time::Duration;

use crate::clock::Timestamp;
use crate::protocol::ids::Life;

pub const MINUTE: Duration = Duration::from_mins(1);

pub struct Throttle {
    limit: Option<usize>,
    /// When each subscription was sent its last `limit` events.
    sent: HashMap<Life, VecDeque<Timestamp>>,
}

impl Throttle {
    pub fn new(per_minute: Option<NonZeroU32>) -> Self {
        Self {
            limit: per_minute.map(|limit| limit.get() as usize),
            sent: HashMap::new(),
        }
    }

    /// When it may be sent its next event, unless that is now.
    pub fn closed_until(&self, life: Life, now: Timestamp) -> Option<Timestamp> {
        let limit = self.limit?;
        let oldest = *self
            .sent
            .get(&life)
            .filter(|sent| sent.len() == limit)?
            .front()?;
        Some(oldest + MINUTE).filter(|&end| now.is_waiting_for(end, MINUTE))
    }

    pub fn count(&mut self, life: Life, now: Timestamp) {
        let Some(limit) = self.limit else { return };
        let sent = self.sent.entry(life).or_default();
        if sent.len() == limit {
            sent.pop_front();
        }
        sent.push_back(now);
    }

    pub fn forget_idle(&mut self, now: Timestamp) {
        self.sent
            .retain(|_, sent| sent.back().is_some_and(|&last| now.age_of(last) < MINUTE));
    }
}

//! Counts each caller's requests that stay open.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;

use crate::protocol::EventsError;

pub struct Slots {
    max: usize,
    taken: Mutex<HashMap<String, usize>>,
    total: Gauge,
}

/// Given back on drop.
pub struct Slot {
    slots: Arc<Slots>,
    key: String,
}

impl Slots {
    pub fn new(max: usize, total: Gauge) -> Self {
        Self {
            max,
            taken: Mutex::default(),
            total,
        }
    }

    pub fn take(self: &Arc<Self>, key: String) -> Result<Slot, EventsError> {
        let mut taken = self.taken.lock();
        if taken.get(&key).copied().unwrap_or(0) >= self.max {
            return Err(EventsError::LimitReached {
                limit: "streams",
                max: Some(self.max),
            });
        }
        *taken.entry(key.clone()).or_default() += 1;
        self.total.inc();
        Ok(Slot {
            slots: self.clone(),
            key,
        })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut taken = self.slots.taken.lock();
        match taken.get_mut(&self.key) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(taken.remove(&self.key)),
        }
        self.slots.total.dec();
    }
}

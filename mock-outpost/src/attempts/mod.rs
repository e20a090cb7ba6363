//! The record of what was sent.

mod log;
mod query;

use std::sync::atomic::{AtomicU64, Ordering};

use chrono::{DateTime, SubsecRound, Utc};

pub use log::AttemptLog;
pub use query::{Position, Query};

use crate::delivery::Delivery;
use crate::simulation;

pub struct Outcome {
    pub success: bool,
    /// An HTTP status, or a word such as `timeout`.
    pub code: String,
}

pub struct Attempt {
    pub id: u64,
    pub delivery: Delivery,
    /// When it ended.
    pub time: DateTime<Utc>,
    pub outcome: Outcome,
}

/// Attempts that end at the same time are listed in the order in which they were made.
static NEXT_ID: AtomicU64 = AtomicU64::new(0);

impl Attempt {
    pub fn new(delivery: Delivery, outcome: Outcome) -> Self {
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            delivery,
            time: simulation::now().trunc_subsecs(6),
            outcome,
        }
    }

    pub fn status(&self) -> &'static str {
        if self.outcome.success {
            "success"
        } else {
            "failed"
        }
    }

    pub fn position(&self) -> Position {
        (self.time.timestamp_micros(), self.id)
    }
}

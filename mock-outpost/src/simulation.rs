//! The time and the receivers, for a simulation that runs the stand-in on its thread.

use std::{cell::RefCell, sync::Arc};

use chrono::{DateTime, Utc};

pub trait Simulation: Send + Sync {
    fn now(&self) -> DateTime<Utc>;

    /// Gives the receiver's status, or `None` where it cannot be reached.
    fn deliver(&self, request: &reqwest::Request) -> Option<u16>;
}

thread_local! {
    static SIMULATED: RefCell<Option<Arc<dyn Simulation>>> = const { RefCell::new(None) };
}

/// From now on, on this thread.
pub fn simulate(simulation: Arc<dyn Simulation>) {
    SIMULATED.set(Some(simulation));
}

pub fn current() -> Option<Arc<dyn Simulation>> {
    SIMULATED.with_borrow(Clone::clone)
}

pub fn now() -> DateTime<Utc> {
    current().map_or_else(Utc::now, |simulation| simulation.now())
}

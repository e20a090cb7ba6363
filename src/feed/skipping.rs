//! What a budget and `max_age` leave of a stream's events.

use super::reader::Reader;
use crate::auth::Caller;
use crate::catalog::Released;
use crate::protocol::ids;
use crate::services::Services;
use crate::waking::WakeLimits;

pub struct Skipping {
    limits: Option<Box<WakeLimits>>,
    /// The client was told when this run began.
    is_in_a_run: bool,
}

impl Skipping {
    pub fn new(caller: &Caller, reader: &Reader, services: &Services) -> Self {
        let (interest, usual) = (&reader.interest, services.settings.subscriptions.budget);
        let tenant = || ids::tenant(&caller.quota_key());
        Self {
            limits: WakeLimits::of(&interest.event_type, usual, tenant, &interest.arguments),
            is_in_a_run: false,
        }
    }

    /// Takes the first events as far as they all pass or are all skipped, so that a gap is told of in its place.
    /// The reader goes back to before the others.
    pub fn apply(&mut self, events: &mut Vec<Released>, reader: &mut Reader, services: &Services) {
        let Some(limits) = self.limits.as_ref().filter(|_| !events.is_empty()) else {
            return;
        };
        let (spending, now) = (&services.budgets.of_streams, services.clock.now());
        let mut causes = events
            .iter()
            .map(|event| limits.admit(event.cursor(), spending, now).err());
        let cause = causes.next().flatten();
        let alike = 1 + causes.take_while(|next| *next == cause).count();
        if alike < events.len() {
            events.truncate(alike);
            reader.cursor = events.last().map_or(reader.cursor, Released::cursor);
        }
        if let Some(cause) = cause {
            services.metrics.given_up(cause.label(), events.len());
            reader.truncated |= !self.is_in_a_run;
            events.clear();
        }
        self.is_in_a_run = cause.is_some();
    }
}

//! A rate limit per key, such as a principal or a callback's host.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicUsize, Ordering};

use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota};

use crate::protocol::EventsError;

/// Keys that have gone quiet are forgotten after this many requests.
const TIDY_EVERY: usize = 10_000;

pub struct RateLimit {
    name: &'static str,
    limiter: DefaultKeyedRateLimiter<String>,
    requests: AtomicUsize,
}

impl RateLimit {
    /// `name` is the `data.limit` of a refusal.
    pub fn per_minute(name: &'static str, count: NonZeroU32) -> Self {
        Self {
            name,
            limiter: DefaultKeyedRateLimiter::keyed(Quota::per_minute(count)),
            requests: AtomicUsize::new(1),
        }
    }

    pub fn take(&self, key: &str) -> Result<(), EventsError> {
        if self
            .requests
            .fetch_add(1, Ordering::Relaxed)
            .is_multiple_of(TIDY_EVERY)
        {
            self.limiter.retain_recent();
        }
        self.limiter
            .check_key(&key.to_owned())
            .map_err(|until| EventsError::RateLimited {
                limit: self.name,
                retry_after: until.wait_time_from(self.limiter.clock().now()),
            })
    }
}

use std::time::Duration;

/// Exponential backoff with jitter.
#[derive(Clone, Copy)]
pub struct Backoff {
    pub first: Duration,
    pub longest: Duration,
}

impl Backoff {
    /// The wait after a failure that had `earlier` others before it.
    pub fn delay(self, earlier: usize) -> Duration {
        doubled(self.first, earlier)
            .min(self.longest)
            .mul_f64(crate::host::random_range(0.5..=1.0))
    }
}

pub fn doubled(first: Duration, times: usize) -> Duration {
    first.saturating_mul(1 << times.min(31))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_the_longest() {
        let backoff = Backoff {
            first: Duration::from_secs(2),
            longest: Duration::from_secs(60),
        };
        for (earlier, seconds) in [(0, 1..=2), (3, 8..=16), (5, 30..=60), (usize::MAX, 30..=60)] {
            assert!(
                seconds.contains(&backoff.delay(earlier).as_secs()),
                "{earlier}"
            );
        }
    }
}

//! Wall-clock time, passed in so that a test can move it.
//!
//! It can step back, which would make everything from before last that much longer. So whatever goes stale asks
//! `age_of`, and whatever pauses asks `is_waiting_for`. Both take a time that is too far ahead for one that has passed.

use std::fmt;
use std::ops::{Add, Sub};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use chrono::{DateTime, FixedOffset, SecondsFormat, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::host;

#[derive(Clone, Debug, Default)]
pub struct Clock {
    offset_millis: Arc<AtomicI64>,
}

impl Clock {
    /// A clock that runs on from `start`, which may be in the past.
    pub fn starting_at(start: Timestamp) -> Self {
        let offset = start.0.saturating_sub(host::now());
        Self {
            offset_millis: Arc::new(offset.into()),
        }
    }

    pub fn now(&self) -> Timestamp {
        let offset = self.offset_millis.load(Ordering::Relaxed);
        Timestamp(host::now().saturating_add(offset))
    }

    /// Resolves when the clock has been set back, and says by about how much.
    pub async fn steps_back(&self) -> Duration {
        loop {
            let before = self.now();
            tokio::time::sleep(Duration::from_secs(1)).await;
            if self.now() < before {
                return before.since(self.now());
            }
        }
    }

    /// Moves this clock and its clones back.
    pub fn set_back(&self, by: Duration) {
        self.offset_millis.fetch_sub(millis(by), Ordering::Relaxed);
    }

    /// Moves this clock and its clones forward.
    pub fn advance(&self, by: Duration) {
        self.offset_millis.fetch_add(millis(by), Ordering::Relaxed);
    }
}

/// Milliseconds since the Unix epoch. Arithmetic saturates, because clients choose the durations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(pub i64);

impl Timestamp {
    pub fn parse(rfc3339: &str) -> Result<Self, chrono::ParseError> {
        DateTime::parse_from_rfc3339(rfc3339).map(|time| Self(time.timestamp_millis()))
    }

    /// Zero when `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    /// How old something from `then` is at this time.
    pub fn age_of(self, then: Self) -> Duration {
        Duration::from_millis(self.0.abs_diff(then.0))
    }

    /// Whether a pause of at most `longest`, which ends at `deadline`, still goes on at this time.
    pub fn is_waiting_for(self, deadline: Self, longest: Duration) -> bool {
        self < deadline && self.age_of(deadline) <= longest
    }

    /// The first multiple of `step` that is no earlier.
    pub fn round_up(self, step: Duration) -> Self {
        Self(
            self.0
                .saturating_add((-self.0).rem_euclid(millis(step).max(1))),
        )
    }

    /// When its minute began.
    pub fn whole_minute(self) -> Self {
        Self(self.0 - self.0.rem_euclid(60_000))
    }

    pub fn whole_hour(self) -> Self {
        Self(self.0 - self.0.rem_euclid(3_600_000))
    }

    pub fn to_whole_seconds(self) -> String {
        self.format(SecondsFormat::Secs)
    }

    fn format(self, precision: SecondsFormat) -> String {
        DateTime::from_timestamp_millis(self.0)
            .unwrap_or(DateTime::<Utc>::MAX_UTC)
            .to_rfc3339_opts(precision, true)
    }
}

/// A time as standard libraries write it. One without a zone is ambiguous, and so `None`.
pub fn parse_time(text: &str) -> Option<DateTime<Utc>> {
    let rfc_3339 = text.parse::<DateTime<FixedOffset>>();
    match rfc_3339.or_else(|_| DateTime::parse_from_rfc2822(text)) {
        Ok(time) => Some(time.to_utc()),
        // The rest of ISO 8601, such as Java's times without seconds, and RFC 9557's `[Europe/Paris]`.
        Err(_) => text
            .parse::<jiff::Timestamp>()
            .ok()?
            .to_string()
            .parse()
            .ok(),
    }
}

/// Seconds or milliseconds since 1970.
pub fn parse_unix_time(text: &str) -> Option<DateTime<Utc>> {
    // As seconds this would be after the year 5000, and as milliseconds it is in 1973.
    const LEAST_MILLISECONDS: f64 = 1e11;
    let number = text.parse::<f64>().ok().filter(|one| one.is_finite())?;
    let micros = number
        * if number < LEAST_MILLISECONDS {
            1e6
        } else {
            1e3
        };
    DateTime::from_timestamp_micros(micros.round() as i64)
}

pub fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(millis(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(millis(duration)))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.format(SecondsFormat::Millis))
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

use std::fmt;
use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

/// An event's place in the log. The first event is 1, and there are no holes.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Position(pub i64);

impl Position {
    /// Before the first event.
    pub const START: Self = Self(0);
    pub const MIN: Self = Self(i64::MIN);
    pub const MAX: Self = Self(i64::MAX);
}

/// So many events later.
impl Add<i64> for Position {
    type Output = Self;

    fn add(self, events: i64) -> Self {
        Self(self.0.saturating_add(events))
    }
}

impl Sub<i64> for Position {
    type Output = Self;

    fn sub(self, events: i64) -> Self {
        Self(self.0.saturating_sub(events))
    }
}

/// The number of events after the second, up to the first.
impl Sub for Position {
    type Output = i64;

    fn sub(self, earlier: Self) -> i64 {
        self.0.saturating_sub(earlier.0)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Sources;
use crate::catalog::declaration::Burst;
use crate::catalog::{Declaration, FieldPath, Mistake};

const CHOICES: &str = "debounce, cooldown, changed, digest or burst";
const DEBOUNCES_IN_MAX_WAIT: u32 = 10;
const LENGTHS: RangeInclusive<Duration> = Duration::from_millis(1)..=Duration::from_hours(366 * 24);
/// A key's state lists each event that counts towards a burst.
const BURST_COUNTS: RangeInclusive<usize> = 2..=1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rule {
    /// Of several sources, with no other rule.
    Each,
    Debounce {
        quiet: Duration,
        max_wait: Duration,
    },
    Cooldown(Duration),
    Changed(FieldPath),
    Digest(Duration),
    Burst(Burst),
}

impl Rule {
    /// `None` only where the declaration has no `from`.
    pub(super) fn of<Payload>(declared: &Declaration<Payload>) -> Result<Option<Self>, Mistake> {
        let debounce = |quiet: Duration| Self::Debounce {
            quiet,
            max_wait: (declared.max_wait).unwrap_or(quiet.saturating_mul(DEBOUNCES_IN_MAX_WAIT)),
        };
        let mut given = [
            declared.debounce.map(debounce),
            declared.cooldown.map(Self::Cooldown),
            declared.changed.clone().map(Self::Changed),
            declared.digest.map(Self::Digest),
            declared.burst.map(Self::Burst),
        ]
        .into_iter()
        .flatten();
        if declared.max_wait.is_some() && declared.debounce.is_none() {
            let remedy = "goes with debounce; add one, or remove this";
            return Err(Mistake::new("max_wait", remedy));
        }
        let needs_from = "goes with from; name the event type to derive from, or remove this";
        match (&declared.from, given.next(), given.next()) {
            (None, None, _) if declared.by.is_empty() => Ok(None),
            (None, rule, _) => Err(Mistake::new(rule.map_or("by", |one| one.key()), needs_from)),
            (Some(Sources::Several(_)), None, _) if declared.by.is_empty() => Ok(Some(Self::Each)),
            (Some(_), None, _) => Err(Mistake::new(
                "from",
                format!("a derived type needs a rule; add one of {CHOICES}"),
            )),
            (Some(_), Some(first), Some(second)) => Err(Mistake::new(
                second.key(),
                format!(
                    "a derived type has one rule, and this has {} too; remove one, or declare a type for each",
                    first.key()
                ),
            )),
            (Some(_), Some(rule), None) => rule.check(declared.max_wait).map(|()| Some(rule)),
        }
    }

    fn check(&self, max_wait: Option<Duration>) -> Result<(), Mistake> {
        let check_length = |key, length| match LENGTHS.contains(length) {
            true => Ok(()),
            false => Err(Mistake::new(key, "give a time from \"1ms\" to \"366d\"")),
        };
        match self {
            Self::Debounce { quiet, .. } if max_wait.is_some_and(|most| most < *quiet) => Err(
                Mistake::new("max_wait", "is shorter than debounce; make it longer"),
            ),
            Self::Debounce { quiet, .. } => {
                check_length("debounce", quiet)?;
                check_length("max_wait", max_wait.as_ref().unwrap_or(quiet))
            }
            Self::Cooldown(length) | Self::Digest(length) => check_length(self.key(), length),
            Self::Burst(Burst { count, .. }) if !BURST_COUNTS.contains(count) => {
                let (least, most) = BURST_COUNTS.into_inner();
                let remedy = format!("give a number from {least} to {most}");
                Err(Mistake::new("burst.count", remedy))
            }
            Self::Burst(Burst { within, .. }) => check_length("burst.within", within),
            Self::Changed(_) | Self::Each => Ok(()),
        }
    }

    /// The key that declares it.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Each => "from",
            Self::Debounce { .. } => "debounce",
            Self::Cooldown(_) => "cooldown",
            Self::Changed(_) => "changed",
            Self::Digest(_) => "digest",
            Self::Burst(_) => "burst",
        }
    }

    /// Whether its payload is a summary, and not the source's.
    pub fn summarizes(&self) -> bool {
        matches!(self, Self::Digest(_) | Self::Burst(_))
    }

    /// No window is due later than this after the oldest event that it needs.
    pub fn reach(&self) -> Duration {
        match self {
            Self::Debounce { max_wait, .. } => *max_wait,
            Self::Cooldown(length) | Self::Digest(length) => *length,
            Self::Burst(Burst { within, .. }) => within.saturating_mul(2),
            Self::Changed(_) | Self::Each => Duration::ZERO,
        }
    }
}

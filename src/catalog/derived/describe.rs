//! What an agent is told of a derived type.

use std::fmt;
use std::time::Duration;

use super::{Burst, Derivation, PAYLOADS_IN_A_SUMMARY, Rule, SOURCE_EVENT};
use crate::catalog::FieldPath;

impl fmt::Display for Derivation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Derived from {}", self.source)?;
        let key = self.key.iter().filter(|_| self.rule != Rule::Each);
        let fields = Vec::from_iter(key.map(FieldPath::to_string));
        match &fields[..] {
            [] => {}
            [one] => write!(f, ", for each {one}")?,
            [some @ .., last] => write!(f, ", for each {} and {last}", some.join(", "))?,
        }
        write!(f, ": {}.", self.rule)?;
        if self.source.are_several() {
            write!(f, " Its {SOURCE_EVENT} says which type it was.")?;
        }
        if self.rule.summarizes() {
            write!(
                f,
                " A summary has their count, and the newest {PAYLOADS_IN_A_SUMMARY} under events."
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = |length: &Duration| humantime::format_duration(*length);
        match self {
            Self::Each => f.write_str("every event"),
            Self::Debounce { quiet, max_wait } => write!(
                f,
                "the newest event once none has come for {}, or {} after the first",
                time(quiet),
                time(max_wait)
            ),
            Self::Cooldown(length) => {
                write!(f, "the first event, and no other for {}", time(length))
            }
            Self::Changed(field) => write!(
                f,
                "the first event, and each whose {field} differs from the one before"
            ),
            Self::Digest(length) => write!(
                f,
                "one summary of the events, {} after the first",
                time(length)
            ),
            Self::Burst(Burst { count, within }) => write!(
                f,
                "a summary as soon as {count} events came within {}, and then none for that long",
                time(within)
            ),
        }
    }
}

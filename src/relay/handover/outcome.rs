//! What came of one publish. Nothing here does I/O.

use crate::destinations::StepError;
use crate::driver::Receipt;
use crate::outpost::OutpostError;
use crate::protocol::ids::Life;

#[derive(Debug)]
pub enum Outcome {
    /// Outpost took it for at least one of those that it names.
    Taken(Receipt),
    /// Outpost matched nobody, and so forgets the id. A fault in its Redis looks the same.
    Unmatched(Vec<Life>),
    /// Trying it again at once is of no use.
    Refused(String),
    /// Outpost may have acted. The cause is this publish's own or everyone's, which only another request can tell.
    Failed(String),
    /// It was not sent or not looked at, through no fault of its own.
    Postponed,
}

impl Outcome {
    pub const UNMATCHED: &str = "Outpost did not match the destination";

    /// Whether a destination may have got it.
    pub fn may_have_arrived(&self) -> bool {
        matches!(self, Self::Taken(_) | Self::Failed(_))
    }
}

impl From<Receipt> for Outcome {
    fn from(receipt: Receipt) -> Self {
        match receipt.webhooks.is_empty() {
            true => Self::Unmatched(receipt.unmatched),
            false => Self::Taken(receipt),
        }
    }
}

impl From<StepError> for Outcome {
    fn from(error: StepError) -> Self {
        match error {
            StepError::Store(error) => {
                tracing::debug!(%error, "a publish waits for the store");
                Self::Postponed
            }
            StepError::Outpost(OutpostError::Throttled(_)) => Self::Postponed,
            StepError::Outpost(error @ OutpostError::Refused { .. }) => {
                Self::Refused(error.of_one_request())
            }
            StepError::Outpost(error) => Self::Failed(error.of_one_request()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn no_failure_of_one_publish_blames_the_key_or_the_url() {
        let outcome_of = |error| Outcome::from(StepError::Outpost(error));
        for error in [
            OutpostError::Unauthorized,
            OutpostError::NotFound,
            OutpostError::TimedOut,
        ] {
            let outcome = outcome_of(error);
            assert!(
                matches!(&outcome, Outcome::Failed(why) if !why.contains("outpost.")),
                "{outcome:?}"
            );
        }
        let throttled = outcome_of(OutpostError::Throttled(Duration::ZERO));
        assert!(matches!(throttled, Outcome::Postponed));
    }
}

//! The `deliveryStatus` of a refresh.

use crate::clock::{Timestamp, millis};
use crate::outpost::failure_category;
use crate::protocol::DeliveryStatus;
use crate::store::{Behind, Callback, Reason};

/// `behind` is its direct lane, before the refresh resumed it.
pub fn delivery_status(
    callback: Option<&Callback>,
    behind: Option<Behind>,
    was_suspended: bool,
    now: Timestamp,
) -> DeliveryStatus {
    let behind_for = |reason| behind.filter(|behind| behind.reason == reason);
    let throttled_until = behind_for(Reason::Throttled).and_then(|behind| behind.resumes_at);
    let failing = callback.filter(|callback| callback.failing_since.is_some());
    let last_failure = failing.and_then(|callback| callback.last_attempt.as_ref());
    DeliveryStatus {
        active: !was_suspended && behind_for(Reason::ReceiverDown).is_none(),
        last_delivery_at: callback.and_then(|callback| callback.succeeded_at),
        last_error: last_failure.map(|last| failure_category(&last.answered.code)),
        failed_since: failing.and_then(|callback| callback.failing_since),
        throttled: throttled_until.is_some(),
        retry_after_ms: throttled_until.map(|until| millis(until.since(now)).max(1)),
    }
}

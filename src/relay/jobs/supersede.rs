//! A failed delivery of which the gate now gives another payload. `/retry` would send the one that Outpost
//! has, so the event is published again, under a new id.

use std::sync::Arc;

use super::Jobs;
use crate::outpost::Permit;
use crate::protocol::{Event, ids};
use crate::relay::handover::{Outcome, Outgoing, Repair};
use crate::store::Delivery;

/// The delivery that takes its place. `None` when Outpost did not take the publish.
pub async fn publish(
    jobs: &Jobs,
    delivery: &Delivery,
    event: &Arc<Event>,
    outgoing: Outgoing,
    permit: Permit,
) -> Option<Delivery> {
    let data_hash = outgoing.released.data_hash();
    let outgoing = Outgoing {
        id: ids::superseding_publish(&event.nonce, delivery.life, data_hash),
        ..outgoing
    };
    match (jobs.sender.send(&delivery.lane(), event, &outgoing, permit)).await {
        Outcome::Taken { .. } => {}
        Outcome::Unmatched(lives) => {
            let examine = Repair::Examine(lives);
            jobs.sender.repair(&delivery.tenant, examine, 0).await.ok();
            return None;
        }
        Outcome::Refused(_) | Outcome::Failed(_) | Outcome::Postponed => return None,
    }
    let mut successor = Delivery {
        destination_id: outgoing.recipients.first().destination_id.to_string(),
        webhook_id: outgoing.id,
        attempt: 0,
        data_hash,
        ..delivery.clone()
    };
    // It is followed as a retry is. Where Outpost had the id already and sent nothing, it is missed, and retried.
    (jobs.rules).note_retry(&mut successor, jobs.services.clock.now());
    Some(successor)
}

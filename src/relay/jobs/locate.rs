//! Finding the events of failed deliveries whose publishes we no longer remember, as after a restart.
//! An id is a hash, so the log is read backwards until each event's ids have been tried.

use std::collections::HashMap;

use super::Jobs;
use crate::protocol::ids;
use crate::relay::routing::Recipient;
use crate::store::{Delivery, DeliveryState, StoreError, Subject};

const POSITIONS_PER_STEP: i64 = 1000;

/// Afterwards none of the subscription's deliveries is `Unlocated`. One whose event is gone is closed.
pub async fn locate_all(jobs: &Jobs, recipient: &Recipient) -> Result<(), StoreError> {
    let store = &jobs.services.store;
    let unlocated = store.unlocated_deliveries(recipient.life).await?;
    let mut positions: HashMap<&str, _> = unlocated
        .iter()
        .map(|one| (&*one.webhook_id, None))
        .collect();
    let head = store.head().await?;
    let (oldest, mut until) = (
        recipient.floor_position.max(head.floor.position),
        head.newest.position,
    );
    while until > oldest && positions.values().any(Option::is_none) {
        let from = oldest.max(until - POSITIONS_PER_STEP);
        let (mut after, end) = (from, store.cursor_at(&head, until).await?);
        while after < end.position
            && let Some(page) = store
                .read(
                    Some(&recipient.name),
                    after,
                    end,
                    POSITIONS_PER_STEP as usize,
                )
                .await?
        {
            for event in page
                .events
                .iter()
                .filter(|event| recipient.may_select(event))
            {
                for id in [
                    ids::shared_publish(&event.nonce, &recipient.tenant),
                    recipient.direct_id(event),
                ] {
                    if let Some(position) = positions.get_mut(&*id) {
                        let today = recipient.release(event);
                        *position = Some(jobs.sender.assume_sent(event, today.as_ref()));
                    }
                }
            }
            after = page.through.position;
        }
        until = from;
    }
    let located = |read: &Delivery| {
        let mut delivery = read.clone();
        match positions.get(&*read.webhook_id).copied().flatten() {
            Some(sent) => {
                delivery.subject = Subject::Event;
                (delivery.position, delivery.data_hash) = (sent.position, sent.data_hash);
            }
            None => (delivery.state, delivery.due_at) = (DeliveryState::Closed, None),
        }
        (read.clone(), delivery)
    };
    store
        .update_deliveries(&Vec::from_iter(unlocated.iter().map(located)), &[], &[])
        .await
}

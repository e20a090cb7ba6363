//! What a publish carries, in each lane and dialect.

use std::time::Duration;

use super::Relay;
use super::handover::Target;
use super::member::Member;
use crate::outpost::{OutpostError, Priority, Publish, Published, Requests};
use crate::protocol::{Control, Cursor, Dialect, Event, Occurrence, ids};
use crate::store::StoreError;
use crate::subscriptions::StepError;

/// An old watermark is still a safe one, so it is read no more often than this.
const WATERMARK_LASTS: Duration = Duration::from_secs(1);

impl Relay {
    /// `ready` is one member for a direct publish. The members of a shared one all see the same envelope.
    pub(super) async fn publish(
        &self,
        outpost: Requests<'_>,
        event: &Event,
        target: &Target,
        ready: &[&Member],
    ) -> Result<Published, StepError> {
        let Some((member, selection)) = ready
            .first()
            .and_then(|member| Some((member, member.selection.as_ref()?)))
        else {
            return Err(OutpostError::unmatched().into());
        };
        let id = match target.life {
            Some(life) => ids::direct_publish(&event.nonce, life, target.salt),
            None => ids::shared_publish(&event.nonce, &target.tenant),
        };
        let seen = selection.present(event);
        let data = match member.dialect {
            Dialect::Draft => Occurrence {
                event_id: &id,
                cursor: Some(None),
                ..seen
            },
            Dialect::Final => Occurrence {
                cursor: Some(Some(self.watermark(member).await?)),
                ..seen
            },
        };
        let publish = Publish {
            id: &id,
            tenant_id: &target.tenant,
            topic: &event.name,
            destination_id: target.life.map(|_| &*member.destination_id),
            eligible_for_retry: self.services.settings.retries.are_left_to_outpost(),
            // Late enough for the filter of everyone whom we matched, and too early for any who started later.
            time: ready
                .iter()
                .filter_map(|member| member.shared_since)
                .fold(event.accepted_at, Ord::max),
            data,
        };
        Ok(outpost.publish(&publish).await?)
    }

    /// Tells a subscriber that it has missed events. The same `cause` gives the same `webhook-id`.
    pub(super) async fn send_gap(
        &self,
        member: &Member,
        cause: &str,
        cursor: Cursor,
    ) -> Result<(), OutpostError> {
        let publish = Publish {
            id: &ids::gap(member.life, cause),
            tenant_id: &member.tenant,
            topic: &member.name,
            destination_id: Some(&member.destination_id),
            eligible_for_retry: self.services.settings.retries.are_left_to_outpost(),
            time: self.services.clock.now(),
            data: Control::Gap { cursor },
        };
        let published = self
            .services
            .outpost
            .at(Priority::Backlog)
            .publish(&publish)
            .await?;
        if published.reached(&member.destination_id) {
            Ok(())
        } else {
            Err(OutpostError::unmatched())
        }
    }

    pub(super) async fn watermark(&self, member: &Member) -> Result<Cursor, StoreError> {
        let now = self.services.clock.now();
        let cached = member
            .watermark
            .lock()
            .filter(|&(_, read_at)| now.since(read_at) < WATERMARK_LASTS);
        if let Some((cursor, _)) = cached {
            return Ok(cursor);
        }
        let window = self.services.settings.retries.window;
        let cursor = self
            .services
            .store
            .watermark(member.life, member.floor_position, window)
            .await?;
        *member.watermark.lock() = Some((cursor, now));
        Ok(cursor)
    }
}

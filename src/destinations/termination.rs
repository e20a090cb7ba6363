//! The `terminated` envelope. Only a delete stops what Outpost has queued, and it would drop the
//! envelope too, so the envelope goes through a second destination that admits nothing else.

use super::install::{metadata, spec};
use super::{Destinations, StepError, TenantGuard};
use crate::catalog::filter;
use crate::driver::Message;
use crate::outpost::{Body, Created, DestinationSpec, OutpostError, Priority};
use crate::protocol::{Control, ids};
use crate::store::{Subscription, Termination, Webhook, WebhookKind, WebhookState};

impl Destinations {
    /// Copies the destination while its secret can still be read. False when no envelope can follow.
    pub(super) async fn prepare_termination(
        &self,
        _: &TenantGuard<'_>,
        row: &Subscription,
        priority: Priority,
    ) -> Result<bool, OutpostError> {
        if row.termination.is_none() {
            return Ok(false);
        }
        let (outpost, second_id) = (self.outpost.at(priority), row.termination_destination_id());
        let Some(first) = outpost
            .destination(&row.tenant, &row.destination_id)
            .await?
        else {
            return Ok(outpost
                .destination(&row.tenant, &second_id)
                .await?
                .is_some());
        };
        let only_the_envelope = filter::only(&ids::terminated(row.life));
        let until_swept = Subscription {
            expires_at: self.clock.now() + self.settings.retries.window,
            ..row.clone()
        };
        let second = DestinationSpec {
            id: &second_id,
            metadata: metadata(&until_swept),
            ..spec(row, &only_the_envelope, first.credentials)
        };
        let mut created = outpost.create(&second).await;
        if matches!(created, Ok(Created::TenantFull)) {
            outpost
                .delete_destination(&row.tenant, &row.destination_id)
                .await?;
            created = outpost.create(&second).await;
        }
        match created {
            Ok(created) => Ok(matches!(created, Created::Yes | Created::AlreadyExists)),
            // Its topic may be gone with its event type. That must not keep the first destination alive.
            Err(OutpostError::Refused { .. }) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// The envelope stays due unless Outpost takes it.
    pub(super) async fn send_termination(
        &self,
        _: &TenantGuard<'_>,
        tombstone: &Subscription,
        priority: Priority,
    ) -> Result<(), StepError> {
        let Some(Termination::Due(error)) = &tombstone.termination else {
            return Ok(());
        };
        let destination_id = tombstone.termination_destination_id();
        let message = Message {
            id: &ids::terminated(tombstone.life),
            kind: WebhookKind::Terminated,
            position: Webhook::NO_EVENT,
            tenant: &tombstone.tenant,
            topic: &tombstone.name,
            to: vec![(tombstone.life, &destination_id)],
            time: self.clock.now(),
            body: Body::Control(Control::Terminated { error }),
            data_hash: None,
        };
        let permit = self.outpost.permit(priority).await?;
        let receipt = self.driver.publish(message, permit).await?;
        if receipt.webhooks.is_empty() {
            tracing::warn!(
                subscription = tombstone.id,
                "Outpost did not match the destination of a terminated envelope"
            );
            return Ok(());
        }
        self.store.ledger.record_webhooks(&receipt.webhooks).await?;
        // The retry window counts from here.
        let sent = |row: &mut Subscription| {
            (row.termination, row.stage_at) = (Some(Termination::Sent), self.clock.now())
        };
        Ok(self
            .store
            .subscriptions
            .update(tombstone.life, sent)
            .await
            .map(drop)?)
    }

    /// Makes room in a full tenant without waiting for the sweeper.
    pub(super) async fn close_delivered_terminations(
        &self,
        guard: &TenantGuard<'_>,
        priority: Priority,
    ) -> Result<(), StepError> {
        for tombstone in self.store.subscriptions.tombstones_of(guard.tenant).await? {
            if matches!(tombstone.termination, Some(Termination::Sent)) {
                self.close_termination_if_delivered(guard, &tombstone, priority)
                    .await?;
            }
        }
        Ok(())
    }

    /// Removes the second destination once the ledger shows the envelope's delivery.
    pub(super) async fn close_termination_if_delivered(
        &self,
        guard: &TenantGuard<'_>,
        tombstone: &Subscription,
        priority: Priority,
    ) -> Result<(), StepError> {
        let (tenant, destination_id) = (guard.tenant, tombstone.termination_destination_id());
        let notices = self
            .store
            .ledger
            .webhooks_at(Webhook::NO_EVENT, tombstone.life);
        let has_arrived = |one: &Webhook| {
            one.kind == WebhookKind::Terminated && one.state == WebhookState::Delivered
        };
        if notices.await?.iter().any(has_arrived) {
            self.outpost
                .at(priority)
                .delete_destination(tenant, &destination_id)
                .await?;
            self.store
                .subscriptions
                .update(tombstone.life, |row| row.termination = None)
                .await?;
        }
        Ok(())
    }
}

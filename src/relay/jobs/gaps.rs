//! Telling a `final` subscriber that it has lost events, with one `gap` for a run of losses.

use std::sync::Arc;
use std::time::Duration;

use crate::clock::Clock;
use crate::destinations::StepError;
use crate::driver::{Driver, Message};
use crate::outpost::{Body, Outpost, Priority};
use crate::protocol::{Control, Tenant, ids};
use crate::relay::handover::{Repair, Sender};
use crate::relay::routing::{Recipient, RoutingTable};
use crate::services::Services;
use crate::store::{Gap, JobStore, RelayStore, Webhook, WebhookKind};

/// A run of losses that does not end is told of this often.
const MAX_RUN: Duration = Duration::from_mins(1);
/// Beyond the time that it takes us to learn of the next loss.
const QUIET: Duration = Duration::from_millis(1500);
const RETRY_DELAY: Duration = Duration::from_secs(5);

pub struct GapJobs {
    jobs: JobStore,
    relay: RelayStore,
    clock: Clock,
    outpost: Arc<Outpost>,
    driver: Arc<Driver>,
    routes: Arc<RoutingTable>,
    sender: Arc<Sender>,
}

impl GapJobs {
    pub fn new(services: &Services, routes: Arc<RoutingTable>, sender: Arc<Sender>) -> Self {
        Self {
            jobs: services.store.jobs.clone(),
            relay: services.store.relay.clone(),
            clock: services.clock.clone(),
            outpost: services.outpost.clone(),
            driver: services.driver.clone(),
            routes,
            sender,
        }
    }

    pub async fn take_turn(&self, tenant: &Tenant) -> Result<bool, StepError> {
        for gap in self.jobs.gaps_due(tenant).await? {
            let head = self.routes.sync_fully().await?;
            let Some(recipient) = self.routes.get(gap.life).filter(|one| one.stage.is_open())
            else {
                self.jobs.finish_gap(&gap, &[]).await?;
                continue;
            };
            let now = self.clock.now();
            let run_ends = (gap.last_lost_at + self.driver.lookup_interval() + QUIET)
                .min(gap.first_lost_at + MAX_RUN);
            match recipient.blocked_by() {
                Some(reason) => {
                    self.jobs
                        .postpone_jobs(&recipient.direct_lane(), reason, &head)
                        .await?
                }
                None if gap.follows_another => {
                    self.jobs.postpone_gap(gap.life, now + MAX_RUN).await?
                }
                None if now < run_ends => self.jobs.postpone_gap(gap.life, run_ends).await?,
                None => {
                    self.jobs.postpone_gap(gap.life, now + RETRY_DELAY).await?;
                    self.send(&gap, &recipient).await?;
                }
            }
        }
        Ok(false)
    }

    async fn send(&self, gap: &Gap, recipient: &Recipient) -> Result<(), StepError> {
        let Recipient {
            tenant,
            life,
            floor_position,
            ..
        } = recipient;
        let permit = self.outpost.permit(Priority::Background).await?;
        let cursor = self.relay.watermark(tenant, *life, *floor_position).await?;
        let message = Message {
            id: &ids::gap(*life, &gap.nonce),
            kind: WebhookKind::Gap,
            position: Webhook::NO_EVENT,
            topic: &recipient.name,
            to: vec![(*life, &recipient.destination_id)],
            time: self.clock.now(),
            body: Body::Control(Control::Gap { cursor }),
            data_hash: None,
            tenant,
        };
        let receipt = self.driver.publish(message, permit).await?;
        if receipt.webhooks.is_empty() {
            return self
                .sender
                .repair(tenant, Repair::Examine(receipt.unmatched), None)
                .await;
        }
        Ok(self.jobs.finish_gap(gap, &receipt.webhooks).await?)
    }
}

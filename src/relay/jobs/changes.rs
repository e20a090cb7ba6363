//! Carrying out what the retry rules decide for failed deliveries.

use std::sync::Arc;
use std::time::Duration;

use super::retry_rules::Next;
use super::{Jobs, supersede, unless_store_failed};
use crate::outpost::{Attempt, OutpostError, Priority};
use crate::protocol::Event;
use crate::protocol::ids::{self, Carries};
use crate::relay::handover::{Outgoing, Plan, Repair, plan};
use crate::services::Services;
use crate::store::{Delivery, DeliveryState, Loss, LossCause, Parked, StoreError, Subject};

/// One request to Outpost tells the attempts of this many.
pub const PER_LOOKUP: usize = 20;
/// After Outpost failed a request, or while nothing can be sent to the subscription.
pub const LATER: Duration = Duration::from_secs(1);

/// Changes to the deliveries of one subscription, stored together.
#[derive(Default)]
pub struct Changes {
    pub rows: Vec<(Delivery, Delivery)>,
    /// New rows, each with the row that it supersedes, as that was read.
    successors: Vec<(Delivery, Delivery)>,
    lost: Vec<Loss>,
    to_publish: Vec<Parked>,
}

/// Of deliveries to one destination, newest first. `None` when Outpost does not give them.
pub async fn attempts_of(
    jobs: &Jobs,
    deliveries: &[Delivery],
) -> Result<Option<Vec<Attempt>>, StoreError> {
    let Some(first) = deliveries.first() else {
        return Ok(Some(Vec::new()));
    };
    let ids = deliveries.iter().map(|one| &*one.webhook_id);
    let outpost = jobs.services.outpost.at(Priority::Background);
    let attempts = outpost
        .attempts_at(&first.tenant, &first.destination_id, ids)
        .await;
    unless_store_failed(attempts.map_err(Into::into))
}

impl Changes {
    /// `read` is the row as it was read, and `delivery` as the rules have left it.
    pub async fn carry_out(
        &mut self,
        jobs: &Jobs,
        next: Next,
        read: Delivery,
        delivery: Delivery,
    ) -> Result<(), StoreError> {
        match next {
            Next::Keep => self
                .rows
                .extend((read != delivery).then_some((read, delivery))),
            Next::Close => self.close(read, delivery),
            Next::GiveUp(cause) => self.give_up(read, delivery, cause),
            Next::Retry => self.retry(jobs, read, delivery).await?,
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn has_closed(&self) -> bool {
        self.rows
            .iter()
            .any(|(_, is)| is.state == DeliveryState::Closed)
    }

    pub async fn store(mut self, jobs: &Jobs) -> Result<(), StoreError> {
        let Services { store, metrics, .. } = &jobs.services;
        self.rows.append(&mut self.successors);
        if !self.rows.is_empty() {
            store
                .update_deliveries(&self.rows, &self.lost, &self.to_publish)
                .await?;
        }
        self.lost.iter().for_each(|loss| loss.report(metrics));
        Ok(())
    }

    async fn retry(
        &mut self,
        jobs: &Jobs,
        read: Delivery,
        mut delivery: Delivery,
    ) -> Result<(), StoreError> {
        let Services { outpost, clock, .. } = &jobs.services;
        let Ok(permit) = outpost.permit(Priority::Background).await else {
            return Ok(());
        };
        match verdict_on(jobs, &delivery).await? {
            Verdict::NotNow => self.put_off(jobs, vec![read], LATER),
            Verdict::Never(lost) => {
                self.lost.extend(lost);
                self.close(read, delivery);
            }
            Verdict::Superseded(event, outgoing) => {
                match supersede::publish(jobs, &delivery, &event, outgoing, permit).await {
                    Some(successor) => {
                        self.successors.push((read.clone(), successor));
                        self.close(read, delivery);
                    }
                    None => self.end_turn(jobs, read),
                }
            }
            Verdict::Unchanged => match outpost
                .using(permit)
                .retry(&delivery.webhook_id, &delivery.destination_id)
                .await
            {
                Ok(()) => {
                    jobs.rules.note_retry(&mut delivery, clock.now());
                    self.rows.push((read, delivery));
                }
                Err(error) => self.after_refusal(jobs, &error, read, delivery).await?,
            },
        }
        Ok(())
    }

    async fn after_refusal(
        &mut self,
        jobs: &Jobs,
        error: &OutpostError,
        read: Delivery,
        delivery: Delivery,
    ) -> Result<(), StoreError> {
        tracing::debug!(
            error = error.of_one_request(),
            "Outpost did not take a retry"
        );
        let is_overdue = read.noticed_at + jobs.rules.window <= jobs.services.clock.now();
        if read.subject == Subject::Terminated && is_overdue {
            self.close(read, delivery);
            return Ok(());
        }
        if error.is_outage() && !matches!(error, OutpostError::NotFound) {
            self.put_off(jobs, vec![read], LATER);
            return Ok(());
        }
        // If the destination is disabled or gone, this suspends the subscription, and the delivery waits.
        let examined = jobs
            .sender
            .repair(&read.tenant, Repair::Examine(vec![read.life]), 0)
            .await;
        let recipient = unless_store_failed(examined)?.and(jobs.routes.get(read.life));
        let recipient = recipient.filter(|one| one.blocked_by().is_none());
        let is_shared = ids::carries(&read.webhook_id) == Some(Carries::SharedEvent);
        match (error, recipient) {
            // Its filter can no longer admit the shared publish, so the event goes by the direct lane.
            (OutpostError::Refused { .. }, Some(recipient))
                if is_shared && !recipient.can_share =>
            {
                let reason = "its delivery by the shared lane failed";
                self.to_publish.push(Parked::new(
                    read.lane(),
                    read.position,
                    reason,
                    jobs.services.clock.now(),
                ));
                self.close(read, delivery);
            }
            // Outpost answers, and has forgotten the event.
            (OutpostError::NotFound, Some(_)) if is_overdue => {
                self.give_up(read, delivery, LossCause::Missed)
            }
            _ => self.end_turn(jobs, read),
        }
        Ok(())
    }

    /// So that it does not stand in the way of the others.
    fn end_turn(&mut self, jobs: &Jobs, read: Delivery) {
        let (mut missed, now) = (read.clone(), jobs.services.clock.now());
        (missed.state, missed.due_at) = match read.noticed_at + jobs.rules.window <= now {
            true => (DeliveryState::Missed, None),
            false => (read.state, read.due_at.map(|_| now + LATER)),
        };
        (missed.retried_at, missed.strikes) = (now, read.strikes.max(1));
        self.rows.push((read, missed));
    }

    pub fn close(&mut self, read: Delivery, mut delivery: Delivery) {
        (delivery.state, delivery.due_at) = (DeliveryState::Closed, None);
        delivery.data_hash = None;
        self.rows.push((read, delivery));
    }

    fn give_up(&mut self, read: Delivery, delivery: Delivery, cause: LossCause) {
        self.lost
            .push(Loss::of_one(delivery.lane(), delivery.position, cause));
        self.close(read, delivery);
    }

    /// A missed delivery has no time of its own, and waits for its subscription's next check.
    pub fn put_off(&mut self, jobs: &Jobs, rows: Vec<Delivery>, by: Duration) {
        let due_at = Some(jobs.services.clock.now() + by);
        let timed = rows.into_iter().filter(|read| read.due_at.is_some());
        self.rows
            .extend(timed.map(|read| (read.clone(), Delivery { due_at, ..read })));
    }
}

/// What the gate says now of a delivery that is to be tried again.
enum Verdict {
    /// The payload that Outpost holds may go.
    Unchanged,
    Superseded(Arc<Event>, Outgoing),
    Never(Vec<Loss>),
    NotNow,
}

async fn verdict_on(jobs: &Jobs, delivery: &Delivery) -> Result<Verdict, StoreError> {
    if delivery.subject == Subject::Terminated {
        return Ok(Verdict::Unchanged);
    }
    let Some(event) = jobs.services.store.event_at(delivery.position).await? else {
        return Ok(Verdict::Never(Vec::new()));
    };
    jobs.routes.sync().await?;
    let now = jobs.services.clock.now();
    Ok(match plan(&jobs.routes, &delivery.lane(), &event, now) {
        Plan::Wait(_) => Verdict::NotNow,
        Plan::Repair(repair) => {
            unless_store_failed(jobs.sender.repair(&delivery.tenant, repair, 0).await)?;
            Verdict::NotNow
        }
        Plan::Go(handover) => match handover.publish {
            None => Verdict::Never(handover.lost),
            Some(outgoing) if outgoing.released.data_hash() == delivery.data_hash => {
                Verdict::Unchanged
            }
            Some(outgoing) => Verdict::Superseded(event, outgoing),
        },
    })
}

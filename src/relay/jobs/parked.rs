//! Trying parked publishes again, until Outpost takes them or `store.retention` is over.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Jobs, Signal};
use crate::backoff::Backoff;
use crate::outpost::Priority;
use crate::protocol::Event;
use crate::protocol::ids::Life;
use crate::relay::handover::{Handover, Outcome, Plan, Repair, plan};
use crate::services::Services;
use crate::store::{Head, LossCause, Parked, Reason, StoreError};

const JOBS_PER_TURN: usize = 32;
const LONGEST_TURN: Duration = Duration::from_secs(1);
const MOST_PLANS: usize = 5;
const BETWEEN_TRIES: Backoff = Backoff {
    first: Duration::from_secs(1),
    longest: Duration::from_mins(5),
};

enum Tried {
    Done { copies: Vec<Parked> },
    Blocked(Reason, Head),
    Failed(String),
    Postponed,
}

pub async fn work(jobs: &Jobs, tenant: &str) -> Result<bool, StoreError> {
    let (store, began) = (&jobs.services.store, Instant::now());
    let due = store.parked_due(tenant, JOBS_PER_TURN).await?;
    let is_full = due.len() == JOBS_PER_TURN;
    for parked in due {
        let tried = match store.event_at(parked.position).await? {
            Some(event) => try_once(jobs, &parked, &event).await?,
            None => Tried::Done { copies: Vec::new() },
        };
        // That puts off the lane's other jobs too.
        let is_blocked = matches!(tried, Tried::Blocked(..));
        record(jobs, parked, tried).await?;
        if is_blocked || began.elapsed() > LONGEST_TURN {
            return Ok(!is_blocked);
        }
    }
    Ok(is_full)
}

async fn try_once(jobs: &Jobs, parked: &Parked, event: &Arc<Event>) -> Result<Tried, StoreError> {
    let (Services { outpost, clock, .. }, lane) = (&jobs.services, &parked.lane);
    let mut permit = None;
    for _ in 0..MOST_PLANS {
        // After the job was read, so that a subscription which the table lacks has truly ended.
        let head = jobs.routes.sync_fully().await?;
        let handover = match plan(&jobs.routes, lane, event, clock.now()) {
            Plan::Wait(reason) => return Ok(Tried::Blocked(reason, head)),
            // Only the scheduler knows how far the shared lane has sent, but it is not past the head.
            Plan::Repair(repair) => match jobs
                .sender
                .repair(lane.tenant(), repair, head.newest.position)
                .await
            {
                Ok(()) => continue,
                Err(error) => return Ok(failure(jobs.sender.outcome_of(&error))),
            },
            Plan::Go(handover) => handover,
        };
        let Some(outgoing) = &handover.publish else {
            if !handover.lost.is_empty() {
                jobs.services.store.record_losses(&handover.lost).await?;
                (handover.lost.iter()).for_each(|loss| loss.report(&jobs.services.metrics));
            }
            return Ok(done(jobs, parked, &handover, &[]));
        };
        // The plan is made again after the wait, which a revocation may have fallen into.
        let Some(permit) = permit.take() else {
            permit = outpost.permit(Priority::Background).await.ok();
            continue;
        };
        return Ok(
            match jobs.sender.send(lane, event, outgoing, permit).await {
                Outcome::Taken { missed } => {
                    jobs.signal(Signal::OutpostTakes(lane.clone()));
                    jobs.receivers
                        .note_sent(outgoing.recipients.iter().map(|one| one.life), clock.now());
                    done(jobs, parked, &handover, &missed)
                }
                Outcome::Unmatched(lives) => {
                    jobs.sender
                        .repair(lane.tenant(), Repair::Examine(lives), 0)
                        .await
                        .ok();
                    Tried::Failed(Outcome::UNMATCHED.into())
                }
                other => failure(other),
            },
        );
    }
    Ok(Tried::Postponed)
}

fn done(jobs: &Jobs, parked: &Parked, handover: &Handover, missed: &[Life]) -> Tried {
    jobs.services
        .metrics
        .dropped_by_lapse
        .inc_by(handover.dropped as u64);
    let copies = handover.copies(
        &parked.lane,
        parked.position,
        missed,
        jobs.services.clock.now(),
    );
    Tried::Done { copies }
}

fn failure(outcome: Outcome) -> Tried {
    match outcome {
        Outcome::Refused(reason) | Outcome::Failed(reason) => Tried::Failed(reason),
        _ => Tried::Postponed,
    }
}

async fn record(jobs: &Jobs, mut parked: Parked, tried: Tried) -> Result<(), StoreError> {
    let Services {
        store,
        settings,
        clock,
        metrics,
        ..
    } = &jobs.services;
    let (now, deadline) = (clock.now(), parked.parked_at + settings.store.retention);
    let pause = match tried {
        Tried::Done { copies } => {
            return store
                .finish_parked(&parked, &copies, settings.retries.window)
                .await;
        }
        // Unless another publish has passed, the fault may be in Outpost's queue and not in this one.
        Tried::Blocked(..) | Tried::Failed(_)
            if deadline <= now && jobs.sender.health.passed_at() > parked.parked_at =>
        {
            let loss = parked.lost(LossCause::Parked);
            store.give_up_parked(std::slice::from_ref(&loss)).await?;
            loss.report(metrics);
            return Ok(());
        }
        Tried::Blocked(reason, head) => {
            return store
                .postpone_parked(
                    &parked.lane,
                    &head,
                    reason.sentence(),
                    BETWEEN_TRIES.longest,
                )
                .await;
        }
        Tried::Failed(reason) => {
            (parked.reason, parked.tries) = (reason, parked.tries + 1);
            BETWEEN_TRIES.delay(parked.tries - 1)
        }
        Tried::Postponed => BETWEEN_TRIES.first,
    };
    parked.due_at = if now < deadline {
        deadline.min(now + pause)
    } else {
        now + pause
    };
    store.reschedule_parked(&parked).await
}

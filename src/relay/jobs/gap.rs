//! Telling a `final` subscriber that it has lost events: one `gap` for a run of losses, until its callback takes it.

use std::time::Duration;

use super::{Jobs, unless_store_failed};
use crate::backoff::Backoff;
use crate::clock::Timestamp;
use crate::destinations::StepError;
use crate::outpost::{Body, OutpostError, Priority, Publish};
use crate::protocol::{Control, ids};
use crate::relay::handover::Repair;
use crate::relay::routing::Recipient;
use crate::store::{Gap, StoreError};

/// A run of losses that does not end is told of this often.
const LONGEST_RUN: Duration = Duration::from_mins(1);
/// Beyond the time that it takes us to learn of the next loss.
const QUIET: Duration = Duration::from_millis(1500);
const BETWEEN_TRIES: Backoff = Backoff {
    first: Duration::from_secs(2),
    longest: Duration::from_mins(1),
};

pub async fn work(jobs: &Jobs, tenant: &str) -> Result<bool, StoreError> {
    let store = &jobs.services.store;
    for gap in store.gaps_due(tenant).await? {
        jobs.routes.sync_fully().await?;
        let later = Gap {
            due_at: jobs.services.clock.now() + BETWEEN_TRIES.first,
            ..gap.clone()
        };
        let next = match jobs.routes.get(gap.life).filter(|one| one.stage.is_open()) {
            None => None,
            Some(recipient) if recipient.blocked_by().is_some() => Some(later),
            Some(recipient) => unless_store_failed(advance(jobs, &recipient, gap.clone()).await)?
                .unwrap_or(Some(later)),
        };
        match next {
            Some(next) => store.reschedule_gap(&next).await?,
            None => store.finish_gap(&gap).await?,
        }
    }
    Ok(false)
}

/// `None` once nothing is owed.
async fn advance(
    jobs: &Jobs,
    recipient: &Recipient,
    mut gap: Gap,
) -> Result<Option<Gap>, StepError> {
    let (outpost, now) = (
        jobs.services.outpost.at(Priority::Background),
        jobs.services.clock.now(),
    );
    let id = ids::gap(gap.life, &gap.cause);
    let Some(sent_at) = gap.sent_at else {
        gap.due_at = end_of_run(jobs, &gap);
        if gap.due_at > now {
            return Ok(Some(gap));
        }
        send(jobs, recipient, &id, &mut gap).await?;
        return Ok(Some(gap));
    };
    let attempts = outpost
        .attempts_at(&recipient.tenant, &recipient.destination_id, [&*id])
        .await?;
    if attempts
        .iter()
        .any(|attempt| attempt.succeeded() || attempt.code == "410")
    {
        return Ok((gap.last_lost_at > sent_at).then(|| gap.anew(now)));
    }
    let waited = now.since(sent_at);
    if attempts.len() < gap.attempts.min(1000) {
        // After a whole window the attempt will not come: its destination was disabled or made anew.
        if waited >= jobs.rules.window {
            return Ok(Some(gap.anew(now)));
        }
        gap.due_at = now + waited.max(jobs.rules.look_every);
        return Ok(Some(gap));
    }
    let pause = BETWEEN_TRIES.delay(gap.attempts - 1);
    if waited < pause && recipient.refreshed_at <= sent_at {
        gap.due_at = sent_at + pause;
        return Ok(Some(gap));
    }
    match outpost.retry(&id, &recipient.destination_id).await {
        Ok(()) => note_sent(jobs, &mut gap),
        Err(error) if error.is_outage() && !matches!(error, OutpostError::NotFound) => {
            return Err(error.into());
        }
        Err(_) => gap = gap.anew(now + BETWEEN_TRIES.first),
    }
    Ok(Some(gap))
}

fn end_of_run(jobs: &Jobs, gap: &Gap) -> Timestamp {
    (gap.last_lost_at + jobs.rules.look_every + QUIET).min(gap.first_lost_at + LONGEST_RUN)
}

/// Its retries are ours in either mode, since they go on for as long as the subscription does.
async fn send(
    jobs: &Jobs,
    recipient: &Recipient,
    id: &str,
    gap: &mut Gap,
) -> Result<(), StepError> {
    let now = jobs.services.clock.now();
    let publish = Publish {
        id,
        tenant_id: &recipient.tenant,
        topic: &recipient.name,
        destination_id: Some(&recipient.destination_id),
        eligible_for_retry: false,
        time: now,
        data: Body::Control(Control::Gap {
            cursor: jobs.sender.watermark(recipient).await?,
        }),
    };
    let published = jobs
        .services
        .outpost
        .at(Priority::Background)
        .publish(&publish)
        .await?;
    if published.reached(&recipient.destination_id) {
        note_sent(jobs, gap);
        return Ok(());
    }
    gap.due_at = now + BETWEEN_TRIES.first;
    jobs.sender
        .repair(&recipient.tenant, Repair::Examine(vec![gap.life]), 0)
        .await
}

fn note_sent(jobs: &Jobs, gap: &mut Gap) {
    let now = jobs.services.clock.now();
    (gap.sent_at, gap.attempts) = (Some(now), gap.attempts + 1);
    gap.due_at = now + jobs.rules.look_every;
}

//! Following Outpost's log of failed attempts, which is how we learn of a delivery that did not arrive.

use std::collections::HashSet;
use std::time::Duration;

use super::Jobs;
use crate::clock::{Clock, Timestamp};
use crate::destinations::StepError;
use crate::outpost::{Attempt, Priority};
use crate::protocol::Position;
use crate::protocol::ids::{self, Carries};
use crate::store::{Delivery, DeliveryState, Subject};

const TICK: Duration = Duration::from_millis(100);
/// Attempts are logged up to ten seconds late, so each read goes back this far behind the newest.
const OVERLAP: Duration = Duration::from_secs(30);
/// An attempt this old has no late neighbours any more.
const COMPLETE_AFTER: Duration = Duration::from_mins(5);
/// How long Outpost's log or its queue may stall without a failure going unseen.
const LONGEST_STALL: Duration = Duration::from_hours(1);
/// Once nothing was published for a retry window, a failure is unlikely, and the log is read this much less often.
const IDLE_SLOWDOWN: u32 = 20;

/// The attempts of the last read, most of which the next gives again.
type Seen = HashSet<(String, String, Timestamp)>;

pub async fn follow(jobs: &Jobs) {
    let (clock, rules) = (&jobs.services.clock, &jobs.rules);
    let mut seen = Seen::new();
    loop {
        if let Err(error) = read(jobs, &mut seen).await {
            tracing::debug!(%error, "cannot read Outpost's failed attempts");
        }
        let read_at = clock.now();
        let pause = || {
            let is_idle =
                !rules.is_by_status && jobs.sender.recent.last_at().elapsed() > rules.window;
            rules.look_every * if is_idle { IDLE_SLOWDOWN } else { 1 }
        };
        // A clock that steps back ends the pause too.
        while (read_at..read_at + pause()).contains(&clock.now()) {
            tokio::time::sleep(TICK).await;
        }
    }
}

async fn read(jobs: &Jobs, seen: &mut Seen) -> Result<(), StepError> {
    let (store, outpost) = (
        &jobs.services.store,
        jobs.services.outpost.at(Priority::Background),
    );
    // Attempts carry Outpost's time, which a test's clock does not move.
    let now = Clock::default().now();
    let mark = store.attempts_read_at().await?;
    let since = match mark {
        // Earlier failures are from before we followed them. Ours may have begun a moment before this read.
        Timestamp(0) => now - OVERLAP,
        // Our clock was ahead when the mark was made.
        _ if mark > now => now - LONGEST_STALL,
        _ => mark,
    };
    if since != mark {
        store
            .note_failures(Vec::new(), |_, _| {}, Some(since))
            .await?;
    }
    let (mut cursor, mut read_at, mut seen_now) =
        (None, since.max(now - LONGEST_STALL), Seen::new());
    loop {
        let (mut attempts, next) = outpost.failed_attempts(since, cursor.as_deref()).await?;
        attempts.retain(|attempt| attempt.time >= since);
        for attempt in &attempts {
            let is_complete = now.since(attempt.time) > COMPLETE_AFTER;
            read_at = read_at.max(if is_complete {
                attempt.time + Duration::from_millis(1)
            } else {
                attempt.time - OVERLAP
            });
        }
        attempts.retain(|attempt| {
            let key = (
                attempt.event_id.clone(),
                attempt.destination_id.clone(),
                attempt.time,
            );
            let is_new = !seen.contains(&key);
            seen_now.insert(key) && is_new
        });
        let failed = deliveries_of(jobs, &attempts, now).await?;
        jobs.services.metrics.activity.lock().failures += failed.len();
        cursor = next;
        // Only the last page moves the mark, and a quiet log moves it rarely.
        let mark = (cursor.is_none() && read_at.since(since) > OVERLAP).then_some(read_at);
        if !failed.is_empty() || mark.is_some() {
            store
                .note_failures(failed, |known, new| jobs.rules.merge(known, new), mark)
                .await?;
        }
        if cursor.is_none() {
            *seen = seen_now;
            return Ok(());
        }
    }
}

/// Each attempt that concerns a subscription of ours, as the first failure of a delivery.
async fn deliveries_of(
    jobs: &Jobs,
    attempts: &[Attempt],
    outposts_now: Timestamp,
) -> Result<Vec<Delivery>, StepError> {
    if attempts.is_empty() {
        return Ok(Vec::new());
    }
    jobs.routes.sync_fully().await?;
    let recent = jobs
        .sender
        .recent
        .find(attempts.iter().map(|attempt| &*attempt.event_id));
    // Until its event is found, this holds the watermark: the event left less than a window ago.
    let unlocated: Position = jobs
        .services
        .store
        .position_a_window_ago(jobs.rules.window)
        .await?
        + 1;
    let now = jobs.services.clock.now();
    let delivery_of = |attempt: &Attempt| {
        let sent = recent.get(&*attempt.event_id);
        let (life, subject, position) = match ids::carries(&attempt.event_id)? {
            Carries::SharedEvent | Carries::DirectEvent => {
                let recipients = jobs.routes.of_tenant(&attempt.tenant_id);
                let mut open = recipients.iter().filter(|one| !one.stage.is_over());
                let life = open
                    .find(|one| *one.destination_id == attempt.destination_id)?
                    .life;
                match sent {
                    Some(sent) => (life, Subject::Event, sent.position),
                    None => (life, Subject::Unlocated, unlocated),
                }
            }
            Carries::Terminated if jobs.rules.is_by_status => (
                ids::terminated_life(&attempt.destination_id)?,
                Subject::Terminated,
                0,
            ),
            // A gap's own job follows it.
            Carries::Terminated | Carries::Gap => return None,
            // Nobody is owed it, and whoever sent it is watching.
            Carries::Manual => return None,
        };
        let failed_at = now - outposts_now.since(attempt.time).min(jobs.rules.window);
        let mut delivery = Delivery {
            webhook_id: attempt.event_id.clone(),
            tenant: attempt.tenant_id.as_str().into(),
            destination_id: attempt.destination_id.clone(),
            state: DeliveryState::Retrying,
            attempt: attempt.attempt_number,
            code: attempt.code.clone(),
            strikes: 0,
            first_failed_at: attempt.time,
            last_failed_at: attempt.time,
            noticed_at: failed_at,
            retried_at: Timestamp::default(),
            due_at: None,
            data_hash: sent.and_then(|sent| sent.data_hash),
            life,
            subject,
            position,
        };
        jobs.rules.schedule(&mut delivery, failed_at);
        Some(delivery)
    };
    Ok(attempts.iter().filter_map(delivery_of).collect())
}

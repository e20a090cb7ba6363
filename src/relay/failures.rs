//! Retries by status. Outpost would retry every failure, so we publish with its retries off, follow its
//! log of failed attempts, and owe a retry for each that may pass. Outpost still signs and sends it.

use std::time::Duration;

use super::Relay;
use super::retries::gap_for;
use crate::clock::{Clock, Timestamp};
use crate::outpost::{Attempt, Priority};
use crate::protocol::{Position, ids};
use crate::store::{Owed, Task};
use crate::subscriptions::StepError;

const FASTEST_POLL: Duration = Duration::from_millis(100);
const SLOWEST_POLL: Duration = Duration::from_secs(5);
/// Attempts are logged up to ten seconds late, so each read goes back this far behind the newest.
const OVERLAP: Duration = Duration::from_secs(30);
/// An attempt this old has no late neighbours any more. Its row, which tells a repeat, is kept for longer.
const SETTLED_AFTER: Duration = Duration::from_mins(5);
/// How long Outpost's log may stall without a failure going unseen.
const LONGEST_STALL: Duration = Duration::from_hours(1);

impl Relay {
    pub(super) async fn follow_failed_attempts(&self) {
        let shortest_delay = self
            .services
            .settings
            .retries
            .delays()
            .min()
            .unwrap_or(Duration::MAX);
        loop {
            if let Err(error) = self.read_failed_attempts().await {
                tracing::debug!(%error, "cannot read Outpost's failed attempts");
            }
            tokio::time::sleep((shortest_delay / 2).clamp(FASTEST_POLL, SLOWEST_POLL)).await;
        }
    }

    async fn read_failed_attempts(&self) -> Result<(), StepError> {
        let store = &self.services.store;
        // Attempts carry Outpost's time, which a test's clock does not move.
        let now = Clock::default().now();
        let mut since = store.attempts_read_at().await?;
        if since == Timestamp::default() {
            // Earlier failures are Outpost's own to retry. Ours may have begun a moment before this read.
            since = now - OVERLAP;
            store.note_attempts(&[], since).await?;
        }
        let (mut cursor, mut read_at) = (None, now - LONGEST_STALL);
        loop {
            let outpost = self.services.outpost.at(Priority::Relay);
            let (attempts, next) = outpost.failed_attempts(since, cursor.as_deref()).await?;
            self.roster.sync(&store.head().await?).await?;
            // An attempt does not tell its event's position, but the event left less than a window ago.
            let held_from = store
                .settled_position(self.services.settings.retries.window)
                .await?
                + 1;
            let mut owed = Vec::new();
            for attempt in attempts.iter().filter(|attempt| attempt.time >= since) {
                owed.extend(self.consequence(attempt, now.since(attempt.time), held_from));
                let is_settled = now.since(attempt.time) > SETTLED_AFTER;
                read_at = read_at.max(if is_settled {
                    attempt.time + Duration::from_millis(1)
                } else {
                    attempt.time - OVERLAP
                });
            }
            cursor = next;
            // Only the last page moves the mark, and a quiet log moves it rarely.
            let mark = if cursor.is_none() { read_at } else { since };
            if !owed.is_empty() || mark.since(since) > OVERLAP {
                store.note_attempts(&owed, mark).await?;
            }
            if cursor.is_none() {
                return Ok(());
            }
        }
    }

    /// What a failed attempt makes us owe. Its key is the same however often the attempt is read.
    fn consequence(&self, attempt: &Attempt, age: Duration, held_from: Position) -> Option<Owed> {
        let Attempt {
            tenant_id,
            event_id,
            destination_id,
            attempt_number,
            code,
            ..
        } = attempt;
        let members = self.roster.of_tenant(tenant_id);
        let member = members
            .iter()
            .find(|member| *member.destination_id == **destination_id && !member.stage.is_over());
        if member.is_none() && !event_id.starts_with(ids::TERMINATED_PREFIX) {
            return None;
        }
        let reason = format!(
            "attempt {attempt_number} failed with {}",
            code.escape_default()
        );
        let row = Owed::parked(
            tenant_id,
            member.map(|member| member.life),
            held_from,
            reason,
            self.services.clock.now(),
        );
        let delay = self
            .services
            .settings
            .retries
            .delays()
            .nth(attempt_number.saturating_sub(1));
        match delay.filter(|_| attempt.may_pass()) {
            Some(delay) => Some(Owed {
                key: format!("retry:{event_id}:{destination_id}:{attempt_number}"),
                task: Task::Retry {
                    event_id: event_id.clone(),
                    destination_id: destination_id.clone(),
                },
                next_try_at: row.next_try_at + delay.saturating_sub(age),
                ..row
            }),
            // A 410 says that the receiver does not want the event, so it has missed nothing.
            None if code == "410" => None,
            None => member.and_then(|member| gap_for(member, event_id, row)),
        }
    }
}

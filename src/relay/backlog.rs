//! Working off owed rows, beside the live events and behind them in the request budget.

use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::handover::Target;
use super::member::Member;
use super::{Relay, persist};
use crate::outpost::Priority;
use crate::store::{Owed, StoreError, Task};

const ROWS_FROM_EACH_END: usize = 16;
/// After either, a replay goes to the back of the line.
const EVENTS_PER_TURN: usize = 50;
const LONGEST_TURN: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(250);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(5);

impl Relay {
    pub(super) async fn work_off_backlog(&self) {
        loop {
            if persist(|| self.backlog_pass()).await == 0 || self.services.draining.is_cancelled() {
                tokio::time::sleep(LOOK_EVERY).await;
            }
        }
    }

    /// Gives each row that is due one turn, and says how many there were.
    async fn backlog_pass(&self) -> Result<usize, StoreError> {
        let store = &self.services.store;
        let due = store.owed_due(ROWS_FROM_EACH_END).await?;
        let count = due.len();
        if count > 0 {
            // After the rows are read, so that a life that the roster lacks has truly ended.
            self.roster.sync(&store.head().await?).await?;
        }
        let at_once = self.services.settings.outpost.concurrency.get().div_ceil(4);
        stream::iter(due)
            .map(Ok)
            .try_for_each_concurrent(at_once, |row| self.take_turn(row))
            .await?;
        Ok(count)
    }

    async fn take_turn(&self, row: Owed) -> Result<(), StoreError> {
        let store = &self.services.store;
        let Some(life) = row.life else {
            return match row.task {
                Task::Retry { .. } => self.retry(row, None).await,
                _ => self.publish_parked(row).await,
            };
        };
        let Some(member) = self
            .roster
            .member(life)
            .filter(|member| member.stage.is_open())
        else {
            return store.forgive(life).await;
        };
        if let Some(hindrance) = member.hindrance() {
            return store
                .postpone(
                    life,
                    member.revision,
                    hindrance,
                    self.services.clock.now() + LONGEST_PAUSE,
                )
                .await;
        }
        match row.task {
            Task::Parked => self.publish_parked(row).await,
            Task::Replay { salt } => self.replay(row, salt, &member).await,
            Task::Retry { .. } => self.retry(row, Some(&member)).await,
            Task::Gap => self.report_gap(row, &member).await,
        }
    }

    async fn publish_parked(&self, row: Owed) -> Result<(), StoreError> {
        let store = &self.services.store;
        let Some(event) = store.event_at(row.first).await? else {
            return store.finish(&row, &[]).await;
        };
        let Some(left_over) = self
            .hand_over(&event, &target(&row, 0), Priority::Backlog)
            .await
        else {
            return Ok(());
        };
        match left_over.iter().find(|again| again.key == row.key) {
            Some(again) => self.try_later(row, again.reason.clone()).await,
            None => store.finish(&row, &left_over).await,
        }
    }

    async fn replay(&self, mut row: Owed, salt: i64, member: &Member) -> Result<(), StoreError> {
        let store = &self.services.store;
        let head = store.head().await?;
        let until = store.cursor_at(&head, row.last).await?;
        let page = store
            .read(Some(&member.name), row.next - 1, until, EVENTS_PER_TURN)
            .await?;
        let reached = match page {
            Some(page) => 'turn: {
                let began = Instant::now();
                for event in page.events.iter().filter(|event| member.may_select(event)) {
                    let Some(mut failed) = self
                        .hand_over(event, &target(&row, salt), Priority::Backlog)
                        .await
                    else {
                        return Ok(());
                    };
                    if let Some(failure) = failed.pop() {
                        return self
                            .try_later(
                                Owed {
                                    next: event.position,
                                    ..row
                                },
                                failure.reason,
                            )
                            .await;
                    }
                    if began.elapsed() > LONGEST_TURN {
                        break 'turn event.cursor();
                    }
                }
                page.through
            }
            // Retention took the start of the range just as it was asked for.
            None => {
                let floor = store.head().await?.floor;
                if let Err(error) = self.send_gap(member, &row.key, floor).await {
                    return self.try_later(row, error.to_string()).await;
                }
                floor
            }
        };
        if reached.position >= row.last {
            return store.finish(&row, &[]).await;
        }
        (row.next, row.tries, row.next_try_at) =
            (reached.position + 1, 0, self.services.clock.now());
        store.reschedule(&row).await
    }

    pub(super) async fn try_later(&self, row: Owed, reason: String) -> Result<(), StoreError> {
        let pause = FIRST_PAUSE
            .saturating_mul(1 << row.tries.min(16))
            .min(LONGEST_PAUSE);
        let later = Owed {
            reason,
            tries: row.tries + 1,
            next_try_at: self.services.clock.now() + pause,
            ..row
        };
        self.services.store.reschedule(&later).await
    }
}

fn target(row: &Owed, salt: i64) -> Target {
    Target {
        tenant: row.tenant.as_str().into(),
        life: row.life,
        salt,
    }
}

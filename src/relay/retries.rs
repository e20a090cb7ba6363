//! Carrying out the retries and `gap` envelopes that failed attempts made us owe.

use std::time::Duration;

use super::Relay;
use super::member::Member;
use crate::outpost::{OutpostError, Priority};
use crate::protocol::{Dialect, ids};
use crate::store::{Owed, StoreError, Task};

/// How often Outpost may refuse to retry before the event is given up.
const REFUSALS: usize = 8;
const PAUSE_IN_AN_OUTAGE: Duration = Duration::from_millis(100);

impl Relay {
    /// `member` is `None` for a `terminated` envelope, whose subscription is over.
    pub(super) async fn retry(&self, row: Owed, member: Option<&Member>) -> Result<(), StoreError> {
        let store = &self.services.store;
        let Task::Retry {
            event_id,
            destination_id,
        } = &row.task
        else {
            return store.finish(&row, &[]).await;
        };
        match (
            self.services
                .outpost
                .at(Priority::Backlog)
                .retry(event_id, destination_id)
                .await,
            member,
        ) {
            (Ok(()), _) => store.finish(&row, &[]).await,
            (Err(error), _) if error.is_outage() && !matches!(error, OutpostError::NotFound) => {
                self.try_soon(row).await
            }
            (Err(error), _) if row.tries < REFUSALS => {
                // If the destination is disabled or gone, this suspends it and the row waits for a refresh.
                if let Some(member) = member {
                    self.subscriptions
                        .examine(&member.tenant, member.life, Priority::Backlog)
                        .await
                        .ok();
                }
                self.try_later(row, error.to_string()).await
            }
            (Err(_), member) => {
                let gap = member.and_then(|member| gap_for(member, event_id, row.clone()));
                store.finish(&row, gap.as_slice()).await
            }
        }
    }

    pub(super) async fn report_gap(&self, row: Owed, member: &Member) -> Result<(), StoreError> {
        match self
            .send_gap(member, &row.key, self.watermark(member).await?)
            .await
        {
            Ok(()) => self.services.store.finish(&row, &[]).await,
            Err(error) if error.is_outage() => self.try_soon(row).await,
            Err(error) => self.try_later(row, error.to_string()).await,
        }
    }

    /// An outage does not count against the row. The pause keeps a long line of rows from hammering Outpost.
    async fn try_soon(&self, row: Owed) -> Result<(), StoreError> {
        let next_try_at = self.services.clock.now() + Duration::from_secs(1);
        tokio::time::sleep(PAUSE_IN_AN_OUTAGE).await;
        self.services
            .store
            .reschedule(&Owed { next_try_at, ..row })
            .await
    }
}

/// A `gap` that is given up gets no `gap` of its own, or they would never end.
pub(super) fn gap_for(member: &Member, event_id: &str, row: Owed) -> Option<Owed> {
    let can_hear = member.dialect == Dialect::Final && !event_id.starts_with(ids::GAP_PREFIX);
    can_hear.then(|| Owed {
        key: format!("gap:{event_id}:{}", member.life),
        task: Task::Gap,
        tries: 0,
        ..row
    })
}

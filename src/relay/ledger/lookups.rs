//! Asking Outpost for the attempts of the open webhooks that are due, and for nothing when none is.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use super::{Input, Ledger};
use crate::backoff::Backoff;
use crate::clock::Timestamp;
use crate::destinations::StepError;
use crate::outpost::{Attempt, IDS_PER_LOOKUP, Outpost, Priority};
use crate::relay::POLL_INTERVAL;
use crate::store::{Step, StoreError, Webhook, WebhookState};

const ROWS_PER_READ: usize = 1000;
const RETRY_BACKOFF: Backoff = Backoff {
    first: Duration::from_secs(1),
    longest: Duration::from_secs(15),
};

pub struct Lookups {
    ledger: Arc<Ledger>,
    outpost: Arc<Outpost>,
}

/// Outpost may only be slow, so few of the webhooks without an attempt may be repeated.
struct Repeatable {
    /// Those from before this, since Outpost has attempted a later one.
    before: Timestamp,
    /// And this id, to find out.
    oldest: Option<String>,
}

impl Lookups {
    pub fn new(ledger: Arc<Ledger>, outpost: Arc<Outpost>) -> Self {
        Self { ledger, outpost }
    }

    pub async fn run(self) -> Infallible {
        let mut failures = 0;
        loop {
            let Err(error) = self.look_up_all_due().await else {
                failures = 0;
                tokio::time::sleep(POLL_INTERVAL).await;
                continue;
            };
            if failures == 0 {
                tracing::warn!(%error, "cannot find out what became of deliveries");
            }
            tokio::time::sleep(RETRY_BACKOFF.delay(failures)).await;
            failures += 1;
        }
    }

    pub async fn look_up_all_due(&self) -> Result<(), StepError> {
        loop {
            let rows = self
                .ledger
                .store
                .webhooks_due(Step::Lookup, ROWS_PER_READ)
                .await?;
            let (has_more, repeatable) =
                (rows.len() == ROWS_PER_READ, self.repeatable(&rows).await?);
            let mut by_id = IndexMap::<&str, Vec<&Webhook>>::new();
            for row in &rows {
                by_id.entry(&row.key.id).or_default().push(row);
            }
            // The next read fills up what would be a short request.
            if has_more && by_id.len() > IDS_PER_LOOKUP {
                by_id.truncate(by_id.len() - by_id.len() % IDS_PER_LOOKUP);
            }
            for publishes in Vec::from_iter(by_id).chunks(IDS_PER_LOOKUP) {
                self.look_up(publishes, &repeatable).await?;
            }
            if !has_more {
                return Ok(());
            }
        }
    }

    async fn look_up(
        &self,
        publishes: &[(&str, Vec<&Webhook>)],
        repeatable: &Repeatable,
    ) -> Result<(), StepError> {
        let ids = Vec::from_iter(publishes.iter().map(|&(id, _)| id));
        let rows = publishes.iter().flat_map(|(_, rows)| rows);
        let logged = self
            .outpost
            .at(Priority::Background)
            .attempts_of(&ids)
            .await;
        let mut inputs = HashMap::new();
        match &logged {
            Ok(attempts) => inputs
                .extend(rows.map(|row| (row.key.clone(), repeatable.input_for(row, attempts)))),
            // Where Outpost goes on taking publishes and its log stays unreadable, retention still ends the wait.
            Err(_) => {
                let (taken_at, now) = (
                    self.ledger.relay.last_success_at().await?,
                    self.ledger.clock.now(),
                );
                let retry_at = now + RETRY_BACKOFF.first;
                inputs.extend(rows.map(|row| {
                    match self.ledger.rules.retention_ends_at(row) < taken_at.min(now) {
                        true => (row.key.clone(), repeatable.input_for(row, &[])),
                        false => (
                            row.key.clone(),
                            Input::Postponed(self.ledger.rules.next_lookup(retry_at)),
                        ),
                    }
                }));
            }
        }
        self.ledger.apply(inputs, &[]).await?;
        Ok(logged.map(drop)?)
    }

    async fn repeatable(&self, rows: &[Webhook]) -> Result<Repeatable, StoreError> {
        let Ledger {
            store,
            clock,
            rules,
            ..
        } = &*self.ledger;
        let is_overdue = |row: &Webhook| {
            row.state == WebhookState::HandedOver && rules.repeat_at(row) <= clock.now()
        };
        if !rows.iter().any(is_overdue) {
            return Ok(Repeatable {
                before: Timestamp::default(),
                oldest: None,
            });
        }
        Ok(Repeatable {
            before: store.attempted_through().await?,
            oldest: store.oldest_unattempted().await?.map(|row| row.key.id),
        })
    }
}

impl Repeatable {
    /// `attempts` are sorted by their ids.
    fn input_for(&self, row: &Webhook, attempts: &[Attempt]) -> Input {
        let first = attempts.partition_point(|one| one.event_id < row.key.id);
        let own = attempts[first..]
            .iter()
            .take_while(|one| one.event_id == row.key.id);
        Input::LookedUp {
            attempts: own.cloned().collect(),
            may_repeat: row.requested_at() < self.before
                || self.oldest.as_ref() == Some(&row.key.id),
        }
    }
}

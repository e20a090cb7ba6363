//! Work that concerns one event or one notice, before the ledger has it or after it has given it up.

mod gaps;
mod losses;
mod parked;

pub use gaps::Gap;
pub use losses::{Loss, LossCause};
pub use parked::Parked;
pub(super) use {
    gaps::owe as owe_gap, losses::insert as insert_losses, parked::insert as insert_parked,
};

use std::time::Duration;

use super::database::Durability;
use super::row::params;
use super::{Edit, Head, JobStore, Lane, Reason, Result, Subscription};
use crate::clock::Timestamp;
use crate::protocol::ids::Life;
use crate::protocol::{Position, Tenant};

/// Of a job whose subscription cannot be sent to. A refresh or a new catalog ends it sooner.
const WHILE_BLOCKED: Duration = Duration::from_mins(15);
/// No job waits longer than the retry window and this.
const MAX_PAUSE: Duration = Duration::from_mins(16);

impl JobStore {
    /// Makes due the jobs that were postponed by a clock which has since been set back.
    pub async fn bring_jobs_forward(&self, window: Duration) -> Result<()> {
        let (database, now) = (&self.shared.database, self.shared.clock.now());
        let horizon = now + window + MAX_PAUSE;
        let any = "SELECT due_at FROM parked_publishes WHERE due_at > ?1 \
                   UNION ALL SELECT due_at FROM webhooks WHERE step IS NOT NULL \
                       AND step IN ('lookup', 'retry', 'repeat', 'recovery') AND due_at > ?1 \
                   UNION ALL SELECT due_at FROM callbacks WHERE due_at > ?1 \
                   UNION ALL SELECT term FROM relay_state WHERE attempted_through > ?1 OR last_suspended_at > ?1 \
                   UNION ALL SELECT due_at FROM gaps WHERE due_at > ?1 LIMIT 1";
        if database.first::<()>(any, params![horizon]).await?.is_none() {
            return Ok(());
        }
        let mut transaction = database.begin(Durability::Deferred).await?;
        for sql in [
            "UPDATE parked_publishes SET due_at = ?1 WHERE due_at > ?2",
            "UPDATE webhooks SET due_at = ?1, requested_at = ?1, failed_at = ?1 WHERE step IS NOT NULL AND due_at > ?2",
            "UPDATE callbacks SET due_at = ?1 WHERE due_at > ?2",
            "UPDATE relay_state SET attempted_through = ?1 WHERE attempted_through > ?2",
            "UPDATE relay_state SET last_suspended_at = ?1 WHERE last_suspended_at > ?2",
            "UPDATE gaps SET due_at = ?1, first_lost_at = ?1, last_lost_at = ?1 WHERE due_at > ?2",
        ] {
            transaction.write(sql, params![now, horizon]);
        }
        transaction.commit().await
    }

    /// Those with a parked publish, a retry, a recovery or a gap. Probes and repeats take no turns.
    pub async fn tenants_with_jobs_due(&self, by: Timestamp) -> Result<Vec<Tenant>> {
        let sql = "SELECT tenant FROM parked_publishes WHERE due_at <= ?1 \
                   UNION SELECT tenant FROM callbacks WHERE due_at <= ?1 AND batch > 0 \
                   UNION SELECT tenant FROM subscriptions WHERE life IN \
                       (SELECT life FROM webhooks WHERE step IS NOT NULL AND step = 'retry' AND due_at <= ?1) \
                   UNION SELECT tenant FROM gaps WHERE due_at <= ?1 ORDER BY 1";
        self.shared.database.all(sql, params![by]).await
    }

    /// Postpones what is due in a lane that cannot be sent to, unless its subscription or the catalog has
    /// changed since `judged_at`.
    pub async fn postpone_jobs(&self, lane: &Lane, reason: Reason, judged_at: &Head) -> Result<()> {
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        let unchanged = "SELECT COUNT(*) FROM subscriptions, log_head WHERE life = ?1 AND revision <= ?2 AND catalog_revision = ?3";
        let values = params![
            lane.life_column(),
            judged_at.revision,
            judged_at.catalog_revision
        ];
        if transaction.one::<usize>(unchanged, values).await? == 0 {
            return Ok(());
        }
        let now = self.shared.clock.now();
        transaction.write(
            "UPDATE parked_publishes SET reason = ?3 WHERE tenant = ?1 AND life = ?2",
            lane.columns(params![reason.sentence()]),
        );
        for sql in [
            "UPDATE parked_publishes SET due_at = ?4 WHERE tenant = ?1 AND life = ?2 AND due_at <= ?3",
            "UPDATE callbacks SET due_at = ?4 WHERE tenant = ?1 AND life = ?2 AND due_at <= ?3",
            "UPDATE gaps SET due_at = ?4 WHERE tenant = ?1 AND life = ?2 AND due_at <= ?3",
        ] {
            transaction.write(sql, lane.columns(params![now, now + WHILE_BLOCKED]));
        }
        transaction.commit().await
    }

    /// For a new catalog, which may fit those that were blocked.
    pub async fn resume_jobs(&self) -> Result<()> {
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        for sql in [
            parked::MAKE_ALL_DUE,
            "UPDATE callbacks SET due_at = ?1 WHERE due_at > ?1",
            "UPDATE gaps SET due_at = ?1 WHERE due_at > ?1",
        ] {
            transaction.write(sql, params![self.shared.clock.now()]);
        }
        transaction.commit().await
    }
}

impl Edit {
    /// Puts the probe of each first in line, if it has missed webhooks.
    pub fn probe_now(&mut self, lives: impl IntoIterator<Item = Life>) {
        let sql = "UPDATE callbacks SET due_at = ?2 WHERE life = ?1 AND due_at IS NOT NULL";
        let each = lives
            .into_iter()
            .map(|life| params![life, Timestamp::default()]);
        self.transaction.write_each(sql, each.collect());
    }

    /// For a subscription whose destination is restored.
    pub fn resume_jobs(&mut self, row: &Subscription) {
        self.probe_now([row.life]);
        for sql in [
            "UPDATE parked_publishes SET due_at = ?3 WHERE tenant = ?1 AND life = ?2",
            "UPDATE gaps SET due_at = ?3 WHERE tenant = ?1 AND life = ?2",
        ] {
            let values = row.direct_lane().columns(params![self.shared.clock.now()]);
            self.transaction.write(sql, values);
        }
    }

    /// Drops the jobs for the events after `position`, which a replay will send anew.
    pub fn supersede_jobs(&mut self, row: &Subscription, position: Position) {
        self.transaction.write(
            "DELETE FROM parked_publishes WHERE tenant = ?1 AND life = ?2 AND position > ?3",
            row.direct_lane().columns(params![position]),
        );
        self.transaction.write(
            "UPDATE webhooks SET closes_as = 'superseded', cause = NULL, step = 'lookup', due_at = ?3 \
             WHERE life = ?1 AND position > ?2 AND step IS NOT NULL AND kind = 'event'",
            params![row.life, position, self.shared.clock.now()],
        );
    }

    /// For a subscription whose destination is deleted. Gives what it lost by a lapse, of what was parked.
    pub async fn drop_jobs(&mut self, row: &Subscription) -> Result<Vec<Loss>> {
        let (lane, now) = (row.direct_lane(), self.shared.clock.now());
        let key = || lane.columns(params![]);
        let delete =
            "DELETE FROM parked_publishes WHERE tenant = ?1 AND life = ?2 RETURNING position";
        let parked: Vec<Position> = self.transaction.all(delete, key()).await?;
        let lost = parked.into_iter().filter(|_| row.has_lapsed());
        let losses =
            Vec::from_iter(lost.map(|at| Loss::of_one(lane.clone(), at, LossCause::Lapsed)));
        insert_losses(&mut self.transaction, &losses, now);
        (self.transaction).write("DELETE FROM gaps WHERE tenant = ?1 AND life = ?2", key());
        self.transaction.write(
            "UPDATE webhooks SET step = 'lookup', due_at = ?2 WHERE life = ?1 AND step IS NOT NULL",
            params![row.life, now],
        );
        Ok(losses)
    }
}

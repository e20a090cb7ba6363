//! The webhooks that count against budgets, so that a new leader goes on with the same counts.

use super::columns::{columns, select};
use super::row::params;
use super::transaction::Transaction;
use super::{RelayStore, Result};
use crate::clock::Timestamp;
use crate::protocol::ids::{self, Life};
use crate::protocol::{Arguments, Position, Tenant};

/// Whose budget it is. It outlasts any one subscription or stream.
#[derive(Clone, Debug)]
pub struct BudgetKey {
    pub tenant: Tenant,
    /// A hash of the type's name and the arguments.
    pub interest: i64,
}

#[derive(Clone, Debug)]
pub struct WakeUp {
    pub key: BudgetKey,
    pub position: Position,
    pub accepted_at: Timestamp,
    pub counts_until: Timestamp,
}

columns!(BudgetKey { tenant, interest });
columns!(WakeUp {
    key,
    position,
    accepted_at,
    counts_until
});

impl BudgetKey {
    pub fn new(tenant: Tenant, name: &str, arguments: &Arguments) -> Self {
        let interest = ids::fingerprint(&[name.as_bytes(), arguments.to_json().as_bytes()]);
        Self { tenant, interest }
    }
}

impl RelayStore {
    /// Oldest first.
    pub async fn wake_ups(&self) -> Result<Vec<WakeUp>> {
        let sql = select!(WakeUp, "FROM wake_ups ORDER BY position");
        self.shared.database.all(sql, params![]).await
    }

    /// No event that has yet to have its turn was accepted before this.
    pub async fn all_turns_taken_before(&self) -> Result<Timestamp> {
        let sql = "SELECT accepted_at FROM events WHERE position > (SELECT MIN(position) FROM (SELECT position FROM relay_state \
                   UNION ALL SELECT MIN(position) FROM lanes UNION ALL SELECT MIN(position) - 1 FROM parked_publishes \
                   UNION ALL SELECT MIN(rewind_to) FROM subscriptions WHERE rewind_to IS NOT NULL) AS waiting) ORDER BY position LIMIT 1";
        let now = self.shared.clock.now();
        let oldest = self.shared.database.first(sql, params![]).await?;
        Ok(oldest.unwrap_or(now).min(now))
    }

    pub(super) async fn trim_wake_ups(&self) -> Result<()> {
        let sql = "DELETE FROM wake_ups WHERE (tenant, interest, position) IN \
                   (SELECT tenant, interest, position FROM wake_ups WHERE counts_until <= ?1 LIMIT ?2) RETURNING position";
        let cutoff = self.all_turns_taken_before().await?;
        self.shared
            .delete_in_steps(sql, cutoff.into())
            .await
            .map(drop)
    }
}

/// Each with the life that was woken, which may have been erased meanwhile.
pub(super) fn insert(transaction: &mut Transaction, wake_ups: &[(Life, WakeUp)]) {
    let sql = "INSERT INTO wake_ups (tenant, interest, position, accepted_at, counts_until) \
               SELECT tenant, CAST(?2 AS BIGINT), CAST(?3 AS BIGINT), CAST(?4 AS BIGINT), CAST(?5 AS BIGINT) FROM subscriptions \
               WHERE life = ?1 AND COALESCE(end_reason, '') <> 'erased' ON CONFLICT DO NOTHING";
    let columns = |(life, one): &(Life, WakeUp)| {
        params![
            *life,
            one.key.interest,
            one.position,
            one.accepted_at,
            one.counts_until
        ]
    };
    transaction.write_each(sql, wake_ups.iter().map(columns).collect());
}

//! How far the relay has come. Each event before its position was handed to Outpost for every lane,
//! and is in the ledger, unless that lane is behind or the publish is parked. So all that is stored in one step.

use tokio_util::sync::CancellationToken;

use super::columns::{Columns, insert};
use super::database::{Durability, Statement};
use super::jobs::{insert_losses, insert_parked};
use super::row::params;
use super::transaction::Transaction;
use super::{
    Behind, Lane, Loss, Parked, RelayStore, Result, Rewind, WakeUp, Webhook, ledger, wake_ups,
};
use crate::clock::Timestamp;
use crate::protocol::Position;
use crate::protocol::ids::Life;

/// The right to store checkpoints, until another relay claims it.
#[derive(Clone, Debug)]
pub struct RelayClaim {
    term: i64,
    /// A restored backup may have the same term, with other events at its positions.
    history: CancellationToken,
    pub position: Position,
    pub last_success_at: Timestamp,
}

/// What has changed since the last one.
#[derive(Debug, Default)]
pub struct Checkpoint {
    pub position: Position,
    /// When Outpost last took a publish that matched.
    pub last_success_at: Timestamp,
    pub behind: Vec<(Lane, Behind)>,
    pub caught_up: Vec<Lane>,
    /// Those that `behind` has taken over from their subscriptions' rows.
    pub rewinds: Vec<Rewind>,
    pub records: Records,
}

/// Where each event went that a lane or a parked publish is done with.
#[derive(Debug, Default)]
pub struct Records {
    pub webhooks: Vec<Webhook>,
    pub parked: Vec<Parked>,
    pub losses: Vec<Loss>,
    pub wake_ups: Vec<(Life, WakeUp)>,
}

impl Checkpoint {
    pub fn rows(&self) -> usize {
        self.behind.len() + self.caught_up.len() + self.rewinds.len() + self.records.rows()
    }
}

impl Records {
    pub fn rows(&self) -> usize {
        self.webhooks.len() + self.parked.len() + self.losses.len() + self.wake_ups.len()
    }

    pub(super) fn write(&self, transaction: &mut Transaction, now: Timestamp) {
        ledger::insert(transaction, &self.webhooks);
        insert_parked(transaction, &self.parked);
        insert_losses(transaction, &self.losses, now);
        wake_ups::insert(transaction, &self.wake_ups);
    }
}

impl RelayStore {
    pub async fn claim_relay(&self) -> Result<RelayClaim> {
        let mut transaction = self.shared.database.begin(Durability::Synced).await?;
        let claim = "UPDATE relay_state SET term = term + 1, outage = NULL RETURNING term, position, last_success_at";
        let (term, (position, last_success_at)) = transaction.one(claim, params![]).await?;
        transaction.commit().await?;
        Ok(RelayClaim {
            term,
            history: self.log.rollback_token(),
            position,
            last_success_at,
        })
    }

    pub async fn relay_position(&self) -> Result<Position> {
        self.shared
            .database
            .one("SELECT position FROM relay_state", params![])
            .await
    }

    /// As of the last checkpoint.
    pub async fn last_success_at(&self) -> Result<Timestamp> {
        let sql = "SELECT last_success_at FROM relay_state";
        self.shared.database.one(sql, params![]).await
    }

    /// False when the claim was taken over, or the store has gone back in time since.
    pub async fn checkpoint(&self, claim: &RelayClaim, checkpoint: &Checkpoint) -> Result<bool> {
        // The relay forgets rows once they are stored, and it outlives a crash of Postgres, though not of SQLite.
        let durability = if checkpoint.rows() > 0 && self.shared.database.is_shared() {
            Durability::Synced
        } else {
            Durability::Deferred
        };
        let mut transaction = self.shared.database.begin(durability).await?;
        let advance = "UPDATE relay_state SET position = ?2, last_success_at = ?3 WHERE term = ?1 RETURNING term";
        let values = params![claim.term, checkpoint.position, checkpoint.last_success_at];
        let advance = Statement::once(advance, values);
        let (_, [advanced]) = self.shared.hold_head(&mut transaction, [advance]).await?;
        if advanced.is_empty() || claim.history.is_cancelled() {
            return Ok(false);
        }
        let changed = checkpoint
            .behind
            .iter()
            .map(|(lane, _)| lane)
            .chain(&checkpoint.caught_up);
        let keys = changed.map(|lane| lane.columns(params![]));
        transaction.write_each(
            "DELETE FROM lanes WHERE tenant = ?1 AND life = ?2",
            keys.collect(),
        );
        let insert = insert!((Lane, Behind), "lanes");
        let rows = checkpoint
            .behind
            .iter()
            .map(|(lane, behind)| (lane, behind).values());
        transaction.write_each(insert, rows.collect());
        for rewind in &checkpoint.rewinds {
            // The revision stays, since only the relay reads this.
            let taken = "UPDATE subscriptions SET rewind_to = NULL WHERE life = ?1 AND rewind_to = ?2 AND replay_salt = ?3";
            transaction.write(taken, params![rewind.life, rewind.to, rewind.salt]);
        }
        checkpoint
            .records
            .write(&mut transaction, self.shared.clock.now());
        transaction.commit().await?;
        Ok(true)
    }
}

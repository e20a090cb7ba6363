//! How far the relay has come. Each event before its position was handed to Outpost for every lane,
//! unless that lane is behind or the publish is parked. So all three are stored in one step.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::database::{Durability, Statement};
use super::jobs::{insert_losses, insert_parked};
use super::row::params;
use super::watermark::{hold, note_handover};
use super::{Behind, Lane, Loss, Parked, Result, Rewind, Store};
use crate::clock::Timestamp;
use crate::protocol::Position;

/// The right to store checkpoints, until another relay claims it.
#[derive(Clone, Debug)]
pub struct RelayClaim {
    term: i64,
    /// A restored backup may have the same term, with other events at its positions.
    history: CancellationToken,
    pub position: Position,
    pub passed_at: Timestamp,
}

/// What has changed since the last one.
#[derive(Debug, Default)]
pub struct Checkpoint {
    pub position: Position,
    /// When Outpost last took a publish that matched.
    pub passed_at: Timestamp,
    pub behind: Vec<(Lane, Behind)>,
    pub caught_up: Vec<Lane>,
    /// The earlier position of each lane that has moved on.
    pub left: Vec<(Lane, Position)>,
    /// Those that `behind` has taken over from their subscriptions' rows.
    pub rewinds: Vec<Rewind>,
    pub parked: Vec<Parked>,
    pub losses: Vec<Loss>,
}

impl Checkpoint {
    pub fn has_rows(&self) -> bool {
        self.behind.len()
            + self.caught_up.len()
            + self.rewinds.len()
            + self.parked.len()
            + self.losses.len()
            > 0
    }
}

impl Store {
    pub async fn claim_relay(&self) -> Result<RelayClaim> {
        let mut transaction = self.shared.database.begin(Durability::Synced).await?;
        let claim = "UPDATE relay_state SET term = term + 1 RETURNING term, position, passed_at";
        let (term, (position, passed_at)) = transaction.one(claim, params![]).await?;
        transaction.commit().await?;
        Ok(RelayClaim {
            term,
            history: self.history(),
            position,
            passed_at,
        })
    }

    pub async fn relay_position(&self) -> Result<Position> {
        self.shared
            .database
            .one("SELECT position FROM relay_state", params![])
            .await
    }

    /// False when the claim was taken over, or the store has gone back in time since.
    pub async fn checkpoint(
        &self,
        claim: &RelayClaim,
        checkpoint: &Checkpoint,
        window: Duration,
    ) -> Result<bool> {
        // The relay forgets rows once they are stored, and it outlives a crash of Postgres.
        let durability = if checkpoint.has_rows() {
            Durability::Synced
        } else {
            Durability::Deferred
        };
        let mut transaction = self.shared.database.begin(durability).await?;
        let advance =
            "UPDATE relay_state SET position = ?2, passed_at = ?3 WHERE term = ?1 RETURNING term";
        let values = params![claim.term, checkpoint.position, checkpoint.passed_at];
        let advance = Statement::once(advance, values);
        let (_, advanced) = self.shared.hold_head(&mut transaction, advance).await?;
        if advanced.is_empty() || claim.history.is_cancelled() {
            return Ok(false);
        }
        let now = self.shared.clock.now();
        note_handover(&mut transaction, checkpoint.position, now, window);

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
        let insert = "INSERT INTO lanes (tenant, life, position, reason, reason_at, since) VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
        let rows = checkpoint
            .behind
            .iter()
            .map(|(lane, behind)| lane.columns(behind.columns()));
        transaction.write_each(insert, rows.collect());
        for (lane, position) in &checkpoint.left {
            hold(&mut transaction, lane.life_column(), *position, now, window);
        }
        for rewind in &checkpoint.rewinds {
            // The revision stays, since only the relay reads this.
            let taken = "UPDATE subscriptions SET rewind_to = NULL WHERE life = ?1 AND rewind_to = ?2 AND replay_salt = ?3";
            transaction.write(taken, params![rewind.life, rewind.to, rewind.salt]);
            hold(&mut transaction, rewind.life, rewind.to, now, window);
        }
        insert_parked(&mut transaction, &checkpoint.parked);
        insert_losses(&mut transaction, &checkpoint.losses, now);
        transaction.commit().await?;
        Ok(true)
    }
}

//! Revocations, blocks and rechecks, in one order. Every poll and stream consults them, so each replica keeps them in memory.
//!
//! All void what the hooks answered before. All but a recheck end subscriptions and hide events, and a block lasts.

mod index;
mod known;
mod selector;

pub use known::Revocations;
pub use selector::Selector;
pub use selector::members;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::columns::{Columns, columns, insert, select, sql};
use super::row::{Json, Word, params};
use super::{Edit, Head, Result, RevocationStore};
use crate::clock::Timestamp;
use crate::protocol::{EventsError, Position, ids};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[default]
    Revocation,
    Recheck,
    Block,
    /// The end of a block, which acts as a revocation.
    Lift,
}

#[derive(Debug, Default)]
pub struct Revocation {
    /// Counts from 1, as `Head::revocation` does.
    pub number: i64,
    /// The events up to here are hidden from those it selects.
    pub position: Position,
    pub revoked_at: Timestamp,
    pub selector: Selector,
    pub reason: String,
    /// The id of the block that it is or lifts.
    pub block: Option<String>,
    pub expires_at: Option<Timestamp>,
    /// It is about this one subscription, whatever its selector says.
    pub subscription: Option<String>,
    kind: Kind,
}

columns!(Revocation {
    number,
    position,
    revoked_at,
    selector,
    reason,
    block,
    expires_at,
    subscription,
    kind: Word
});
columns!(Selector {
    principal,
    claims: Json,
    name,
    arguments: Json
});

fn select_after() -> &'static str {
    select!(
        Revocation,
        "FROM revocations WHERE number > ?1 ORDER BY number"
    )
}

impl Revocation {
    pub fn is_recheck(&self) -> bool {
        self.kind == Kind::Recheck
    }

    pub fn blocks_subscription(&self, id: &str) -> bool {
        self.kind == Kind::Block && self.subscription.as_deref() == Some(id)
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expires_at.is_some_and(|end| end <= now)
    }

    pub fn error(&self) -> EventsError {
        EventsError::forbidden(&self.reason)
    }
}

impl RevocationStore {
    /// Reads them as of `head` or later.
    pub async fn consult<T>(&self, head: &Head, read: impl Fn(&Revocations) -> T) -> Result<T> {
        let (shared, mut wanted) = (&self.shared, head.revocation);
        // More than twice only if what is known was thrown away meanwhile.
        loop {
            let after = match &*shared.revocations.read() {
                known if known.through() >= wanted => return Ok(read(known)),
                known => known.through(),
            };
            let stored = self.log.head().await?.revocation;
            let newer = shared.database.all(select_after(), params![after]).await?;
            shared.revocations.write().add(after, newer, stored);
            wanted = wanted.min(stored);
        }
    }

    /// Those that are in force, newest first.
    pub async fn blocks(&self) -> Result<Vec<Arc<Revocation>>> {
        let (head, now) = (self.log.head().await?, self.shared.clock.now());
        let mut blocks = self.consult(&head, Revocations::blocks).await?;
        blocks.retain(|block| !block.has_expired(now));
        Ok(blocks)
    }

    /// False when there is no such block.
    pub async fn lift_block(&self, id: &str) -> Result<bool> {
        self.lift(id, Position::MAX).await
    }

    /// Each as of the moment that it expired.
    pub async fn lift_expired_blocks(&self) -> Result<()> {
        let (now, head) = (self.shared.clock.now(), self.log.head().await?);
        for block in self.consult(&head, Revocations::blocks).await? {
            if let (Some(id), Some(end)) = (&block.block, block.expires_at)
                && end <= now
            {
                let last_hidden = self.log.last_before(&head, head.floor, end).await?;
                // Otherwise the clock has been set back, and the log's times tell nothing.
                let last_hidden = Some(last_hidden.position).filter(|&last| last >= block.position);
                self.lift(id, last_hidden.unwrap_or(Position::MAX)).await?;
            }
        }
        Ok(())
    }

    async fn lift(&self, id: &str, hides_through: Position) -> Result<bool> {
        let mut edit = self.shared.edit().await?;
        let delete = sql!(
            "DELETE FROM revocations WHERE kind = 'block' AND block = ?1 RETURNING {}",
            Revocation::names()
        );
        let deleted = edit.transaction.all::<Revocation>(delete, params![id]);
        let Some(block) = deleted.await?.pop() else {
            return Ok(false);
        };
        edit.record(Revocation {
            kind: Kind::Lift,
            position: hides_through.min(edit.head.newest.position),
            ..block
        });
        edit.commit().await?;
        Ok(true)
    }
}

impl Edit {
    pub fn revoke(&mut self, selector: &Selector, reason: &str) {
        self.record(self.revocation(selector, reason));
    }

    /// Gives the block's id.
    pub fn block(
        &mut self,
        selector: &Selector,
        subscription: Option<&str>,
        reason: &str,
        expires_at: Option<Timestamp>,
    ) -> String {
        let id = format!("blk_{}", ids::random());
        self.record(Revocation {
            kind: Kind::Block,
            block: Some(id.clone()),
            subscription: subscription.map(str::to_owned),
            expires_at,
            ..self.revocation(selector, reason)
        });
        id
    }

    pub fn recheck(&mut self, principal: &str) {
        self.record(Revocation {
            kind: Kind::Recheck,
            selector: Selector::of_principal(principal),
            ..Revocation::default()
        });
    }

    fn revocation(&self, selector: &Selector, reason: &str) -> Revocation {
        Revocation {
            position: self.head.newest.position,
            selector: selector.clone(),
            reason: reason.to_owned(),
            ..Revocation::default()
        }
    }

    /// Under the next number.
    fn record(&mut self, revocation: Revocation) {
        self.head.revocation += 1;
        let numbered = Revocation {
            number: self.head.revocation,
            revoked_at: self.shared.clock.now(),
            ..revocation
        };
        (self.transaction).write(insert!(Revocation, "revocations"), numbered.values());
    }

    /// Of every kind.
    pub async fn revocations_after(&mut self, number: i64) -> Result<Vec<Revocation>> {
        if self.head.revocation == number {
            return Ok(Vec::new());
        }
        (self.transaction.all(select_after(), params![number])).await
    }
}

//! The row of one life of a webhook subscription.

use serde::{Deserialize, Serialize};
use url::Url;

use super::columns::columns;
use super::row::{Json, JsonOrNull, Word};
use super::{EndReason, Lane};
use crate::catalog::AllowedSources;
use crate::clock::Timestamp;
use crate::protocol::ids::{self, Life};
use crate::protocol::{Arguments, Dialect, Identity, Position, RpcError, Tenant};

#[derive(Clone, Debug, PartialEq)]
pub struct Subscription {
    pub life: Life,
    pub id: String,
    pub tenant: Tenant,
    /// As of the newest refresh or recheck.
    pub identity: Identity,
    pub name: String,
    pub arguments: Arguments,
    /// Of the payload schema that it was made under.
    pub payload_hash: String,
    pub url: Url,
    pub dialect: Dialect,
    /// What its client calls itself.
    pub client: Option<String>,
    /// The events up to here go by its tenant's shared lane, and later ones by its direct lane.
    pub shares_through: Position,
    pub destination_id: String,
    pub stage: Stage,
    pub stage_at: Timestamp,
    pub created_at: Timestamp,
    /// When the callback last answered a challenge.
    pub verified_at: Timestamp,
    /// When we received its newest refresh, and the request that brought its secret.
    pub refreshed_at: Timestamp,
    pub secret_at: Timestamp,
    pub expires_at: Timestamp,
    /// The relay owes it the events after this.
    pub start_position: Position,
    /// Its watermark is never before this: its start, or where its replay began.
    pub floor_position: Position,
    /// A revocation hides the derived events whose oldest source is up to here. 0 for a type that is published.
    pub hidden_through: Position,
    /// As of the newest refresh or recheck.
    pub allowed_sources: AllowedSources,
    pub replay: Replay,
    /// Asks the relay to take its direct lane back to here. The relay clears it.
    pub rewind_to: Option<Position>,
    /// What Outpost holds. Each is cleared before a write and set after it, so `None` means "write again".
    pub secret_hash: Option<String>,
    pub filter_hash: Option<String>,
    pub end_reason: Option<EndReason>,
    pub termination: Option<Termination>,
    pub revision: i64,
}

/// A subscription's newest replay. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Replay {
    /// Makes the ids of the events up to `through` new, or Outpost would drop them as repeats.
    pub salt: i64,
    pub through: Position,
    /// In format 1 live events ran beside a replay. Those from `through` up to here were handed over then.
    pub skips_through: Position,
}

/// A `rewind_to`, told from a later one to the same position by its replay's salt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rewind {
    pub life: Life,
    pub to: Position,
    pub salt: i64,
}

/// A life only moves down this list, except between `Active` and `Suspended`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// Recorded, but Outpost has not confirmed the destination.
    Pending,
    Active,
    /// Outpost disabled or lost the destination. Events wait for the next refresh, which brings the secret.
    Suspended,
    /// Over, but the destination may still exist.
    Ended,
    /// A tombstone: the destination was deleted.
    Deleted,
}

/// A `terminated` envelope on its way through a second destination.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Termination {
    Due(RpcError),
    Sent,
}

impl Stage {
    /// Confirmed and not ended, though its grant may have run out.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Active | Self::Suspended)
    }

    pub fn is_over(self) -> bool {
        matches!(self, Self::Ended | Self::Deleted)
    }
}

impl Replay {
    pub fn salt_at(&self, position: Position) -> i64 {
        if position <= self.through {
            self.salt
        } else {
            0
        }
    }
}

impl Subscription {
    /// The `shares_through` of one that has not left the shared lane.
    pub const STILL_SHARING: Position = Position::MAX;

    pub fn direct_lane(&self) -> Lane {
        Lane::Direct {
            tenant: self.tenant.clone(),
            life: self.life,
        }
    }

    /// Whether the event at `position` was or will be offered to it in the shared lane.
    pub fn shares(&self, position: Position) -> bool {
        position <= self.shares_through
    }

    /// Has the events after `after` and up to `through` sent anew.
    pub fn ask_for_replay(&mut self, after: Position, through: Position) {
        self.replay = Replay {
            salt: crate::host::random_range(1..i64::MAX),
            through,
            skips_through: Position::START,
        };
        self.rewind_to = Some(self.rewind_to.map_or(after, |earlier| earlier.min(after)));
    }

    pub fn has_lapsed(&self) -> bool {
        self.end_reason == Some(EndReason::Lapsed)
    }

    /// When and why it ended. A tombstone tells only when its destination went, which may be a little later.
    pub fn ending(&self, now: Timestamp) -> Option<(Timestamp, EndReason)> {
        match self.end_reason {
            Some(reason) => Some((self.stage_at.min(self.expires_at), reason)),
            None => (self.expires_at <= now).then_some((self.expires_at, EndReason::Lapsed)),
        }
    }

    /// Ends it if its grant has run out.
    pub fn end_if_lapsed(&mut self, now: Timestamp) {
        if self.stage.is_open() && !self.is_live(now) {
            self.end(EndReason::Lapsed, now);
        }
    }

    pub fn is_live(&self, now: Timestamp) -> bool {
        self.stage.is_open() && self.expires_at > now
    }

    pub fn enter(&mut self, stage: Stage, now: Timestamp) {
        self.stage = stage;
        self.stage_at = now;
    }

    pub fn suspend(&mut self, now: Timestamp) {
        if self.stage == Stage::Active {
            self.enter(Stage::Suspended, now);
        }
    }

    /// Ends it without a word to the subscriber, unless it is over already.
    pub fn end(&mut self, reason: EndReason, now: Timestamp) {
        if !self.stage.is_over() {
            self.enter(Stage::Ended, now);
            self.end_reason = Some(reason);
        }
    }

    /// Ends it, and has a subscriber that can hear `terminated` told why.
    pub fn terminate(&mut self, reason: EndReason, error: RpcError, now: Timestamp) {
        if self.is_live(now) && self.dialect == Dialect::Final {
            self.termination = Some(Termination::Due(error));
        }
        self.end(reason, now);
    }

    pub fn termination_destination_id(&self) -> String {
        ids::termination_destination(&self.id, self.life)
    }
}

columns!(Subscription {
    life,
    id,
    tenant,
    identity,
    name,
    arguments: Json,
    payload_hash,
    url,
    dialect: Word,
    client,
    shares_through,
    destination_id,
    stage: Word,
    stage_at,
    created_at,
    verified_at,
    refreshed_at,
    secret_at,
    expires_at,
    start_position,
    floor_position,
    hidden_through,
    allowed_sources: JsonOrNull,
    replay as "replay_",
    rewind_to,
    secret_hash,
    filter_hash,
    end_reason: Word,
    termination: JsonOrNull,
    revision,
});
columns!(Identity {
    principal,
    claims: Json,
    application_claims: Json,
    entrance: Word
});
columns!(Replay {
    salt,
    through,
    skips_through
});

macro_rules! select_subscriptions {
    ($rest:literal) => {
        $crate::store::columns::select!(Subscription, concat!("FROM subscriptions ", $rest))
    };
}
pub(super) use select_subscriptions;

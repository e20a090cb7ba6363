use std::sync::Arc;

use parking_lot::Mutex;

use crate::catalog::{Budget, Catalog, Released, Selection};
use crate::clock::Timestamp;
use crate::destinations::Route;
use crate::protocol::ids::{self, Life};
use crate::protocol::{Cursor, Dialect, Event, Position, Tenant};
use crate::store::{Lane, Reason, Replay, Stage, Subscription};
use crate::waking::WakeLimits;

/// What the relay keeps in memory of a subscription.
pub struct Recipient {
    pub life: Life,
    /// The index numbers its recipients as they come. A changed row, or a reload that affects it, makes a new one.
    pub(super) serial: u64,
    pub tenant: Tenant,
    pub name: Box<str>,
    pub destination_id: Box<str>,
    pub dialect: Dialect,
    pub stage: Stage,
    pub refreshed_at: Timestamp,
    pub expires_at: Timestamp,
    pub has_lapsed: bool,
    pub floor_position: Position,
    shares_through: Position,
    /// These two as in [`Route`].
    pub selection: Option<Selection>,
    pub can_share: bool,
    pub needs_new_filter: bool,
    pub limits: Option<Box<WakeLimits>>,
    /// The last one read, and when. A changed row is a new recipient, which starts without one. Boxed, since most have none.
    pub watermark: Mutex<Option<Box<(Cursor, Timestamp)>>>,
    replay: Replay,
}

impl Recipient {
    pub fn new(row: Subscription, catalog: &Catalog, usual_budget: Option<Budget>) -> Self {
        let (route, tenant) = (Route::of(&row, catalog), row.tenant.clone());
        let limits = |event_type| {
            WakeLimits::of(event_type, usual_budget, || tenant.clone(), &row.arguments)
        };
        Self {
            limits: catalog
                .get(&row.name)
                .ok()
                .map(AsRef::as_ref)
                .and_then(limits),
            needs_new_filter: route.needs_new_filter(&row),
            has_lapsed: row.has_lapsed(),
            selection: route.selection,
            can_share: route.can_share,
            life: row.life,
            serial: 0,
            tenant,
            name: row.name.into(),
            destination_id: row.destination_id.into(),
            dialect: row.dialect,
            stage: row.stage,
            refreshed_at: row.refreshed_at,
            floor_position: row.floor_position,
            shares_through: row.shares_through,
            expires_at: row.expires_at,
            replay: row.replay,
            watermark: Mutex::default(),
        }
    }

    pub fn direct_lane(&self) -> Lane {
        Lane::Direct {
            tenant: self.tenant.clone(),
            life: self.life,
        }
    }

    pub fn shared_lane(&self) -> Lane {
        Lane::Shared {
            tenant: self.tenant.clone(),
        }
    }

    /// Whether the event at `position` goes to it by the shared lane.
    pub fn shares(&self, position: Position) -> bool {
        position <= self.shares_through
    }

    /// One that has lapsed is still owed the events of its time, so that they can be recorded as lost.
    /// A grant that only seems to have run out is not judged here: a refresh may be on its way to us.
    pub fn is_owed(&self, event: &Event) -> bool {
        let Replay {
            through,
            skips_through,
            ..
        } = self.replay;
        let was_handed_over = through < event.position && event.position <= skips_through;
        self.floor_position < event.position && !was_handed_over && self.may_select(event)
    }

    /// Without a selection it cannot be known yet, so the answer is yes.
    pub fn may_select(&self, event: &Event) -> bool {
        (self.stage.is_open() || (self.has_lapsed && event.accepted_at < self.expires_at))
            && *self.name == event.name
            && self.selection.as_ref().is_none_or(|one| one.is_owed(event))
    }

    pub fn release(&self, event: &Arc<Event>) -> Option<Released> {
        self.selection.as_ref()?.release(event).ok()
    }

    pub fn seems_lapsed(&self, now: Timestamp) -> bool {
        self.stage.is_open() && self.expires_at <= now
    }

    /// Why nothing can be sent to it for now.
    pub fn blocked_by(&self) -> Option<Reason> {
        match (&self.selection, self.stage) {
            (_, Stage::Ended | Stage::Deleted) => None,
            (None, _) => Some(Reason::CatalogMismatch),
            (_, Stage::Suspended) => Some(Reason::Suspended),
            _ => None,
        }
    }

    /// Whether a publish could name it without a repair.
    pub fn is_ready(&self, now: Timestamp) -> bool {
        self.stage == Stage::Active && !self.seems_lapsed(now) && !self.needs_new_filter
    }

    /// The `webhook-id` of the event in its direct lane.
    pub fn direct_id(&self, event: &Event) -> String {
        ids::direct_publish(&event.nonce, self.life, self.replay.salt_at(event.position))
    }
}

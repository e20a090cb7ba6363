use std::sync::Arc;

use parking_lot::Mutex;

use crate::catalog::{Catalog, Selection};
use crate::clock::Timestamp;
use crate::protocol::ids::Life;
use crate::protocol::{Cursor, Dialect, Event, Position};
use crate::store::{Stage, Subscription};
use crate::subscriptions::Route;

/// What the relay keeps in memory of a subscription that has a destination.
pub struct Member {
    pub life: Life,
    pub revision: i64,
    pub tenant: Arc<str>,
    pub name: Box<str>,
    pub destination_id: Box<str>,
    pub dialect: Dialect,
    pub stage: Stage,
    pub stage_at: Timestamp,
    pub floor_position: Position,
    /// The lane that it began in. A later catalog may have moved it out.
    pub began_shared: bool,
    /// As in [`Route`].
    pub selection: Option<Selection>,
    pub shared_since: Option<Timestamp>,
    /// The last one read, and when. A changed row is a new member, which starts without one.
    pub watermark: Mutex<Option<(Cursor, Timestamp)>>,
    start_position: Position,
    expires_at: Timestamp,
    needs_new_filter: bool,
}

impl Member {
    pub fn new(row: Subscription, catalog: &Catalog) -> Self {
        let route = Route::of(&row, catalog);
        Self {
            needs_new_filter: route.needs_new_filter(&row),
            selection: route.selection,
            shared_since: route.shared_since,
            began_shared: row.shared_since.is_some(),
            life: row.life,
            revision: row.revision,
            tenant: row.tenant.into(),
            name: row.name.into(),
            destination_id: row.destination_id.into(),
            dialect: row.dialect,
            stage: row.stage,
            stage_at: row.stage_at,
            floor_position: row.floor_position,
            start_position: row.start_position,
            expires_at: row.expires_at,
            watermark: Mutex::default(),
        }
    }

    /// A grant that seems to have run out is not judged here: a refresh may be on its way to us.
    pub fn is_owed(&self, event: &Event) -> bool {
        self.start_position < event.position && self.may_select(event)
    }

    /// Without a selection it cannot be known yet, so the answer is yes.
    pub fn may_select(&self, event: &Event) -> bool {
        self.stage.is_open()
            && *self.name == event.name
            && self.selection.as_ref().is_none_or(|one| one.admits(event))
    }

    /// Whether its destination might take a publish that it should not.
    pub fn is_unsettled(&self, now: Timestamp) -> bool {
        self.stage == Stage::Ended || self.needs_new_filter || self.expires_at <= now
    }

    /// Why nothing can be sent to it for now.
    pub fn hindrance(&self) -> Option<&'static str> {
        match (&self.selection, self.stage) {
            (None, _) => Some("the catalog does not fit the subscription"),
            (_, Stage::Suspended) => Some("the destination is disabled or gone, until a refresh"),
            _ => None,
        }
    }
}

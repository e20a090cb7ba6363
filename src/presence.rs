//! Who streams from this replica, and who polled it lately.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use crate::clock::Timestamp;
use crate::protocol::{Arguments, Identity, Tenant};

pub const POLLER_LISTED_FOR: Duration = Duration::from_hours(1);
/// Past this many, some are forgotten at random.
const MAX_POLLERS: usize = 10_000;

#[derive(Default)]
pub struct Presence {
    streams: Mutex<Streams>,
    /// By principal, event type and the claims that audiences read, so that one who varies its arguments takes one place.
    pollers: Mutex<IndexMap<PollerKey, Visitor>>,
}

pub type PollerKey = (Option<Arc<str>>, String, Map<String, Value>);

#[derive(Default)]
struct Streams {
    open: HashMap<u64, (Visitor, CancellationToken)>,
    last_id: u64,
}

/// A caller who reads the log itself.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Visitor {
    /// Null for an anonymous caller.
    #[schema(value_type = Option<String>)]
    pub principal: Option<Arc<str>>,
    pub name: String,
    #[schema(value_type = Object)]
    pub arguments: Arguments,
    /// What its client calls itself.
    pub client: Option<String>,
    /// When a stream was opened, or the time of the last poll.
    #[schema(value_type = String, format = DateTime)]
    pub seen_at: Timestamp,
    #[serde(skip)]
    pub identity: Arc<Identity>,
    /// Grows with each change that other replicas should hear of.
    #[serde(skip)]
    pub version: usize,
}

/// A stream's place in the list, given up on drop.
pub struct Listed {
    presence: Arc<Presence>,
    id: u64,
}

impl Presence {
    /// `stop` is cancelled if its principal is erased.
    pub fn list_stream(self: &Arc<Self>, visitor: Visitor, stop: CancellationToken) -> Listed {
        let mut streams = self.streams.lock();
        streams.last_id += 1;
        let (presence, id) = (self.clone(), streams.last_id);
        streams.open.insert(id, (visitor, stop));
        Listed { presence, id }
    }

    pub fn note_poll(&self, mut visitor: Visitor, claims: Map<String, Value>) {
        let key = (visitor.principal.clone(), visitor.name.clone(), claims);
        let mut pollers = self.pollers.lock();
        visitor.version = match pollers.get(&key) {
            Some(last) => last.version + usize::from(!last.is_like(&visitor)),
            None if pollers.len() == MAX_POLLERS => {
                pollers.swap_remove_index(crate::host::random_range(..MAX_POLLERS));
                0
            }
            None => 0,
        };
        pollers.insert(key, visitor);
    }

    pub fn count_streams(&self) -> usize {
        self.streams.lock().open.len()
    }

    /// With a number that tells it from the others.
    pub fn each_stream(&self, mut visit: impl FnMut(u64, &Visitor)) {
        for (&id, (visitor, _)) in &self.streams.lock().open {
            visit(id, visitor);
        }
    }

    pub fn each_poller(&self, now: Timestamp, mut visit: impl FnMut(&PollerKey, &Visitor)) {
        let mut pollers = self.pollers.lock();
        pollers.retain(|_, one| now.age_of(one.seen_at) < POLLER_LISTED_FOR);
        pollers.iter().for_each(|(key, one)| visit(key, one));
    }

    pub fn forget_pollers(&self) {
        self.pollers.lock().clear();
    }

    /// Also stops the tenant's streams.
    pub fn forget(&self, tenant: &Tenant) {
        let is_its = |one: &Visitor| one.identity.is_of_tenant(tenant);
        self.pollers.lock().retain(|_, one| !is_its(one));
        let mut streams = self.streams.lock();
        for (_, (_, stop)) in streams.open.extract_if(|_, (one, _)| is_its(one)) {
            stop.cancel();
        }
    }
}

impl Visitor {
    /// To the minute, or every poll would be written to a shared store.
    fn is_like(&self, other: &Self) -> bool {
        self.seen_at.whole_minute() == other.seen_at.whole_minute()
            && (&self.arguments, &self.client) == (&other.arguments, &other.client)
            && (Arc::ptr_eq(&self.identity, &other.identity) || self.identity == other.identity)
    }
}

impl Listed {
    pub fn is_forgotten(&self) -> bool {
        !self.presence.streams.lock().open.contains_key(&self.id)
    }

    pub fn set_identity(&self, identity: &Arc<Identity>) {
        if let Some((visitor, _)) = self.presence.streams.lock().open.get_mut(&self.id) {
            visitor.version += usize::from(visitor.identity != *identity);
            visitor.identity = identity.clone();
        }
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.presence.streams.lock().open.remove(&self.id);
    }
}

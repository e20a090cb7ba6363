//! Who streams from this replica, and who polled it lately. The store knows nothing of either.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;

use crate::clock::Timestamp;
use crate::protocol::{Arguments, ids};

const LATELY: Duration = Duration::from_hours(1);
/// Past this many, some are forgotten at random.
const MOST_POLLERS: usize = 10_000;

#[derive(Default)]
pub struct Presence {
    streams: Mutex<Streams>,
    /// By principal and event type, so that one who varies its arguments takes one place.
    pollers: Mutex<IndexMap<PollerKey, Visitor>>,
}

type PollerKey = (Option<Arc<str>>, String);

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

    pub fn note_poll(&self, visitor: Visitor) {
        let key = (visitor.principal.clone(), visitor.name.clone());
        let mut pollers = self.pollers.lock();
        if pollers.len() == MOST_POLLERS && !pollers.contains_key(&key) {
            pollers.swap_remove_index(crate::host::random_range(..MOST_POLLERS));
        }
        pollers.insert(key, visitor);
    }

    pub fn count_streams(&self) -> usize {
        self.streams.lock().open.len()
    }

    /// The newest first.
    pub fn streams(&self, is_wanted: impl Fn(&Visitor) -> bool, most: usize) -> Vec<Visitor> {
        let streams = self.streams.lock();
        let all = streams.open.values().map(|(visitor, _)| visitor);
        newest(all.filter(|one| is_wanted(one)), most)
    }

    /// The latest first.
    pub fn pollers(
        &self,
        is_wanted: impl Fn(&Visitor) -> bool,
        most: usize,
        now: Timestamp,
    ) -> Vec<Visitor> {
        let mut pollers = self.pollers.lock();
        pollers.retain(|_, one| now.since(one.seen_at) < LATELY);
        newest(pollers.values().filter(|one| is_wanted(one)), most)
    }

    /// Also stops the tenant's streams.
    pub fn forget(&self, tenant: &str) {
        let is_its = |one: &Visitor| {
            (one.principal.as_deref()).is_some_and(|who| ids::tenant(who) == tenant)
        };
        self.pollers.lock().retain(|_, one| !is_its(one));
        let mut streams = self.streams.lock();
        for (_, (_, stop)) in streams.open.extract_if(|_, (one, _)| is_its(one)) {
            stop.cancel();
        }
    }
}

impl Listed {
    pub fn is_forgotten(&self) -> bool {
        !self.presence.streams.lock().open.contains_key(&self.id)
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.presence.streams.lock().open.remove(&self.id);
    }
}

fn newest<'a>(visitors: impl Iterator<Item = &'a Visitor>, most: usize) -> Vec<Visitor> {
    let mut visitors = Vec::from_iter(visitors);
    visitors.sort_by_key(|one| Reverse(one.seen_at));
    visitors.into_iter().take(most).cloned().collect()
}

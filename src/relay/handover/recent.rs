//! Which events the newest publishes were of. Outpost's attempts name only a publish's id.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use parking_lot::Mutex;

use crate::protocol::Position;

/// Two megabytes. An older id is found by reading the log.
const REMEMBERED: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct Sent {
    pub position: Position,
    pub data_hash: Option<i64>,
}

pub struct RecentPublishes {
    state: Mutex<(VecDeque<(u64, Sent)>, Instant)>,
    hasher: RandomState,
}

impl RecentPublishes {
    pub fn new() -> Self {
        Self {
            state: Mutex::new((VecDeque::new(), Instant::now())),
            hasher: RandomState::new(),
        }
    }

    pub fn add(&self, id: &str, sent: Sent) {
        let hash = self.hasher.hash_one(id);
        let (publishes, last_at) = &mut *self.state.lock();
        if publishes.len() == REMEMBERED {
            publishes.pop_front();
        }
        publishes.push_back((hash, sent));
        *last_at = Instant::now();
    }

    /// When the newest was sent, or else this term began.
    pub fn last_at(&self) -> Instant {
        self.state.lock().1
    }

    pub fn find<'a>(&self, ids: impl Iterator<Item = &'a str>) -> HashMap<&'a str, Sent> {
        let mut wanted: HashMap<u64, &str> = ids.map(|id| (self.hasher.hash_one(id), id)).collect();
        let mut found = HashMap::new();
        for (hash, sent) in self.state.lock().0.iter().rev() {
            if wanted.is_empty() {
                break;
            }
            found.extend(wanted.remove(hash).map(|id| (id, *sent)));
        }
        found
    }
}

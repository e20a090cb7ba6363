use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::Instant;

const WINDOW: Duration = Duration::from_secs(3600);
/// Bounds memory under sustained load, at the price of a shorter window.
const CAPACITY: usize = 2_000_000;

/// The keys first seen within the last hour.
#[derive(Default)]
pub struct RecentKeys {
    keys: HashSet<Arc<str>>,
    oldest_first: VecDeque<(Instant, Arc<str>)>,
}

impl RecentKeys {
    pub fn contains(&mut self, key: &str) -> bool {
        while let Some((seen, oldest)) = self.oldest_first.front()
            && (seen.elapsed() >= WINDOW || self.keys.len() > CAPACITY)
        {
            self.keys.remove(oldest);
            self.oldest_first.pop_front();
        }
        self.keys.contains(key)
    }

    /// Whether the key is new. Seeing it again does not extend its hour.
    pub fn insert(&mut self, key: &str) -> bool {
        if self.contains(key) {
            return false;
        }
        let key = Arc::<str>::from(key);
        self.oldest_first.push_back((Instant::now(), key.clone()));
        self.keys.insert(key)
    }
}

/// Work that is done once per key.
#[derive(Default)]
pub struct Idempotency {
    pub done: Mutex<RecentKeys>,
    in_flight: Mutex<HashSet<String>>,
}

impl Idempotency {
    /// `None` while someone else holds the key.
    pub fn claim(&self, key: &str) -> Option<Claim<'_>> {
        let free = self.in_flight.lock().insert(key.into());
        free.then(|| Claim {
            owner: self,
            key: key.into(),
        })
    }
}

pub struct Claim<'a> {
    owner: &'a Idempotency,
    key: String,
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.owner.in_flight.lock().remove(&self.key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_key_is_forgotten_an_hour_after_it_was_first_seen() {
        let mut keys = RecentKeys::default();
        assert!(keys.insert("evt_1"));
        tokio::time::advance(WINDOW - Duration::from_secs(1)).await;
        assert!(!keys.insert("evt_1"));
        tokio::time::advance(Duration::from_secs(1)).await;
        assert!(keys.insert("evt_1"));
    }
}

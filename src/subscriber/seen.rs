//! The most recent ids, to drop repeats in bounded memory.

use std::collections::{HashSet, VecDeque};

use sha2::{Digest, Sha256};

const CAPACITY: usize = 50_000;

/// Holds hashes, because the sender chooses how long an id is.
#[derive(Default)]
pub struct Seen {
    hashes: HashSet<[u8; 32]>,
    oldest_first: VecDeque<[u8; 32]>,
}

impl Seen {
    /// Remembers `id`, and says whether it is new.
    pub fn insert(&mut self, id: impl AsRef<[u8]>) -> bool {
        let hash = Sha256::digest(id).into();
        if !self.hashes.insert(hash) {
            return false;
        }
        self.oldest_first.push_back(hash);
        if self.oldest_first.len() > CAPACITY
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.hashes.remove(&oldest);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_oldest_id_is_forgotten() {
        let mut seen = Seen::default();
        assert!((0..=CAPACITY).all(|id| seen.insert(id.to_string())));
        assert_eq!(seen.hashes.len(), CAPACITY);
        assert!(!seen.insert("1"));
        assert!(seen.insert("0"));
    }
}

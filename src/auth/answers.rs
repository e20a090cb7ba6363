//! Answers of the application's hooks, remembered for a minute.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::clock::Timestamp;

pub const ANSWER_LASTS: Duration = Duration::from_mins(1);
const MAX_ANSWERS: usize = 20_000;

#[derive(Clone)]
pub struct Answer<T> {
    pub value: T,
    pub asked_at: Timestamp,
    /// The newest revocation when the hook was asked. A later one that applies voids the answer.
    pub revocation: i64,
}

/// Keyed by a hash of the question, which may hold a token.
pub struct Answers<T>(Mutex<HashMap<[u8; 32], Answer<T>>>);

impl<T: Clone> Answers<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get(&self, question: &[u8], now: Timestamp) -> Option<Answer<T>> {
        let key: [u8; 32] = Sha256::digest(question).into();
        self.0
            .lock()
            .get(&key)
            .filter(|answer| now.since(answer.asked_at) < ANSWER_LASTS)
            .cloned()
    }

    pub fn put(&self, question: &[u8], answer: Answer<T>) {
        let mut answers = self.0.lock();
        // Forgetting costs only another question, and no flood of them can make this grow.
        if answers.len() >= MAX_ANSWERS {
            answers.clear();
        }
        answers.insert(Sha256::digest(question).into(), answer);
    }
}

//! Answers of the application's hooks and of the identity provider, remembered for a minute.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::{Mutex, MutexGuard};
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::clock::Timestamp;
use crate::protocol::Identity;
use crate::store::LogStore;

pub const ANSWER_LASTS: Duration = Duration::from_mins(1);
const MAX_BYTES: usize = 32 * 1024 * 1024;
/// What an entry takes besides its value.
const ENTRY_BYTES: usize = 256;

/// A hash, since a question may hold a token.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Question([u8; 32]);

#[derive(Clone)]
pub struct Answer<T> {
    pub value: T,
    /// About how much memory the value takes.
    pub bytes: usize,
    pub asked_at: Timestamp,
    /// The newest revocation or recheck when the hook was asked. A later one that applies voids the answer.
    pub revocation: i64,
}

/// `None` when the hook gave no answer.
type Call<T> = Arc<OnceCell<Option<Answer<T>>>>;

pub struct Answers<T> {
    cache: Mutex<Cache<T>>,
    /// Also by the newest revocation, so that whoever comes after one never joins a call from before it.
    calls: Mutex<HashMap<(Question, i64), Call<T>>>,
    rollback_token: Box<dyn Fn() -> CancellationToken + Send + Sync>,
}

struct Cache<T> {
    answers: IndexMap<Question, Answer<T>>,
    bytes: usize,
    /// A store that has gone back in time gives the same numbers to other revocations.
    history: CancellationToken,
}

/// Takes a call off the list when a caller is done with it, or hangs up.
struct Joined<'a, T> {
    answers: &'a Answers<T>,
    key: (Question, i64),
    call: Call<T>,
}

/// Parsed JSON takes several times its text.
pub fn bytes_of(identity: &Identity) -> usize {
    serde_json::to_vec(identity).map_or(0, |text| text.len() * 4)
}

impl Question {
    pub fn new(text: &[u8]) -> Self {
        Self(Sha256::digest(text).into())
    }
}

impl<T> Answer<T> {
    fn is_fresh(&self, now: Timestamp) -> bool {
        now.age_of(self.asked_at) < ANSWER_LASTS
    }
}

impl<T: Clone> Answers<T> {
    pub fn within(log: &LogStore) -> Self {
        let log = log.clone();
        Self::new(move || log.rollback_token())
    }

    fn new(rollback_token: impl Fn() -> CancellationToken + Send + Sync + 'static) -> Self {
        Self {
            cache: Mutex::new(Cache::new(rollback_token())),
            calls: Mutex::default(),
            rollback_token: Box::new(rollback_token),
        }
    }

    fn cache(&self) -> MutexGuard<'_, Cache<T>> {
        let mut cache = self.cache.lock();
        if cache.history.is_cancelled() {
            *cache = Cache::new((self.rollback_token)());
        }
        cache
    }

    pub fn get(&self, question: Question, now: Timestamp) -> Option<Answer<T>> {
        let cache = self.cache();
        let answer = cache.answers.get(&question);
        answer.filter(|answer| answer.is_fresh(now)).cloned()
    }

    pub fn forget_if(&self, is_unwanted: impl Fn(&T) -> bool) {
        let mut cache = self.cache();
        for index in (0..cache.answers.len()).rev() {
            if is_unwanted(&cache.answers[index].value) {
                cache.forget(index);
            }
        }
    }

    /// Keeps what `call` gives. It is not run if an equal one is under way or has just ended.
    pub async fn ask_together(
        &self,
        question: Question,
        revocation: i64,
        now: Timestamp,
        call: impl Future<Output = Option<Answer<T>>>,
    ) -> Option<Answer<T>> {
        let key = (question, revocation);
        let joined = Joined {
            call: self.calls.lock().entry(key).or_default().clone(),
            answers: self,
            key,
        };
        let outcome = joined.call.get_or_init(async || {
            // Callers wait for the store between their own `get` and this.
            match self.get(question, now) {
                Some(answer) if answer.revocation == revocation => Some(answer),
                _ => self.ask(question, call).await,
            }
        });
        outcome.await.clone()
    }

    /// Keeps what `call` gives.
    pub async fn ask(
        &self,
        question: Question,
        call: impl Future<Output = Option<Answer<T>>>,
    ) -> Option<Answer<T>> {
        let history = self.cache().history.clone();
        let answer = call.await?;
        let mut cache = self.cache();
        if !history.is_cancelled() {
            cache.put(question, answer.clone());
        }
        Some(answer)
    }
}

impl<T> Cache<T> {
    fn new(history: CancellationToken) -> Self {
        Self {
            answers: IndexMap::new(),
            bytes: 0,
            history,
        }
    }

    fn put(&mut self, question: Question, answer: Answer<T>) {
        let now = answer.asked_at;
        if let Some((index, _, kept)) = self.answers.get_full(&question) {
            // A slow answer must not replace one to a later asking.
            if kept.is_fresh(now) && kept.asked_at > now {
                return;
            }
            self.forget(index);
        }
        self.bytes += ENTRY_BYTES + answer.bytes;
        // At random, because forgetting the oldest would miss every time on questions that come in rotation.
        while self.bytes > MAX_BYTES && !self.answers.is_empty() {
            let mut picks = [(); 4].map(|()| crate::host::random_range(..self.answers.len()));
            picks.sort_by_key(|&index| self.answers[index].is_fresh(now));
            self.forget(picks[0]);
        }
        self.answers.insert(question, answer);
    }

    fn forget(&mut self, index: usize) {
        if let Some((_, answer)) = self.answers.swap_remove_index(index) {
            self.bytes -= ENTRY_BYTES + answer.bytes;
        }
    }
}

impl<T> Drop for Joined<'_, T> {
    fn drop(&mut self) {
        let mut calls = self.answers.calls.lock();
        if calls
            .get(&self.key)
            .is_some_and(|call| Arc::ptr_eq(call, &self.call))
        {
            calls.remove(&self.key);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use futures_util::{FutureExt, poll};

    use super::*;

    const NOW: Timestamp = Timestamp(0);

    fn answer(value: u8, bytes: usize) -> Option<Answer<u8>> {
        Some(Answer {
            value,
            bytes,
            asked_at: NOW,
            revocation: 0,
        })
    }

    /// The share of questions that are answered from memory in the last of four rounds.
    fn hit_rate(questions: usize, bytes: usize) -> f64 {
        let answers = Answers::new(CancellationToken::new);
        let is_known = |number: &usize| {
            let question = Question::new(&number.to_be_bytes());
            let is_known = answers.get(question, NOW).is_some();
            if !is_known {
                answers
                    .ask(question, ready(answer(1, bytes)))
                    .now_or_never();
            }
            is_known
        };
        let hits = [(); 4].map(|()| (0..questions).filter(is_known).count());
        let cache = answers.cache.lock();
        assert!(cache.answers.len() * (ENTRY_BYTES + bytes) <= MAX_BYTES);
        hits[3] as f64 / questions as f64
    }

    #[test]
    fn more_questions_in_rotation_than_fit_lose_hits_gradually() {
        assert_eq!(hit_rate(21_000, 0), 1.0);
        let bytes = MAX_BYTES / 2000 - ENTRY_BYTES;
        assert!((0.85..1.0).contains(&hit_rate(2100, bytes)));
        assert!((0.1..0.5).contains(&hit_rate(4000, bytes)));
    }

    #[tokio::test]
    async fn no_answer_is_kept_from_before_the_store_went_back_in_time() {
        let history = Arc::new(Mutex::new(CancellationToken::new()));
        let answers = Answers::new({
            let history = history.clone();
            move || history.lock().child_token()
        });
        let [early, under_way, late] = [b"1", b"2", b"3"].map(|text| Question::new(text));
        answers.ask(early, ready(answer(1, 0))).await;
        let during_the_rollback = async {
            std::mem::take(&mut *history.lock()).cancel();
            answer(2, 0)
        };
        answers.ask(under_way, during_the_rollback).await;
        answers.ask(late, ready(answer(3, 0))).await;
        let kept = [early, under_way, late].map(|one| answers.get(one, NOW).is_some());
        assert_eq!(kept, [false, false, true]);
    }

    #[tokio::test]
    async fn a_caller_who_hangs_up_leaves_the_call_to_the_next() {
        let (answers, question) = (Answers::new(CancellationToken::new), Question::new(b"?"));
        let mut first = Box::pin(answers.ask_together(question, 0, NOW, pending()));
        let mut second = Box::pin(answers.ask_together(question, 0, NOW, ready(answer(2, 0))));
        assert!(poll!(&mut first).is_pending() && poll!(&mut second).is_pending());
        drop(first);
        assert_eq!(second.await.unwrap().value, 2);
        assert!(answers.calls.lock().is_empty());
    }

    #[tokio::test]
    async fn a_caller_who_just_misses_a_call_gets_its_answer_unless_a_revocation_came_between() {
        let (answers, question) = (Answers::new(CancellationToken::new), Question::new(b"?"));
        for (revocation, fresh, expected) in [(0, 1, 1), (0, 2, 1), (1, 3, 3)] {
            let given = answers.ask_together(question, revocation, NOW, ready(answer(fresh, 0)));
            assert_eq!(given.await.unwrap().value, expected);
        }
    }
}

use std::{
    collections::{BTreeMap, VecDeque},
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::Duration,
};

use tokio::time::Instant;

use super::{Attempt, Position, Query};

/// The oldest attempts are forgotten beyond this, each counted with its event's body.
const MAX_BYTES: usize = 512 << 20;
const BYTES_BESIDE_BODY: usize = 1024;

#[derive(Hash)]
enum Scope<'a> {
    All,
    Tenant(&'a str),
    Destination(&'a str),
    Event(&'a str),
    Topic(&'a str),
}

pub struct AttemptLog {
    lag: Duration,
    not_yet_listed: VecDeque<(Instant, Attempt)>,
    listed: VecDeque<Arc<Attempt>>,
    listed_bytes: usize,
    /// Each attempt once per scope, under a hash of the scope and its status, so that a query reads a few ranges.
    index: BTreeMap<(u64, Position), Arc<Attempt>>,
    hasher: RandomState,
}

impl AttemptLog {
    pub fn new(lag: Duration) -> Self {
        Self {
            lag,
            not_yet_listed: VecDeque::new(),
            listed: VecDeque::new(),
            listed_bytes: 0,
            index: BTreeMap::new(),
            hasher: RandomState::new(),
        }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.lag);
    }

    pub fn record(&mut self, attempt: Attempt) {
        self.not_yet_listed.push_back((Instant::now(), attempt));
        self.list_what_is_due();
    }

    pub fn find(&mut self, query: &Query) -> Vec<Arc<Attempt>> {
        self.list_what_is_due();
        if query.positions.is_empty() {
            return Vec::new();
        }
        let mut found = Vec::new();
        for scope in narrowest_scopes(query) {
            for status in ["success", "failed"]
                .into_iter()
                .filter(|status| query.allows_status(status))
            {
                let hash = self.hasher.hash_one((&scope, status));
                let range = self
                    .index
                    .range((hash, *query.positions.start())..=(hash, *query.positions.end()));
                let selected = range
                    .map(|(_, attempt)| attempt)
                    .filter(|attempt| query.selects(attempt));
                if query.oldest_first {
                    found.extend(selected.take(query.limit).cloned());
                } else {
                    found.extend(selected.rev().take(query.limit).cloned());
                }
            }
        }
        found.sort_by_key(|attempt| attempt.position());
        found.dedup_by_key(|attempt| attempt.position());
        if !query.oldest_first {
            found.reverse();
        }
        found.truncate(query.limit);
        found
    }

    fn list_what_is_due(&mut self) {
        while let Some((_, attempt)) = self
            .not_yet_listed
            .pop_front_if(|(ended, _)| ended.elapsed() >= self.lag)
        {
            let attempt = Arc::new(attempt);
            self.index
                .extend(self.keys(&attempt).map(|key| (key, attempt.clone())));
            self.listed_bytes += weight(&attempt);
            self.listed.push_back(attempt);
        }
        while let Some(oldest) = self.listed.pop_front_if(|_| self.listed_bytes > MAX_BYTES) {
            self.listed_bytes -= weight(&oldest);
            for key in self.keys(&oldest) {
                self.index.remove(&key);
            }
        }
    }

    fn keys(&self, attempt: &Attempt) -> [(u64, Position); 5] {
        let event = &attempt.delivery.event;
        let scopes = [
            Scope::All,
            Scope::Tenant(&event.tenant_id),
            Scope::Destination(&attempt.delivery.destination_id),
            Scope::Event(&event.id),
            Scope::Topic(&event.topic),
        ];
        scopes.map(|scope| {
            (
                self.hasher.hash_one((&scope, attempt.status())),
                attempt.position(),
            )
        })
    }
}

fn narrowest_scopes(query: &Query) -> Vec<Scope<'_>> {
    let candidates: [Vec<_>; 4] = [
        query.event_ids.iter().map(|id| Scope::Event(id)).collect(),
        query
            .destination_ids
            .iter()
            .map(|id| Scope::Destination(id))
            .collect(),
        query
            .tenant_ids
            .iter()
            .map(|id| Scope::Tenant(id))
            .collect(),
        query
            .topics
            .iter()
            .map(|topic| Scope::Topic(topic))
            .collect(),
    ];
    candidates
        .into_iter()
        .find(|scopes| !scopes.is_empty())
        .unwrap_or_else(|| vec![Scope::All])
}

fn weight(attempt: &Attempt) -> usize {
    BYTES_BESIDE_BODY + attempt.delivery.event.body.len()
}

#[cfg(test)]
mod tests {
    use chrono::Utc;

    use super::*;
    use crate::{attempts::Outcome, delivery::Delivery, event::Event};

    #[test]
    fn the_oldest_attempts_leave_the_log_and_its_index() {
        let event = Arc::new(Event {
            id: "evt_1".into(),
            tenant_id: "alice".into(),
            topic: "order.created".into(),
            time: Utc::now().into(),
            eligible_for_retry: true,
            metadata: BTreeMap::new(),
            body: " ".repeat((1 << 20) - BYTES_BESIDE_BODY),
        });
        let mut log = AttemptLog::new(Duration::ZERO);
        for destination in 0..=512 {
            let outcome = Outcome {
                success: true,
                code: "200".into(),
            };
            log.record(Attempt::new(
                Delivery::first(event.clone(), destination.to_string()),
                outcome,
            ));
        }
        assert!(
            log.find(&Query::latest("evt_1".into(), "0".into()))
                .is_empty()
        );
        assert_eq!(
            log.find(&Query::latest("evt_1".into(), "1".into())).len(),
            1
        );
        assert_eq!(log.index.len(), 512 * 5);
    }
}

//! Every few seconds a replica writes down what it has counted. On a shared store it adds its refusals and readers.

use std::collections::HashMap;
use std::convert::Infallible;
use std::hash::{BuildHasher, Hash};
use std::time::Duration;

use serde_json::json;

use super::activity;
use super::audit::AccessLog;
use super::readers::VisitorNote;
use super::refusals::RefusalView;
use crate::clock::Timestamp;
use crate::presence::{POLLER_LISTED_FOR, Visitor};
use crate::services::Services;
use crate::store::{Note, NoteKind, StoreError};

pub const REPORT_INTERVAL: Duration = Duration::from_secs(4);
const REFUSAL_LISTED_FOR: Duration = Duration::from_hours(7 * 24);
const NOTES_PER_STEP: usize = 250;

/// A crash loses the counts of the last few seconds.
pub async fn run(services: &Services, access_log: &AccessLog) -> Infallible {
    let mut notes = Notes::default();
    loop {
        if services.store.is_shared()
            && let Err(error) = notes.update(services).await
        {
            tracing::debug!(%error, "cannot tell other replicas of refusals and readers");
        }
        tokio::time::sleep(REPORT_INTERVAL).await;
        store_counts(services).await;
        access_log.write_due();
        services.budgets.of_streams.trim(services.clock.now());
    }
}

pub async fn store_counts(services: &Services) {
    activity::store_own(services).await;
    if let Err(error) = services.usage.flush().await {
        tracing::debug!(%error, "usage waits to be stored");
    }
}

/// This replica's notes in the store.
#[derive(Default)]
struct Notes {
    /// The version of each, by its key.
    stored: HashMap<i64, usize>,
    /// `Head::erasures` at the last update. This replica has since forgotten those who were erased before.
    erasures: i64,
}

/// What is in memory, against what is stored.
struct Changes<'a> {
    stored: &'a HashMap<i64, usize>,
    versions: HashMap<i64, usize>,
    notes: Vec<Note>,
}

impl Notes {
    async fn update(&mut self, services: &Services) -> Result<(), StoreError> {
        let store = &services.store;
        let erasures = store.log.known_head().erasures;
        if !store.reports.note_alive().await? {
            self.stored.clear();
        }
        let Changes {
            versions, notes, ..
        } = Changes::find(services, &self.stored);
        for step in notes.chunks(NOTES_PER_STEP) {
            for key in store.reports.write_notes(step, self.erasures).await? {
                self.stored
                    .extend(versions.get(&key).map(|&version| (key, version)));
            }
        }
        let gone = self.stored.keys().filter(|key| !versions.contains_key(key));
        for step in Vec::from_iter(gone.copied()).chunks(NOTES_PER_STEP) {
            store.reports.delete_notes(step).await?;
        }
        self.stored.retain(|key, _| versions.contains_key(key));
        self.erasures = erasures;
        Ok(())
    }
}

impl<'a> Changes<'a> {
    fn find(services: &Services, stored: &'a HashMap<i64, usize>) -> Self {
        let mut changes = Self {
            versions: HashMap::new(),
            notes: Vec::new(),
            stored,
        };
        let (presence, now) = (&services.presence, services.clock.now());
        presence.each_stream(|id, one| {
            changes.add_visitor(NoteKind::Stream, id, one, Timestamp(i64::MAX))
        });
        presence.each_poller(now, |key, one| {
            changes.add_visitor(NoteKind::Poller, key, one, one.seen_at + POLLER_LISTED_FOR)
        });
        for (refused, tally) in services.refusals.recent() {
            if let Some(key) = changes.key_if_new(NoteKind::Refusal, &refused, tally.count) {
                changes.notes.push(Note {
                    kind: NoteKind::Refusal,
                    principal: refused.principal.as_deref().map(Into::into),
                    expires_at: tally.last_at + REFUSAL_LISTED_FOR,
                    json: json!(RefusalView::new(refused, tally)).to_string(),
                    key,
                });
            }
        }
        changes
    }

    fn add_visitor(&mut self, kind: NoteKind, id: impl Hash, one: &Visitor, expires_at: Timestamp) {
        if let Some(key) = self.key_if_new(kind, id, one.version) {
            let (visitor, claims) = (one.clone(), one.identity.all_claims());
            self.notes.push(Note {
                principal: one.principal.clone(),
                json: json!(VisitorNote { visitor, claims }).to_string(),
                key,
                kind,
                expires_at,
            });
        }
    }

    fn key_if_new(&mut self, kind: NoteKind, id: impl Hash, version: usize) -> Option<i64> {
        let key = self.stored.hasher().hash_one((kind, id)).cast_signed() | 1;
        self.versions.insert(key, version);
        (self.stored.get(&key) != Some(&version)).then_some(key)
    }
}

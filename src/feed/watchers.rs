//! Those who wait for events: streams and tool calls. One task matches each new event for all of them,
//! and wakes only those that it concerns.

#[cfg(test)]
mod tests;

use std::cmp::{max_by_key, min_by_key};
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::auth::Interest;
use crate::catalog::Selection;
use crate::index::InterestIndex;
use crate::live_catalog::LiveCatalog;
use crate::protocol::{Cursor, Event, Position, ids};
use crate::store::{Head, LogStore, Revocation, RevocationStore, Store, StoreError};

/// Whoever falls further behind reads the log.
const MATCHES_KEPT: usize = 64;
const EVENTS_PER_READ: usize = 256;
/// After so many candidates that did not match, those who did are woken and other tasks get a turn.
const MISSES_PER_TURN: usize = 4096;
const RETRY_DELAY: Duration = Duration::from_millis(200);

pub struct Watchers {
    log: LogStore,
    revocations: RevocationStore,
    catalog: LiveCatalog,
    state: Mutex<State>,
    first_came: Notify,
}

#[derive(Default)]
struct State {
    inboxes: BTreeMap<i64, Inbox>,
    interests: InterestIndex,
    last_id: i64,
    /// Every event up to here has been matched.
    matched: Cursor,
    /// Those whom any revocation, block or recheck up to this number selects have been woken.
    revocation: i64,
}

/// Holds every match from after `known_after` up to `State::matched`.
struct Inbox {
    interest: Interest,
    selection: Arc<Selection>,
    /// None after this number, and up to `State::revocation`, selects it.
    revocation: i64,
    known_after: Position,
    matches: VecDeque<Cursor>,
    bell: Arc<Notify>,
}

/// One reader's place among the watchers, given up on drop.
pub struct Watch {
    watchers: Arc<Watchers>,
    id: i64,
    bell: Arc<Notify>,
}

/// All that a reader's selection admits from its cursor up to `through`.
pub struct News {
    pub matches: Vec<Position>,
    pub through: Cursor,
}

impl Watchers {
    pub fn new(store: Store, catalog: LiveCatalog) -> Self {
        Self {
            log: store.log,
            revocations: store.revocations,
            catalog,
            state: Mutex::default(),
            first_came: Notify::new(),
        }
    }

    pub fn watch(self: &Arc<Self>, interest: &Interest, selection: &Arc<Selection>) -> Watch {
        let name = &interest.event_type.name;
        let tenant = selection.principal.as_deref().map(ids::tenant);
        let (bell, mut state) = (Arc::new(Notify::new()), self.state.lock());
        let Head {
            newest, revocation, ..
        } = self.log.known_head();
        if state.inboxes.is_empty() {
            (state.matched, state.revocation) = (newest, revocation);
            self.first_came.notify_one();
        }
        state.last_id += 1;
        // What is in the log already may be from an earlier catalog, so the reader looks at that itself.
        let (id, known_after) = (state.last_id, newest.position.max(state.matched.position));
        state
            .interests
            .insert(id, name, tenant.as_ref(), Some(selection));
        let inbox = Inbox {
            interest: interest.clone(),
            revocation: state.revocation,
            selection: selection.clone(),
            matches: VecDeque::new(),
            bell: bell.clone(),
            known_after,
        };
        state.inboxes.insert(id, inbox);
        let watchers = self.clone();
        Watch { watchers, id, bell }
    }

    pub async fn run(self: Arc<Self>) {
        let (mut heads, mut history) = (self.log.watch_head(), self.log.rollback_token());
        let mut catalog_revision = 0;
        loop {
            let head = *heads.borrow_and_update();
            if history.is_cancelled() {
                history = self.log.rollback_token();
                let head = *heads.borrow();
                self.state.lock().revoke(None, head.revocation);
                self.skip_to(head.newest);
                continue;
            }
            if std::mem::replace(&mut catalog_revision, head.catalog_revision) < catalog_revision {
                self.state.lock().wake_all();
            }
            self.follow_revocations(&head).await;
            match self.match_page(&head).await {
                Ok(Progress::More) => tokio::task::yield_now().await,
                Ok(Progress::CaughtUp) => _ = heads.changed().await,
                Ok(Progress::Nobody) => self.first_came.notified().await,
                Err(error) => {
                    tracing::debug!(%error, "cannot read the log for streams");
                    // Each then reads for itself, and so hears of the failure.
                    self.skip_to(head.newest);
                    tokio::time::sleep(RETRY_DELAY).await;
                }
            }
        }
    }

    /// This only makes a reader look sooner. Each checks its own access before it takes an event.
    async fn follow_revocations(&self, head: &Head) {
        let after = match &*self.state.lock() {
            state if state.inboxes.is_empty() || state.revocation >= head.revocation => return,
            state => state.revocation,
        };
        let newer = self
            .revocations
            .consult(head, |known| known.between(after, head.revocation));
        let newer = newer.await.ok().flatten();
        self.state.lock().revoke(newer.as_deref(), head.revocation);
    }

    async fn match_page(&self, head: &Head) -> Result<Progress, StoreError> {
        let after = match &*self.state.lock() {
            state if state.inboxes.is_empty() => return Ok(Progress::Nobody),
            state if state.matched.position >= head.newest.position => {
                return Ok(Progress::CaughtUp);
            }
            state => state.matched.position,
        };
        let page = self.log.read(None, after, head.newest, EVENTS_PER_READ);
        let Some(page) = page.await? else {
            self.skip_to(head.newest);
            return Ok(Progress::More);
        };
        // Rung at the end, so that a stream takes a page's events in one step.
        let (mut bells, catalog) = (BTreeMap::new(), self.catalog.loaded());
        let (mut events, mut misses) = (page.events.iter(), 0);
        while misses < MISSES_PER_TURN
            && let Some(event) = events.next()
        {
            let reshaped = catalog.reshape(event).ok().flatten();
            let event = reshaped.as_ref().unwrap_or(event);
            misses += self.state.lock().deliver(event, &mut bells);
        }
        bells.into_values().for_each(|bell| bell.notify_one());
        Ok(if page.through == head.newest && events.len() == 0 {
            Progress::CaughtUp
        } else {
            Progress::More
        })
    }

    /// Leaves everyone to read the log up to `cursor`.
    fn skip_to(&self, cursor: Cursor) {
        let mut state = self.state.lock();
        state.matched = cursor;
        for inbox in state.inboxes.values_mut() {
            (inbox.known_after, inbox.matches) = (cursor.position, VecDeque::new());
        }
        state.wake_all();
    }
}

enum Progress {
    More,
    CaughtUp,
    Nobody,
}

impl State {
    /// Gives the number of candidates that did not match.
    fn deliver(&mut self, event: &Event, bells: &mut BTreeMap<i64, Arc<Notify>>) -> usize {
        // The first watcher to come may have moved it while the page was read.
        if event.position != self.matched.position + 1 {
            return 0;
        }
        self.matched = event.cursor();
        let mut misses = 0;
        for id in self.interests.candidates(event) {
            let Some(inbox) = self.inboxes.get_mut(&id) else {
                continue;
            };
            if inbox.interest.event_type.name != event.name || !inbox.selection.admits(event) {
                misses += 1;
                continue;
            }
            if inbox.matches.len() == MATCHES_KEPT
                && let Some(oldest) = inbox.matches.pop_front()
            {
                inbox.known_after = oldest.position;
            }
            inbox.matches.push_back(self.matched);
            bells.entry(id).or_insert_with(|| inbox.bell.clone());
        }
        misses
    }

    /// Takes the revocations up to the number `through`. `None` where they are not known, and so may select anyone.
    fn revoke(&mut self, newer: Option<&[Arc<Revocation>]>, through: i64) {
        self.revocation = through;
        let wake = |inbox: &mut Inbox| {
            inbox.revocation = through;
            inbox.bell.notify_one();
        };
        let Some(newer) = newer else {
            return self.inboxes.values_mut().for_each(wake);
        };
        // One that names a subscription is about a webhook.
        for one in newer.iter().filter(|one| one.subscription.is_none()) {
            let wake_if_selected = |inbox: &mut Inbox| {
                if inbox.interest.is_selected_by(&one.selector) {
                    wake(inbox);
                }
            };
            match &one.selector.principal {
                Some(principal) => {
                    for id in self.interests.of_tenant(&ids::tenant(principal)) {
                        self.inboxes
                            .get_mut(&id)
                            .into_iter()
                            .for_each(wake_if_selected);
                    }
                }
                None => self.inboxes.values_mut().for_each(wake_if_selected),
            }
        }
    }

    fn wake_all(&self) {
        for inbox in self.inboxes.values() {
            inbox.bell.notify_one();
        }
    }
}

impl Watch {
    /// Resolves when there may be a match, another catalog, or a revocation or recheck that selects the reader.
    pub async fn woken(&self) {
        self.bell.notified().await;
    }

    /// Goes by the reader's present claims and type from now on. False where it was made for another selection.
    pub fn renew(&self, interest: &Interest, selection: &Arc<Selection>) -> bool {
        let state = &mut *self.watchers.state.lock();
        let inbox = state.inboxes.get_mut(&self.id);
        let Some(inbox) = inbox.filter(|inbox| inbox.selection == *selection) else {
            return false;
        };
        (inbox.interest, inbox.revocation) = (interest.clone(), state.revocation);
        true
    }

    /// Whether anything between these heads may bear on what the reader is allowed.
    pub fn may_change_access(&self, before: &Head, now: &Head) -> bool {
        let state = self.watchers.state.lock();
        let inbox = state.inboxes.get(&self.id);
        let is_spared = state.revocation >= now.revocation
            && inbox.is_some_and(|inbox| inbox.revocation <= before.revocation);
        now.catalog_revision > before.catalog_revision
            || (now.revocation > before.revocation && !is_spared)
    }

    /// Whether the reader must read the log to learn what follows `cursor`.
    pub fn is_ahead_of(&self, cursor: Cursor) -> bool {
        let state = self.watchers.state.lock();
        let inbox = state.inboxes.get(&self.id);
        inbox.is_none_or(|inbox| cursor.position < inbox.known_after)
    }

    /// As `is_ahead_of`, or it has matches that the reader has yet to take.
    pub fn has_more_after(&self, cursor: Cursor) -> bool {
        let state = self.watchers.state.lock();
        state.inboxes.get(&self.id).is_none_or(|inbox| {
            let newest = inbox
                .matches
                .back()
                .map_or(Position::START, |one| one.position);
            cursor.position < inbox.known_after.max(newest)
        })
    }

    /// Up to `most` matches after `cursor`, and none after `until`. `None` where it is ahead of `cursor`.
    pub fn news(&self, cursor: Cursor, until: Cursor, most: usize) -> Option<News> {
        let state = &mut *self.watchers.state.lock();
        let inbox = state.inboxes.get_mut(&self.id)?;
        if cursor.position < inbox.known_after {
            return None;
        }
        inbox.matches.retain(|one| one.position > cursor.position);
        let mut through = min_by_key(state.matched, until, |one| one.position);
        let due = inbox
            .matches
            .iter()
            .take_while(|one| one.position <= through.position);
        let matches: Vec<_> = due.take(most).collect();
        if matches.len() == most {
            through = matches.last().map_or(through, |&&last| last);
        }
        Some(News {
            matches: matches.iter().map(|one| one.position).collect(),
            through: max_by_key(cursor, through, |one| one.position),
        })
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut state = self.watchers.state.lock();
        state.interests.remove(self.id);
        state.inboxes.remove(&self.id);
    }
}

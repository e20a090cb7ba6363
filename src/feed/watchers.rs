//! Those who wait for events: streams and tool calls. One task matches each new event for all of them,
//! and wakes only those that it concerns.

use std::cmp::{max_by_key, min_by_key};
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::catalog::Selection;
use crate::index::InterestIndex;
use crate::live_catalog::LiveCatalog;
use crate::protocol::{Cursor, Event, Position, ids};
use crate::store::{Head, Store, StoreError};

/// Whoever falls further behind reads the log.
const MATCHES_KEPT: usize = 64;
const EVENTS_PER_READ: usize = 256;
const AFTER_A_FAILURE: Duration = Duration::from_millis(200);

pub struct Watchers {
    store: Store,
    catalog: LiveCatalog,
    state: Mutex<State>,
    first_came: Notify,
}

#[derive(Default)]
struct State {
    inboxes: HashMap<i64, Inbox>,
    interests: InterestIndex,
    last_id: i64,
    /// Every event up to here has been matched.
    matched: Cursor,
}

/// Holds every match from after `known_after` up to `State::matched`.
struct Inbox {
    name: Box<str>,
    selection: Arc<Selection>,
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
            store,
            catalog,
            state: Mutex::default(),
            first_came: Notify::new(),
        }
    }

    pub fn watch(self: &Arc<Self>, name: &str, selection: &Arc<Selection>) -> Watch {
        let tenant = selection.principal.as_deref().map(ids::tenant);
        let (bell, mut state) = (Arc::new(Notify::new()), self.state.lock());
        let newest = self.store.watch_head().borrow().newest;
        if state.inboxes.is_empty() {
            state.matched = newest;
            self.first_came.notify_one();
        }
        state.last_id += 1;
        // What is in the log already may be from an earlier catalog, so the reader looks at that itself.
        let (id, known_after) = (state.last_id, newest.position.max(state.matched.position));
        state
            .interests
            .insert(id, name, tenant.as_deref(), Some(selection));
        let inbox = Inbox {
            name: name.into(),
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
        let (mut heads, mut history) = (self.store.watch_head(), self.store.history());
        let mut known = Head::default();
        loop {
            let head = *heads.borrow_and_update();
            if history.is_cancelled() {
                history = self.store.history();
                self.skip_to(heads.borrow().newest);
                continue;
            }
            if may_change_access(&std::mem::replace(&mut known, head), &head) {
                self.state.lock().wake_all();
            }
            match self.match_page(&head).await {
                Ok(Progress::More) => tokio::task::yield_now().await,
                Ok(Progress::CaughtUp) => _ = heads.changed().await,
                Ok(Progress::Nobody) => self.first_came.notified().await,
                Err(error) => {
                    tracing::debug!(%error, "cannot read the log for streams");
                    // Each then reads for itself, and so hears of the failure.
                    self.skip_to(head.newest);
                    tokio::time::sleep(AFTER_A_FAILURE).await;
                }
            }
        }
    }

    async fn match_page(&self, head: &Head) -> Result<Progress, StoreError> {
        let after = match &*self.state.lock() {
            state if state.inboxes.is_empty() => return Ok(Progress::Nobody),
            state if state.matched.position >= head.newest.position => {
                return Ok(Progress::CaughtUp);
            }
            state => state.matched.position,
        };
        let page = self.store.read(None, after, head.newest, EVENTS_PER_READ);
        let Some(page) = page.await? else {
            self.skip_to(head.newest);
            return Ok(Progress::More);
        };
        // Rung at the end, so that a stream takes a page's events in one step.
        let (mut bells, catalog) = (HashMap::new(), self.catalog.loaded());
        for event in &page.events {
            let reshaped = catalog.reshape(event).ok().flatten();
            let event = reshaped.as_ref().unwrap_or(event);
            self.state.lock().deliver(event, &mut bells);
        }
        bells.into_values().for_each(|bell| bell.notify_one());
        Ok(if page.through == head.newest {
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

pub fn may_change_access(before: &Head, now: &Head) -> bool {
    now.revocation > before.revocation || now.catalog_revision > before.catalog_revision
}

impl State {
    fn deliver(&mut self, event: &Event, bells: &mut HashMap<i64, Arc<Notify>>) {
        // The first watcher to come may have moved it while the page was read.
        if event.position != self.matched.position + 1 {
            return;
        }
        self.matched = event.cursor();
        for id in self.interests.candidates(event) {
            let Some(inbox) = self.inboxes.get_mut(&id) else {
                continue;
            };
            if *inbox.name != event.name || !inbox.selection.admits(event) {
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
    }

    fn wake_all(&self) {
        for inbox in self.inboxes.values() {
            inbox.bell.notify_one();
        }
    }
}

impl Watch {
    /// Resolves when there may be a match, a revocation, a recheck or another catalog.
    pub async fn woken(&self) {
        self.bell.notified().await;
    }

    /// Whether it was made for this selection.
    pub fn is_for(&self, selection: &Arc<Selection>) -> bool {
        let state = self.watchers.state.lock();
        let inbox = state.inboxes.get(&self.id);
        inbox.is_some_and(|inbox| inbox.selection == *selection)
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
            let newest = inbox.matches.back().map_or(0, |one| one.position);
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

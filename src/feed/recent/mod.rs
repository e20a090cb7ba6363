//! The `get_events` tool: a poll that looks back when it has no cursor, can wait, and says what it left out.

mod before;
mod hint;
mod params;
mod result;

use tokio::time::{Instant, timeout_at};

pub use params::RecentParams;
pub use result::Recent;

use super::Feed;
use super::reader::Reader;
use super::search::Stop;
use super::watchers::Watch;
use crate::auth::Caller;
use crate::catalog::Released;
use crate::clock::millis;
use crate::protocol::{Cursor, DeliveryMode, EventsError, Resume};
use crate::store::{Head, Order, Span, Start, StoreError};
use before::Before;
use params::{Call, Window};

/// What one look at the log found.
struct Look {
    reader: Reader,
    head: Head,
    events: Vec<Released>,
    stop: Stop,
    /// Where a look backwards would go on.
    before: Option<Before>,
}

impl Feed {
    pub async fn recent(
        &self,
        caller: &Caller,
        params: RecentParams,
    ) -> Result<Recent, EventsError> {
        let mut call = params.check()?;
        let without_cursor = matches!(call.window, Window::Newest).then(|| call.clone());
        let mut wait = call.wait;
        if let Some(expires_at) = caller.expires_at {
            wait = wait.min(expires_at.since(self.services.clock.now()));
        }
        let (deadline, mut may_wait) = (Instant::now() + wait, !wait.is_zero());
        let _slot = may_wait.then(|| self.take_slot(caller)).transpose()?;
        let (mut watch, mut truncated): (Option<Watch>, _) = (None, false);
        loop {
            // Opened afresh after each wait, so that a revocation or a reload meanwhile counts.
            let mut look = Box::pin(self.look(caller, &call)).await?;
            self.note_poll(caller, &look.reader);
            truncated |= look.reader.truncated;
            // One that stopped early must say so, and not seem to have waited in vain.
            if !may_wait || !look.events.is_empty() || look.stop == Stop::Early {
                look.reader.truncated = truncated;
                (self.services.usage).count_events(&look.reader.interest.identity, &look.events);
                let next_poll_ms = millis(self.services.settings.limits.poll_interval);
                let hint = match without_cursor.filter(|_| look.events.is_empty()) {
                    Some(call) => Box::pin(self.hint(caller, call, &look)).await,
                    None => None,
                };
                return Ok(Recent {
                    look,
                    hint,
                    next_poll_ms,
                });
            }
            let kept = watch
                .take()
                .filter(|watch| watch.renew(&look.reader.interest, &look.reader.selection));
            let watch = watch.insert(kept.unwrap_or_else(|| look.reader.watch(&self.watchers)));
            may_wait = self.wait(watch, &look, deadline).await;
            call.window = Window::After(self.before_first_match(watch, &look).await?);
        }
    }

    async fn look(&self, caller: &Caller, call: &Call) -> Result<Look, EventsError> {
        let store = &self.services.store;
        let resume = call.window.cursor().map(|cursor| Resume {
            cursor,
            max_age: None,
        });
        let (name, arguments) = (&call.name, call.arguments.clone());
        let opened = self.open(caller, DeliveryMode::Poll, name, arguments, resume);
        let (mut reader, head) = opened.await?;
        let since = match call.since {
            Some(time) => Some(
                store
                    .log
                    .start_at(&head, time, reader.hidden_through())
                    .await?,
            ),
            None => None,
        };
        let newest = match call.window {
            Window::Newest if since.is_none() => head.newest,
            Window::Before(before) => before.newest,
            Window::Newest | Window::After(_) => {
                let is_later = |since: &Start| since.after.position > reader.cursor.position;
                if let Some(since) = since.filter(|since| resume.is_none() || is_later(since)) {
                    (reader.cursor, reader.truncated) = (since.after, since.truncated);
                }
                let (events, stop) = reader.read(&store.log, &head, call.limits).await?;
                return Ok(Look {
                    reader,
                    head,
                    events,
                    stop,
                    before: None,
                });
            }
        };
        Ok(self.look_back(reader, head, since, newest, call).await?)
    }

    /// The last selected events up to the reader's cursor, which then becomes `newest`.
    async fn look_back(
        &self,
        mut reader: Reader,
        head: Head,
        since: Option<Start>,
        newest: Cursor,
        call: &Call,
    ) -> Result<Look, StoreError> {
        let (store, order) = (&self.services.store, Order::NewestFirst);
        let oldest = since.map_or(head.floor, |since| since.after);
        let span = Span {
            after: oldest.position.max(reader.hidden_through()),
            through: reader.cursor.position,
        };
        let mut found = reader.collect(&store.log, span, order, call.limits).await?;
        found.events.reverse();
        reader.cursor = newest;
        let mut before = None;
        if found.stop == Stop::End {
            reader.truncated |= since.is_some_and(|since| since.truncated);
        } else {
            let through = store.log.cursor_at(&head, found.rest.through).await?;
            before = Some(Before { through, newest });
        }
        Ok(Look {
            reader,
            head,
            events: found.events,
            stop: found.stop,
            before,
        })
    }

    /// Returns when another look may find something. False when there is no time to wait again.
    async fn wait(&self, watch: &Watch, look: &Look, deadline: Instant) -> bool {
        let head = self.services.store.log.known_head();
        if watch.is_ahead_of(look.reader.cursor) || watch.may_change_access(&look.head, &head) {
            return Instant::now() < deadline;
        }
        let woken = timeout_at(deadline, watch.woken());
        let woken = self.services.stopping.run_until_cancelled(woken).await;
        matches!(woken, Some(Ok(()))) && Instant::now() < deadline
    }

    /// The look's cursor, moved over what is known not to match.
    async fn before_first_match(&self, watch: &Watch, look: &Look) -> Result<Cursor, StoreError> {
        let (store, cursor) = (&self.services.store, look.reader.cursor);
        let head = store.log.known_head();
        let news = watch.news(cursor, head.newest, 1);
        let Some(news) = news.filter(|_| !watch.may_change_access(&look.head, &head)) else {
            return Ok(cursor);
        };
        match news.matches.first() {
            Some(&first) if first > head.floor.position => {
                store.log.cursor_at(&head, first - 1).await
            }
            Some(_) => Ok(cursor),
            None => Ok(news.through),
        }
    }
}

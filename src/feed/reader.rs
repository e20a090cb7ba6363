use std::sync::Arc;

use super::search::{Collected, EVENTS_PER_PAGE, Limits, ONE_PAGE, Stop, collect};
use super::watchers::{Watch, Watchers};
use crate::auth::Interest;
use crate::catalog::{Released, Selection};
use crate::clock::Timestamp;
use crate::protocol::{Cursor, Position};
use crate::store::{Head, LogStore, Order, Span, StoreError};

/// One caller's place in the log.
pub struct Reader {
    pub interest: Interest,
    pub selection: Arc<Selection>,
    /// When the oldest of the answers that admitted it was asked for.
    pub admitted_at: Timestamp,
    /// Of its type, in the catalog which `selection` is from.
    pub reshaped_through: Position,
    pub cursor: Cursor,
    /// Events were skipped, and the caller has yet to be told.
    pub truncated: bool,
}

impl Reader {
    /// Goes by `selection` from here on, but for what a revocation hides.
    pub fn select(&mut self, selection: Selection) {
        self.selection = Arc::new(selection.hiding(self.hidden_through()));
    }

    /// A revocation hides the events up to here.
    pub fn hidden_through(&self) -> Position {
        self.selection.hidden_through
    }

    pub fn watch(&self, watchers: &Arc<Watchers>) -> Watch {
        watchers.watch(&self.interest, &self.selection)
    }

    /// The next selected events up to `head`. The cursor advances even when there are none.
    pub async fn read(
        &mut self,
        store: &LogStore,
        head: &Head,
        limits: Limits,
    ) -> Result<(Vec<Released>, Stop), StoreError> {
        let span = Span {
            after: self.cursor.position,
            through: head.newest.position,
        };
        let found = self
            .collect(store, span, Order::OldestFirst, limits)
            .await?;
        let reached = found.rest.after;
        // Only now, so that a failure on the way skips nothing.
        self.cursor = match found.last_seen.filter(|seen| seen.position == reached) {
            Some(seen) => seen,
            None if found.stop == Stop::Trimmed && found.events.is_empty() => {
                let floor = store.head().await?.floor;
                self.truncated = true;
                floor
            }
            None if reached == span.after => self.cursor,
            None => {
                let there = store.cursor_at(head, reached).await?;
                // Retention may have taken that event meanwhile.
                let known = [self.cursor, there].into_iter().chain(found.last_seen);
                known.max_by_key(|one| one.position).unwrap_or(there)
            }
        };
        self.truncated |= found.has_lost;
        Ok((found.events, found.stop))
    }

    /// As `read`, but by what the watch has been told, where that reaches back to the cursor.
    pub async fn read_watched(
        &mut self,
        store: &LogStore,
        head: &Head,
        watch: &Watch,
    ) -> Result<Vec<Released>, StoreError> {
        if let Some(news) = watch.news(self.cursor, head.newest, EVENTS_PER_PAGE) {
            let found = store
                .events_at(&news.matches, news.through.position)
                .await?;
            let positions = found.events.iter().map(|event| event.position);
            let expected = news.matches.iter().take_while(|&&one| one <= found.reached);
            // Otherwise retention has taken one, which reading the log makes known.
            if positions.eq(expected.copied()) {
                let last = found.events.last();
                let cut_short = last.filter(|_| found.reached < news.through.position);
                self.cursor = cut_short.map_or(news.through, |last| last.cursor());
                // One may have been erased since it was matched.
                let released = found.events.iter().map(|one| self.selection.release(one));
                return Ok(released.flatten().collect());
            }
        }
        // Boxed, because this is rare and would otherwise take up room in every idle stream.
        let (events, _) = Box::pin(self.read(store, head, ONE_PAGE)).await?;
        Ok(events)
    }

    pub async fn collect(
        &self,
        store: &LogStore,
        span: Span,
        order: Order,
        limits: Limits,
    ) -> Result<Collected, StoreError> {
        let wanted = (&*self.interest.event_type.name, &*self.selection);
        // Only one who goes on from a cursor is told of what it lost.
        let may_meet_outdated = order == Order::OldestFirst && span.after < self.reshaped_through;
        collect(store, wanted, may_meet_outdated, span, order, limits).await
    }
}

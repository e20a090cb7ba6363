//! Pages of the log that are read, parsed and matched once for the lanes that are behind at about the same place.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::protocol::{Event, Position};
use crate::relay::routing::{Recipient, Shortlist};
use crate::store::{Head, Span};

const MAX_PAGES: usize = 16;
const MAX_BYTES: usize = 8 * 1024 * 1024;

#[derive(Default)]
pub struct SharedPages {
    /// The one that was read last is at the back.
    pages: VecDeque<Page>,
    /// No page was read before this many erasures.
    erasures: i64,
}

/// It has all the events of its span that its reader may want. One that is shared has all there are.
pub struct Page {
    pub span: Span,
    events: Vec<Arc<Event>>,
    shortlist: Option<Shortlist>,
    bytes: usize,
}

impl SharedPages {
    /// Drops what an erasure or retention has changed since it was read.
    pub fn outdate(&mut self, head: &Head) {
        if std::mem::replace(&mut self.erasures, head.erasures) != head.erasures {
            self.clear();
        }
        (self.pages).retain(|page| page.span.after >= head.floor.position);
    }

    pub fn clear(&mut self) {
        self.pages.clear();
    }

    /// One that has the event after `position`.
    pub fn after(&self, position: Position) -> Option<&Page> {
        let mut pages = self.pages.iter();
        pages.rfind(|page| page.span.contains(position + 1))
    }

    pub fn add(&mut self, page: Page) {
        let mut bytes = page.bytes + self.pages.iter().map(|one| one.bytes).sum::<usize>();
        while (bytes > MAX_BYTES || self.pages.len() >= MAX_PAGES)
            && let Some(oldest) = self.pages.pop_front()
        {
            bytes -= oldest.bytes;
        }
        self.pages.push_back(page);
    }
}

impl Page {
    pub fn new(span: Span, events: Vec<Arc<Event>>, shortlist: Option<Shortlist>) -> Self {
        let bytes = events.iter().map(|event| event.bytes());
        Self {
            bytes: bytes.chain(shortlist.as_ref().map(Shortlist::bytes)).sum(),
            span,
            events,
            shortlist,
        }
    }

    /// All within `span` that these recipients are owed, and some that they are not.
    pub fn candidates(
        &self,
        recipients: &[Arc<Recipient>],
        span: Span,
    ) -> impl Iterator<Item = &Arc<Event>> + use<'_> {
        let listed = self.shortlist.as_ref();
        let listed = listed.and_then(|list| list.places_for(recipients));
        let places = listed.unwrap_or_else(|| (0..self.events.len()).collect());
        let events = places.into_iter().filter_map(|at| self.events.get(at));
        events.filter(move |event| span.contains(event.position))
    }
}

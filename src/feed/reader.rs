use std::sync::Arc;

use crate::auth::Interest;
use crate::catalog::Selection;
use crate::protocol::{Cursor, Event, Position};
use crate::store::{Store, StoreError};

/// The most work that one read does, whatever it finds.
pub const SCANNED_EVENTS: usize = 1000;
pub const SCANNED_BYTES: usize = 2 * 1024 * 1024;
const EVENTS_PER_PAGE: usize = 250;

/// One caller's place in the log.
pub struct Reader {
    pub interest: Interest,
    pub selection: Selection,
    /// A revocation hides the events up to here.
    pub hidden_through: Position,
    pub cursor: Cursor,
    /// Events were skipped, and the caller has yet to be told.
    pub truncated: bool,
}

impl Reader {
    /// The next selected events up to `until`. The cursor advances even when there are none.
    pub async fn read(
        &mut self,
        store: &Store,
        until: Cursor,
        max_events: usize,
    ) -> Result<Vec<Arc<Event>>, StoreError> {
        let (mut selected, mut scanned, mut bytes) = (Vec::new(), 0, 0);
        // One more than is wanted shows whether anything follows.
        let mut page_size = (max_events + 1).min(EVENTS_PER_PAGE);
        let mut cursor = self.cursor;
        'log: while cursor.position < until.position
            && scanned < SCANNED_EVENTS
            && bytes < SCANNED_BYTES
        {
            let Some(page) = store
                .read(
                    Some(&self.interest.event_type.name),
                    cursor.position,
                    until,
                    page_size,
                )
                .await?
            else {
                if selected.is_empty() {
                    (cursor, self.truncated) = (store.head().await?.floor, true);
                }
                break;
            };
            for event in page.events {
                let is_selected = self.selection.admits(&event);
                if is_selected && selected.len() == max_events {
                    break 'log;
                }
                (cursor, scanned, bytes) = (event.cursor(), scanned + 1, bytes + event.bytes());
                if is_selected {
                    selected.push(event);
                }
            }
            (cursor, page_size) = (page.through, EVENTS_PER_PAGE);
        }
        // Only now, so that a failure on the way skips nothing.
        self.cursor = cursor;
        Ok(selected)
    }
}

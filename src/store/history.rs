//! Noticing that the database has gone back in time under a running replica, as after a restored backup
//! or a failover to a standby that was behind. What the replica remembers is then about another history.

use tokio_util::sync::CancellationToken;

use super::database::missing_row;
use super::row::Row;
use super::{Head, LogStore, Result, Shared};
use crate::protocol::Cursor;

/// The stored head, and the nonce that the log now has where this replica last saw it end.
struct HeadRead {
    head: Head,
    nonce_there: Option<Vec<u8>>,
}

impl LogStore {
    /// Cancelled once the positions and revisions that were read until now may mean something else.
    pub fn rollback_token(&self) -> CancellationToken {
        self.shared.history.lock().child_token()
    }
}

impl Shared {
    /// Gives the head in `rows`. `known` is from before they were read, so it cannot be the newer one.
    pub fn check_history(&self, known: &Head, rows: Vec<Row>) -> Result<Head> {
        let (stored, nonce_there) = Row::decode_all(rows)?.pop().ok_or_else(missing_row)?;
        let read = HeadRead {
            head: stored,
            nonce_there,
        };
        if !read.leads_through(known.newest)
            || stored.revision < known.revision
            || stored.revocation < known.revocation
            || stored.catalog_revision < known.catalog_revision
            || stored.erasures < known.erasures
        {
            self.start_over(stored);
        }
        self.tail.write().outdate(stored.erasures);
        Ok(stored)
    }

    fn start_over(&self, stored: Head) {
        tracing::warn!(
            position = stored.newest.position.0,
            "the store has gone back in time; this replica starts over from what it holds now"
        );
        let mut history = self.history.lock();
        std::mem::take(&mut *history).cancel();
        std::mem::take(&mut *self.tail.write());
        std::mem::take(&mut *self.revocations.write());
        self.head.send_if_modified(|known| {
            *known = stored;
            true
        });
    }
}

impl HeadRead {
    fn leads_through(&self, then: Cursor) -> bool {
        let Head { newest, floor, .. } = self.head;
        match &self.nonce_there {
            _ if newest.position <= then.position => newest == then,
            Some(nonce) => nonce.starts_with(&then.tag.to_be_bytes()),
            None => floor.position != then.position || floor == then,
        }
    }
}

//! Finding the place in the log that a client's cursor means.

use super::{Head, LogStore, Result};
use crate::clock::Timestamp;
use crate::protocol::{Cursor, Position, Resume};

/// Where reading begins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Start {
    pub after: Cursor,
    /// That is later than the client asked for.
    pub truncated: bool,
}

impl LogStore {
    /// The cursor at `position`, or at the nearer end of the log when it lies outside.
    pub async fn cursor_at(&self, head: &Head, position: Position) -> Result<Cursor> {
        if position >= head.newest.position {
            return Ok(head.newest);
        }
        if position <= head.floor.position {
            return Ok(head.floor);
        }
        Ok(self
            .event_at(position)
            .await?
            .map_or(head.floor, |event| event.cursor()))
    }

    /// Where to begin for a client that may not see the events up to `hidden_through`.
    pub async fn start(
        &self,
        head: &Head,
        resume: Option<Resume>,
        hidden_through: Position,
    ) -> Result<Start> {
        let Some(Resume { cursor, max_age }) = resume else {
            return Ok(Start {
                after: head.newest,
                truncated: false,
            });
        };
        let ours = self.cursor_at(head, cursor.position).await? == cursor;
        // A cursor that is too old, or from another store or its future, still says when the client left off.
        let mut after = if ours {
            cursor
        } else {
            self.last_before(head, head.floor, cursor.accepted_at)
                .await?
        };
        if let Some(max_age) = max_age {
            after = self
                .last_before(head, after, self.shared.clock.now() - max_age)
                .await?;
        }
        if hidden_through > after.position {
            after = self.cursor_at(head, hidden_through).await?;
        }
        Ok(Start {
            after,
            truncated: after != cursor,
        })
    }

    /// Where to begin for the events that were accepted from `time` on.
    pub async fn start_at(
        &self,
        head: &Head,
        time: Timestamp,
        hidden_through: Position,
    ) -> Result<Start> {
        let mut after = self.last_before(head, head.floor, time).await?;
        if hidden_through > after.position {
            after = self.cursor_at(head, hidden_through).await?;
        }
        let truncated = after.position > Position::START && after.accepted_at >= time;
        Ok(Start { after, truncated })
    }

    /// The newest place that was accepted before `time`, but not one before `from`.
    pub(super) async fn last_before(
        &self,
        head: &Head,
        from: Cursor,
        time: Timestamp,
    ) -> Result<Cursor> {
        if head.newest.accepted_at < time {
            return Ok(head.newest);
        }
        let (mut before, mut not_before) = (from, head.newest.position);
        let mut searched = before.position;
        while before.accepted_at < time && searched + 1 < not_before {
            let middle = searched + (not_before - searched) / 2;
            let cursor = self.cursor_at(head, middle).await?;
            if cursor.accepted_at >= time {
                not_before = middle;
            } else {
                // Retention may have taken `middle` meanwhile, and then the cursor is an older one.
                searched = middle;
                before = if cursor.position == middle {
                    cursor
                } else {
                    before
                };
            }
        }
        Ok(before)
    }
}

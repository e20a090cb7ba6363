//! The `get_events` tool: a poll that looks back when it has no cursor, and can wait.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::time::{Instant, timeout_at};

use super::poll::max_events;
use super::reader::{Reader, SCANNED_BYTES, SCANNED_EVENTS};
use super::{Feed, Polled};
use crate::auth::Caller;
use crate::protocol::{DeliveryMode, Event, EventsError, Resume};
use crate::store::Head;

const DEFAULT_EVENTS: usize = 20;
/// Under the minute after which clients and proxies give up on a request.
const LONGEST_WAIT_SECONDS: f64 = 50.0;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RecentParams {
    name: String,
    arguments: Option<Map<String, Value>>,
    cursor: Option<String>,
    max_events: Option<u64>,
    wait_seconds: Option<f64>,
}

impl Feed {
    pub async fn recent(
        &self,
        caller: &Caller,
        params: RecentParams,
    ) -> Result<Polled, EventsError> {
        let RecentParams {
            name,
            arguments,
            cursor,
            wait_seconds,
            ..
        } = params;
        let max_events = max_events(params.max_events, DEFAULT_EVENTS)?;
        let mut wait =
            Duration::try_from_secs_f64(wait_seconds.unwrap_or(0.0).min(LONGEST_WAIT_SECONDS))
                .unwrap_or_default();
        if let Some(expires_at) = caller.expires_at {
            wait = wait.min(expires_at.since(self.services.clock.now()));
        }
        let _slot = (!wait.is_zero())
            .then(|| self.take_slot(caller))
            .transpose()?;
        let deadline = Instant::now() + wait;
        let (mut resume, mut truncated) = (Resume::parse(cursor.as_deref(), None)?, false);
        let mut heads = self.services.store.watch_head();
        loop {
            // Opened afresh after each wait, so that a revocation or a reload meanwhile counts.
            let (mut reader, head) = self
                .open(caller, DeliveryMode::Poll, &name, arguments.clone(), resume)
                .await?;
            let events = match resume {
                Some(_) => {
                    reader
                        .read(&self.services.store, head.newest, max_events)
                        .await?
                }
                None => self.newest(&mut reader, &head, max_events).await?,
            };
            truncated |= reader.truncated;
            let more = async {
                heads
                    .wait_for(|newer| newer.newest.position > reader.cursor.position)
                    .await
                    .is_ok()
            };
            let waited = self
                .services
                .stopping
                .run_until_cancelled(timeout_at(deadline, more));
            if !events.is_empty()
                || Instant::now() >= deadline
                || !matches!(waited.await, Some(Ok(true)))
            {
                return Ok(self.polled(
                    Reader {
                        truncated,
                        ..reader
                    },
                    events,
                    &head,
                ));
            }
            resume = Some(Resume {
                cursor: reader.cursor,
                max_age: None,
            });
        }
    }

    /// The last selected events among the newest of their type.
    async fn newest(
        &self,
        reader: &mut Reader,
        head: &Head,
        max_events: usize,
    ) -> Result<Vec<Arc<Event>>, EventsError> {
        let store = &self.services.store;
        let from = store
            .before_newest(
                &reader.interest.event_type.name,
                SCANNED_EVENTS,
                SCANNED_BYTES,
            )
            .await?;
        reader.cursor = store
            .cursor_at(head, from.max(reader.hidden_through))
            .await?;
        let mut events = Vec::new();
        while reader.cursor.position < head.newest.position {
            events.extend(reader.read(store, head.newest, SCANNED_EVENTS).await?);
            events.drain(..events.len().saturating_sub(max_events));
        }
        Ok(events)
    }
}

//! Appending to the log. Requests that arrive during one commit share the next, and so its fsync.

use std::sync::Arc;

use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use super::columns::{Columns, insert};
use super::database::{Statement, closed};
use super::duplicates::{Batch, lookup, tell_duplicates};
use super::origin::StoredOrigin;
use super::row::Row;
use super::transaction::Transaction;
use super::{Head, Origin, Result, Shared, Store, StoreError, head};
use crate::catalog::Form;
use crate::clock::Timestamp;
use crate::host;
use crate::protocol::{Event, Fields};

pub const QUEUED_REQUESTS: usize = 1024;
const GROUP_EVENTS: usize = 4096;
/// About what an event takes beside its payload, with its index entries.
const BYTES_PER_ROW: usize = 256;
const BYTES_PER_TRIP: usize = 4 * 1024 * 1024;

#[derive(Debug)]
pub struct NewEvent {
    pub name: String,
    pub id: String,
    /// The time of acceptance when absent.
    pub timestamp: Option<String>,
    pub data: Box<RawValue>,
    /// Sorted.
    pub principals: Option<Vec<String>>,
    pub origin: Origin,
    /// What `data` is in. An earlier event of this id is trimmed likewise, before the two are compared.
    pub form: Arc<Form>,
}

#[derive(Debug, PartialEq)]
pub struct Appended {
    /// With a suffix, where another origin has the id that was asked for.
    pub id: String,
    pub duplicate: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum AppendError {
    #[error("an event of this name and id was already accepted, with other data or principals")]
    Conflict { index: usize, later: Vec<usize> },
    #[error("the events were checked against a catalog that has been replaced")]
    CatalogChanged(Vec<NewEvent>),
    #[error(transparent)]
    Store(#[from] StoreError),
}

type Outcome = Result<Vec<Appended>, AppendError>;

pub struct Request {
    batch: Batch,
    reply: oneshot::Sender<Outcome>,
}

impl NewEvent {
    /// As the next event after `head`.
    pub fn following(self, head: &Head, accepted_at: Timestamp) -> Event {
        Event {
            position: head.newest.position + 1,
            nonce: host::random(),
            name: self.name,
            id: self.id,
            timestamp: self.timestamp.unwrap_or_else(|| accepted_at.to_string()),
            derivation: self.form.derivation_of(&self.data).map(Into::into),
            data: self.data,
            trim_stamp: self.form.stamp(),
            window_keys: Default::default(),
            principals: self.principals,
            oldest_source: None,
            erased_at: None,
            erasures: head.erasures,
            fields: Fields::default(),
            accepted_at,
        }
    }
}

impl Store {
    /// All or nothing, and on disk when it returns. `catalog_revision` is what they were checked against.
    pub async fn append(&self, events: Vec<NewEvent>, catalog_revision: i64) -> Outcome {
        let batch = Batch {
            events,
            catalog_revision,
        };
        let (reply, outcome) = oneshot::channel();
        self.appends
            .send(Request { batch, reply })
            .await
            .map_err(|_| closed())?;
        outcome.await.map_err(|_| closed())?
    }
}

pub(super) async fn run(shared: Arc<Shared>, mut requests: mpsc::Receiver<Request>) {
    while let Some(first) = requests.recv().await {
        // Before the group is gathered, so that whoever arrives during this wait is in it.
        let begun = shared.database.begin_append().await;
        let mut count = first.batch.events.len();
        let (mut batches, mut replies) = (vec![first.batch], vec![first.reply]);
        while count < GROUP_EVENTS
            && let Ok(Request { batch, reply }) = requests.try_recv()
        {
            count += batch.events.len();
            batches.push(batch);
            replies.push(reply);
        }
        let is_local = !shared.database.is_shared();
        let shared = shared.clone();
        let commit = async move {
            let outcomes = match async { commit_group(&shared, begun?, batches).await }.await {
                Ok(outcomes) => outcomes,
                Err(error) => replies.iter().map(|_| Err(error.clone().into())).collect(),
            };
            for (reply, outcome) in replies.into_iter().zip(outcomes) {
                reply.send(outcome).ok();
            }
        };
        match is_local {
            // Handing each statement to a thread and back would take longer than the statement.
            true => host::on_one_thread(commit).await.unwrap_or_default(),
            false => commit.await,
        }
    }
}

async fn commit_group(
    shared: &Shared,
    mut transaction: Transaction,
    batches: Vec<Batch>,
) -> Result<Vec<Outcome>> {
    let events = batches.iter().flat_map(|batch| &batch.events);
    let lookup = lookup(events.map(|event| (&*event.name, &*event.id, &event.origin)));
    let asked_at = Instant::now();
    let (mut head, [stored]) = shared.hold_head(&mut transaction, [lookup]).await?;
    let stored = Row::decode_all(stored)?;
    let verdicts = tell_duplicates(&stored, &batches, head.catalog_revision);

    // Never earlier than the event before, so that the log can be searched by time.
    let accepted_at = shared.clock.now().max(head.newest.accepted_at);
    let default_timestamp = accepted_at.to_string();
    let (mut fresh, mut origins, mut outcomes) = (Vec::new(), Vec::new(), Vec::new());
    for (Batch { events: batch, .. }, verdict) in batches.into_iter().zip(verdicts) {
        let Some(verdict) = verdict else {
            outcomes.push(Err(AppendError::CatalogChanged(batch)));
            continue;
        };
        for (mut event, appended) in batch.into_iter().zip(verdict.iter().flatten()) {
            if appended.duplicate {
                continue;
            }
            event.id.clone_from(&appended.id);
            (event.timestamp).get_or_insert_with(|| default_timestamp.clone());
            origins.push(std::mem::take(&mut event.origin));
            let event = event.following(&head, accepted_at);
            head.newest = event.cursor();
            fresh.push(Arc::new(event));
        }
        outcomes.push(verdict);
    }

    insert(shared, &mut transaction, &fresh, origins).await?;
    head::write(&mut transaction, &head);
    transaction.commit().await?;
    shared.tail.write().extend(fresh);
    shared.advance_head(head);
    shared.note_head_read(asked_at);
    Ok(outcomes)
}

pub(super) async fn insert(
    shared: &Shared,
    transaction: &mut Transaction,
    fresh: &[Arc<Event>],
    origins: impl IntoIterator<Item = Origin>,
) -> Result<()> {
    if !fresh.is_empty() {
        let bytes = fresh.iter().map(|event| event.bytes() + BYTES_PER_ROW);
        shared.database.check_room(bytes.sum()).await?;
    }
    let insert = insert!((Event, StoredOrigin), "events");
    // In pieces, since the statements hold a copy of each payload.
    let (mut rows, mut bytes) = (Vec::new(), 0);
    for (event, origin) in fresh.iter().zip(origins) {
        if bytes >= BYTES_PER_TRIP {
            let each = std::mem::take(&mut rows);
            transaction.run([Statement { sql: insert, each }]).await?;
            bytes = 0;
        }
        rows.push((&**event, origin.stored()).values());
        bytes += event.bytes();
    }
    transaction.write_each(insert, rows);
    Ok(())
}

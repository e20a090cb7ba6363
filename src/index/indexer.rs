//! Files the log's events by audience, behind the publishers' backs. Readers scan what it has not reached.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use super::audience::{fields_of, keys_of};
use crate::live_catalog::LiveCatalog;
use crate::store::{IndexBatch, Store, StoreError};

const EVENTS_PER_READ: usize = 256;
/// How long an event waits for others to share its batch.
const GATHERING: Duration = Duration::from_secs(1);
/// So that a publish does not have to wake this task.
const READ_INTERVAL: Duration = Duration::from_millis(20);
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// For the leader. Two at once do no harm, but the work twice.
pub async fn index_log(store: &Store, catalog: &LiveCatalog) -> Infallible {
    loop {
        if let Err(error) = index_batches(store, catalog).await {
            tracing::debug!(%error, "cannot index the log");
        }
        sleep(RETRY_DELAY).await;
    }
}

/// Returns when it has lost its place, to retention or to another replica.
async fn index_batches(store: &Store, catalog: &LiveCatalog) -> Result<(), StoreError> {
    let (mut heads, history) = (store.log.watch_head(), store.log.rollback_token());
    let mut through = store.log_index.indexed_through().await?;
    loop {
        let head = heads.wait_for(|head| head.newest.position > through).await;
        let catalog = catalog.as_of(&head).await?;
        let mut batch = IndexBatch::new(through, fields_of(&catalog), history.clone());
        let due = Instant::now() + GATHERING;
        while !batch.is_full() && Instant::now() < due {
            let newest = heads.borrow().newest;
            let Some(page) = store
                .log
                .read(None, through, newest, EVENTS_PER_READ)
                .await?
            else {
                return Ok(());
            };
            for event in page.events {
                batch.add(event.position, keys_of(&event, &catalog));
                through = event.position;
            }
            if through < newest.position {
                tokio::task::yield_now().await;
            } else {
                sleep(READ_INTERVAL).await;
                let more = heads.wait_for(|head| head.newest.position > through);
                timeout_at(due, more).await.ok();
            }
        }
        if !store.log_index.index(batch).await? {
            break;
        }
    }
    Ok(())
}

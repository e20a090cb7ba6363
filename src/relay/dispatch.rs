//! Following the log: a bounded number of publishes at once, and a stored position behind them.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::progress::Progress;
use super::{Relay, persist};
use crate::outpost::Priority;
use crate::protocol::{Event, Position};
use crate::store::{Page, RelayClaim, StoreError};

const EVENTS_PER_READ: usize = 256;
const CHECKPOINT_EVERY: Duration = Duration::from_millis(100);
/// Parked publishes that have yet to be stored. Past this the relay waits, so that memory stays bounded.
const MOST_PARKED_IN_MEMORY: usize = 10_000;

impl Relay {
    pub(super) async fn follow_log(self: &Arc<Self>) {
        let claim = persist(|| self.services.store.claim_relay()).await;
        let progress = Arc::new(Mutex::new(Progress::at(claim.position)));
        let keep_storing = async {
            let mut stored = claim.position;
            while let Some(position) = persist(|| self.checkpoint(&claim, &progress, stored)).await
            {
                stored = position;
                tokio::time::sleep(CHECKPOINT_EVERY).await;
            }
        };
        tokio::select! {
            () = keep_storing => tracing::warn!("another replica has taken over the relay"),
            () = self.dispatch(claim.position, &progress) => {
                if let Err(error) = self.checkpoint(&claim, &progress, claim.position).await {
                    tracing::warn!(%error, "the relay's position was not stored; the next start repeats some publishes");
                }
            }
        }
    }

    /// Returns at shutdown, when it has caught up or Outpost makes it wait.
    async fn dispatch(self: &Arc<Self>, mut position: Position, progress: &Arc<Mutex<Progress>>) {
        let mut publishes = JoinSet::new();
        'log: while let Some(page) = persist(|| self.next_page(position)).await {
            for event in &page.events {
                if !self.dispatch_event(event, &mut publishes, progress).await {
                    break 'log;
                }
            }
            position = page.through.position;
        }
        while publishes.join_next().await.is_some() {}
    }

    /// False once a publish has been given up for the shutdown.
    async fn dispatch_event(
        self: &Arc<Self>,
        event: &Arc<Event>,
        publishes: &mut JoinSet<bool>,
        progress: &Arc<Mutex<Progress>>,
    ) -> bool {
        while progress.lock().parked() > MOST_PARKED_IN_MEMORY {
            tokio::time::sleep(CHECKPOINT_EVERY).await;
        }
        let targets = self.roster.targets(event);
        progress.lock().begin(event.position, targets.len());
        for target in targets {
            if publishes.len() >= self.services.settings.outpost.concurrency.get()
                && matches!(publishes.join_next().await, Some(Ok(false) | Err(_)))
            {
                return false;
            }
            let (relay, event, progress) = (self.clone(), event.clone(), progress.clone());
            publishes.spawn(async move {
                let parked = relay.hand_over(&event, &target, Priority::Relay).await;
                parked
                    .map(|parked| progress.lock().finish(event.position, parked))
                    .is_some()
            });
        }
        // A long run of events that match nothing would otherwise never let others run.
        tokio::task::coop::consume_budget().await;
        true
    }

    /// Waits for events. The roster is synced after the head is read, so it knows every subscription that they can match.
    async fn next_page(&self, after: Position) -> Result<Option<Page>, StoreError> {
        let store = &self.services.store;
        let mut heads = store.watch_head();
        loop {
            let head = *heads.borrow_and_update();
            self.roster.sync(&head).await?;
            if head.newest.position > after {
                let page = store
                    .read(None, after, head.newest, EVENTS_PER_READ)
                    .await?;
                return page
                    .ok_or_else(|| StoreError::Corrupt("the log is trimmed past the relay".into()))
                    .map(Some);
            }
            tokio::select! {
                biased;
                _ = heads.changed() => {}
                () = self.services.draining.cancelled() => return Ok(None),
            }
        }
    }

    /// The position that is now stored, or `None` when the claim was taken over.
    async fn checkpoint(
        &self,
        claim: &RelayClaim,
        progress: &Mutex<Progress>,
        stored: Position,
    ) -> Result<Option<Position>, StoreError> {
        let (position, parked) = progress.lock().checkpoint();
        if position > stored {
            if !self
                .services
                .store
                .checkpoint(
                    claim,
                    position,
                    &parked,
                    self.services.settings.retries.window,
                )
                .await?
            {
                return Ok(None);
            }
            progress.lock().stored(position);
        }
        Ok(Some(position))
    }
}

//! Works out the events of derived types from the log, and appends them to it.

mod arrivals;
mod payload;
mod round;
#[cfg(test)]
mod tests;
mod timeline;
mod trace;
mod window;
mod worker;

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::sleep;

pub use trace::{Trace, trace};

use crate::services::Services;
use crate::store::StoreError;
use round::{NextRound, RETRY_DELAY, Rounds};

/// Events of this long share a commit. It is also how often the clock is looked at while a window is open.
const ROUND_INTERVAL: Duration = Duration::from_millis(50);

/// For the leader. Of two at once, only one can commit a step.
pub async fn run(services: &Services) -> Infallible {
    loop {
        if let Err(error) = follow_catalog(services).await {
            tracing::warn!(%error, "cannot derive events");
            sleep(RETRY_DELAY).await;
        }
    }
}

/// Goes round after round, until there is another catalog.
async fn follow_catalog(services: &Services) -> Result<(), StoreError> {
    let mut heads = services.store.log.watch_head();
    let mut head = *heads.borrow_and_update();
    let catalog = services.catalog.as_of(&head).await?;
    let mut rounds = Rounds::new(services, &catalog);
    while catalog.is_as_of(&head) {
        let next = rounds.next(head).await?;
        match next {
            NextRound::AtOnce => tokio::task::yield_now().await,
            _ => sleep(ROUND_INTERVAL).await,
        }
        if next == NextRound::AtAnEvent {
            heads.changed().await;
        }
        head = *heads.borrow_and_update();
    }
    Ok(())
}

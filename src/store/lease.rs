use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Result;
use super::database::{Backend, unavailable};
use crate::backoff::Backoff;

const WHILE_TAKEN: Backoff = Backoff {
    first: Duration::from_millis(5),
    longest: Duration::from_millis(200),
};

/// An exclusive claim among replicas, released on drop.
pub struct Lease {
    ended: CancellationToken,
    /// No other replica can have it before then. `None` where there is no other.
    sure_until: Option<watch::Receiver<Instant>>,
    _release: DropGuard,
}

impl dyn Backend {
    /// Asks again and again, since waiting inside Postgres would hold up the session's other leases.
    pub async fn lease(&self, name: &str) -> Result<Lease> {
        let mut refusals = 0;
        loop {
            if let Some(lease) = self.try_lease(name).await? {
                return Ok(lease);
            }
            tokio::time::sleep(WHILE_TAKEN.delay(refusals)).await;
            refusals += 1;
        }
    }
}

impl Lease {
    /// The database cancels `ended` when it loses the claim, and lets go when `ended` is cancelled.
    pub(super) fn new(
        ended: CancellationToken,
        sure_until: Option<watch::Receiver<Instant>>,
    ) -> Self {
        Self {
            _release: ended.clone().drop_guard(),
            ended,
            sure_until,
        }
    }

    /// Runs `work` for as long as the claim is sure. The time is checked before each of its steps,
    /// because a process that wakes from a freeze has yet to hear that it lost the claim.
    pub async fn guard<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let (mut work, mut ended) = (Box::pin(work), pin!(self.ended.cancelled()));
        poll_fn(|context| {
            let is_overdue = self
                .sure_until
                .as_ref()
                .is_some_and(|until| *until.borrow() <= Instant::now());
            if is_overdue || ended.as_mut().poll(context).is_ready() {
                return Poll::Ready(Err(unavailable("this replica lost its lease")));
            }
            work.as_mut().poll(context).map(Ok)
        })
        .await
    }
}

//! Webhook: take deliveries, and subscribe again before each grant runs out.

use std::time::Duration;

use chrono::{DateTime, Utc};
use futures_util::{FutureExt, future::BoxFuture};
use tokio::time::{Instant, sleep_until};

use super::{
    Update,
    progress::{MAX_WAIT, Progress},
};
use crate::subscriber::{
    Callback, Client, ClientError, Delivery, ErrorKind, Grant, Receiver, Subscription,
};

/// Keeps a grant that seems to be over, as with a wrong clock, from causing a tight loop.
const SHORTEST_REFRESH: Duration = Duration::from_millis(500);

pub struct Webhook {
    receiver: Receiver,
    refresh_at: Instant,
    /// Outlives a step, so that deliveries flow while the server is slow to answer.
    call: Option<BoxFuture<'static, Result<Grant, ClientError>>>,
}

impl Webhook {
    pub fn new(receiver: Receiver) -> Self {
        Self {
            receiver,
            refresh_at: Instant::now(),
            call: None,
        }
    }

    pub async fn step(&mut self, client: &Client, progress: &mut Progress) {
        let subscription = progress.subscription();
        let callback = self.receiver.callback().clone();
        let is_resuming = !progress.has_started() && subscription.cursor.is_some();
        let refresh = async {
            if self.call.is_none() {
                sleep_until(self.refresh_at).await;
            }
            let call = self.call.get_or_insert_with(|| {
                let (client, subscription) = (client.clone(), subscription.clone());
                let call = async move {
                    if is_resuming {
                        end_earlier_run(&client, &subscription, &callback).await?;
                    }
                    client.subscribe(&subscription, &callback).await
                };
                call.boxed()
            });
            call.await
        };
        tokio::select! {
            delivery = self.receiver.next() => forward(delivery, progress),
            outcome = refresh => {
                self.call = None;
                let wait = match outcome {
                    Ok(grant) => self.granted(grant, progress),
                    Err(error) => progress.failed(error),
                };
                self.refresh_at = Instant::now() + wait;
            }
        }
    }

    fn granted(&mut self, grant: Grant, progress: &mut Progress) -> Duration {
        progress.confirmed(Some(grant.clone()), grant.cursor.is_some(), grant.truncated);
        if let Some(problem) = grant.delivery_status.and_then(|status| status.problem()) {
            progress.report(Update::Warning(problem));
        }
        // The grant's cursor is past everything that we have acknowledged, read or not.
        while let Some(delivery) = self.receiver.try_next() {
            forward(delivery, progress);
        }
        progress.advance(grant.cursor);
        refresh_in(grant.refresh_before, Utc::now())
    }

    pub async fn stop(
        self,
        client: &Client,
        subscription: &Subscription,
    ) -> Result<(), ClientError> {
        // A subscribe that is under way could overtake the unsubscribe and undo it.
        if let Some(call) = self.call {
            let _ = call.await;
        }
        let callback = self.receiver.callback();
        match client.unsubscribe(subscription, callback).await {
            Err(error) if error.kind() == Some(ErrorKind::NotFound) => Ok(()),
            outcome => outcome,
        }
    }
}

/// A run that was killed may have left this subscription alive, and a live one replays nothing.
async fn end_earlier_run(
    client: &Client,
    subscription: &Subscription,
    callback: &Callback,
) -> Result<(), ClientError> {
    match client.unsubscribe(subscription, callback).await {
        // Servers differ in how they say that there was none, and the subscribe will meet any other refusal.
        Err(error @ ClientError::Rpc(_)) if error.retry_after().is_none() => Ok(()),
        outcome => outcome,
    }
}

fn forward(delivery: Delivery, progress: &mut Progress) {
    match delivery {
        Delivery::Event(event) => progress.event(event),
        Delivery::Gap { cursor } => {
            progress.report(Update::Gap);
            progress.advance(cursor);
        }
        Delivery::Terminated(error) => {
            progress.failed(ClientError::Terminated(error));
        }
    }
}

/// Half of the grant, which leaves the other half for retries.
fn refresh_in(refresh_before: Option<DateTime<Utc>>, now: DateTime<Utc>) -> Duration {
    refresh_before.map_or(MAX_WAIT, |end| {
        let left = (end - now).to_std().unwrap_or_default();
        (left / 2).clamp(SHORTEST_REFRESH, MAX_WAIT)
    })
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;

    #[test]
    fn a_refresh_comes_halfway_through_the_grant() {
        let now = Utc::now();
        let after = |seconds| refresh_in(Some(now + TimeDelta::seconds(seconds)), now);
        assert_eq!(after(60), Duration::from_secs(30));
        assert_eq!(after(-60), SHORTEST_REFRESH);
        assert_eq!(after(86_400), MAX_WAIT);
        assert_eq!(refresh_in(None, now), MAX_WAIT);
    }
}

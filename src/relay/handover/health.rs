//! Whether Outpost fails for everything, or only for some publishes.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::backoff::Backoff;
use crate::clock::{Clock, Timestamp};
use crate::outpost::{Body, Outpost, OutpostError, Priority, Publish};
use crate::protocol::{Tenant, ids};
use crate::relay::STORE_RETRY_DELAY;
use crate::services::Services;
use crate::store::RelayStore;

/// No such tenant is ever made, so a probe matches nothing.
const PROBE_TENANT: &str = "mcpprobe";
const PROBE_BACKOFF: Backoff = Backoff {
    first: Duration::from_millis(50),
    longest: Duration::from_secs(5),
};

pub struct Health {
    outpost: Arc<Outpost>,
    store: RelayStore,
    clock: Clock,
    state: Mutex<State>,
    /// One probe serves all who wait.
    probing: tokio::sync::Mutex<()>,
    /// The store still says that there is an outage.
    record_is_stale: Notify,
}

struct State {
    /// When the newest publish or probe that succeeded was sent.
    answered: Option<Instant>,
    /// When the last outage ended, or else this term began. `None` during one.
    up_since: Option<Instant>,
    /// Of the publish that showed the outage.
    topic: String,
    /// The two are one moment: when Outpost last took a publish that matched.
    last_success: Option<Instant>,
    last_success_at: Timestamp,
}

impl Health {
    pub fn new(services: &Services, last_success_at: Timestamp) -> Self {
        let state = State {
            answered: None,
            up_since: Some(Instant::now()),
            topic: String::new(),
            last_success: None,
            last_success_at,
        };
        Self {
            outpost: services.outpost.clone(),
            store: services.store.relay.clone(),
            clock: services.clock.clone(),
            state: state.into(),
            probing: tokio::sync::Mutex::default(),
            record_is_stale: Notify::new(),
        }
    }

    /// For a publish that matched.
    pub fn note_success(&self, sent: Instant) {
        let mut state = self.state.lock();
        state.answered = state.answered.max(Some(sent));
        (state.last_success, state.last_success_at) = (Some(Instant::now()), self.clock.now());
    }

    /// When Outpost last took a publish that matched. A probe does not count, since it can succeed while
    /// Outpost's queue is down.
    pub fn last_success_at(&self) -> Timestamp {
        self.state.lock().last_success_at
    }

    pub fn is_down(&self) -> bool {
        self.state.lock().up_since.is_none()
    }

    /// For how long since `time` Outpost has been taking publishes.
    pub fn working_time_since(&self, time: Instant) -> Duration {
        let state = self.state.lock();
        let span = state.up_since.zip(state.last_success);
        span.map_or(Duration::ZERO, |(up, last_success)| {
            last_success.saturating_duration_since(time.max(up))
        })
    }

    /// Probes for as long as Outpost is down, since the publish that found it so may be gone.
    pub async fn wait_out_outage(&self) {
        if self.is_down() {
            let topic = self.state.lock().topic.clone();
            self.wait_until_up(Instant::now(), &topic).await;
        }
    }

    /// Returns once a request sent after `failed` has succeeded. Says whether Outpost was down meanwhile.
    pub async fn wait_until_up(&self, failed: Instant, topic: &str) -> bool {
        let _turn = self.probing.lock().await;
        let mut failures = 0;
        while self.state.lock().answered < Some(failed) {
            match self.probe(topic).await {
                Ok(sent) => {
                    let mut state = self.state.lock();
                    state.answered = state.answered.max(Some(sent));
                }
                Err(error) => {
                    topic.clone_into(&mut self.state.lock().topic);
                    if self.state.lock().up_since.take().is_some() {
                        tracing::warn!(%error, "the relay is waiting; events stay in the log");
                        self.store
                            .record_outage(Some(&error.to_string()))
                            .await
                            .ok();
                    }
                    tokio::time::sleep(PROBE_BACKOFF.delay(failures)).await;
                    failures += 1;
                }
            }
        }
        if self.is_down() {
            self.clear_record().await;
        }
        let mut state = self.state.lock();
        let up_since = *state.up_since.get_or_insert_with(|| {
            tracing::info!("the relay is moving again");
            Instant::now()
        });
        up_since > failed
    }

    /// A store that takes no writes must not hold up deliveries.
    async fn clear_record(&self) {
        if self.store.record_outage(None).await.is_err() {
            self.record_is_stale.notify_one();
        }
    }

    pub async fn clear_stale_records(&self) -> Infallible {
        loop {
            self.record_is_stale.notified().await;
            tokio::time::sleep(STORE_RETRY_DELAY).await;
            let _no_outage_begins = self.probing.lock().await;
            if !self.is_down() {
                self.clear_record().await;
            }
        }
    }

    /// Gives when it was sent.
    async fn probe(&self, topic: &str) -> Result<Instant, OutpostError> {
        let permit = self.outpost.permit(Priority::Relay).await?;
        let probe = Publish {
            id: &ids::random(),
            tenant_id: &Tenant::with_id(PROBE_TENANT),
            topic,
            destination_id: None,
            metadata: None,
            eligible_for_retry: false,
            time: self.clock.now(),
            data: Body::Trial {
                mcp_outpost_trial: "probe",
            },
        };
        let sent = Instant::now();
        match self.outpost.using(permit).publish(&probe).await {
            // A refusal, as of the topic, also shows that Outpost is there.
            Ok(_) | Err(OutpostError::Refused { .. }) => Ok(sent),
            Err(error) => Err(error),
        }
    }
}

//! Whether Outpost fails for everything, or only for some publishes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::backoff::Backoff;
use crate::clock::{Clock, Timestamp};
use crate::outpost::{Body, Outpost, OutpostError, Priority, Publish};
use crate::protocol::ids;

/// No such tenant is ever made, so a probe matches nothing.
const PROBE_TENANT: &str = "mcpprobe";
const BETWEEN_PROBES: Backoff = Backoff {
    first: Duration::from_millis(50),
    longest: Duration::from_secs(5),
};

pub struct Health {
    outpost: Arc<Outpost>,
    clock: Clock,
    state: Mutex<State>,
    /// One probe serves all who wait.
    probing: tokio::sync::Mutex<()>,
}

struct State {
    /// When the newest publish or probe that passed was sent.
    answered: Option<Instant>,
    /// When the last outage ended, or else this term began.
    up_since: Option<Instant>,
    /// The two are one moment: when a publish that matched last passed.
    passed: Option<Instant>,
    passed_at: Timestamp,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Blame {
    /// Another request passed, so the failure was the publish's own.
    ThePublish,
    AnOutage,
}

impl Health {
    pub fn new(outpost: Arc<Outpost>, clock: Clock, passed_at: Timestamp) -> Self {
        let state = State {
            answered: None,
            up_since: Some(Instant::now()),
            passed: None,
            passed_at,
        };
        Self {
            outpost,
            clock,
            state: state.into(),
            probing: tokio::sync::Mutex::default(),
        }
    }

    /// For a publish that matched.
    pub fn note_passed(&self, sent: Instant) {
        let mut state = self.state.lock();
        state.answered = state.answered.max(Some(sent));
        (state.passed, state.passed_at) = (Some(Instant::now()), self.clock.now());
    }

    /// When Outpost last took a publish that matched. A probe does not count, since it can pass while
    /// Outpost's queue is down.
    pub fn passed_at(&self) -> Timestamp {
        self.state.lock().passed_at
    }

    pub fn is_down(&self) -> bool {
        self.state.lock().up_since.is_none()
    }

    /// For how long since `time` Outpost has been taking publishes.
    pub fn working_time_since(&self, time: Instant) -> Duration {
        let state = self.state.lock();
        let span = state.up_since.zip(state.passed);
        span.map_or(Duration::ZERO, |(up, passed)| {
            passed.saturating_duration_since(time.max(up))
        })
    }

    /// Returns once a request sent after `failed` has passed, which in an outage takes until its end.
    pub async fn blame(&self, failed: Instant, topic: &str) -> Blame {
        let _turn = self.probing.lock().await;
        let mut failures = 0;
        while self.state.lock().answered < Some(failed) {
            match self.probe(topic).await {
                Ok(sent) => {
                    let mut state = self.state.lock();
                    state.answered = state.answered.max(Some(sent));
                }
                Err(error) => {
                    if self.state.lock().up_since.take().is_some() {
                        tracing::warn!(%error, "the relay is waiting; events stay in the log");
                    }
                    tokio::time::sleep(BETWEEN_PROBES.delay(failures)).await;
                    failures += 1;
                }
            }
        }
        let mut state = self.state.lock();
        let up_since = *state.up_since.get_or_insert_with(|| {
            tracing::info!("the relay is moving again");
            Instant::now()
        });
        if up_since > failed {
            Blame::AnOutage
        } else {
            Blame::ThePublish
        }
    }

    /// Gives when it was sent.
    async fn probe(&self, topic: &str) -> Result<Instant, OutpostError> {
        let permit = self.outpost.permit(Priority::Relay).await?;
        let probe = Publish {
            id: &ids::random(),
            tenant_id: PROBE_TENANT,
            topic,
            destination_id: None,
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

//! Whether Outpost would deliver into the network that it runs in.
//!
//! Our own address check covers the challenge alone. A callback's name can lead elsewhere by the time of a delivery.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;

use super::{Outpost, OutpostError, Priority, Trial};
use crate::clock::{Clock, Timestamp};
use crate::protocol::{EventsError, ids};

const SAFE_FOR: Duration = Duration::from_hours(1);
/// Short, so that subscribes work again soon after Outpost is set right.
const UNSAFE_FOR: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct EgressCheck {
    outpost: Arc<Outpost>,
    clock: Clock,
    verdict: Arc<Mutex<Option<Verdict>>>,
}

#[derive(Clone, Copy)]
struct Verdict {
    is_safe: bool,
    at: Timestamp,
}

impl EgressCheck {
    pub fn new(outpost: Arc<Outpost>, clock: Clock) -> Self {
        Self {
            outpost,
            clock,
            verdict: Arc::default(),
        }
    }

    /// An Outpost that cannot be asked is not taken to be safe.
    pub async fn require_safe(&self) -> Result<(), EventsError> {
        // In a task, so that a caller who hangs up leaves no throwaway tenant behind.
        match tokio::spawn(self.clone().judge()).await {
            Ok(Some(true)) => Ok(()),
            Ok(Some(false)) => Err(EventsError::UnsafeEgress),
            Ok(None) | Err(_) => Err(EventsError::Unavailable("Webhook delivery")),
        }
    }

    async fn judge(self) -> Option<bool> {
        let (mut verdict, has_waited) = match self.verdict.try_lock() {
            Ok(verdict) => (verdict, false),
            Err(_) => (self.verdict.lock().await, true),
        };
        let now = self.clock.now();
        let current = verdict.filter(|known| {
            now.age_of(known.at) < if known.is_safe { SAFE_FOR } else { UNSAFE_FOR }
        });
        // Those who waited share the failure, or in an outage each would wait for all before it.
        if current.is_some() || has_waited {
            return current.map(|known| known.is_safe);
        }
        let asked = self.ask().await.inspect_err(|error| {
            tracing::warn!(%error, "cannot tell whether Outpost refuses private addresses");
        });
        let is_safe = asked.ok()?;
        if !is_safe {
            tracing::error!(
                "webhook subscribes are refused, since Outpost takes private addresses. Set \
                 DESTINATIONS_BLOCK_PRIVATE_ADDRESSES=true in it, or outpost.egress_is_filtered if a proxy guards it"
            );
        }
        let at = self.clock.now();
        *verdict = Some(Verdict { is_safe, at });
        Some(is_safe)
    }

    async fn ask(&self) -> Result<bool, OutpostError> {
        let outpost = self.outpost.at(Priority::Subscribe);
        // A managed project runs in Hookdeck's network, not in ours.
        if outpost.project_config().await?.is_some() {
            return Ok(true);
        }
        // Replicas may ask at once, so each has a tenant of its own.
        let trial = Trial::begin(outpost, &ids::random()).await?;
        let takes_private = trial.takes_private_addresses().await;
        trial.end().await.ok();
        Ok(!takes_private?)
    }
}

//! The one driver of Outpost's `/publish`, for events, notices, tests and resends alike. It names who a
//! publish is for, and gives a ledger row for each of them that Outpost matched.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::clock::{Clock, Timestamp};
use crate::config::{RetrySettings, Settings};
use crate::metrics::Metrics;
use crate::outpost::{Body, Outpost, OutpostError, Permit, Publish, Recipients};
use crate::protocol::ids::{self, Life};
use crate::protocol::{Position, Tenant};
use crate::store::{Webhook, WebhookKey, WebhookKind};

/// Outpost's log runs up to ten seconds late.
const MAX_LOOKUP_INTERVAL: Duration = Duration::from_secs(15);
const MIN_LOOKUP_INTERVAL: Duration = Duration::from_millis(100);
/// The built-in stand-in logs at once, and a request to it costs nothing.
const STAND_IN_LOOKUP_INTERVAL: Duration = Duration::from_millis(500);
/// The first few webhooks after a quiet time are looked up early, since someone may be watching.
const EARLY_LOOKUPS: usize = 20;
const EARLY_LOOKUP_INTERVAL: Duration = Duration::from_millis(250);

pub struct Driver {
    outpost: Arc<Outpost>,
    clock: Clock,
    metrics: Arc<Metrics>,
    retries: RetrySettings,
    lookup_interval: Duration,
    /// When the last webhook was sent, and how many were since a whole interval without one.
    recent: Mutex<(Timestamp, usize)>,
}

/// One publish. All that it names get the same bytes.
pub struct Message<'a> {
    pub id: &'a str,
    pub kind: WebhookKind,
    pub position: Position,
    pub tenant: &'a Tenant,
    pub topic: &'a str,
    /// Each life, with the id of its destination.
    pub to: Vec<(Life, &'a str)>,
    pub time: Timestamp,
    pub body: Body<'a>,
    pub data_hash: Option<i64>,
}

/// What Outpost's 202 says.
#[derive(Debug, Default)]
pub struct Receipt {
    /// The caller must store these.
    pub webhooks: Vec<Webhook>,
    /// Those that were named, and whose destinations Outpost did not match.
    pub unmatched: Vec<Life>,
    /// Outpost knew the id, and sent nothing this time.
    pub is_duplicate: bool,
    /// A destination of ours took it without being named.
    pub reached_unnamed: bool,
}

impl Driver {
    pub fn new(
        settings: &Settings,
        outpost: Arc<Outpost>,
        clock: Clock,
        metrics: Arc<Metrics>,
    ) -> Self {
        let retries = settings.retries.clone();
        let own_delays = retries.delays().filter(|_| !retries.are_left_to_outpost());
        let longest = match settings.outpost.url {
            Some(_) => MAX_LOOKUP_INTERVAL,
            None => STAND_IN_LOOKUP_INTERVAL,
        };
        let interval = (own_delays.map(|delay| delay / 2)).fold(retries.window / 60, Ord::min);
        Self {
            lookup_interval: interval.clamp(MIN_LOOKUP_INTERVAL, longest),
            recent: Mutex::default(),
            outpost,
            clock,
            metrics,
            retries,
        }
    }

    /// Lookups fall due at multiples of this, so that many share a request.
    pub fn lookup_interval(&self) -> Duration {
        self.lookup_interval
    }

    /// When to look for the attempt of a publish or a retry that Outpost has just taken.
    pub fn first_lookup(&self) -> Timestamp {
        let (now, mut interval) = (self.clock.now(), self.lookup_interval);
        let (last_at, count) = &mut *self.recent.lock();
        let was_quiet = now.age_of(*last_at) > interval;
        (*last_at, *count) = (now, if was_quiet { 1 } else { *count + 1 });
        if *count <= EARLY_LOOKUPS && !self.outpost.is_limited() {
            interval = interval.min(EARLY_LOOKUP_INTERVAL);
        }
        (now + interval).round_up(interval)
    }

    pub async fn publish(
        &self,
        message: Message<'_>,
        permit: Permit,
    ) -> Result<Receipt, OutpostError> {
        let Message {
            id, kind, ref to, ..
        } = message;
        let bytes = match &message.body {
            Body::Event(event) => event.data.as_json().len(),
            _ => 0,
        };
        let publish = Publish {
            id,
            tenant_id: message.tenant,
            topic: message.topic,
            // It saves Outpost the search, and the relay a look at the tenant's other filters.
            destination_id: match to[..] {
                [(_, only)] => Some(only),
                _ => None,
            },
            metadata: Some(Recipients::new(to.iter().map(|&(life, _)| life))),
            eligible_for_retry: kind != WebhookKind::Test && self.retries.are_left_to_outpost(),
            time: message.time,
            data: message.body,
        };
        let published = self.outpost.using(permit).publish(&publish).await?;

        let is_unnamed = |reached: &String| {
            ids::subscription_of(reached).is_some() && to.iter().all(|(_, named)| named != reached)
        };
        let mut receipt = Receipt {
            is_duplicate: published.duplicate,
            reached_unnamed: published.destinations().iter().any(is_unnamed),
            ..Receipt::default()
        };
        let (now, lookup_at) = (self.clock.now(), self.first_lookup());
        for &(life, destination_id) in to {
            if published.reached(destination_id) {
                let (position, id) = (message.position, id.to_string());
                let key = WebhookKey { position, life, id };
                let webhook =
                    Webhook::handed_over(key, kind, message.data_hash, bytes, now, lookup_at);
                receipt.webhooks.push(webhook);
            } else {
                receipt.unmatched.push(life);
            }
        }
        if !receipt.webhooks.is_empty() {
            self.metrics.handed_over.inc();
        }
        Ok(receipt)
    }
}

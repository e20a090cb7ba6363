//! The recent refusals of this replica, in bounded memory. Like ones are counted together.

mod agents;

use std::cmp::Reverse;
use std::time::Duration;

use indexmap::IndexMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::catalog::clip;
use crate::clock::{Clock, Timestamp};
use crate::protocol::{Tenant, ids};

/// Of publishes, of ignored webhooks and of agents' requests, each apart.
const MAX_ENTRIES: usize = 500;
/// One agent that is stuck must not push out the others' refusals.
const MAX_PER_PRINCIPAL: usize = 20;
const MAX_CHARS: usize = 300;
/// A publisher that is stuck in a loop must not fill the log.
const LOG_EVERY: Duration = Duration::from_secs(60);

/// The least recent first.
type Entries = IndexMap<Refused, Tally>;

pub struct Refusals {
    clock: Clock,
    of_publishers: Mutex<Entries>,
    /// A sender may have thousands of names, which must not push out the refusals.
    ignored: Mutex<Entries>,
    of_agents: Mutex<Entries>,
}

/// What was refused and why, with nothing of a payload and no secret.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
pub struct Refused {
    pub kind: Asked,
    /// `refused`, `warned` for an event that `payload_check = "warn"` let in, or `ignored` for a webhook that got 200.
    pub outcome: String,
    /// The event type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Of a publish: `malformed`, `unknown_type`, `invalid`, `too_large`, `conflict`, `catalog_changed`, `unverified`, `not_permitted` or `unauthorized`.
    /// Of an agent's request: `unauthorized`, `forbidden`, `unknown_type`, `invalid_params`, `unsupported`,
    /// `callback_refused`, `callback_failed`, `delivery_refused`, `limit_reached` or `unavailable`.
    pub cause: String,
    /// The payload's field at fault. A key that the schema does not name is `*`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pointer: Option<String>,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principal: Option<String>,
    /// What the agent's client calls itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    /// Where the usual one for its cause would not help.
    #[serde(skip)]
    pub own_remedy: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Asked {
    Publish,
    Subscribe,
    Stream,
    Poll,
    /// Any request whose token was refused. Its body is not read.
    SignIn,
}

#[derive(Clone, Copy)]
pub struct Tally {
    pub count: usize,
    pub first_at: Timestamp,
    pub last_at: Timestamp,
    logged_at: Option<Timestamp>,
}

impl Refused {
    pub const IGNORED: &str = "ignored";

    pub fn new(kind: Asked, cause: &str, reason: impl Into<String>) -> Self {
        Self {
            kind,
            outcome: "refused".into(),
            name: None,
            cause: cause.into(),
            pointer: None,
            reason: reason.into(),
            principal: None,
            client: None,
            own_remedy: None,
        }
    }
}

impl Refusals {
    pub fn new(clock: Clock) -> Self {
        Self {
            clock,
            of_publishers: Mutex::default(),
            ignored: Mutex::default(),
            of_agents: Mutex::default(),
        }
    }

    pub fn record(&self, mut refused: Refused) {
        let texts = refused.name.iter_mut().chain(&mut refused.pointer);
        for text in texts.chain([&mut refused.reason]) {
            *text = clip(text, MAX_CHARS).into_owned();
        }
        match refused.kind {
            Asked::Publish if refused.outcome == Refused::IGNORED => {
                count(&mut self.ignored.lock(), refused, self.clock.now());
            }
            Asked::Publish => self.record_publish(refused),
            // Anyone can cause these, so they stay out of the log.
            _ => self.record_request(refused),
        }
    }

    fn record_publish(&self, refused: Refused) {
        let (mut entries, now) = (self.of_publishers.lock(), self.clock.now());
        let tally = count(&mut entries, refused.clone(), now);
        if tally.logged_at.is_some_and(|at| now.age_of(at) < LOG_EVERY) {
            return;
        }
        tally.logged_at = Some(now);
        let count = tally.count;
        drop(entries);
        let Refused {
            outcome,
            name,
            cause,
            pointer,
            reason,
            ..
        } = refused;
        tracing::warn!(
            ?name,
            cause,
            ?pointer,
            ?reason,
            count,
            "{outcome}: a publish"
        );
    }

    fn record_request(&self, refused: Refused) {
        let (mut entries, principal) = (self.of_agents.lock(), refused.principal.clone());
        count(&mut entries, refused, self.clock.now());
        let is_own = |other: &&Refused| other.principal == principal;
        let excess = entries.keys().rev().filter(is_own).nth(MAX_PER_PRINCIPAL);
        if let Some(oldest) = excess.cloned() {
            entries.shift_remove(&oldest);
        }
    }

    /// The latest first.
    pub fn recent(&self) -> Vec<(Refused, Tally)> {
        let lists =
            [&self.of_publishers, &self.ignored, &self.of_agents].map(|list| list.lock().clone());
        let mut all = Vec::from_iter(lists.into_iter().flat_map(|list| list.into_iter().rev()));
        all.sort_by_key(|(_, tally)| Reverse(tally.last_at));
        all
    }

    pub fn forget_agents(&self) {
        self.of_agents.lock().clear();
    }

    pub fn forget(&self, tenant: &Tenant) {
        let is_its = |principal: &str| ids::tenant(principal) == *tenant;
        (self.of_agents.lock()).retain(|one, _| !one.principal.as_deref().is_some_and(is_its));
    }
}

fn count(entries: &mut Entries, refused: Refused, now: Timestamp) -> &mut Tally {
    let mut tally = entries.shift_remove(&refused).unwrap_or(Tally {
        count: 0,
        first_at: now,
        last_at: now,
        logged_at: None,
    });
    (tally.count, tally.last_at) = (tally.count + 1, now);
    if entries.len() == MAX_ENTRIES {
        entries.shift_remove_index(0);
    }
    entries.entry(refused).or_insert(tally)
}

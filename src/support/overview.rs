//! The state of the whole deployment, from the store alone. Sources are as this replica sees them.

use std::time::Duration;

use super::refusals::{self, RefusalView};
use super::status::{RelayStatus, age_of_event_after};
use super::subscriptions::{SubscriptionView, views_of};
use super::usage::{self, UsageQuery, UsageReport};
use super::{SupportError, activity, readers};
use crate::clock::Timestamp;
use crate::config::SourceSettings;
use crate::metrics::Activity;
use crate::protocol::Position;
use crate::services::Services;
use crate::store::{FailedSweeps, LossCause, Parked, Reason, WebhookState};

const REFUSALS_SHOWN_FOR: Duration = Duration::from_hours(1);
const LOSSES_SHOWN_FOR: Duration = Duration::from_hours(24);
/// An attempt is on record half a minute after it was made.
pub const ATTEMPT_OVERDUE_AFTER: Duration = Duration::from_mins(1);
const WOKEN_SHOWN: usize = 5;

pub struct Overview {
    pub relay: RelayStatus,
    /// The age of the oldest event that a derived type has yet to read.
    pub derive_lag: Duration,
    /// How many lanes are behind for each reason.
    pub behind: Vec<(Reason, usize)>,
    pub parked: usize,
    pub oldest_parked: Option<Parked>,
    /// Subscriptions, with one of them.
    pub failing: usize,
    pub one_failing: Option<SubscriptionView>,
    pub suspended: usize,
    /// Deliveries that have failed and are still open, and those whose first attempt is overdue.
    pub retrying: usize,
    pub unattempted: usize,
    /// Events of the last day, by cause.
    pub lost: Vec<(LossCause, usize)>,
    pub failed_sweeps: Option<FailedSweeps>,
    /// Those of the last hour.
    pub refusals: Vec<RefusalView>,
    pub sources: Vec<Source>,
    pub subscriptions: usize,
    pub streams: usize,
    pub has_events: bool,
    pub activity: Vec<(Timestamp, Activity)>,
    pub woken_most: UsageReport,
}

pub struct Source {
    pub name: String,
    pub is_outbox: bool,
    /// Since this replica started.
    pub accepted: u64,
    pub refused: u64,
    pub unverified: u64,
    pub is_down: bool,
}

impl Overview {
    pub async fn read(services: &Services) -> Result<Self, SupportError> {
        let (store, now) = (&services.store, services.clock.now());
        let behind = store.relay.count_lanes_behind().await?.into_iter();
        let (failing, one_failing) = store.relay.count_failing().await?;
        let one_failing = match one_failing {
            Some(life) => Vec::from_iter(store.subscriptions.subscription(life).await?),
            None => Vec::new(),
        };
        let open = store.ledger.count_open_webhooks().await?.into_iter();
        let retrying = open.filter(|(state, _)| *state != WebhookState::HandedOver);
        let mut refusals = refusals::list(services).await.refusals;
        refusals.retain(|one| now.since(one.last_at) < REFUSALS_SHOWN_FOR);
        let last_hour = UsageQuery {
            since: Some("1h".into()),
            limit: Some(WOKEN_SHOWN),
            ..UsageQuery::default()
        };
        Ok(Self {
            relay: RelayStatus::read(services).await?,
            derive_lag: match store.derived.derived_through().await? {
                Some(position) => age_of_event_after(services, position).await?,
                None => Duration::ZERO,
            },
            behind: behind.map(|(reason, lanes, _)| (reason, lanes)).collect(),
            parked: store.jobs.count_parked().await?,
            oldest_parked: store.jobs.parked(1).await?.pop(),
            one_failing: views_of(services, one_failing).await?.pop(),
            suspended: store.subscriptions.count_suspended_subscriptions().await?,
            retrying: retrying.map(|(_, rows)| rows).sum(),
            unattempted: store
                .relay
                .count_unattempted_before(now - ATTEMPT_OVERDUE_AFTER)
                .await?,
            lost: store.relay.count_lost_since(now - LOSSES_SHOWN_FOR).await?,
            failed_sweeps: store.relay.failed_sweeps().await?,
            sources: sources(services),
            subscriptions: store.subscriptions.count_live_subscriptions().await?,
            streams: readers::count_streams(services).await?,
            has_events: store.log.head().await?.newest.position > Position::START,
            activity: activity::last_hour(services).await?,
            woken_most: usage::report(services, &last_hour).await?,
            failing,
            refusals,
        })
    }
}

fn sources(
    Services {
        settings, metrics, ..
    }: &Services,
) -> Vec<Source> {
    let each = settings.sources.iter().map(|(name, settings)| {
        let (name, is_outbox) = (name.as_str(), matches!(settings, SourceSettings::Outbox(_)));
        let count = |outcome| metrics.source_events(name, outcome).get();
        Source {
            name: name.into(),
            accepted: count("accepted"),
            refused: count("refused"),
            unverified: count("unverified"),
            is_down: is_outbox && metrics.outbox_up(name).get() == 0,
            is_outbox,
        }
    });
    each.collect()
}

//! Who listens to what, and who did within `store.retention`.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::time::Instant;
use utoipa::{IntoParams, ToSchema};

use super::health::{self, Health, State};
use super::lives::{lives_from, unknown};
use super::readers::{self, Readers};
use super::selectors::parse_claim;
use super::status::RelayStatus;
use super::{SupportError, bad_next, page_size};
use crate::clock::Timestamp;
use crate::destinations::Route;
use crate::presence::Visitor;
use crate::protocol::ids::Life;
use crate::protocol::{Arguments, Dialect};
use crate::services::Services;
use crate::store::{Among, Selector, Stage, StoreError, Subscription, SubscriptionQuery};

/// While most rows turn out not to be wanted, a page is given after this long with what it has.
const PATIENCE: Duration = Duration::from_secs(5);
const ROWS_PER_READ: usize = 500;

#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    pub principal: Option<String>,
    /// `PATH=VALUE`, such as `org_id=acme`: only those of callers who have this claim.
    pub claim: Option<String>,
    /// An event type.
    pub name: Option<String>,
    /// The default is `live`, which is every state but `ended`.
    #[param(inline)]
    pub state: Option<States>,
    /// From 1 to 1,000. The default is 100.
    pub limit: Option<usize>,
    /// From the page before.
    pub next: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum States {
    #[default]
    Live,
    Active,
    Failing,
    Behind,
    Suspended,
    /// Those with a parked publish.
    Parked,
    /// Those that have lost an event, ended ones too.
    Lost,
    Ended,
    All,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct SubscriptionPage {
    pub subscriptions: Vec<SubscriptionView>,
    /// Those that are open, newest first. These two are on the first page only, up to its limit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub streams: Vec<Visitor>,
    /// Who polled or called `get_events` within the hour, the latest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pollers: Vec<Visitor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SubscriptionView {
    pub id: String,
    /// Tells this run of the subscription from earlier and later ones.
    pub life: String,
    /// Null for an anonymous subscriber.
    pub principal: Option<String>,
    pub name: String,
    #[schema(value_type = Object)]
    pub arguments: Arguments,
    /// The callback's origin. Its path and query may be secrets.
    pub callback: String,
    /// What the agent's client calls itself.
    pub client: Option<String>,
    /// `draft` or `final`.
    #[schema(value_type = String)]
    pub dialect: Dialect,
    /// `shared` or `direct`.
    pub lane: String,
    /// Of its destination: `active`, `suspended` or `ended`. `state` says more.
    #[schema(value_type = String)]
    pub status: Stage,
    pub state: State,
    pub health: Health,
    pub tenant: String,
    pub destination_id: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub refreshed_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub ended_at: Option<Timestamp>,
    /// Such as `lapsed`, `unsubscribed` or `revoked`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_reason: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SubscriptionDetails {
    #[serde(flatten)]
    pub subscription: SubscriptionView,
    /// What the audience goes by, as of its last refresh or recheck.
    #[schema(value_type = Object)]
    pub claims: Map<String, Value>,
    /// The times that it had been made before and had ended, newest first.
    pub earlier: Vec<SubscriptionView>,
}

impl Filter {
    pub fn selector(&self) -> Result<Selector, SupportError> {
        Ok(Selector {
            principal: self.principal.clone(),
            claims: self
                .claim
                .as_deref()
                .map(parse_claim)
                .transpose()?
                .unwrap_or_default(),
            name: self.name.clone(),
            ..Selector::default()
        })
    }
}

pub async fn list(services: &Services, filter: &Filter) -> Result<SubscriptionPage, SupportError> {
    let (limit, states) = (page_size(filter.limit)?, filter.state.unwrap_or_default());
    let (selector, deadline) = (&filter.selector()?, Instant::now() + PATIENCE);
    let mut page = SubscriptionPage::default();
    if filter.next.is_none() && matches!(states, States::Live | States::Active | States::All) {
        Readers {
            streams: page.streams,
            pollers: page.pollers,
        } = readers::selected_by(services, selector).await?;
        page.streams.truncate(limit);
        page.pollers.truncate(limit);
    }
    // Behind a relay that waits, any may be.
    let among =
        match states == States::Behind && RelayStatus::read(services).await?.obstacle().is_some() {
            true => Among::Live,
            false => states.among(),
        };
    let query = SubscriptionQuery { selector, among };
    let after = place_in(filter.next.as_deref().unwrap_or_default())?;
    let mut scan = services
        .store
        .listing
        .scan_subscriptions(query, after)
        .await?;
    // One more than fits tells whether there is another page.
    let mut rows_per_read = limit + 1;
    loop {
        let views = views_of(services, scan.read(rows_per_read).await?).await?;
        (page.subscriptions).extend(views.into_iter().filter(|one| states.include(one)));
        if page.subscriptions.len() > limit {
            page.subscriptions.truncate(limit);
            page.next = page
                .subscriptions
                .last()
                .map(|last| format!("{}.{}", last.id, last.life));
            return Ok(page);
        }
        if scan.after.is_none() || Instant::now() >= deadline {
            page.next = scan.after.map(|(id, life)| format!("{id}.{life}"));
            return Ok(page);
        }
        rows_per_read = ROWS_PER_READ;
    }
}

/// Over all pages. `None` where only reading them would tell.
pub async fn count(services: &Services, filter: &Filter) -> Result<Option<usize>, SupportError> {
    let (selector, states) = (&filter.selector()?, filter.state.unwrap_or_default());
    if !selector.claims.is_empty() || !matches!(states, States::Live | States::Ended | States::All)
    {
        return Ok(None);
    }
    let query = SubscriptionQuery {
        selector,
        among: states.among(),
    };
    Ok(Some(services.store.listing.count_remembered(query).await?))
}

/// Its newest life, unless `life` names another.
pub async fn show(
    services: &Services,
    id: &str,
    life: Option<&str>,
) -> Result<SubscriptionDetails, SupportError> {
    let (shown, earlier) = lives_from(services, id, life).await?;
    let claims = shown.identity.all_claims();
    let shown = views_of(services, vec![shown]).await?.pop();
    Ok(SubscriptionDetails {
        subscription: shown.ok_or_else(unknown)?,
        earlier: views_of(services, earlier).await?,
        claims,
    })
}

/// An id alone stands for the place after all its lives.
fn place_in(next: &str) -> Result<(String, Life), SupportError> {
    let Some((id, life)) = next.split_once('.') else {
        return Ok((next.into(), Life(i64::MAX)));
    };
    Ok((id.into(), Life::parse(life).ok_or_else(bad_next)?))
}

pub(super) async fn views_of(
    services: &Services,
    rows: Vec<Subscription>,
) -> Result<Vec<SubscriptionView>, StoreError> {
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let (catalog, now) = (services.catalog.latest().await?, services.clock.now());
    let healths = health::of_each(services, &rows, &catalog).await?;
    let view = |(row, (state, health)): (Subscription, _)| {
        let is_shared = Route::of(&row, &catalog).is_shared(&row);
        let (ended_at, end_reason) = row.ending(now).filter(|_| state == State::Ended).unzip();
        SubscriptionView {
            lane: if is_shared { "shared" } else { "direct" }.into(),
            status: ended_at.map_or(row.stage, |_| Stage::Ended),
            end_reason: end_reason.map(|reason| reason.to_string()),
            id: row.id,
            life: row.life.to_string(),
            principal: row.identity.principal.as_deref().map(str::to_owned),
            name: row.name,
            arguments: row.arguments,
            callback: row.url.origin().ascii_serialization(),
            client: row.client,
            dialect: row.dialect,
            tenant: row.tenant.to_string(),
            destination_id: row.destination_id,
            created_at: row.created_at,
            refreshed_at: row.refreshed_at.max(row.created_at),
            expires_at: row.expires_at,
            ended_at,
            state,
            health,
        }
    };
    Ok(rows.into_iter().zip(healths).map(view).collect())
}

impl States {
    fn among(self) -> Among {
        match self {
            Self::Live | Self::Active => Among::Live,
            Self::Failing | Self::Behind | Self::Suspended | Self::Parked => Among::Troubled,
            Self::Lost => Among::WithLosses,
            Self::Ended => Among::Ended,
            Self::All => Among::All,
        }
    }

    fn include(self, one: &SubscriptionView) -> bool {
        match self {
            Self::Live => one.state != State::Ended,
            Self::Active => one.state == State::Active,
            Self::Failing => one.state == State::Failing,
            Self::Behind => one.state == State::Behind,
            Self::Suspended => one.state == State::Suspended,
            Self::Parked => one.health.parked > 0,
            Self::Lost => one.health.given_up > 0,
            Self::Ended => one.state == State::Ended,
            Self::All => true,
        }
    }
}

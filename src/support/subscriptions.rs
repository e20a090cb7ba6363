//! Who listens to what, and who did within `store.retention`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::{IntoParams, ToSchema};

use super::health::{self, Health, State};
use super::lives::{lives_of, unknown};
use super::{SupportError, bad_next, page_size};
use crate::clock::Timestamp;
use crate::destinations::Route;
use crate::presence::Visitor;
use crate::protocol::ids::Life;
use crate::protocol::{Arguments, Dialect};
use crate::services::Services;
use crate::store::{Among, Stage, StoreError, Subscription, SubscriptionQuery};
use crate::subscriptions::Subscriptions;

/// How many reads a page may take while most rows turn out to be in another state.
const READS_PER_PAGE: usize = 10;

#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    pub principal: Option<String>,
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
    Ended,
    All,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct SubscriptionPage {
    pub subscriptions: Vec<SubscriptionView>,
    /// Those that are open on this replica, newest first. These two are on the first page only, up to its limit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub streams: Vec<Visitor>,
    /// Who polled this replica or called `get_events` within the hour, the latest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pollers: Vec<Visitor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct SubscriptionView {
    pub id: String,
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

pub async fn list(services: &Services, filter: &Filter) -> Result<SubscriptionPage, SupportError> {
    let (limit, states) = (page_size(filter.limit)?, filter.state.unwrap_or_default());
    let (principal, name) = (filter.principal.as_deref(), filter.name.as_deref());
    let mut page = SubscriptionPage::default();
    if filter.next.is_none() && states.include(State::Active) {
        let is_wanted = |one: &Visitor| {
            name.is_none_or(|name| name == one.name)
                && (principal.is_none() || principal == one.principal.as_deref())
        };
        page.streams = services.presence.streams(is_wanted, limit);
        page.pollers = services
            .presence
            .pollers(is_wanted, limit, services.clock.now());
    }
    page.next = filter.next.clone();
    for _ in 0..READS_PER_PAGE {
        let room = limit - page.subscriptions.len();
        let query = SubscriptionQuery {
            after: place_in(page.next.as_deref().unwrap_or_default())?,
            among: states.among(),
            limit: room + 1,
            principal,
            name,
        };
        let mut rows = services.store.remembered(query).await?;
        let has_more = rows.len() > room;
        rows.truncate(room);
        page.next =
            (rows.last().filter(|_| has_more)).map(|last| format!("{}.{}", last.id, last.life));
        let views = views_of(services, rows).await?;
        page.subscriptions
            .extend(views.into_iter().filter(|one| states.include(one.state)));
        if !has_more || page.subscriptions.len() == limit {
            break;
        }
    }
    Ok(page)
}

pub async fn show(services: &Services, id: &str) -> Result<SubscriptionDetails, SupportError> {
    let (newest, earlier) = lives_of(services, id).await?;
    let claims = newest.identity.all_claims();
    let newest = views_of(services, vec![newest]).await?.pop();
    Ok(SubscriptionDetails {
        subscription: newest.ok_or_else(unknown)?,
        earlier: views_of(services, earlier).await?,
        claims,
    })
}

/// Says how many live subscriptions ended: 1, or 0 if it was over already.
pub async fn revoke(
    services: &Services,
    subscriptions: &Arc<Subscriptions>,
    id: &str,
) -> Result<usize, SupportError> {
    let (newest, _) = lives_of(services, id).await?;
    Ok(subscriptions.revoke_one(newest.life).await?)
}

/// An id alone stands for the place after all its lives.
fn place_in(next: &str) -> Result<(&str, Life), SupportError> {
    let Some((id, life)) = next.split_once('.') else {
        return Ok((next, Life(i64::MAX)));
    };
    let life = i64::from_str_radix(life, 16).map_err(|_| bad_next())?;
    Ok((id, Life(life)))
}

async fn views_of(
    services: &Services,
    rows: Vec<Subscription>,
) -> Result<Vec<SubscriptionView>, StoreError> {
    let (catalog, now) = (services.catalog.latest().await?, services.clock.now());
    let healths = health::of_each(services, &rows).await?;
    let view = |(row, (state, health)): (Subscription, _)| {
        let is_shared = Route::of(&row, &catalog).is_shared(&row);
        let (ended_at, end_reason) = row.ending(now).filter(|_| state == State::Ended).unzip();
        SubscriptionView {
            lane: if is_shared { "shared" } else { "direct" }.into(),
            status: ended_at.map_or(row.stage, |_| Stage::Ended),
            end_reason: end_reason.map(str::to_owned),
            id: row.id,
            principal: row.identity.principal.as_deref().map(str::to_owned),
            name: row.name,
            arguments: row.arguments,
            callback: row.url.origin().ascii_serialization(),
            client: row.client,
            dialect: row.dialect,
            tenant: row.tenant,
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
            Self::Failing | Self::Behind | Self::Suspended => Among::Troubled,
            Self::Ended => Among::Ended,
            Self::All => Among::All,
        }
    }

    fn include(self, state: State) -> bool {
        match self {
            Self::Live => state != State::Ended,
            Self::Active => state == State::Active,
            Self::Failing => state == State::Failing,
            Self::Behind => state == State::Behind,
            Self::Suspended => state == State::Suspended,
            Self::Ended => state == State::Ended,
            Self::All => true,
        }
    }
}

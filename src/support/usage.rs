//! Who was given the most.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::times::parse_since;
use super::{SupportError, page_size};
use crate::catalog::{Scalar, claim};
use crate::clock::Timestamp;
use crate::services::Services;
use crate::store::{Amount, USAGE_KEPT};

#[derive(Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct UsageQuery {
    /// `principal`, the default; `name`; or `claim:PATH`, for a claim that an audience reads.
    pub by: Option<String>,
    /// A time with a zone, or how long ago, such as `24h`. The default is all 35 days.
    pub since: Option<String>,
    /// Only the largest so many, from 1 to 1,000. The default is all.
    pub limit: Option<usize>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct UsageReport {
    /// Largest first.
    pub usage: Vec<UsageView>,
    /// The whole hour from which it counts.
    #[schema(value_type = String, format = DateTime)]
    pub since: Timestamp,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct UsageView {
    /// Null for the anonymous callers.
    pub key: Option<String>,
    pub events: usize,
    /// Of their payloads.
    pub bytes: usize,
}

pub async fn report(services: &Services, query: &UsageQuery) -> Result<UsageReport, SupportError> {
    let now = services.clock.now();
    let since = query.since.as_deref().map(|text| parse_since(text, now));
    let since = (since.transpose()?.unwrap_or_default().max(now - USAGE_KEPT)).whole_hour();
    let limit = query
        .limit
        .map(|limit| page_size(Some(limit)))
        .transpose()?;
    // As a task, so that a caller who hangs up loses no count. A store that takes no writes still has the rest.
    let counted = services.usage.clone();
    let flush = async move { counted.flush().await };
    services.tasks.spawn(flush).await.ok();
    let mut sums = BTreeMap::<_, Amount>::new();
    for (key, amount) in amounts(services, query.by.as_deref(), since).await? {
        *sums.entry(key).or_default() += amount;
    }
    let view = |(key, Amount { events, bytes })| UsageView { key, events, bytes };
    let mut usage = Vec::from_iter(sums.into_iter().map(view));
    usage.sort_by_key(|one| Reverse((one.events, one.bytes)));
    usage.truncate(limit.unwrap_or(usize::MAX));
    Ok(UsageReport { usage, since })
}

async fn amounts(
    Services { store, catalog, .. }: &Services,
    by: Option<&str>,
    since: Timestamp,
) -> Result<Vec<(Option<String>, Amount)>, SupportError> {
    let (by, claims) = (
        by.map_or("principal", str::trim),
        catalog.latest().await?.claims(),
    );
    let claim = by
        .strip_prefix("claim:")
        .filter(|name| claims.contains(*name));
    let mut amounts = Vec::new();
    if by == "name" {
        let by_name = store.reports.usage_by_name(since).await?.into_iter();
        amounts.extend(by_name.map(|(name, amount)| (Some(name), amount)));
    } else if by == "principal" || claim.is_some() {
        for (caller, amount) in store.reports.usage_by_caller(since).await? {
            let keys: BTreeSet<_> = match claim {
                Some(name) => claim::values(&caller, name)
                    .iter()
                    .map(Scalar::spelling)
                    .map(Some)
                    .collect(),
                None => [caller.principal.as_deref().map(str::to_owned)].into(),
            };
            amounts.extend(keys.into_iter().map(|key| (key, amount)));
        }
    } else {
        let claims = String::from_iter(claims.iter().map(|name| format!(", claim:{name}")));
        return Err(SupportError::Malformed(format!(
            "by must be one of principal, name{claims}. A claim must be one that an audience reads"
        )));
    }
    Ok(amounts)
}

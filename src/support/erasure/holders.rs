//! The principals that are known to have some claims.

use std::collections::BTreeSet;

use crate::protocol::Identity;
use crate::protocol::ids::Life;
use crate::services::Services;
use crate::store::{Among, Selector, StoreError, SubscriptionQuery};
use crate::support::readers;
use crate::support::reporting::REPORT_INTERVAL;

const ROWS_PER_READ: usize = 1000;

pub struct Holders {
    pub only_theirs: BTreeSet<String>,
    /// Those who have, or have had, another value of one of the claims.
    pub also_others: BTreeSet<String>,
}

/// By their subscriptions, their usage, their streams and polls, and `auth.tokens`.
pub async fn find(services: &Services, selector: &Selector) -> Result<Holders, StoreError> {
    if services.store.is_shared() {
        // For what other replicas have in memory.
        tokio::time::sleep(REPORT_INTERVAL.mul_f32(1.25)).await;
    }
    let mut identities = outside_subscriptions(services).await?;
    identities.extend(of_subscriptions(services, selector).await?);
    let principals_where = |identities: &[Identity], holds: fn(&Selector, &Identity) -> bool| {
        let found = identities.iter().filter(|one| holds(selector, one));
        BTreeSet::from_iter(found.filter_map(|one| one.principal.as_deref().map(str::to_owned)))
    };
    let holders = principals_where(&identities, Selector::selects_caller);
    for principal in &holders {
        identities.extend(of_subscriptions(services, &Selector::of_principal(principal)).await?);
    }
    let others = principals_where(&identities, Selector::leaves_out_a_value_of);
    Ok(Holders {
        only_theirs: &holders - &others,
        also_others: &holders & &others,
    })
}

async fn outside_subscriptions(services: &Services) -> Result<Vec<Identity>, StoreError> {
    services.usage.flush().await?;
    let usage = services
        .store
        .reports
        .usage_by_caller(Default::default())
        .await?;
    let readers = readers::selected_by(services, &Selector::default()).await?;
    let readers = readers.streams.iter().chain(&readers.pollers);
    let tokens = services.settings.auth.tokens.iter();
    Ok((usage.into_iter().map(|(caller, _)| caller))
        .chain(readers.map(|one| (*one.identity).clone()))
        .chain(tokens.filter_map(|one| Identity::signed_in(&one.principal, one.claims.clone())))
        .collect())
}

async fn of_subscriptions(
    services: &Services,
    selector: &Selector,
) -> Result<Vec<Identity>, StoreError> {
    let query = SubscriptionQuery {
        selector,
        among: Among::All,
    };
    let mut scan = services
        .store
        .listing
        .scan_subscriptions(query, (String::new(), Life(0)))
        .await?;
    let mut identities = Vec::new();
    while scan.after.is_some() {
        identities.extend(
            scan.read(ROWS_PER_READ)
                .await?
                .into_iter()
                .map(|row| row.identity),
        );
    }
    Ok(identities)
}

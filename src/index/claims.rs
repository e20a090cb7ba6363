//! Files the subscriptions by the claims that audiences read, behind the subscribers' backs.

use std::convert::Infallible;
use std::time::Duration;

use crate::live_catalog::LiveCatalog;
use crate::store::{IndexedClaims, Store, StoreError};

/// So that many changes share a step.
const GATHERING: Duration = Duration::from_secs(1);

/// For the leader.
pub async fn index_claims(store: &Store, catalog: &LiveCatalog) -> Infallible {
    loop {
        if let Err(error) = follow(store, catalog).await {
            tracing::debug!(%error, "cannot index the claims");
        }
        tokio::time::sleep(GATHERING).await;
    }
}

async fn follow(store: &Store, catalog: &LiveCatalog) -> Result<(), StoreError> {
    let mut indexed = store.listing.indexed_claims().await?;
    loop {
        let head = store.log.known_head();
        let names = catalog.as_of(&head).await?.claims();
        if names != indexed.names {
            indexed = IndexedClaims { names, through: 0 };
            store.listing.index_claims(&[], &indexed).await?;
        }
        if !indexed.names.is_empty() && indexed.through < head.revision {
            let mut changes = store.listing.remembered_changed_after(indexed.through);
            while let Some(rows) = changes.next_page().await? {
                indexed.through = match changes.is_done() {
                    true => changes.revision().max(head.revision),
                    false => changes.revision(),
                };
                store.listing.index_claims(&rows, &indexed).await?;
            }
        }
        tokio::time::sleep(GATHERING).await;
    }
}

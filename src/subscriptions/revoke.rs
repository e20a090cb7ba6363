//! Ending subscriptions on the word of the application or an operator.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Subscriptions;
use crate::catalog::Catalog;
use crate::clock::Timestamp;
use crate::live_catalog::LiveCatalog;
use crate::protocol::{Dialect, EventsError, ids};
use crate::store::{Edit, EndReason, Selector, Store, StoreError, Subscription};

impl Subscriptions {
    pub const ACCESS_REVOKED: &str = "Access revoked";

    /// Stores the revocation and ends what it selects, in one step. Says how many live subscriptions ended.
    pub async fn revoke(
        self: &Arc<Self>,
        selector: &Selector,
        reason: &str,
    ) -> Result<usize, StoreError> {
        let (mut edit, rows) = edit_selected(&self.store, &self.catalog, selector).await?;
        edit.revoke(selector, reason);
        self.end_revoked(edit, rows, reason).await
    }

    /// As `revoke`, and it lasts. Also gives the block's id.
    pub async fn block(
        self: &Arc<Self>,
        selector: &Selector,
        reason: &str,
        until: Option<Timestamp>,
    ) -> Result<(usize, String), StoreError> {
        let (mut edit, rows) = edit_selected(&self.store, &self.catalog, selector).await?;
        let id = edit.block(selector, None, reason, until);
        Ok((self.end_revoked(edit, rows, reason).await?, id))
    }

    /// It hides no event and touches no other subscription. A `draft` client is not told and would refresh it back,
    /// so its id is blocked for as long as a grant can last. Also gives that block's id.
    pub async fn revoke_one(
        self: &Arc<Self>,
        newest: &Subscription,
    ) -> Result<(usize, Option<String>), StoreError> {
        let (head, now) = (self.store.log.head().await?, self.clock.now());
        let is_blocked = self.store.revocations.consult(&head, |known| {
            let block = known.block_of_subscription(&newest.id);
            block.is_some_and(|block| !block.has_expired(now))
        });
        let needs_block = newest.dialect == Dialect::Draft && !is_blocked.await?;
        let mut edit = self.store.subscriptions.edit().await?;
        let mut rows = edit.unended_of_tenant(&newest.tenant).await?;
        rows.retain(|row| row.id == newest.id);
        let block = needs_block.then(|| {
            let about = Selector {
                name: Some(newest.name.clone()),
                ..Selector::default()
            };
            let until = now + self.settings.subscriptions.max_ttl;
            edit.block(&about, Some(&newest.id), Self::ACCESS_REVOKED, Some(until))
        });
        Ok((
            self.end_revoked(edit, rows, Self::ACCESS_REVOKED).await?,
            block,
        ))
    }

    /// A new catalog may derive a type from a source that is blocked.
    pub async fn end_those_newly_blocked(
        self: &Arc<Self>,
        catalog: &Catalog,
    ) -> Result<(), StoreError> {
        let is_source = |name: &String| catalog.derived().any(|(_, one)| one.source.includes(name));
        for block in self.store.revocations.blocks().await? {
            if block.subscription.is_none() && block.selector.name.iter().any(is_source) {
                let (edit, rows) =
                    edit_selected(&self.store, &self.catalog, &block.selector).await?;
                if !rows.is_empty() {
                    self.end_revoked(edit, rows, &block.reason).await?;
                }
            }
        }
        Ok(())
    }

    async fn end_revoked(
        self: &Arc<Self>,
        edit: Edit,
        mut rows: Vec<Subscription>,
        reason: &str,
    ) -> Result<usize, StoreError> {
        let now = self.clock.now();
        let live = rows.iter().filter(|row| row.is_live(now)).count();
        for row in &mut rows {
            let error = EventsError::forbidden(reason).to_rpc(row.dialect);
            row.terminate(EndReason::Revoked, error, now);
        }
        self.commit_endings(edit, &rows).await?;
        Ok(live)
    }
}

/// An edit, and the rows that are selected as of it.
async fn edit_selected(
    store: &Store,
    catalog: &LiveCatalog,
    selector: &Selector,
) -> Result<(Edit, Vec<Subscription>), StoreError> {
    let is_selected = |row: &Subscription, catalog: &Catalog| {
        let name = catalog.type_name(&row.name);
        !row.stage.is_over() && selector.selects(&row.identity, name, &row.arguments)
    };
    if let Some(principal) = &selector.principal {
        let (mut edit, catalog) = catalog.edit().await?;
        let mut rows = edit.unended_of_tenant(&ids::tenant(principal)).await?;
        rows.retain(|row| is_selected(row, &catalog));
        return Ok((edit, rows));
    }
    // The search comes before the edit, for which publishers wait.
    let (before, mut revision) = (catalog.latest().await?, store.log.head().await?.revision);
    let mut lives = BTreeSet::new();
    match store.listing.lives_with_claims(&selector.claims).await? {
        Some(candidates) => lives.extend(candidates.into_iter().map(|(_, life)| life)),
        None => {
            let mut changes = store.subscriptions.changed_after(0);
            while let Some(rows) = changes.next_page().await? {
                let selected = rows.iter().filter(|row| is_selected(row, &before));
                lives.extend(selected.map(|row| row.life));
            }
            revision = changes.revision();
        }
    }
    let (mut edit, catalog) = catalog.edit().await?;
    let changed = edit.subscriptions_changed_after(revision).await?;
    lives.extend(changed.iter().map(|row| row.life));
    let mut rows = edit.subscriptions(lives).await?;
    rows.retain(|row| is_selected(row, &catalog));
    Ok((edit, rows))
}

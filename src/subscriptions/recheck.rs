//! `POST /v1/rechecks`: asks the application about one principal again, and has its subscriptions follow.
//!
//! The recheck is stored before anything is asked. From then on no replica believes an earlier answer, so
//! streams ask for themselves, and a subscribe that is under way starts over.

use std::sync::Arc;

use futures_util::future::try_join_all;

use super::Subscriptions;
use crate::auth::{Ask, MAX_AUTH_ATTEMPTS};
use crate::catalog::{AllowedSources, Catalog};
use crate::clock::Timestamp;
use crate::destinations::Route;
use crate::protocol::{EventsError, Identity, ids};
use crate::store::{EndReason, Head, Subscription};

/// Counts of live webhook subscriptions.
#[derive(Default)]
pub struct Rechecked {
    pub changed: usize,
    pub ended: usize,
}

/// What the application says of one subscription.
struct Finding {
    asked_about: Subscription,
    identity: Arc<Identity>,
    verdict: Result<AllowedSources, EventsError>,
}

impl Subscriptions {
    /// Unless every question gets an answer, no subscription changes.
    #[tracing::instrument(skip_all)]
    pub async fn recheck(&self, principal: &str) -> Result<Rechecked, EventsError> {
        let mut edit = self.store.subscriptions.edit().await?;
        edit.recheck(principal);
        edit.commit().await?;
        let tenant = ids::tenant(principal);
        for _ in 0..MAX_AUTH_ATTEMPTS {
            let head = self.store.log.head().await?;
            let mut rows = self.store.subscriptions.subscriptions_of(&tenant).await?;
            rows.retain(|row| !row.stage.is_over());
            let findings = rows.into_iter().map(|row| self.ask_about(row, &head));
            let findings = try_join_all(findings).await?;
            if let Some(rechecked) = self.apply(principal, findings, &head).await? {
                let filters = self.try_to_reconcile([tenant]);
                tokio::join!(self.store.log.until_all_replicas_know(), filters);
                return Ok(rechecked);
            }
        }
        Err(EventsError::Unavailable("The permission check"))
    }

    async fn ask_about(&self, row: Subscription, head: &Head) -> Result<Finding, EventsError> {
        let by_token = Arc::new(Identity {
            application_claims: Default::default(),
            ..row.identity.clone()
        });
        let (permissions, ask) = (&self.permissions, Ask::UnlessAnswered);
        let identity = permissions.identify(&by_token, head).await?.identity;
        let catalog = self.catalog.as_of(head).await?;
        let name = catalog.type_name(&row.name);
        let normalized = catalog
            .get(&row.name)
            .map(|one| one.normalize(&row.arguments));
        let arguments = normalized.as_deref().unwrap_or(&row.arguments);
        let verdict = permissions.authorize(&identity, name, arguments, head, ask);
        match verdict.await {
            Err(error @ EventsError::Unavailable(_)) => Err(error),
            verdict => Ok(Finding {
                asked_about: row,
                identity,
                verdict,
            }),
        }
    }

    /// `None` when a later recheck has voided the findings.
    async fn apply(
        &self,
        principal: &str,
        findings: Vec<Finding>,
        asked_at: &Head,
    ) -> Result<Option<Rechecked>, EventsError> {
        let (mut edit, catalog) = self.catalog.edit().await?;
        let mut later = edit
            .revocations_after(asked_at.revocation)
            .await?
            .into_iter();
        if later.any(|one| one.is_recheck() && one.selector.principal.as_deref() == Some(principal))
        {
            return Ok(None);
        }
        let (mut rechecked, now) = (Rechecked::default(), self.clock.now());
        for before in edit.unended_of_tenant(&ids::tenant(principal)).await? {
            // A row that was written meanwhile has had its own answers, which are from after the recheck too.
            let Some(finding) = findings.iter().find(|one| one.is_about(&before)) else {
                continue;
            };
            let row = finding.applied_to(before.clone(), &catalog, now);
            if row == before {
                continue;
            }
            let selection = |row| {
                Route::of(row, &catalog)
                    .selection
                    .map(|one| (one.conditions, one.allowed_sources))
            };
            match (before.is_live(now), row.is_live(now)) {
                (true, false) => rechecked.ended += 1,
                (true, true) if selection(&row) != selection(&before) => rechecked.changed += 1,
                _ => {}
            }
            edit.save([&row]);
        }
        edit.commit().await?;
        Ok(Some(rechecked))
    }
}

impl Finding {
    fn is_about(&self, row: &Subscription) -> bool {
        let asked = &self.asked_about;
        (asked.life, asked.refreshed_at) == (row.life, row.refreshed_at)
            && asked.identity == row.identity
    }

    fn applied_to(&self, mut row: Subscription, catalog: &Catalog, now: Timestamp) -> Subscription {
        // One that the catalog did not fit before is waiting for another catalog, and this ends no such wait.
        let fitted = Route::of(&row, catalog).selection.is_some();
        let event_type = catalog.get(&row.name).ok().filter(|_| fitted);
        let excluded = event_type.and_then(|one| one.check_open_to(&self.identity).err());
        if let Some(error) = excluded.as_ref().or(self.verdict.as_ref().err()) {
            row.terminate(EndReason::RefusedOnRecheck, error.to_rpc(row.dialect), now);
            return row;
        }
        row.identity = (*self.identity).clone();
        row.allowed_sources = self.verdict.clone().unwrap_or_default();
        if Route::of(&row, catalog).needs_new_filter(&row) {
            row.filter_hash = None;
        }
        row
    }
}

//! Erasing events by their content, or principals. Running one again finishes what a crash interrupted.

mod holders;
mod subject;
mod survey;

use std::collections::{BTreeSet, HashSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::timeout;
use utoipa::ToSchema;

pub use subject::Erasure;
pub use survey::{Difference, NearMiss};

use self::subject::Subject;
use self::survey::Survey;
use super::{SupportError, audit};
use crate::auth::Authenticator;
use crate::protocol::{Position, Tenant, ids};
use crate::services::Services;
use crate::store::{Order, Selector, Series, Span, StoreError};
use crate::subscriptions::Subscriptions;
use crate::words::counted;

/// Few enough that publishers hardly wait for a step.
const EVENTS_PER_STEP: usize = 200;
const OUTPOST_PATIENCE: Duration = Duration::from_secs(20);
const RETRY_DELAY: Duration = Duration::from_secs(1);

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Erased {
    /// The events whose payloads are now gone.
    pub erased: usize,
    /// Beside those, the derived events that held one.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub derived: usize,
    /// Of a principal, the live webhook subscriptions that ended.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub subscriptions: usize,
    /// By claims, how many principals were erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub principals: Option<usize>,
    /// By claims, the principals that were not erased, since they also have another value of one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<Vec<String>>,
    /// Up to 20 places where events that were not erased have the value in some form.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<NearMiss>,
    /// The paths of `where` that no event type keeps and no event has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown_paths: Vec<String>,
}

impl Erased {
    /// Without any name.
    pub fn counts(&self) -> Value {
        let mut counts = json!({ "erased": self.erased, "derived": self.derived, "subscriptions": self.subscriptions });
        if let (Some(principals), Some(skipped)) = (self.principals, &self.skipped) {
            (counts["principals"], counts["skipped"]) = (principals.into(), skipped.len().into());
        }
        counts
    }

    /// A sentence for each thing that it did or left.
    pub fn in_words(&self) -> Vec<String> {
        let mut lines = vec![format!("Erased {}", counted(self.erased, "event"))];
        lines.extend(
            self.principals
                .map(|count| format!("Erased {}", counted(count, "principal"))),
        );
        if self.derived > 0 {
            lines.push(format!("Erased {}", counted(self.derived, "derived event")));
        }
        if self.subscriptions > 0 {
            lines.push(format!(
                "Ended {}",
                counted(self.subscriptions, "webhook subscription")
            ));
        }
        let skipped = self.skipped.iter().flatten();
        lines.extend(
            skipped.map(|one| format!("Skipped {one}, who also has another value of the claim")),
        );
        lines
    }
}

pub struct Eraser {
    services: Services,
    subscriptions: Arc<Subscriptions>,
    authenticator: Arc<Authenticator>,
}

impl Eraser {
    pub fn new(
        services: Services,
        subscriptions: Arc<Subscriptions>,
        authenticator: Arc<Authenticator>,
    ) -> Self {
        Self {
            services,
            subscriptions,
            authenticator,
        }
    }

    /// When this returns, no replica hands out what was erased.
    pub async fn erase(&self, erasure: Erasure) -> Result<Erased, SupportError> {
        let (store, mut erased) = (&self.services.store, Erased::default());
        let subject = match erasure {
            Erasure::Events { name, tests } => Subject::Events { name, tests },
            Erasure::Principal(principal) => Subject::Principals([principal].into()),
            Erasure::Claims(claims) => {
                let selector = Selector {
                    claims,
                    ..Selector::default()
                };
                let holders = holders::find(&self.services, &selector).await?;
                erased.principals = Some(holders.only_theirs.len());
                erased.skipped = Some(holders.also_others.into_iter().collect());
                Subject::Principals(holders.only_theirs)
            }
        };
        self.erase_in_log(&subject, &mut erased).await?;
        // Last, since it takes the claims by which a second run would find them.
        let mut in_outpost = Ok(());
        if let Subject::Principals(principals) = &subject {
            erased.subscriptions = self.erase_principals(principals).await?;
            in_outpost = self.erase_in_outpost(principals).await;
        }
        store.log.until_all_replicas_know().await;
        store.erasures.scrub().await.map_err(|error| {
            SupportError::Unavailable(format!(
                "It is handed out no more, but may still be in the store's file, because {error}. Send this again"
            ))
        })?;
        in_outpost.map(|()| erased)
    }

    /// Says how many live subscriptions ended.
    async fn erase_principals(&self, principals: &BTreeSet<String>) -> Result<usize, StoreError> {
        let (store, mut ended) = (&self.services.store, 0);
        audit::erase(store, principals).await?;
        for tenant in principals.iter().map(|principal| ids::tenant(principal)) {
            ended += self.subscriptions.erase(&tenant).await?;
            self.forget(&tenant);
        }
        store.ledger.delete_erased_webhooks().await?;
        self.services.usage.flush().await?;
        Ok(ended)
    }

    async fn erase_in_log(&self, subject: &Subject, erased: &mut Erased) -> Result<(), StoreError> {
        let store = &self.services.store;
        let (name, through) = (subject.name(), store.log.head().await?.newest.position);
        let mut survey = Survey::new(
            subject.tests(),
            name,
            &*self.services.catalog.latest().await?,
        );
        let whole = Span {
            after: Position::START,
            through,
        };
        self.erase_in(subject, name, whole, erased, Some(&mut survey))
            .await?;
        (erased.left, erased.unknown_paths) = survey.finish();

        // Until its source was erased, an event could still be derived from it.
        let since_then = Span {
            after: if name.is_some() {
                Position::START
            } else {
                through
            },
            through: store.log.head().await?.newest.position,
        };
        let mut series = store.derived.all_series().await?;
        series.retain(|one| name.is_none_or(|name| one.derivation.source.includes(name)));
        for derived in HashSet::<_>::from_iter(series.iter().map(|one| one.name.as_str())) {
            self.erase_in(subject, Some(derived), since_then, erased, None)
                .await?;
        }
        Ok(())
    }

    async fn erase_in_outpost(&self, principals: &BTreeSet<String>) -> Result<(), SupportError> {
        // A second run by claims finds nobody, and must answer for the first.
        let own = HashSet::<_>::from_iter(principals.iter().map(|one| ids::tenant(one)));
        let is_own = |(tenant, _): &(Tenant, _)| own.is_empty() || own.contains(tenant);
        let erased = timeout(OUTPOST_PATIENCE, self.subscriptions.finish_erasures()).await;
        let cause = match erased {
            Ok(Ok(stuck)) => match stuck.into_iter().find(is_own) {
                Some((_, cause)) => cause,
                None => return Ok(()),
            },
            Ok(Err(error)) => error.to_string(),
            Err(_) => "Outpost took too long".into(),
        };
        Err(SupportError::Unavailable(format!(
            "Its subscriptions have ended, but its callbacks and its tenant may be left, because {cause}. Send this again"
        )))
    }

    async fn erase_in(
        &self,
        subject: &Subject,
        name: Option<&str>,
        mut span: Span,
        erased: &mut Erased,
        mut survey: Option<&mut Survey<'_>>,
    ) -> Result<(), StoreError> {
        let (store, order) = (&self.services.store, Order::OldestFirst);
        let series: Vec<Series> = store.derived.all_series().await?;
        let summaries = series.iter().filter(|one| one.derivation.rule.summarizes());
        let summaries = HashSet::<_>::from_iter(summaries.map(|one| one.name.as_str()));
        let (mut own, mut derived) = (Vec::new(), Vec::new());
        while !span.is_empty() {
            let page = store.log.kept_events(name, span, order).await?;
            span = span.past(page.reached, order);
            for event in &page.events {
                let is_selected = subject.is_in(event, summaries.contains(&*event.name));
                let is_copy = event.oldest_source.is_some() && subject.name() != Some(&event.name);
                if let Some(survey) = survey.as_mut().filter(|_| !is_copy) {
                    survey.observe(&event.data, is_selected);
                }
                match is_copy {
                    _ if !is_selected => {}
                    true => derived.push(event.position),
                    false => own.push(event.position),
                }
            }
            if span.is_empty() || own.len() + derived.len() >= EVENTS_PER_STEP {
                erased.erased += self.erase_at(subject, std::mem::take(&mut own)).await?;
                erased.derived += self.erase_at(subject, std::mem::take(&mut derived)).await?;
            }
        }
        Ok(())
    }

    async fn erase_at(
        &self,
        subject: &Subject,
        positions: Vec<Position>,
    ) -> Result<usize, StoreError> {
        let (store, mut erased) = (&self.services.store, 0);
        for step in positions.chunks(EVENTS_PER_STEP) {
            erased += match subject {
                Subject::Events { .. } => store.erasures.erase_events(step).await?,
                Subject::Principals(principals) => {
                    store
                        .erasures
                        .erase_from_principals(principals, step)
                        .await?
                }
            };
        }
        Ok(erased)
    }

    /// Has this replica forget each principal that another erases.
    pub async fn follow(&self) -> Infallible {
        let store = &self.services.store;
        let mut heads = store.log.watch_head();
        let mut known = heads.borrow().erasures;
        loop {
            let erasures = heads.borrow_and_update().erasures;
            if erasures != known {
                let Ok(erased) = store.erasures.tenants_erased_after(known).await else {
                    tokio::time::sleep(RETRY_DELAY).await;
                    continue;
                };
                erased.named.iter().for_each(|tenant| self.forget(tenant));
                if erased.has_unnamed {
                    self.services.presence.forget_pollers();
                    self.services.refusals.forget_agents();
                }
                known = erasures;
            }
            heads.changed().await;
        }
    }

    fn forget(&self, tenant: &Tenant) {
        self.services.presence.forget(tenant);
        self.services.refusals.forget(tenant);
        self.services.budgets.forget(tenant);
        self.services.permissions.forget(tenant);
        self.authenticator.forget(tenant);
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

//! Gathering the evidence about one event, from the store alone.

use super::Fate;
use super::verdict::Evidence;
use crate::catalog::Catalog;
use crate::clock::Timestamp;
use crate::destinations::Route;
use crate::protocol::{Event, Position};
use crate::store::{Lane, Reason, Store, StoreError, Subscription};
use crate::support::attempts::AttemptView;

pub struct Inquiry<'a> {
    store: &'a Store,
    catalog: &'a Catalog,
    event: &'a Event,
    relay_position: Position,
    ledger_begins_after: Position,
}

impl<'a> Inquiry<'a> {
    pub async fn new(
        store: &'a Store,
        catalog: &'a Catalog,
        event: &'a Event,
    ) -> Result<Self, StoreError> {
        Ok(Self {
            relay_position: store.relay.relay_position().await?,
            ledger_begins_after: store.ledger.ledger_begins_after().await?,
            store,
            catalog,
            event,
        })
    }

    /// It reads in the order in which an event moves on, so none slips between two reads.
    pub async fn fate_of(&self, row: &Subscription, now: Timestamp) -> Result<Fate, StoreError> {
        let (store, position) = (self.store, self.event.position);
        let tenant = row.tenant.clone();
        let lane = match row.start_position < position && row.shares(position) {
            true => Lane::Shared { tenant },
            false => row.direct_lane(),
        };
        let is_its = |other: &Lane| *other == lane || *other == row.direct_lane();
        let behind = store
            .relay
            .behind(&lane)
            .await?
            .filter(|behind| behind.position < position);
        let is_rewinding = row.rewind_to.is_some_and(|to| to < position);
        let parked = store.jobs.parked_at(&row.tenant, position).await?;
        let webhooks = store.ledger.webhooks_at(position, row.life).await?;
        let losses = store.jobs.losses_at(&row.tenant, position).await?;
        let route = Route::of(row, self.catalog);
        let evidence = Evidence {
            event: self.event,
            selection: route.selection.as_ref(),
            webhooks: &webhooks,
            parked: parked.iter().find(|one| is_its(&one.lane)),
            loss: losses.iter().find(|one| is_its(&one.lane)),
            behind: (behind.map(|behind| behind.reason))
                .or(is_rewinding.then_some(Reason::CatchingUp)),
            is_relayed: position <= self.relay_position,
            is_before_ledger: position <= self.ledger_begins_after,
            row,
        };
        let (outcome, detail) = evidence.verdict();
        Ok(Fate {
            id: row.id.clone(),
            life: row.life.to_string(),
            has_ended: row.ending(now).is_some(),
            principal: row.identity.principal.as_deref().map(str::to_owned),
            arguments: row.arguments.clone(),
            attempts: webhooks.iter().filter_map(AttemptView::last_of).collect(),
            outcome,
            detail,
        })
    }
}

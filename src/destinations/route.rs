use serde_json::Value;

use super::install::room_for_tests;
use crate::catalog::filter;
use crate::catalog::{Catalog, Selection};
use crate::protocol::{DeliveryMode, ids, json};
use crate::store::Subscription;

/// How events reach one subscription under one catalog.
pub struct Route {
    /// `None` when the catalog does not understand the subscription. Its events then wait for one that does.
    pub selection: Option<Selection>,
    /// Whether a shared publish suits it: it gets the whole payload.
    pub can_share: bool,
    pub filter: Value,
}

impl Route {
    pub fn of(row: &Subscription, catalog: &Catalog) -> Self {
        let selection = (catalog.get(&row.name).ok())
            .filter(|event_type| event_type.offers(DeliveryMode::Webhook).is_ok())
            .and_then(|event_type| event_type.select(&row.identity, &row.arguments).ok())
            .map(|selection| selection.hiding(row.hidden_through))
            .map(|selection| match selection.form.has_several_sources() {
                true => selection.only_from(row.allowed_sources.clone()),
                false => selection,
            });
        let tests = (selection.as_ref()).map(|one| filter::payload_tests(one, room_for_tests(row)));
        Self {
            can_share: selection.as_ref().is_some_and(|one| !one.transforms()),
            filter: filter::of_life(row.life, tests.unwrap_or_default()),
            selection,
        }
    }

    /// Whether the next event would go by the shared lane.
    pub fn is_shared(&self, row: &Subscription) -> bool {
        self.can_share && row.shares_through == Subscription::STILL_SHARING
    }

    pub fn filter_hash(&self) -> String {
        hash(&self.filter)
    }

    /// Without a selection no publish names it, so its filter can stay as it is.
    pub fn needs_new_filter(&self, row: &Subscription) -> bool {
        self.selection.is_some()
            && row.stage.is_open()
            && row.filter_hash != Some(self.filter_hash())
    }

    pub fn is_held_as(&self, filter: &Value) -> bool {
        hash(filter) == self.filter_hash()
    }
}

/// Canonical, since Outpost gives a filter back with its keys and numbers respelled.
fn hash(filter: &Value) -> String {
    ids::digest(16, &[&json::canonical(filter)])
}

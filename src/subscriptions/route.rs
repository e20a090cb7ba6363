use serde_json::Value;

use crate::catalog::{Catalog, Selection, filter};
use crate::clock::Timestamp;
use crate::protocol::{DeliveryMode, ids};
use crate::store::Subscription;

/// How events reach one subscription under one catalog.
pub struct Route {
    /// `None` when the catalog does not understand the subscription. Its events then wait for one that does.
    pub selection: Option<Selection>,
    /// `None` in the direct lane.
    pub shared_since: Option<Timestamp>,
    pub filter: Value,
    type_is_known: bool,
}

impl Route {
    pub fn of(row: &Subscription, catalog: &Catalog) -> Self {
        let event_type = catalog.get(&row.name).ok();
        let selection = event_type
            .filter(|event_type| event_type.offers(DeliveryMode::Webhook).is_ok())
            .and_then(|event_type| event_type.select(&row.identity, &row.arguments).ok());
        let shared_since = row
            .shared_since
            .filter(|_| selection.as_ref().is_some_and(|one| !one.transforms()));
        let filter = match (&selection, shared_since) {
            (Some(selection), Some(since)) => filter::shared(selection, since),
            (Some(selection), None) => filter::direct(selection),
            (None, _) => filter::closed(),
        };
        Self {
            selection,
            shared_since,
            filter,
            type_is_known: event_type.is_some(),
        }
    }

    pub fn filter_hash(&self) -> String {
        hash(&self.filter)
    }

    /// Nothing is published for a type that the catalog lacks, so its filters can stay as they are.
    pub fn needs_new_filter(&self, row: &Subscription) -> bool {
        self.type_is_known && row.stage.is_open() && row.filter_hash != Some(self.filter_hash())
    }

    pub fn is_held_as(&self, filter: &Value) -> bool {
        hash(filter) == self.filter_hash()
    }
}

/// Canonical, since Outpost gives a filter back with its keys and numbers respelled.
fn hash(filter: &Value) -> String {
    ids::digest(
        16,
        &[&serde_json_canonicalizer::to_vec(filter).unwrap_or_default()],
    )
}

//! A store and a routing table, for tests that count the relay's work.

use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::routing::RoutingTable;
use crate::clock::{Clock, Timestamp};
use crate::config::{Document, StoreUrl};
use crate::live_catalog::LiveCatalog;
use crate::protocol::ids::{self, Life};
use crate::protocol::{Arguments, Dialect, Identity, Position};
use crate::store::{Lane, LoadedBy, NewEvent, Stage, Store, Subscription};

pub const CATALOG: &str = r#"
    [[events]]
    name = "order"
    description = "An order."
    audience = "public"
    payload_schema = { type = "object", properties.n = { type = "integer", description = "Its number." } }
    arguments.n = { field = "n", description = "Only this one." }

    [[events]]
    name = "invoice"
    audience = "authenticated"
    payload_schema = { type = "object" }
"#;

pub struct Fixture {
    pub store: Store,
    pub routes: Arc<RoutingTable>,
    catalog: LiveCatalog,
    folder: TempDir,
}

impl Fixture {
    pub async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let url = StoreUrl::Sqlite(folder.path().join("store.db"));
        let store = Store::open(&url, Clock::default()).await.unwrap();
        let catalog = LiveCatalog::new(store.clone());
        let routes = RoutingTable::new(store.clone(), catalog.clone(), None, Arc::default());
        let fixture = Self {
            routes: routes.into(),
            store,
            catalog,
            folder,
        };
        fixture.load(CATALOG).await;
        fixture
    }

    /// With no event in memory, so that each read gives new copies.
    pub async fn with_orders(numbers: impl Iterator<Item = i64>) -> Self {
        let fixture = Self::new().await;
        let order = |(id, n): (usize, i64)| NewEvent {
            name: "order".into(),
            id: id.to_string(),
            timestamp: None,
            data: serde_json::value::to_raw_value(&json!({ "n": n })).unwrap(),
            principals: None,
            traceparent: None,
            origin: Default::default(),
            form: Arc::default(),
        };
        let orders = numbers.enumerate().map(order).collect();
        assert!(fixture.store.append(orders, 1).await.is_ok());
        // Later events push those out of the store's memory.
        let large = |id| NewEvent {
            name: "other".into(),
            data: serde_json::value::to_raw_value(&"x".repeat(1 << 20)).unwrap(),
            ..order((id, 0))
        };
        let appended = fixture.store.append(Vec::from([0, 1].map(large)), 1);
        assert!(appended.await.is_ok());
        fixture
    }

    pub async fn load(&self, file: &str) {
        let catalog = Document::parse(file, self.folder.path()).unwrap().catalog();
        let edit = self.store.subscriptions.edit().await.unwrap();
        let committed = self
            .catalog
            .commit(edit, catalog.unwrap(), LoadedBy::Reload);
        committed.await.unwrap();
        self.routes.sync().await.unwrap();
    }

    /// Each life has a principal of its own.
    pub async fn subscribe(&self, life: i64, name: &str, arguments: Value) -> Lane {
        let (principal, long_ago) = (format!("user{life}"), Timestamp::default());
        let row = Subscription {
            life: Life(life),
            id: format!("sub_{life}"),
            tenant: ids::tenant(&principal),
            identity: Identity::signed_in(&principal, Default::default()).unwrap(),
            name: name.into(),
            arguments: Arguments::new(arguments.as_object().cloned()).unwrap(),
            payload_hash: String::new(),
            url: "https://example.com".parse().unwrap(),
            dialect: Dialect::Final,
            client: None,
            shares_through: Position::START,
            destination_id: format!("sub_{life}"),
            stage: Stage::Active,
            stage_at: long_ago,
            created_at: long_ago,
            verified_at: long_ago,
            refreshed_at: long_ago,
            secret_at: long_ago,
            expires_at: Timestamp(i64::MAX),
            start_position: Position::START,
            floor_position: Position::START,
            hidden_through: Position::START,
            allowed_sources: None,
            replay: Default::default(),
            rewind_to: None,
            secret_hash: None,
            filter_hash: None,
            end_reason: None,
            termination: None,
            revision: 0,
        };
        let mut edit = self.store.subscriptions.edit().await.unwrap();
        edit.save([&row]);
        edit.commit().await.unwrap();
        self.routes.sync().await.unwrap();
        row.direct_lane()
    }
}

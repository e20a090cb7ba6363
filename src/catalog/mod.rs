//! Event types, and what a subscriber's arguments select from them. Nothing here talks to the outside.

mod argument;
mod audience;
mod condition;
mod declaration;
mod event_type;
pub mod filter;
mod fit;
mod path;
mod schema;
mod selection;
mod shape;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use audience::Audience;
pub use condition::{Condition, Origin, Scalar, Test};
pub use event_type::EventType;
pub use path::FieldPath;
pub use selection::{Obstacle, Selection};

use crate::config::{ConfigError, Document};
use crate::protocol::{Arguments, DeliveryMode, EventsError, Identity};

#[derive(Debug, Default)]
pub struct Catalog {
    types: BTreeMap<String, Arc<EventType>>,
}

/// The catalog in force, which a reload replaces.
pub type LiveCatalog = tokio::sync::watch::Receiver<Arc<Catalog>>;

impl Catalog {
    /// Builds the `[[events]]` of a configuration. A mistake names the event, the key and the remedy.
    pub fn load(document: &Document) -> Result<Self, ConfigError> {
        let entries = match document.table.get("events") {
            Some(toml::Value::Array(entries)) => entries,
            Some(_) => {
                return Err(ConfigError(
                    "events must be a list: write [[events]], not [events]".into(),
                ));
            }
            None => {
                return Err(ConfigError(
                    "no event types are declared: add an [[events]] table".into(),
                ));
            }
        };
        let mut types = BTreeMap::new();
        for (index, entry) in entries.iter().enumerate() {
            let label = entry.get("name").and_then(toml::Value::as_str);
            let label = label.map_or_else(
                || format!("number {}", index + 1),
                |name| format!("{name:?}"),
            );
            let fault = |key: &str, remedy: &str| {
                ConfigError(format!("event {label}, key {key}: {remedy}"))
            };
            let event_type = declaration::read(entry)
                .and_then(|declared| EventType::build(declared, &document.directory))
                .map_err(|mistake| fault(&mistake.key, &mistake.remedy))?;
            if types
                .insert(event_type.name.clone(), Arc::new(event_type))
                .is_some()
            {
                return Err(fault("name", "is used twice; rename or remove one of them"));
            }
        }
        Ok(Self { types })
    }

    pub fn get(&self, name: &str) -> Result<&Arc<EventType>, EventsError> {
        self.types
            .get(name)
            .ok_or_else(|| EventsError::not_found("event"))
    }

    /// What becomes, under this catalog, of a subscription that was made to `older`.
    pub fn carry_over(
        &self,
        older: &EventType,
        mode: DeliveryMode,
        identity: &Identity,
        arguments: &Arguments,
    ) -> Result<Selection, EventsError> {
        let newer = self.get(&older.name)?;
        if !older.payload_survives_in(newer) {
            return Err(EventsError::SchemaChanged {
                feature: "payloadSchema",
            });
        }
        newer.offers(mode)?;
        newer
            .select(identity, arguments)
            .map_err(|error| match error {
                EventsError::InvalidParams { .. } => EventsError::SchemaChanged {
                    feature: "inputSchema",
                },
                other => other,
            })
    }

    /// In order of name.
    pub fn types(&self) -> impl Iterator<Item = &Arc<EventType>> {
        self.types.values()
    }
}

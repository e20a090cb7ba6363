//! A token or key that can be replaced while the server runs.

use std::sync::Arc;

use parking_lot::RwLock;
use secrecy::SecretString;
use serde::{Deserialize, Deserializer};

/// Clones share one value, so every holder sees a rotation.
#[derive(Debug)]
pub struct Rotating<T>(Arc<RwLock<Arc<T>>>);

pub type Secret = Rotating<SecretString>;

impl<T> Rotating<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new(RwLock::new(value.into())))
    }

    pub fn get(&self) -> Arc<T> {
        self.0.read().clone()
    }

    pub(super) fn replace_with(&self, newer: &Self) {
        let value = newer.get();
        *self.0.write() = value;
    }
}

impl<T> Clone for Rotating<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self::new(text.into())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Rotating<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(Self::new)
    }
}

impl schemars::JsonSchema for Secret {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Secret".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": "string" })
    }
}

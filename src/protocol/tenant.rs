use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The id of a tenant in Outpost. `ids::tenant` gives a principal's, which is not the principal's name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Tenant(Arc<str>);

impl Tenant {
    /// For an id that the store, Outpost or an operator gave.
    pub fn with_id(id: impl Into<Arc<str>>) -> Self {
        Self(id.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Tenant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

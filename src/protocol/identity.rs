use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::limits;

/// Who is asking, as far as audiences care.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    /// `None` for an anonymous caller.
    pub principal: Option<Arc<str>>,
    pub claims: Map<String, Value>,
}

impl Identity {
    pub const PRINCIPAL_RULE: &str = "must be 1 to 512 bytes with no control characters";

    /// `None` when the principal breaks [`Self::PRINCIPAL_RULE`].
    pub fn signed_in(principal: &str, claims: Map<String, Value>) -> Option<Self> {
        Self::is_principal(principal).then(|| Self {
            principal: Some(principal.into()),
            claims,
        })
    }

    pub fn is_principal(text: &str) -> bool {
        (1..=limits::PRINCIPAL_BYTES).contains(&text.len()) && !text.contains(char::is_control)
    }

    pub fn is_anonymous(&self) -> bool {
        self.principal.is_none()
    }
}

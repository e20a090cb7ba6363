use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Tenant, ids, limits};

/// Who is asking, as far as audiences care.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Identity {
    /// `None` for an anonymous caller.
    pub principal: Option<Arc<str>>,
    /// Those of its token.
    pub claims: Map<String, Value>,
    /// The last answer of `auth.claims_url`. Each overrides the token's claim of its name.
    pub application_claims: Map<String, Value>,
    #[serde(skip)]
    pub entrance: Entrance,
}

/// How a caller came in. No name or claim decides it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Entrance {
    /// By real sign-in.
    #[default]
    Usual,
    /// By `auth.dev_token`, or by `auth.dev_principal` without `--open`.
    Developer,
    /// By `auth.dev_principal` with `--open`.
    Open,
}

impl Identity {
    pub const PRINCIPAL_RULE: &str = "must be 1 to 512 bytes with no control characters";

    /// `None` when the principal breaks [`Self::PRINCIPAL_RULE`].
    pub fn signed_in(principal: &str, claims: Map<String, Value>) -> Option<Self> {
        Self::is_principal(principal).then(|| Self {
            principal: Some(principal.into()),
            claims,
            ..Self::default()
        })
    }

    pub fn is_principal(text: &str) -> bool {
        (1..=limits::PRINCIPAL_BYTES).contains(&text.len()) && !text.contains(char::is_control)
    }

    /// By its top-level name.
    pub fn claim(&self, name: &str) -> Option<&Value> {
        self.application_claims
            .get(name)
            .or_else(|| self.claims.get(name))
    }

    pub fn all_claims(&self) -> Map<String, Value> {
        let mut claims = self.claims.clone();
        claims.extend(self.application_claims.clone());
        claims
    }

    pub fn is_of_tenant(&self, tenant: &Tenant) -> bool {
        self.principal
            .as_deref()
            .is_some_and(|one| ids::tenant(one) == *tenant)
    }

    pub fn is_developer(&self) -> bool {
        self.entrance == Entrance::Developer
    }

    pub fn is_anonymous(&self) -> bool {
        self.principal.is_none()
    }
}

//! Whom a revocation, a block, a list or an erasure is about.

use serde_json::{Map, Value};

use crate::catalog::{TypeName, claim};
use crate::protocol::{Arguments, Identity};

/// An absent part selects everything.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    pub principal: Option<String>,
    /// Selects the callers who have each of these claims, by its name or path.
    pub claims: Map<String, Value>,
    /// Selects the types that are derived from it too.
    pub name: Option<String>,
    /// Selects the subscriptions that have these arguments, whatever else they have.
    pub arguments: Arguments,
}

impl Selector {
    pub fn of_principal(principal: &str) -> Self {
        Self {
            principal: Some(principal.to_owned()),
            ..Self::default()
        }
    }

    pub fn selects(&self, identity: &Identity, name: TypeName, arguments: &Arguments) -> bool {
        let has_argument = |(name, selected): (&String, &Value)| {
            let is_selected = |one| members(selected).contains(one);
            let given = arguments.get(name);
            given.is_some_and(|given| given == selected || members(given).iter().any(is_selected))
        };
        let is_named = |selected| name.with_sources().any(|one| one == selected);
        self.name.as_deref().is_none_or(is_named)
            && self.selects_caller(identity)
            && self.arguments.iter().all(has_argument)
    }

    pub fn selects_caller(&self, identity: &Identity) -> bool {
        let has_claim = |(name, selected): (&String, &Value)| {
            let mut selected = members(selected).iter();
            selected.any(|one| claim::has(identity, name, one))
        };
        let principal = self.principal.as_deref();
        principal.is_none_or(|selected| Some(selected) == identity.principal.as_deref())
            && self.claims.iter().all(has_claim)
    }

    /// Whether the caller has a value of one of its claims that it does not select.
    pub fn leaves_out_a_value_of(&self, identity: &Identity) -> bool {
        self.claims.iter().any(|(name, selected)| {
            let selected = Vec::from_iter(members(selected).iter().filter_map(claim::spelling));
            let mut held = claim::values(identity, name).into_iter();
            held.any(|one| !selected.contains(&one.spelling()))
        })
    }
}

/// A value that is no list counts as a list of one.
pub fn members(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

use std::sync::Arc;

use super::{Condition, FieldPath, Form};
use crate::protocol::{Identity, Position};

/// What one caller's arguments and the audience select. The gate applies it.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub form: Arc<Form>,
    /// For a derived type, to tell whether an outdated event was for this caller.
    pub identity: Option<Arc<Identity>>,
    pub conditions: Box<[Condition]>,
    pub omitted: Box<[FieldPath]>,
    pub principal: Option<Arc<str>>,
    /// The audience is `listed`, so an event that names no principals is for nobody.
    pub only_when_listed: bool,
    /// A revocation hides the events up to here, and so any derived event that holds one of them.
    pub hidden_through: Position,
    /// It narrows only a type with several sources.
    pub allowed_sources: AllowedSources,
}

/// The sources that the application's hook allowed when it was last asked. `None` where there is no hook.
pub type AllowedSources = Option<Arc<Vec<String>>>;

impl Selection {
    pub fn hiding(self, hidden_through: Position) -> Self {
        Self {
            hidden_through,
            ..self
        }
    }

    pub fn only_from(self, allowed_sources: AllowedSources) -> Self {
        Self {
            allowed_sources,
            ..self
        }
    }

    pub fn transforms(&self) -> bool {
        !self.omitted.is_empty()
    }

    pub fn omits_field_of(&self, condition: &Condition) -> bool {
        let is_omitted = |field| self.omitted.iter().any(|omitted| omitted.covers(field));
        condition.fields().any(is_omitted)
    }
}

//! Who is at the internal port.

use secrecy::{ExposeSecret, SecretString};

use crate::config::{InternalSettings, Secret};
use crate::http::same_secret;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    /// Has `internal.token`, or none is set.
    Admin,
    /// Has `internal.read_token`.
    Reader,
}

impl Operator {
    pub fn holding(given: Option<&str>, settings: &InternalSettings) -> Option<Self> {
        Self::proving(settings, |token| {
            given.is_some_and(|given| same_secret(given, token.expose_secret()))
        })
    }

    /// By the token that `is_proven` accepts.
    pub fn proving(
        settings: &InternalSettings,
        is_proven: impl Fn(&SecretString) -> bool,
    ) -> Option<Self> {
        let is_proven = |token: &Secret| is_proven(&token.get());
        if settings.token.as_ref().is_none_or(is_proven) {
            return Some(Self::Admin);
        }
        settings
            .read_token
            .as_ref()
            .is_some_and(is_proven)
            .then_some(Self::Reader)
    }
}

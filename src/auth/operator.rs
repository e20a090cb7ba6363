//! Who is at the internal port.

use secrecy::{ExposeSecret, SecretString};

use crate::config::{InternalSettings, Right};
use crate::http::same_secret;

#[derive(Clone, Debug)]
pub struct Operator {
    /// Of its token, or in parentheses where none is set.
    pub name: String,
    rights: Vec<Right>,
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
        if settings.is_open() {
            return Some(Self {
                name: "(loopback)".into(),
                rights: Right::ALL.into(),
            });
        }
        let mut tokens = settings.all_tokens();
        let token = tokens.find(|token| token.values().iter().any(&is_proven))?;
        Some(Self {
            name: token.name.into(),
            rights: token.may.into(),
        })
    }

    pub fn may(&self, right: Right) -> bool {
        self.rights.contains(&right)
    }
}

//! `[internal]`: the port for the application and for operators, and who may do what there.

use std::collections::HashSet;
use std::net::{Ipv4Addr, SocketAddr};

use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use super::rules::{is_bearer_token, require};
use super::{ConfigError, Secret};

const TOKEN_RULE: &str = "must not be empty or hold spaces. To rotate it, put two on a line each";
const NAME_CHARS: usize = 64;

#[derive(Clone, Debug, Deserialize, SmartDefault, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct InternalSettings {
    #[default(SocketAddr::from((Ipv4Addr::LOCALHOST, 8081)))]
    pub listen: SocketAddr,
    pub token: Option<Secret>,
    pub read_token: Option<Secret>,
    pub tokens: Vec<NamedToken>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedToken {
    pub name: String,
    pub token: Secret,
    pub may: Vec<Right>,
}

/// None implies another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Right {
    Publish,
    Read,
    Manage,
    Erase,
}

/// One of the tokens, in whichever setting it stands.
pub struct InternalToken<'a> {
    pub name: &'a str,
    pub may: &'a [Right],
    pub secret: &'a Secret,
    /// Its place in `tokens`.
    index: Option<usize>,
}

impl Right {
    pub const ALL: &[Self] = &[Self::Publish, Self::Read, Self::Manage, Self::Erase];
}

impl InternalToken<'_> {
    pub fn setting(&self) -> String {
        match self.index {
            Some(index) => format!("internal.tokens[{index}].token"),
            None => format!("internal.{}", self.name),
        }
    }

    /// Two while it is being rotated.
    pub fn values(&self) -> Vec<SecretString> {
        let text = self.secret.get();
        let lines = text.expose_secret().lines().map(str::trim);
        lines
            .filter(|line| !line.is_empty())
            .map(Into::into)
            .collect()
    }
}

impl InternalSettings {
    /// Whether loopback is all that guards the port.
    pub fn is_open(&self) -> bool {
        self.token.is_none() && self.tokens.is_empty()
    }

    pub fn all_tokens(&self) -> impl Iterator<Item = InternalToken<'_>> {
        let single = [
            ("token", Right::ALL, &self.token),
            ("read_token", &[Right::Read], &self.read_token),
        ];
        let single = single.into_iter().filter_map(|(name, may, secret)| {
            let (secret, index) = (secret.as_ref()?, None);
            Some(InternalToken {
                name,
                may,
                secret,
                index,
            })
        });
        single.chain(
            self.tokens
                .iter()
                .enumerate()
                .map(|(index, one)| InternalToken {
                    name: &one.name,
                    may: &one.may,
                    secret: &one.token,
                    index: Some(index),
                }),
        )
    }

    pub(super) fn check(&self) -> Result<(), ConfigError> {
        require(
            !self.is_open() || self.listen.ip().is_loopback(),
            "internal.token",
            "is required unless internal.listen is a loopback address: set internal.token_file, or MCP_OUTPOST_INTERNAL__TOKEN",
        )?;
        require(
            !self.is_open() || self.read_token.is_none(),
            "internal.read_token",
            "needs an internal.token that differs from it, or its holder could act too",
        )?;
        let mut names = HashSet::from(["token", "read_token"]);
        for (index, NamedToken { name, may, .. }) in self.tokens.iter().enumerate() {
            let key = |part| format!("internal.tokens[{index}].{part}");
            let is_name = (1..=NAME_CHARS).contains(&name.trim().chars().count())
                && !name.contains(['(', ')'])
                && !name.contains(char::is_control);
            let rule = format!("must have 1 to {NAME_CHARS} characters, and no parentheses");
            require(is_name, &key("name"), &rule)?;
            let rule = "must differ from the other names, and from token and read_token";
            require(names.insert(name), &key("name"), rule)?;
            let rule = r#"must list at least one of "publish", "read", "manage" and "erase""#;
            require(!may.is_empty(), &key("may"), rule)?;
        }
        self.check_values()
    }

    pub(super) fn check_values(&self) -> Result<(), ConfigError> {
        let mut earlier: Vec<(String, SecretString)> = Vec::new();
        for token in self.all_tokens() {
            let (setting, values) = (token.setting(), token.values());
            let is_usable = !values.is_empty() && values.iter().all(is_bearer_token);
            require(is_usable, &setting, TOKEN_RULE)?;
            let is_its = |other: &SecretString| {
                (values.iter()).any(|one| one.expose_secret() == other.expose_secret())
            };
            if let Some((other, _)) = earlier.iter().find(|(_, value)| is_its(value)) {
                return Err(ConfigError(format!(
                    "{setting} needs an {other} that differs from it, or its holder could act as that too"
                )));
            }
            earlier.extend(values.into_iter().map(|one| (setting.clone(), one)));
        }
        Ok(())
    }
}

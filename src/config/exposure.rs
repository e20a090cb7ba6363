//! What is fine on a developer's machine, and must not meet anyone else.

use indexmap::IndexMap;
use secrecy::{ExposeSecret, SecretString};

use super::{ConfigError, Secret, Settings, SourceSettings, is_loopback};
use crate::catalog::{Audience, Catalog, Mistake, PayloadCheck};

const SHORTEST_SECRET: usize = 16;

impl Settings {
    /// The first setting that says that this server is not on a developer's machine alone.
    fn sign_of_production(&self) -> Option<&'static str> {
        let (server, auth) = (&self.server, &self.auth);
        let has_remote_outpost = self.outpost.url.iter().any(|url| !is_loopback(url));
        let signs = [
            ("auth.oauth", auth.oauth.is_some()),
            ("auth.authenticate_url", auth.authenticate_url.is_some()),
            ("server.public_url", server.public_url.is_some()),
            ("server.allowed_hosts", !server.allowed_hosts.is_empty()),
            (
                "a server.listen off loopback",
                !server.listen.ip().is_loopback(),
            ),
            ("an outpost.url off loopback", has_remote_outpost),
        ];
        let mut shown = signs.into_iter().filter(|(_, is_shown)| *is_shown);
        shown.next().map(|(sign, _)| sign)
    }

    /// Apart from `check`, since `--open` is known only after the settings are read.
    pub fn check_dev_principal(&self) -> Result<(), ConfigError> {
        let problem = match (&self.auth.dev_principal, self.sign_of_production()) {
            (None, _) if self.auth.is_open => {
                "--open needs auth.dev_principal, the principal that callers with no token act as: set it, or leave out --open".into()
            }
            (Some(_), Some(sign)) if !self.auth.is_open => format!(
                "auth.dev_principal lets in callers with no token, so it cannot be set beside {sign}: \
                 remove it, or replace it with auth.dev_token_file. To let anyone in for a trial, pass --open"
            ),
            _ => return Ok(()),
        };
        Err(ConfigError(problem))
    }

    /// Whether someone besides the developer can name a callback, and nothing vouches for where Outpost may send.
    pub fn must_check_egress(&self) -> bool {
        (self.auth.real_sign_in().is_some() || self.auth.is_open)
            && self.outpost.url.is_some()
            && !self.callbacks.allow_local
            && !self.outpost.egress_is_filtered
    }

    /// What these settings ask of the event types, at a start and at each reload.
    pub fn check_catalog(&self, catalog: &Catalog) -> Result<(), ConfigError> {
        let mut lenient = catalog.types().filter(|one| {
            self.server.strict && one.declaration.payload_check == PayloadCheck::Warn
        });
        if let Some(event_type) = lenient.next() {
            let remedy = "server.strict forbids \"warn\"; remove one of them";
            let mistake = Mistake::new("payload_check", remedy);
            return Err(mistake.of_event(&event_type.name).into());
        }
        match self.auth.real_sign_in() {
            Some(sign_in) => refuse_undecided(catalog, sign_in),
            None => Ok(()),
        }
    }

    pub(super) fn check_exposed_secrets(&self) -> Result<(), ConfigError> {
        let internal = &self.internal;
        let mut exposed = Vec::new();
        if !internal.listen.ip().is_loopback() {
            let tokens = internal.all_tokens();
            let guessable = tokens.filter(|one| one.values().iter().any(is_guessable));
            exposed.extend(guessable.map(|one| one.setting()));
        }
        if !self.server.listen.ip().is_loopback() {
            exposed.extend(self.guessable_agent_secrets());
        }
        exposed.first().map_or(Ok(()), |key| {
            Err(ConfigError(format!(
                "{key} can be guessed, and its port is not on loopback: use a random text of at least \
                 {SHORTEST_SECRET} characters, such as `openssl rand -hex 16` prints"
            )))
        })
    }

    /// The settings with a secret that can be guessed, and that a proxy or a tunnel leads to.
    pub fn guessable_secrets_behind_proxy(&self) -> Vec<String> {
        let server = &self.server;
        let is_public = server.public_url.iter().any(|url| !is_loopback(url));
        match is_public || !server.allowed_hosts.is_empty() {
            true => self.guessable_agent_secrets(),
            false => Vec::new(),
        }
    }

    fn guessable_agent_secrets(&self) -> Vec<String> {
        let tokens = self.auth.tokens.iter().enumerate();
        let tokens = tokens
            .filter(|(_, entry)| is_guessable(&entry.token.get()))
            .map(|(index, _)| format!("auth.tokens[{index}].token"));
        let sources = self
            .sources
            .iter()
            .filter_map(|(name, source)| match source {
                SourceSettings::Webhook(webhook) if webhook.has_guessable_secret => {
                    Some(format!("sources.{}.secret", name.as_str()))
                }
                _ => None,
            });
        let dev_token = if_guessable("auth.dev_token", &self.auth.dev_token);
        tokens.chain(sources).chain(dev_token).collect()
    }
}

/// It is short, or it describes a secret in place of being one, as a manual's example does.
pub(super) fn is_guessable(secret: &SecretString) -> bool {
    let secret = secret.expose_secret().trim();
    secret.chars().count() < SHORTEST_SECRET || secret.ends_with("long-random-string")
}

fn if_guessable(key: &str, secret: &Option<Secret>) -> Option<String> {
    is_guessable(&secret.as_ref()?.get()).then(|| key.to_owned())
}

fn refuse_undecided(catalog: &Catalog, sign_in: &str) -> Result<(), ConfigError> {
    let mut by_hint = IndexMap::<String, Vec<&str>>::new();
    for event_type in catalog.published() {
        if event_type.audience == Audience::Undecided {
            let likely = event_type.likely_tenant_fields();
            let hint = match Vec::from_iter(likely.iter().map(ToString::to_string)).join(" or ") {
                fields if fields.is_empty() => "no field seems to say whose event it is".into(),
                fields => format!("the likely field is {fields}"),
            };
            by_hint.entry(hint).or_default().push(&event_type.name);
        }
    }
    if by_hint.is_empty() {
        return Ok(());
    }
    let lines = by_hint.iter();
    let lines = lines.map(|(hint, names)| format!("\n  {}: {hint}", names.join(", ")));
    Err(ConfigError(format!(
        "{sign_in} lets in others than the developer, and these event types still have audience = \"undecided\":{}\n\
         Say who may receive each: {}",
        String::from_iter(lines),
        Audience::CHOICES
    )))
}

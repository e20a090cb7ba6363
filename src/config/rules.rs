//! What settings must satisfy beyond their types.

use std::time::Duration;

use axum::http::HeaderValue;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::{ConfigError, Secret, Settings};
use crate::protocol::Identity;

const LONGEST: Duration = Duration::from_hours(10 * 365 * 24);

impl Settings {
    pub fn check(&self) -> Result<(), ConfigError> {
        self.check_endpoints()?;
        self.check_durations()?;
        self.check_auth()?;
        self.check_exposed_secrets()
    }

    fn check_endpoints(&self) -> Result<(), ConfigError> {
        let Self {
            server,
            internal,
            outpost,
            auth,
            ..
        } = self;
        internal.check()?;
        let keyed = outpost.url.is_none() || outpost.api_key.is_some();
        require(
            keyed,
            "outpost.api_key",
            "is required with outpost.url: set outpost.api_key_file, or MCP_OUTPOST_OUTPOST__API_KEY",
        )?;
        let delivers = outpost.url.is_some() || self.store.url.file().is_some();
        require(
            delivers,
            "outpost.url",
            "is required with Postgres, since replicas cannot share a stand-in",
        )?;
        let located = outpost.url.is_some() || outpost.api_key.is_none();
        require(located, "outpost.url", "is required with outpost.api_key")?;
        require(
            outpost.api_key.as_ref().is_none_or(is_token),
            "outpost.api_key",
            TOKEN_RULE,
        )?;
        for (key, url) in [
            ("server.public_url", &server.public_url),
            ("server.upstream", &server.upstream),
            ("outpost.url", &outpost.url),
            ("auth.authenticate_url", &auth.authenticate_url),
            ("auth.claims_url", &auth.claims_url),
            ("auth.authorize_url", &auth.authorize_url),
        ] {
            let is_http = |url: &Url| matches!(url.scheme(), "http" | "https");
            require(
                url.as_ref().is_none_or(is_http),
                key,
                "must start with http:// or https://",
            )?;
        }
        let is_bare = |url: &Url| url.username().is_empty() && url.password().is_none();
        require(
            server.upstream.as_ref().is_none_or(is_bare),
            "server.upstream",
            "must hold no user or password, since every caller would be signed in with them",
        )
    }

    fn check_durations(&self) -> Result<(), ConfigError> {
        let Self {
            subscriptions: grants,
            retries,
            ..
        } = self;
        for (key, duration) in [
            ("subscriptions.min_ttl", grants.min_ttl),
            ("subscriptions.max_ttl", grants.max_ttl),
            ("callbacks.timeout", self.callbacks.timeout),
            ("auth.hook_timeout", self.auth.hook_timeout),
            ("limits.poll_interval", self.limits.poll_interval),
            ("limits.request_timeout", self.limits.request_timeout),
            ("retries.window", retries.window),
            ("store.retention", self.store.retention),
        ] {
            require(
                !duration.is_zero() && duration <= LONGEST,
                key,
                "must be above zero and at most 3650d",
            )?;
        }
        let ordered = (grants.min_ttl..=grants.max_ttl).contains(&grants.default_ttl);
        require(
            ordered,
            "subscriptions.default_ttl",
            "must lie between min_ttl and max_ttl",
        )?;
        let covered = retries.window
            > retries
                .delays()
                .fold(Duration::ZERO, Duration::saturating_add);
        require(
            covered,
            "retries.window",
            "must exceed the sum of retries.schedule",
        )?;
        require(
            !(retries.are_left_to_outpost() && retries.schedule.is_empty()),
            "retries.schedule",
            "must not be empty, since Outpost then backs off for hours. For no retries, set retries.mode = \"by-status\"",
        )?;
        let cron = tokio_cron_scheduler::Job::new(&grants.sweep, |_, _| {});
        let rule = "must be a cron expression that starts with seconds, such as \"*/30 * * * * *\"";
        require(cron.is_ok(), "subscriptions.sweep", rule)
    }

    fn check_auth(&self) -> Result<(), ConfigError> {
        let auth = &self.auth;
        let dev_principal = auth.dev_principal.as_deref();
        require(
            dev_principal.is_none_or(Identity::is_principal),
            "auth.dev_principal",
            Identity::PRINCIPAL_RULE,
        )?;
        let decided = !(auth.anonymous && dev_principal.is_some());
        require(
            decided,
            "auth.dev_principal",
            "cannot be set with auth.anonymous: remove one of them",
        )?;
        let is_usable = auth.dev_token.as_ref().is_none_or(is_token);
        require(is_usable, "auth.dev_token", TOKEN_RULE)?;
        for (index, entry) in auth.tokens.iter().enumerate() {
            let key = format!("auth.tokens[{index}]");
            require(
                Identity::is_principal(&entry.principal),
                &format!("{key}.principal"),
                Identity::PRINCIPAL_RULE,
            )?;
            require(is_token(&entry.token), &format!("{key}.token"), TOKEN_RULE)?;
            let earlier = auth.tokens[..index].iter().map(|other| &other.token);
            let mut others = earlier.chain(&auth.dev_token);
            let unique = others.all(|other| differ(other, &entry.token));
            let rule = "is used twice: give each principal its own";
            require(unique, &format!("{key}.token"), rule)?;
        }
        let Some(oauth) = &auth.oauth else {
            return Ok(());
        };
        require(
            self.server.public_url.is_some(),
            "server.public_url",
            "is required with auth.oauth",
        )?;
        require(
            oauth.introspection.is_none() || auth.authenticate_url.is_none(),
            "auth.oauth.introspection",
            "cannot be set with auth.authenticate_url, since both take the tokens that are not JWTs",
        )?;
        oauth.check()
    }
}

const TOKEN_RULE: &str = "must not be empty, or hold spaces or line breaks";

fn differ(one: &Secret, other: &Secret) -> bool {
    one.get().expose_secret() != other.get().expose_secret()
}

fn is_token(secret: &Secret) -> bool {
    is_bearer_token(&secret.get())
}

pub(super) fn is_bearer_token(secret: &SecretString) -> bool {
    let token = secret.expose_secret();
    !token.is_empty()
        && !token.contains(char::is_whitespace)
        && HeaderValue::from_str(token).is_ok()
}

pub(super) fn require(holds: bool, key: &str, rule: &str) -> Result<(), ConfigError> {
    if holds {
        Ok(())
    } else {
        Err(ConfigError(format!("{key} {rule}")))
    }
}

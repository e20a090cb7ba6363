//! What Outpost requires of a webhook's `config` and `credentials`.

use base64::{Engine, prelude::BASE64_STANDARD};
use chrono::{DateTime, SecondsFormat, TimeDelta};

use super::{Destination, address};
use crate::settings::Settings;
use crate::simulation;

const SECRET: &str = "secret";
const PREVIOUS: &str = "previous_secret";
const PREVIOUS_UNTIL: &str = "previous_secret_invalid_at";
const RESERVED_HEADERS: [&str; 5] = [
    "connection",
    "content-length",
    "content-type",
    "host",
    "user-agent",
];

impl Destination {
    pub fn generate_missing_secret(&mut self) {
        if self.credentials.values().all(String::is_empty) {
            let key = BASE64_STANDARD.encode(rand::random::<[u8; 32]>());
            self.credentials
                .insert(SECRET.into(), format!("whsec_{key}"));
        }
    }

    pub fn drop_unknown_credentials(&mut self) {
        self.credentials.retain(|key, value| {
            [SECRET, PREVIOUS, PREVIOUS_UNTIL].contains(&key.as_str()) && !value.is_empty()
        });
    }

    pub fn default_rotation_end(&mut self) {
        if self.credentials.contains_key(PREVIOUS) {
            let tomorrow =
                (simulation::now() + TimeDelta::days(1)).to_rfc3339_opts(SecondsFormat::Secs, true);
            self.credentials
                .entry(PREVIOUS_UNTIL.into())
                .or_insert(tomorrow);
        }
    }

    pub fn forget_ended_rotation(&mut self) {
        if self
            .previous_secret()
            .is_some_and(|(_, until)| until < simulation::now())
        {
            self.credentials.retain(|key, _| key == SECRET);
        }
    }

    /// The error is Outpost's wording for the first problem.
    pub fn check_webhook(&self, settings: &Settings) -> Result<(), String> {
        self.check_url()?;
        if settings.block_private_addresses && !address::is_public(self.url()) {
            return Err("config.url must resolve to a public address".into());
        }
        self.check_custom_headers()?;
        self.check_credentials(settings.standard_mode)
    }

    fn check_url(&self) -> Result<(), String> {
        let url = self.url();
        match url.strip_prefix("https://").or(url.strip_prefix("http://")) {
            Some(rest) if !rest.is_empty() && !rest.contains(|c: char| c.is_ascii_whitespace()) => {
                Ok(())
            }
            _ if url.is_empty() => Err(required("config.url")),
            _ => Err(malformed("config.url")),
        }
    }

    fn check_custom_headers(&self) -> Result<(), String> {
        let headers = self
            .custom_headers()
            .map_err(|_| "config.custom_headers failed invalid validation")?;
        for (name, value) in headers {
            let field = format!("config.custom_headers.{name}");
            let well_formed = name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
            if !well_formed {
                return Err(malformed(&field));
            }
            if RESERVED_HEADERS.contains(&name.to_ascii_lowercase().as_str()) {
                return Err(format!("{field} is forbidden"));
            }
            if value.is_empty() {
                return Err(required(&field));
            }
        }
        Ok(())
    }

    fn check_credentials(&self, standard_mode: bool) -> Result<(), String> {
        let is_secret = |text: &str| !standard_mode || is_standard_secret(text);
        let is_time = |text: &str| DateTime::parse_from_rfc3339(text).is_ok();
        let check = |key: &str, well_formed: &dyn Fn(&str) -> bool| match self.credentials.get(key)
        {
            Some(text) if well_formed(text) => Ok(()),
            Some(_) => Err(malformed(&format!("credentials.{key}"))),
            None => Err(required(&format!("credentials.{key}"))),
        };
        // Credentials may be cleared altogether, and deliveries then fail.
        if !self.credentials.is_empty() {
            check(SECRET, &is_secret)?;
        }
        if self.credentials.len() > 1 {
            check(PREVIOUS_UNTIL, &is_time)?;
            check(PREVIOUS, &is_secret)?;
        }
        Ok(())
    }
}

fn is_standard_secret(secret: &str) -> bool {
    let key = secret
        .strip_prefix("whsec_")
        .and_then(|key| BASE64_STANDARD.decode(key).ok());
    key.is_some_and(|key| !key.is_empty())
}

fn required(field: &str) -> String {
    format!("{field} is required")
}

fn malformed(field: &str) -> String {
    format!("{field} failed pattern validation")
}

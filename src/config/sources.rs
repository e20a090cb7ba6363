//! `[sources.NAME]`: where events come from, besides the internal port.

mod table_name;
mod template;
mod unwrapped;
mod verify;
mod written_webhook;

use std::path::Path;

use axum::http::StatusCode;
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::Deserialize;

pub use table_name::TableName;
pub use template::{Part, Placeholder, Template};
pub(super) use unwrapped::check_unwrapped;
pub use verify::{BodySignature, Encoding, Scheme};
pub use written_webhook::WrittenWebhook;

use super::exposure::is_guessable;
use super::{PostgresUrl, Rotating};
use crate::catalog::Glob;

const MAX_NAME_LENGTH: usize = 64;

/// It is part of a URL and of an environment variable's name, which is read in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct SourceName(String);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
#[schemars(with = "Written")]
pub enum SourceSettings {
    Webhook(Box<WebhookSettings>),
    Outbox(Box<OutboxSettings>),
}

#[derive(Clone, Debug)]
pub struct WebhookSettings {
    pub scheme: Scheme,
    /// Never empty. Any one may have signed.
    pub keys: Rotating<Vec<aws_lc_rs::hmac::Key>>,
    pub(super) has_guessable_secret: bool,
    pub events: Permitted,
    /// The first that the catalog has is the event's.
    pub names: Vec<Template>,
    pub id: Option<Template>,
    pub timestamp: Option<Template>,
    /// Each has the keys that lead from the body to the payload. The first that the body has counts.
    pub data: Vec<Vec<String>>,
    pub principals: Option<Template>,
    /// The answer for an event that is stored.
    pub status: StatusCode,
}

#[derive(Clone, Debug)]
pub struct OutboxSettings {
    pub url: PostgresUrl,
    pub table: TableName,
    pub events: Option<Permitted>,
}

/// The event types that a source may publish.
#[derive(Clone, Debug)]
pub struct Permitted(pub Vec<Glob>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Written {
    verify: Option<verify::Written>,
    #[schemars(with = "Option<OneOrMore<String>>")]
    secret: Option<OneOrMore<SecretString>>,
    events: Option<OneOrMore<String>>,
    name: Option<String>,
    id: Option<String>,
    timestamp: Option<String>,
    data: Option<String>,
    principals: Option<String>,
    status: Option<u16>,
    outbox: Option<String>,
    table: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "must be a string or a list of strings")]
enum OneOrMore<T> {
    One(T),
    More(Vec<T>),
}

impl SourceName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for SourceName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
        if !(1..=MAX_NAME_LENGTH).contains(&name.len()) || !name.bytes().all(is_plain) {
            return Err(format!(
                "the source {name:?} must have a name of up to {MAX_NAME_LENGTH} lower-case letters, digits, _ and -"
            ));
        }
        Ok(Self(name))
    }
}

impl SourceSettings {
    pub(super) fn resolve_paths(&mut self, directory: &Path) {
        if let Self::Outbox(outbox) = self {
            let files = outbox.url.files();
            files.for_each(|path| *path = directory.join(&path));
        }
    }
}

impl Permitted {
    pub fn covers(&self, name: &str) -> bool {
        self.0.iter().any(|glob| glob.matches(name))
    }

    fn of(patterns: OneOrMore<String>) -> Result<Self, String> {
        let patterns = patterns.into_list();
        if patterns.is_empty() {
            return Err("events must not be empty".into());
        }
        let globs = patterns.iter().map(|pattern| Glob::new(pattern));
        let globs = globs.collect::<Option<_>>();
        Ok(Self(globs.ok_or("events has a glob that is too long")?))
    }
}

impl TryFrom<Written> for SourceSettings {
    type Error = String;

    fn try_from(mut written: Written) -> Result<Self, String> {
        match (written.verify.take(), written.outbox.take()) {
            (Some(verify), None) => Ok(Self::Webhook(written.webhook(verify.try_into()?)?.into())),
            (None, Some(url)) => Ok(Self::Outbox(written.outbox(&url)?.into())),
            _ => Err("a source has either verify, for signed webhooks, or outbox".into()),
        }
    }
}

impl Written {
    fn webhook(self, scheme: Scheme) -> Result<WebhookSettings, String> {
        if self.table.is_some() {
            return Err("table goes with outbox, not with verify".into());
        }
        let secrets = self.secret.map(OneOrMore::into_list);
        let secrets = secrets.filter(|secrets| !secrets.is_empty()).ok_or(
            "secret is required: name its file in secret_file, or set MCP_OUTPOST_SOURCES__<NAME>__SECRET",
        )?;
        let events = self
            .events
            .ok_or("events is required: list what it may publish, such as [\"issues.*\"]")?;
        let implied = scheme.implied();
        let template = |key: &str, given: Option<&str>| {
            let parsed = given.map(str::parse::<Template>).transpose();
            parsed.map_err(|problem| format!("{key} {problem}"))
        };
        let given_name = self.name.as_deref();
        let mut names = Vec::new();
        for name in given_name.map_or(implied.names.to_vec(), |name| vec![name]) {
            names.extend(template("name", Some(name))?);
        }
        if names.is_empty() {
            return Err("name is required with this verify, such as \"{body.type}\"".into());
        }
        let mut data = Vec::new();
        for place in self
            .data
            .as_deref()
            .map_or(implied.data.to_vec(), |one| vec![one])
        {
            let keys = template("data", Some(place))?.and_then(Template::into_body_path);
            data.push(
                keys.ok_or("data must be \"{body}\", or one place in it such as \"{body.data}\"")?,
            );
        }
        let keys = secrets.iter().map(|secret| scheme.key(secret));
        Ok(WebhookSettings {
            keys: Rotating::new(keys.collect::<Result<_, _>>()?),
            has_guessable_secret: secrets.iter().any(is_guessable),
            events: Permitted::of(events)?,
            id: template("id", self.id.as_deref().or(implied.id))?
                .map(|id| {
                    id.varying()
                        .ok_or("id must hold a {…}, or every event would be a duplicate")
                })
                .transpose()?,
            timestamp: template("timestamp", self.timestamp.as_deref().or(implied.timestamp))?,
            status: match self.status {
                None | Some(202) => StatusCode::ACCEPTED,
                Some(200) => StatusCode::OK,
                Some(_) => return Err("status must be 200 or 202".into()),
            },
            data,
            principals: template("principals", self.principals.as_deref())?,
            names,
            scheme,
        })
    }

    fn outbox(self, url: &str) -> Result<OutboxSettings, String> {
        let for_webhooks = [
            ("secret", self.secret.is_some()),
            ("name", self.name.is_some()),
            ("id", self.id.is_some()),
            ("timestamp", self.timestamp.is_some()),
            ("data", self.data.is_some()),
            ("principals", self.principals.is_some()),
            ("status", self.status.is_some()),
        ];
        if let Some((key, _)) = for_webhooks.iter().find(|(_, is_set)| *is_set) {
            return Err(format!("{key} goes with verify, not with outbox"));
        }
        let names_schema = url
            .split(['?', '&'])
            .skip(1)
            .any(|option| option.starts_with("schema="));
        let url: PostgresUrl = url.parse().map_err(|problem| format!("outbox {problem}"))?;
        let table = self.table.as_deref().unwrap_or(TableName::USUAL);
        let table: TableName = table
            .parse()
            .map_err(|problem| format!("table {problem}"))?;
        Ok(OutboxSettings {
            table: table.or_in(names_schema.then_some(&url.schema)),
            events: self.events.map(Permitted::of).transpose()?,
            url,
        })
    }
}

impl<T> OneOrMore<T> {
    fn into_list(self) -> Vec<T> {
        match self {
            Self::One(one) => vec![one],
            Self::More(more) => more,
        }
    }
}

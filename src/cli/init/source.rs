//! The source that goes with event types whose webhooks have a preset's shape.

use indexmap::IndexSet;

use super::described::{Described, SentAs};
use super::draft::{Draft, quoted};
use super::names::is_name_field;
use crate::catalog::{Kind, Shape, Words};
use crate::config::Scheme;

/// Where senders that sign as Standard Webhooks does often put its `timestamp`.
const TIMES: [&str; 3] = ["created_at", "createdAt", "occurred_at"];

#[derive(Clone)]
pub enum Preset {
    GitHub,
    Stripe,
    /// With the body's fields that stand in for `type` and `timestamp`.
    StandardWebhooks {
        name: Option<String>,
        time: Option<&'static str>,
    },
}

pub struct Source {
    pub name: &'static str,
    pub preset: Preset,
    pub events: IndexSet<String>,
}

impl Preset {
    pub fn fitting(event: &Described, body: &Shape) -> Option<Self> {
        let has = |key| body.member(key).is_some();
        let names_it = |key: &&str| {
            let values = || body.member(key)?.narrowest_values();
            is_name_field(&Words::of(key))
                && values().is_some_and(|all| all.iter().any(|one| **one == *event.name))
        };
        // Other text may be no time that we can read, and the webhook would be refused for it.
        let is_time = |field: Shape| {
            field.kinds().are_among(&[Kind::Number])
                || field.keyword("format").any(|format| format == "date-time")
        };
        let name = body
            .member_names()
            .into_iter()
            .find(names_it)
            .filter(|key| *key != "type");
        let standard = Some(Self::StandardWebhooks {
            name: name.map(String::from),
            time: TIMES
                .into_iter()
                .find(|key| !has("timestamp") && body.member(key).is_some_and(is_time)),
        });
        match &event.sent_as {
            SentAs::GitHubWebhook => Some(Self::GitHub),
            SentAs::Webhook(header) => match header.as_deref() {
                Some("stripe-signature") => Some(Self::Stripe),
                Some("webhook-signature" | "svix-signature") if has("type") || name.is_some() => {
                    standard
                }
                None if has("type") && has("livemode") && has("created") => Some(Self::Stripe),
                None if has("type") && has("data") => standard,
                _ => None,
            },
            SentAs::Message => None,
        }
    }

    pub fn is(&self, scheme: &Scheme) -> bool {
        matches!(
            (self, scheme),
            (Self::GitHub, Scheme::GitHub(_))
                | (Self::Stripe, Scheme::Stripe)
                | (Self::StandardWebhooks { .. }, Scheme::StandardWebhooks)
        )
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::GitHub => "github",
            Self::Stripe => "stripe",
            Self::StandardWebhooks { .. } => "standard-webhooks",
        }
    }
}

impl Source {
    /// One sender signs all its webhooks alike, so a document in which few have the shape has no source.
    ///
    /// It may publish whole families, but for those in which `others` have a type.
    pub fn of(drafts: &[Draft], others: &[String]) -> Option<Self> {
        let mut presets = drafts.iter().filter_map(|draft| draft.preset.clone());
        let preset = presets
            .next()
            .filter(|_| 2 * (1 + presets.count()) > drafts.len())?;
        let is_own = |family: &str| {
            others
                .iter()
                .all(|name| name.split('.').next() != Some(family))
        };
        let glob = |draft: &Draft| match draft.name.split_once('.') {
            Some((family, rest)) if is_own(family) && !rest.contains('/') => format!("{family}.*"),
            _ => draft.name.clone(),
        };
        Some(Self {
            name: match preset {
                Preset::StandardWebhooks { .. } => "webhooks",
                _ => preset.name(),
            },
            events: drafts.iter().map(glob).collect(),
            preset,
        })
    }

    /// Relative to the configuration.
    pub fn secret_file(&self) -> String {
        format!(".mcp-outpost/{}-secret", self.name)
    }

    pub fn next_step(&self) -> String {
        let (name, file) = (self.name, self.secret_file());
        match &self.preset {
            Preset::GitHub => format!(
                "GitHub sends to /sources/{name} on the agents' port. Give its webhook that URL, and the secret in {file}."
            ),
            preset => format!(
                "These webhooks have the shape of the preset {}. Have them sent to /sources/{name} on the agents' port,\nand put the sender's signing secret into {file}.",
                preset.name()
            ),
        }
    }

    pub fn to_toml(&self) -> String {
        let (name, verify, file) = (self.name, self.preset.name(), self.secret_file());
        let variable = format!("MCP_OUTPOST_SOURCES__{}__SECRET", name.to_uppercase());
        let whole = "# The schemas describe whole bodies.\ndata = \"{body}\"\n";
        let template =
            |key: &str, field: &str| format!("{key} = {}\n", quoted(format!("{{body.{field}}}")));
        let templates = match &self.preset {
            Preset::GitHub => String::new(),
            Preset::Stripe => whole.into(),
            Preset::StandardWebhooks { name, time } => {
                let name = name.as_deref().map(|field| template("name", field));
                let time = time.map(|field| template("timestamp", field));
                String::from_iter([whole.into()].into_iter().chain(name).chain(time))
            }
        };
        let globs = String::from_iter(
            self.events
                .iter()
                .map(|glob| format!("  {},\n", quoted(glob))),
        );
        format!(
            r#"
# These webhooks come to /sources/{name} on server.listen.
[sources.{name}]
verify = "{verify}"
# The file that holds the webhook's secret. {variable} overrides it.
secret_file = "{file}"
{templates}# What it may publish. Any other event is answered with 200, and dropped.
events = [
{globs}]
"#
        )
    }
}

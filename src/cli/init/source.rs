//! The source that goes with event types whose webhooks have a preset's shape.

use indexmap::IndexSet;

use super::described::{Described, SentAs};
use super::draft::{Draft, quoted};
use crate::catalog::Shape;

/// Where Standard Webhooks has its time, and where senders that sign so often put it instead.
const TIMES: [&str; 4] = ["timestamp", "created_at", "createdAt", "occurred_at"];

#[derive(Clone, Copy, PartialEq)]
pub enum Preset {
    GitHub,
    Stripe,
    StandardWebhooks { time: Option<&'static str> },
}

pub struct Source {
    pub name: &'static str,
    preset: Preset,
    pub events: IndexSet<String>,
}

impl Preset {
    pub fn fitting(event: &Described, body: &Shape) -> Option<Self> {
        let has = |path: &[&str]| {
            let mut steps = path.iter();
            steps
                .try_fold(body.clone(), |parent, step| parent.member(step))
                .is_some()
        };
        let time = TIMES.into_iter().find(|time| has(&[time]));
        let standard = Some(Self::StandardWebhooks { time });
        match &event.sent_as {
            SentAs::GitHubWebhook => Some(Self::GitHub),
            SentAs::Webhook(header) if has(&["type"]) => match header.as_deref() {
                Some("stripe-signature") => Some(Self::Stripe),
                Some("webhook-signature" | "svix-signature") => standard,
                None if has(&["livemode"]) && has(&["created"]) => Some(Self::Stripe),
                None if has(&["data"]) => standard,
                _ => None,
            },
            _ => None,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::GitHub => "github",
            Self::Stripe => "stripe",
            Self::StandardWebhooks { .. } => "standard-webhooks",
        }
    }
}

impl Source {
    /// One sender signs all its webhooks alike, so a document in which few have the shape has no source.
    pub fn of(drafts: &[Draft]) -> Option<Self> {
        let mut presets = drafts.iter().filter_map(|draft| draft.preset);
        let preset = presets
            .next()
            .filter(|_| 2 * (1 + presets.count()) > drafts.len())?;
        let glob = |draft: &Draft| match draft.name.split_once('.') {
            Some((family, rest)) if !rest.contains('/') => format!("{family}.*"),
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
        match self.preset {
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
        let templates = match self.preset {
            Preset::GitHub => String::new(),
            Preset::StandardWebhooks { time: Some(time) } if time != TIMES[0] => {
                format!("{whole}timestamp = \"{{body.{time}}}\"\n")
            }
            _ => whole.into(),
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

//! What a webhook source says of its payloads, for those who have no settings yet, or not its secret.

use serde::Deserialize;

use super::{OneOrMore, Permitted, Scheme, verify};

const WHOLE_BODY: &str = "{body}";

pub struct WrittenWebhook<'a> {
    pub name: &'a str,
    pub scheme: Scheme,
    pub events: Permitted,
    data: Option<String>,
}

/// A source's other keys, and any mistake in these, are for the settings to judge.
#[derive(Deserialize)]
struct Keys {
    verify: verify::Written,
    events: OneOrMore<String>,
    data: Option<String>,
}

impl<'a> WrittenWebhook<'a> {
    pub fn all_in(configuration: &'a toml::Table) -> impl Iterator<Item = Self> {
        let sources = configuration.get("sources").and_then(toml::Value::as_table);
        sources.into_iter().flatten().filter_map(|(name, source)| {
            let keys = Keys::deserialize(source.clone()).ok()?;
            Some(Self {
                name,
                scheme: keys.verify.try_into().ok()?,
                events: Permitted::of(keys.events).ok()?,
                data: keys.data,
            })
        })
    }

    /// Its preset passes on only a part of each body, and it does not say otherwise.
    pub fn unwraps_by_default(&self) -> bool {
        self.data.is_none() && self.scheme.implied().data != [WHOLE_BODY]
    }

    pub fn passes_whole_body(&self) -> bool {
        !self.unwraps_by_default() && self.data.as_deref().is_none_or(|data| data == WHOLE_BODY)
    }
}

use serde_json::Value;

use crate::catalog::{Place, clip};

const DESCRIPTION_CHARS: usize = 200;

/// An event that a document describes.
#[derive(Clone)]
pub struct Described {
    pub name: String,
    /// As the document has it, in Markdown.
    pub text: String,
    /// Its body's schema, or why it has none that we can use.
    pub payload: Result<Place, String>,
    /// Whole bodies.
    pub examples: Vec<Value>,
    pub sent_as: SentAs,
}

#[derive(Clone, PartialEq)]
pub enum SentAs {
    Message,
    /// With the header that carries its signature, in lower case, where the document names one.
    Webhook(Option<String>),
    GitHubWebhook,
}

impl Described {
    pub fn unread(name: String, problem: String) -> Self {
        Self {
            name,
            text: String::new(),
            payload: Err(problem),
            examples: Vec::new(),
            sent_as: SentAs::Message,
        }
    }

    /// The first paragraph.
    pub fn description(&self) -> Option<String> {
        let paragraph = self.text.lines().take_while(|line| !line.trim().is_empty());
        let words = Vec::from_iter(paragraph.flat_map(str::split_whitespace));
        let text = without_links(&words.join(" "));
        // An agent cannot look there.
        let own = text.split(" For more information").next();
        Some(clip(own.filter(|own| !own.is_empty())?, DESCRIPTION_CHARS).into_owned())
    }

    /// What its text sets as code, which is how it tells the reader to look at a field.
    pub fn mentions(&self) -> Vec<&str> {
        self.text.split('`').skip(1).step_by(2).collect()
    }
}

/// Under the first of these keys that has one, in the first of these objects that has that.
pub fn text_in(objects: &[Place], keys: &[&str]) -> String {
    let under = |key| {
        objects
            .iter()
            .filter_map(move |one| one.value()[key].as_str())
    };
    let mut texts = keys.iter().flat_map(under).map(str::trim);
    texts
        .find(|text| !text.is_empty())
        .unwrap_or_default()
        .into()
}

/// Of each link in Markdown, only its text.
fn without_links(mut markdown: &str) -> String {
    let mut plain = String::new();
    while let Some((before, rest)) = markdown.split_once("](")
        && let Some(((lead, text), (_, after))) = before.rsplit_once('[').zip(rest.split_once(')'))
    {
        plain.extend([lead, text]);
        markdown = after;
    }
    plain + markdown
}

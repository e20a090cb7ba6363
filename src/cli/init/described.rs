use serde_json::Value;

use crate::catalog::{Place, clip};

const DESCRIPTION_CHARS: usize = 200;

/// An event that a document describes.
pub struct Described {
    pub name: String,
    pub description: Option<String>,
    pub is_from_github: bool,
    /// Its payload's schema, or why it has none that we can use.
    pub payload: Result<Place, String>,
}

/// The first paragraph under the first of these keys that has one.
pub fn description_in(object: &Value, keys: &[&str]) -> Option<String> {
    let mut texts = keys
        .iter()
        .filter_map(|key| object[key].as_str())
        .map(str::trim);
    let paragraph = texts
        .find(|text| !text.is_empty())?
        .lines()
        .take_while(|line| !line.trim().is_empty());
    let words = Vec::from_iter(paragraph.flat_map(str::split_whitespace));
    let text = without_links(&words.join(" "));
    // An agent cannot look there.
    let own = text.split(" For more information").next()?;
    Some(clip(own, DESCRIPTION_CHARS).into_owned())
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

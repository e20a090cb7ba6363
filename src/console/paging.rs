//! The links under a list. `next` is where a page begins, and `back` has that of each page before it.

use maud::{Markup, Render, html};

use super::links;

/// Earlier pages than these are reached from the first.
const PAGES_REMEMBERED: usize = 20;

pub struct Paging<'a> {
    pub path: &'a str,
    pub parameters: &'a [(String, String)],
}

impl Paging<'_> {
    pub fn is_first(&self) -> bool {
        self.values("next").next().is_none()
    }

    /// The query without what says where the page begins.
    pub fn filter(&self) -> impl Iterator<Item = (&str, &str)> {
        let pairs = self
            .parameters
            .iter()
            .map(|(key, value)| (&**key, &**value));
        pairs.filter(|(key, _)| !matches!(*key, "next" | "back"))
    }

    pub fn link_to(&self, next: &str) -> String {
        let mut back = Vec::from_iter(self.values("back").chain(self.values("next")));
        back.drain(..back.len().saturating_sub(PAGES_REMEMBERED));
        self.link(&back, next)
    }

    /// `count` says how many there are, and `onward` labels the link to `next`.
    pub fn footer(&self, count: impl Render, next: Option<&str>, onward: &str) -> Markup {
        let mut back = Vec::from_iter(self.values("back"));
        let previous = back.pop();
        html! {
            nav.paging aria-label="Pages" {
                span.muted { (count) }
                @if !self.is_first() { a.button href=(self.link(&[], "")) { "First page" } }
                @if let Some(previous) = previous { a.button href=(self.link(&back, previous)) { "Previous" } }
                @if let Some(next) = next { a.button href=(self.link_to(next)) { (onward) } }
            }
        }
    }

    fn link(&self, back: &[&str], next: &str) -> String {
        let back = back.iter().map(|&place| ("back", place));
        links::with_query(self.path, self.filter().chain(back).chain([("next", next)]))
    }

    fn values(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let given = self
            .parameters
            .iter()
            .filter(move |(key, value)| key == name && !value.is_empty());
        given.map(|(_, value)| &**value)
    }
}

//! A file for each page.

pub mod audit;
pub mod blocks;
pub mod catalog;
mod concerns;
pub mod erasure;
pub mod event;
pub mod events;
pub mod overview;
pub mod refusals;
pub mod subscription;
pub mod subscriptions;
pub mod usage;

use axum::Form;
use axum::extract::Query;

use crate::protocol::Identity;
use crate::store::Selector;
use crate::support::SupportError;
use crate::support::audit::Actor;
use crate::support::subscriptions::Filter;

/// A query, as a form sends it.
type Parameters = Query<Vec<(String, String)>>;
type Fields = Form<Vec<(String, String)>>;

/// Empty where it was not given.
fn given<'a>(parameters: &'a [(String, String)], name: &str) -> &'a str {
    let found = parameters.iter().find(|(key, _)| key == name);
    found.map_or("", |(_, value)| value)
}

fn optional(parameters: &[(String, String)], name: &str) -> Option<String> {
    Some(given(parameters, name).trim().to_owned()).filter(|value| !value.is_empty())
}

fn acting(actor: Actor, fields: &[(String, String)]) -> Actor {
    let once = optional(fields, "once");
    Actor { once, ..actor }
}

fn typed_filter(fields: &[(String, String)]) -> Filter {
    Filter {
        principal: optional(fields, "principal"),
        claim: optional(fields, "claim"),
        name: optional(fields, "name"),
        ..Filter::default()
    }
}

/// For a form that acts, which must not select everyone.
fn typed_selector(fields: &[(String, String)]) -> Result<Selector, SupportError> {
    let selector = typed_filter(fields).selector()?;
    let mut texts = selector.principal.iter().chain(&selector.name).peekable();
    if texts.peek().is_none() && selector.claims.is_empty() {
        return Err(SupportError::Malformed("Say whom it is about".into()));
    }
    match texts.all(|text| Identity::is_principal(text)) {
        true => Ok(selector),
        false => Err(SupportError::Malformed(format!(
            "A principal or a name {}",
            Identity::PRINCIPAL_RULE
        ))),
    }
}

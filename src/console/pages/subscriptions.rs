//! Who listens to what.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Query, State};
use axum::response::Response;
use clap::ValueEnum;
use maud::{Markup, html};

use super::{Parameters, given, optional, without_next};
use crate::console::layout::Section;
use crate::console::parts::{self, empty, field, heading, table, type_field, type_link};
use crate::console::viewer::Viewer;
use crate::console::{Console, links};
use crate::presence::Visitor;
use crate::services::Services;
use crate::support::subscriptions::{self, Filter, States, SubscriptionView};
use crate::support::{SupportError, health};
use crate::words::{in_words, who};

const COLUMNS: [&str; 5] = ["Subscriber", "Listens to", "State", "Callback", "Expires"];

pub async fn list(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    Query(parameters): Parameters,
) -> Response {
    let body = render(&console.services, viewer, &parameters).await;
    viewer.page(Section::Subscriptions, "Subscriptions", body)
}

async fn render(
    services: &Services,
    viewer: Viewer,
    parameters: &[(String, String)],
) -> Result<Markup, SupportError> {
    let state = optional(parameters, "state").map(|state| States::from_str(&state, true));
    let filter = Filter {
        principal: optional(parameters, "principal"),
        name: optional(parameters, "name"),
        state: state.transpose().map_err(SupportError::Malformed)?,
        next: optional(parameters, "next"),
        limit: None,
    };
    let (page, catalog) = (
        subscriptions::list(services, &filter).await?,
        services.catalog.latest().await?,
    );
    let chosen = filter.state.unwrap_or_default();
    let in_all_states = without_next(parameters)
        .filter(|(key, _)| *key != "state")
        .chain([("state", "all")]);
    Ok(html! {
        (heading("Subscriptions", "Who listens to what: by webhook, on a stream, or by polling."))
        form.filters role="search" action="/console/subscriptions" {
            (field("Principal", "principal", given(parameters, "principal"), "anyone"))
            (type_field(given(parameters, "name"), &catalog))
            label { "State" select name="state" {
                @for &state in States::value_variants() { option selected[state == chosen] { (in_words(state)) } }
            } }
            button.primary { "Filter" }
        }
        section {
            h2 { "Webhooks" }
            @if !page.subscriptions.is_empty() {
                (table(COLUMNS, page.subscriptions.iter().map(|one| row(viewer, one))))
            } @else if chosen == States::All {
                (empty("Nobody has subscribed", &html! {
                    "A subscribe that failed is among the " a href="/console/refusals" { "refusals" } ". To try one yourself:"
                    pre { "mcp-outpost listen NAME" }
                }))
            } @else {
                (empty(&format!("None is {}", in_words(chosen)), &html! {
                    a href=(links::subscriptions(in_all_states)) { "Show every state" } ", with those that have lapsed, or look at the "
                    a href="/console/refusals" { "refusals" } "."
                }))
            }
            @if let Some(next) = &page.next {
                p.more { a.button href=(links::subscriptions(without_next(parameters).chain([("next", &**next)]))) { "More" } }
            }
        }
        (visitors(viewer, "Open streams", "Opened", &page.streams))
        (visitors(viewer, "Polled within the hour", "Last poll", &page.pollers))
    })
}

/// For the page of a deprecated type.
pub async fn still_listening(
    services: &Services,
    viewer: Viewer,
    name: &str,
) -> Result<Markup, SupportError> {
    let filter = Filter {
        name: Some(name.to_owned()),
        ..Filter::default()
    };
    let page = subscriptions::list(services, &filter).await?;
    Ok(html! {
        section {
            h2 { "Still listening" span.muted { "by webhook" } }
            @if page.subscriptions.is_empty() {
                p.muted { "No webhook subscription is left." }
            } @else {
                (table(COLUMNS, page.subscriptions.iter().map(|one| row(viewer, one))))
            }
            @if let Some(next) = &page.next {
                p.more { a.button href=(links::subscriptions([("name", name), ("next", next)])) { "More" } }
            }
        }
        (visitors(viewer, "Open streams", "Opened", &page.streams))
        (visitors(viewer, "Polled within the hour", "Last poll", &page.pollers))
    })
}

fn row(viewer: Viewer, one: &SubscriptionView) -> [Markup; 5] {
    [
        html! { a href=(links::subscription(&one.id)) { (who(one.principal.as_deref())) } (client(one.client.as_deref())) },
        html! { (type_link(&one.name)) div.below { (parts::arguments(&one.arguments)) } },
        html! { (parts::state(one.state)) @if one.state != health::State::Active { div.below.muted { (one.health.detail) } } },
        html! { code.origin { (one.callback) } },
        match one.ended_at {
            Some(time) => html! { span.muted { "ended " (viewer.when(time)) } },
            None => viewer.when(one.expires_at),
        },
    ]
}

fn visitors(viewer: Viewer, title: &str, when: &str, visitors: &[Visitor]) -> Markup {
    let row = |one: &Visitor| {
        [
            html! { (parts::principal(one.principal.as_deref())) (client(one.client.as_deref())) },
            html! { (type_link(&one.name)) div.below { (parts::arguments(&one.arguments)) } },
            viewer.when(one.seen_at),
        ]
    };
    html! {
        @if !visitors.is_empty() {
            section {
                h2 { (title) span.muted { "on this replica" } }
                (table(["Subscriber", "Listens to", when], visitors.iter().map(row)))
            }
        }
    }
}

fn client(name: Option<&str>) -> Markup {
    html! { @if let Some(name) = name { div.below.muted { (name) } } }
}

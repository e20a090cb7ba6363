//! Who listens to what.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Query, State};
use axum::response::Response;
use clap::ValueEnum;
use maud::{Markup, html};

use super::{Parameters, given, optional, typed_filter};
use crate::catalog::Catalog;
use crate::console::layout::Section;
use crate::console::paging::Paging;
use crate::console::parts::{
    self, Tone, empty, field, grouped, heading, notice, table, type_field, type_link,
};
use crate::console::viewer::Viewer;
use crate::console::{Console, links};
use crate::presence::Visitor;
use crate::services::Services;
use crate::support::status::RelayStatus;
use crate::support::subscriptions::{self, Filter, States, SubscriptionView};
use crate::support::{SupportError, health, search_hints};
use crate::words::{in_words, who};

const PATH: &str = "/console/subscriptions";
const COLUMNS: [&str; 5] = ["Subscriber", "Listens to", "State", "Callback", "Expires"];

pub async fn list(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    Query(parameters): Parameters,
) -> Response {
    let body = render(&console, viewer, &parameters).await;
    viewer.page(Section::Subscriptions, "Subscriptions", body)
}

async fn render(
    console: &Console,
    viewer: Viewer,
    parameters: &[(String, String)],
) -> Result<Markup, SupportError> {
    let services = &console.services;
    let state = optional(parameters, "state").map(|state| States::from_str(&state, true));
    let filter = Filter {
        state: state.transpose().map_err(SupportError::Malformed)?,
        next: optional(parameters, "next"),
        ..typed_filter(parameters)
    };
    let (catalog, chosen) = (
        services.catalog.latest().await?,
        filter.state.unwrap_or_default(),
    );
    let paging = Paging {
        path: PATH,
        parameters,
    };
    let found = match found(console, viewer, &filter, &paging, &catalog).await {
        Err(SupportError::Malformed(mistake)) => notice(Tone::Bad, mistake),
        found => found?,
    };
    let example = catalog
        .claims()
        .pop_first()
        .unwrap_or_else(|| "org_id".into())
        + "=acme";
    Ok(html! {
        (heading("Subscriptions", "Who listens to what: by webhook, on a stream, or by polling."))
        (parts::outpost_notice(&RelayStatus::read(services).await?))
        form.filters role="search" action=(PATH) {
            (field("Principal", "principal", given(parameters, "principal"), "anyone"))
            (field("Claim", "claim", given(parameters, "claim"), &example))
            (type_field(given(parameters, "name"), &catalog))
            label { "State" select name="state" {
                @for &state in States::value_variants() { option selected[state == chosen] { (in_words(state)) } }
            } }
            button.primary { "Filter" }
        }
        (found)
    })
}

async fn found(
    console: &Console,
    viewer: Viewer,
    filter: &Filter,
    paging: &Paging<'_>,
    catalog: &Catalog,
) -> Result<Markup, SupportError> {
    let services = &console.services;
    let page = subscriptions::list(services, filter).await?;
    let shown = page.subscriptions.len();
    let total = match paging.is_first() && page.next.is_none() {
        true => Some(shown),
        false => subscriptions::count(services, filter).await?,
    };
    let count = html! { (shown) " shown" @if let Some(total) = total { ", of " (grouped(total)) } };
    let is_nobody = total == Some(0) && page.streams.is_empty() && page.pollers.is_empty();
    let hints = match is_nobody {
        true => search_hints::about_filter(services, filter, catalog).await?,
        false => Vec::new(),
    };
    let who = [("principal", &filter.principal), ("claim", &filter.claim)];
    let who = Vec::from_iter(
        who.into_iter()
            .filter_map(|(key, value)| Some((key, value.as_deref()?))),
    );
    Ok(html! {
        @for hint in hints { (notice(Tone::Warning, hint)) }
        @if !who.is_empty() && (viewer.may_manage || viewer.may_erase) {
            p.buttons {
                @if viewer.may_manage { a.button href=(links::with_query("/console/blocks", who.clone())) { "Block…" } }
                @if viewer.may_erase { a.button href=(links::with_query("/console/erasure", who.clone())) { "Erase…" } }
            }
        }
        section {
            h2 { "Webhooks" }
            @if total == Some(0) {
                (none(console, filter, paging))
            } @else {
                (table(COLUMNS, page.subscriptions.iter().map(|one| row(viewer, one))))
                (paging.footer(count, page.next.as_deref(), "More"))
            }
        }
        (visitors(viewer, "Open streams", "Opened", &page.streams))
        (visitors(viewer, "Polled within the hour", "Last poll", &page.pollers))
    })
}

fn none(console: &Console, filter: &Filter, paging: &Paging) -> Markup {
    let chosen = filter.state.unwrap_or_default();
    let is_narrowed = filter.principal.is_some() || filter.claim.is_some() || filter.name.is_some();
    let title = match (chosen, is_narrowed) {
        (States::All, false) => "Nobody has subscribed".into(),
        (States::All, true) => "None fits this filter".into(),
        (_, false) => format!("None is {}", in_words(chosen)),
        (_, true) => format!("None that fits this filter is {}", in_words(chosen)),
    };
    let in_all_states = paging
        .filter()
        .filter(|(key, _)| *key != "state")
        .chain([("state", "all")]);
    let next = html! {
        @if chosen != States::All {
            a href=(links::subscriptions(in_all_states)) { "Show every state" } ", with those that have lapsed. "
        }
        "A subscribe that failed is among the " a href="/console/refusals" { "refusals" } ". "
        @if !is_narrowed && matches!(chosen, States::Live | States::All) {
            "To try one yourself:" pre { "mcp-outpost listen NAME --url " (shlex::try_quote(&console.mcp_url).unwrap_or_default()) }
        }
    };
    empty(&title, &next)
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
                p.paging { a.button href=(links::subscriptions([("name", name), ("next", next)])) { "More" } }
            }
        }
        (visitors(viewer, "Open streams", "Opened", &page.streams))
        (visitors(viewer, "Polled within the hour", "Last poll", &page.pollers))
    })
}

fn row(viewer: Viewer, one: &SubscriptionView) -> [Markup; 5] {
    let page = match one.ended_at {
        Some(_) => links::life(&one.id, &one.life),
        None => links::subscription(&one.id),
    };
    let counts = one.health.counts();
    [
        html! { a href=(page) { (who(one.principal.as_deref())) } (client(one.client.as_deref())) },
        html! { (type_link(&one.name)) div.below { (parts::arguments(&one.arguments)) } },
        html! { (parts::state(one.state)) @if one.state != health::State::Active { div.below.muted { (one.health.detail) } }
        @if !counts.is_empty() { div.below.muted { (counts) } } },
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
                h2 { (title) }
                (table(["Subscriber", "Listens to", when], visitors.iter().map(row)))
            }
        }
    }
}

fn client(name: Option<&str>) -> Markup {
    html! { @if let Some(name) = name { div.below.muted { (name) } } }
}

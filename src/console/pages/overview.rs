//! What needs attention, and how busy the last hour was.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::response::Response;
use maud::{Markup, html};

use super::concerns::{self, Concern};
use super::usage::usage_table;
use crate::console::layout::Section;
use crate::console::parts::{self, Tone, badge, empty, exactly, heading, table};
use crate::console::viewer::Viewer;
use crate::console::{Console, chart};
use crate::services::Services;
use crate::support::overview::{Overview, Source};
use crate::support::status::OutpostState;
use crate::words::counted;

pub async fn show(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
) -> Response {
    let overview = Overview::read(&console.services).await;
    let body = overview.map(|overview| render(viewer, &overview, &console.services));
    viewer.page(Section::Overview, "Overview", body)
}

fn render(viewer: Viewer, overview: &Overview, services: &Services) -> Markup {
    let (concerns, woken) = (concerns::all(overview), &overview.woken_most);
    html! {
        (heading("Overview", html! {
            a.plain href="/console/subscriptions" { (counted(overview.subscriptions, "webhook subscription")) }
            " and " (counted(overview.streams, "open stream"))
        }))
        section {
            h2 { "Needs attention" }
            @if let (true, OutpostState::Answers(checked_at)) = (concerns.is_empty(), &overview.relay.outpost) {
                div.card.calm {
                    (badge(Tone::Good, "all clear")) " Outpost takes our key, as checked " (viewer.when(*checked_at)) ". Nothing is failing, stuck, refused or lately lost."
                }
            } @else {
                ul.card.concerns { @for concern in &concerns { (item(concern)) } }
            }
        }
        section {
            h2 { "The last hour" }
            @if overview.has_events {
                div.card { (chart::render(&overview.activity)) }
            } @else {
                (empty("No event has been published yet", &html! {
                    "Choose a type in the " a href="/console/catalog" { "catalog" } ", and publish one:"
                    pre { "mcp-outpost publish NAME --data '{…}'" }
                }))
            }
        }
        div.columns {
            @if !woken.usage.is_empty() {
                section {
                    h2 { a.plain href="/console/usage?since=1h" { "Woken most" } span.muted { "in the last hour, counted from " (exactly(woken.since)) } }
                    (usage_table("principal", &woken.usage))
                }
            }
            section { h2 { "Requests to Outpost" } div.card { (requests(overview, services)) } }
            @if !overview.sources.is_empty() {
                section {
                    h2 { "Sources" span.muted { "since this replica started" } }
                    (table(["Source", "Kind", "Accepted", "Refused"], overview.sources.iter().map(source)))
                }
            }
        }
    }
}

fn item(
    Concern {
        tone,
        title,
        detail,
        link,
    }: &Concern,
) -> Markup {
    html! {
        li.(tone) {
            @match link {
                Some(link) => a href=(link) { (title) },
                None => strong { (title) },
            }
            p.muted { (detail) }
        }
    }
}

fn requests(overview: &Overview, services: &Services) -> Markup {
    let each = overview.activity.iter().map(|(_, minute)| minute.requests);
    let last = each.clone().rev().take(2).max().unwrap_or(0);
    let busiest = each.max().unwrap_or(0);
    let limit = services
        .settings
        .outpost
        .requests_per_minute
        .map(|limit| limit.get());
    html! {
        p.figure { strong { (last) } @if let Some(limit) = limit { " of " (limit) } " a minute" }
        @if let Some(limit) = limit {
            meter aria-label="Use of the request limit" value=(last) max=(limit) high=(limit - limit / 5) optimum="0" {}
        }
        p.muted {
            "The busiest minute of the hour had " (busiest) ". "
            @if limit.is_none() { "No " (parts::code("outpost.requests_per_minute")) " is set." }
        }
    }
}

fn source(source: &Source) -> [Markup; 4] {
    [
        html! { (source.name) " " @if source.is_down { (badge(Tone::Bad, "down")) } },
        html! { @if source.is_outbox { "outbox" } @else { "webhook" } },
        html! { (source.accepted) },
        html! { (source.refused) @if source.unverified > 0 { " " (badge(Tone::Warning, &format!("{} unverified", source.unverified))) } },
    ]
}

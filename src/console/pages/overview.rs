//! What needs attention, and how busy the last hour was.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::response::Response;
use maud::{Markup, html};

use crate::console::layout::Section;
use crate::console::parts::{self, Tone, badge, empty, heading, roughly, table};
use crate::console::viewer::Viewer;
use crate::console::{Console, chart, links};
use crate::refusals::{Asked, Refused};
use crate::services::Services;
use crate::store::Reason;
use crate::support::overview::{Overview, Source};
use crate::words::{counted, who};

/// The relay is often a moment behind.
const NOTABLE_LAG: Duration = Duration::from_secs(10);

struct Concern {
    tone: Tone,
    title: String,
    detail: String,
    link: Option<String>,
}

pub async fn show(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
) -> Response {
    let overview = Overview::read(&console.services).await;
    let body = overview.map(|overview| render(&overview, &console.services));
    viewer.page(Section::Overview, "Overview", body)
}

fn render(overview: &Overview, services: &Services) -> Markup {
    let mut concerns = Vec::from_iter(of_delivery(overview).into_iter().chain(of_intake(overview)));
    concerns.sort_by_key(|concern| concern.tone);
    html! {
        (heading("Overview", html! {
            a.plain href="/console/subscriptions" { (counted(overview.subscriptions, "webhook subscription")) }
            " and " (counted(overview.streams, "open stream"))
        }))
        section {
            h2 { "Needs attention" }
            @if concerns.is_empty() {
                div.card.calm { (badge(Tone::Good, "all clear")) " Nothing is failing, behind, parked or refused." }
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

fn of_delivery(overview: &Overview) -> Vec<Concern> {
    let in_state = |state| Some(links::subscriptions([("state", state)]));
    let mut concerns = Vec::new();
    if overview.relay_lag >= NOTABLE_LAG {
        concerns.push(Concern {
            tone: Tone::Bad,
            title: format!("Webhooks are {} late", roughly(overview.relay_lag)),
            detail: "Outpost is away, or takes less than arrives. Events wait in the log. Run mcp-outpost doctor.".into(),
            link: None,
        });
    }
    let failing = &overview.failing.subscriptions;
    if let Some(first) = failing.first() {
        let at_least = overview.failing.next.as_ref().map_or("", |_| "At least ");
        concerns.push(Concern {
            tone: Tone::Bad,
            title: format!("{at_least}{}", counted(failing.len(), "failing callback")),
            detail: format!(
                "{} at {}: {}.",
                who(first.principal.as_deref()),
                first.callback,
                first.health.detail
            ),
            link: in_state("failing"),
        });
    }
    if let Some(oldest) = &overview.oldest_parked {
        concerns.push(Concern {
            tone: Tone::Bad,
            title: counted(overview.parked, "parked publish"),
            detail: format!(
                "The oldest: {}. Once that is mended, run mcp-outpost deliveries --resend.",
                oldest.reason
            ),
            link: in_state("behind"),
        });
    }
    concerns.extend(overview.behind.iter().map(|&(reason, lanes)| Concern {
        tone: Tone::Warning,
        title: format!("{} behind", counted(lanes, "lane")),
        detail: format!(
            "Events wait for a subscriber because {}.",
            reason.sentence()
        ),
        link: in_state(match reason {
            Reason::ReceiverDown => "failing",
            Reason::Suspended => "suspended",
            _ => "behind",
        }),
    }));
    concerns
}

fn of_intake(overview: &Overview) -> Vec<Concern> {
    let down = overview.sources.iter().filter(|source| source.is_down);
    let mut concerns = Vec::from_iter(down.map(|source| Concern {
        tone: Tone::Bad,
        title: format!("The outbox {} cannot be read", source.name),
        detail: "Its rows wait in the table. Run mcp-outpost doctor.".into(),
        link: None,
    }));
    let (publishes, requests): (Vec<_>, Vec<_>) = overview
        .refusals
        .iter()
        .partition(|one| one.refused.kind == Asked::Publish);
    let (ignored, publishes): (Vec<_>, Vec<_>) = publishes
        .into_iter()
        .partition(|one| one.refused.outcome == Refused::IGNORED);
    let (warned, refused) = publishes
        .into_iter()
        .partition(|one| one.refused.outcome == "warned");
    for (refusals, what) in [
        (refused, "Publishes were refused"),
        (requests, "Agents were refused"),
        (warned, "Payloads that do not fit were accepted"),
        (ignored, "Webhooks were ignored"),
    ] {
        concerns.extend(refusals.first().map(|latest| {
            let refused = &latest.refused;
            let about = [&refused.principal, &refused.name, &refused.pointer]
                .into_iter()
                .flatten();
            Concern {
                tone: Tone::Warning,
                title: format!(
                    "{what} in the last hour, for {}",
                    counted(refusals.len(), "reason")
                ),
                detail: format!(
                    "The latest: {}{}.",
                    String::from_iter(about.map(|text| format!("{text}, "))),
                    refused.reason
                ),
                link: Some("/console/refusals".into()),
            }
        }));
    }
    concerns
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

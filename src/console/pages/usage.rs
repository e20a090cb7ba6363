//! Who was given the most.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Query, State};
use axum::response::Response;
use maud::{Markup, html};

use super::{Parameters, given, optional};
use crate::console::layout::Section;
use crate::console::parts::{
    self, Tone, empty, exactly, field, grouped, heading, notice, table, type_link,
};
use crate::console::viewer::Viewer;
use crate::console::{Console, links};
use crate::services::Services;
use crate::support::usage::{self, UsageQuery, UsageView};
use crate::support::{LARGEST_PAGE, SupportError};

pub async fn show(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    Query(parameters): Parameters,
) -> Response {
    let body = render(&console.services, &parameters).await;
    viewer.page(Section::Usage, "Usage", body)
}

async fn render(
    services: &Services,
    parameters: &[(String, String)],
) -> Result<Markup, SupportError> {
    let by = optional(parameters, "by").unwrap_or_else(|| "principal".into());
    let query = UsageQuery {
        by: Some(by.clone()),
        since: optional(parameters, "since"),
        limit: None,
    };
    let (report, claims) = (
        usage::report(services, &query).await,
        services.catalog.latest().await?.claims(),
    );
    let claims = claims.iter().map(|name| format!("claim:{name}"));
    Ok(html! {
        (heading("Usage", "The events that agents were given, by webhook, stream, poll or tool. They are counted by the hour, for 35 days."))
        form.filters role="search" action="/console/usage" {
            label { "By" select name="by" {
                @for one in ["principal".into(), "name".into()].into_iter().chain(claims) { option selected[one == by] { (one) } }
            } }
            (field("Since", "since", given(parameters, "since"), "24h, or a time"))
            button.primary { "Count" }
        }
        @match report {
            Err(error) => (notice(Tone::Bad, error.to_string())),
            Ok(report) if report.usage.is_empty() => (empty("Nothing was counted", &html! { "It counts from " (exactly(report.since)) "." })),
            Ok(report) => {
                (usage_table(&by, &report.usage[..report.usage.len().min(LARGEST_PAGE)]))
                p.muted {
                    (grouped(report.usage.len())) " in all, from " (exactly(report.since)) ". "
                    @if report.usage.len() > LARGEST_PAGE { "For the rest, run " (parts::code("mcp-outpost usage")) "." }
                }
            }
        }
    })
}

pub fn usage_table(by: &str, usage: &[UsageView]) -> Markup {
    let row = |one: &UsageView| {
        let key = match (by.strip_prefix("claim:"), one.key.as_deref()) {
            (Some(claim), Some(value)) => {
                html! { a href=(links::customer(claim, value)) { (value) } }
            }
            (None, Some(name)) if by == "name" => type_link(name),
            (_, principal) => parts::principal(principal),
        };
        [
            key,
            html! { (grouped(one.events)) },
            html! { (grouped(one.bytes)) },
        ]
    };
    let key = match by {
        "principal" => "Principal",
        "name" => "Event type",
        claim => claim.trim_start_matches("claim:"),
    };
    table([key, "Events", "Bytes"], usage.iter().map(row))
}

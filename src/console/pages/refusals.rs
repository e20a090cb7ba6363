//! What was refused, and the remedy.

use std::sync::Arc;

use axum::Extension;
use axum::extract::State;
use axum::response::Response;
use maud::{Markup, html};

use crate::console::Console;
use crate::console::layout::Section;
use crate::console::parts::{self, Tone, badge, code, empty, heading, table};
use crate::console::viewer::Viewer;
use crate::support::refusals::{self, RefusalList, RefusalView};
use crate::words::{counted, in_words};

pub async fn list(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
) -> Response {
    let RefusalList { refusals } = refusals::list(&console.services).await;
    let body = html! {
        (heading("Refusals", "The publishes and the requests of agents that were turned away lately. Like ones are counted together."))
        @if refusals.is_empty() {
            (empty("Nothing was refused", &html! {
                "If an agent did not fire, find its " a href="/console/events" { "event" } ", which says what stopped it."
            }))
        } @else {
            div.refusals { (table(["What", "Why", "Remedy", "Last"], refusals.iter().map(|one| row(viewer, one)))) }
        }
    };
    viewer.page(Section::Refusals, "Refusals", Ok(body))
}

fn row(viewer: Viewer, one: &RefusalView) -> [Markup; 4] {
    let refused = &one.refused;
    let tone = if refused.outcome == "refused" {
        Tone::Bad
    } else {
        Tone::Warning
    };
    [
        html! {
            (badge(tone, &format!("{} {}", in_words(refused.kind), refused.outcome)))
            div.below { (refused.name.as_deref().unwrap_or_default()) }
            div.below {
                @if let Some(principal) = &refused.principal { (parts::principal(Some(principal))) " " }
                span.muted { (refused.client.as_deref().unwrap_or_default()) }
            }
        },
        html! { @if let Some(pointer) = &refused.pointer { (code(pointer)) " " } (refused.reason) },
        html! { span.muted { (one.remedy) } },
        html! { (viewer.when(one.last_at)) div.below.muted.whole { (counted(one.count, "time")) } },
    ]
}

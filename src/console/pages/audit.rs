//! Who changed what.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Query, State};
use axum::response::Response;
use maud::{Markup, html};

use super::{Parameters, optional};
use crate::console::Console;
use crate::console::layout::Section;
use crate::console::paging::Paging;
use crate::console::parts::{Tone, badge, chips, empty, exactly, heading, table};
use crate::console::viewer::Viewer;
use crate::store::{AuditEntry, AuditOutcome};
use crate::support::SupportError;
use crate::support::audit::{self, AuditPage};
use crate::words::in_words;

pub async fn list(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    Query(parameters): Parameters,
) -> Response {
    let body = async {
        let (store, next) = (&console.services.store, optional(&parameters, "next"));
        let AuditPage { audit, next } = audit::list(store, next.as_deref(), None).await?;
        let paging = Paging {
            path: "/console/audit",
            parameters: &parameters,
        };
        let count = format!(
            "{} of {} shown",
            audit.len(),
            store.audit.count_audit_entries().await?
        );
        Ok::<_, SupportError>(html! {
            (heading("Audit", "Each change and each sign-in to the console, newest first, for 400 days."))
            @if audit.is_empty() {
                (empty("Nothing has been changed", &html! { "Publishes, and what agents do, are not listed here." }))
            } @else {
                (table(["Time", "Token", "Action", "About"], audit.iter().map(row)))
                (paging.footer(count, next.as_deref(), "Older"))
            }
        })
    };
    viewer.page(Section::Audit, "Audit", body.await)
}

fn row(one: &AuditEntry) -> [Markup; 4] {
    [
        exactly(one.at),
        html! { (one.actor) },
        html! {
            (one.action.replace('_', " "))
            @if one.outcome != AuditOutcome::Done { " " (badge(Tone::Warning, &in_words(one.outcome))) }
        },
        chips(&one.details),
    ]
}

//! Erasing a principal, or a customer's principals.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::Response;
use axum::{Extension, Form};
use maud::{Markup, html};

use super::{Fields, Parameters, acting, given, typed_selector};
use crate::console::Console;
use crate::console::layout::Section;
use crate::console::parts::{Tone, field, heading, notice, once};
use crate::console::viewer::Viewer;
use crate::support::SupportError;
use crate::support::audit::Actor;
use crate::support::erasure::{Erased, Erasure};

const TITLE: &str = "Erase";

/// Its query fills in the form.
pub async fn show(Extension(viewer): Extension<Viewer>, Query(parameters): Parameters) -> Response {
    viewer.page(Section::Subscriptions, TITLE, Ok(form(viewer, &parameters)))
}

pub async fn act(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    Extension(actor): Extension<Actor>,
    Form(fields): Fields,
) -> Response {
    match erase(&console, acting(actor, &fields), &fields).await {
        Ok(erased) => {
            let body = html! {
                (heading(TITLE, "It is done."))
                ul.card.notes role="status" { @for line in erased.in_words() { li { (line) } } }
            };
            viewer.page(Section::Subscriptions, TITLE, Ok(body))
        }
        Err(error) => viewer.page_after_failure(
            Section::Subscriptions,
            TITLE,
            &error,
            Ok(form(viewer, &fields)),
        ),
    }
}

async fn erase(
    console: &Console,
    actor: Actor,
    fields: &[(String, String)],
) -> Result<Erased, SupportError> {
    let selector = typed_selector(fields)?;
    let erasure = match (selector.principal, selector.claims.is_empty()) {
        (Some(principal), true) => Erasure::Principal(principal),
        (None, false) => Erasure::Claims(selector.claims),
        _ => {
            return Err(SupportError::Malformed(
                "Give either a principal or a claim".into(),
            ));
        }
    };
    console.actions.erase(actor, erasure).await
}

fn form(viewer: Viewer, typed: &[(String, String)]) -> Markup {
    html! {
        (heading(TITLE, "This ends and forgets a principal, or each one that is known to have a claim and no other value of it. It is no ban, so add a block first."))
        @if viewer.may_erase {
            form.filters method="post" action="/console/erasure" {
                (once())
                (field("Principal", "principal", given(typed, "principal"), "alice"))
                (field("Or a claim", "claim", given(typed, "claim"), "org_id=acme"))
                label.check { input type="checkbox" required; "It cannot be undone" }
                button.danger { "Erase" }
            }
        } @else {
            (notice(Tone::Warning, "This token may not erase."))
        }
    }
}

//! Who is blocked, with adding and lifting.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::{Extension, Form};
use maud::{Markup, html};

use super::{Fields, Parameters, acting, given, optional, typed_selector};
use crate::console::flash::Done;
use crate::console::layout::Section;
use crate::console::paging::Paging;
use crate::console::parts::{empty, exactly, field, heading, once, table, type_field};
use crate::console::viewer::Viewer;
use crate::console::{Console, links};
use crate::services::Services;
use crate::support::SupportError;
use crate::support::actions::{Blocked, reason_or_default};
use crate::support::audit::Actor;
use crate::support::blocks::{self, BlockView};
use crate::support::times::parse_until;
use crate::words::counted;

const PATH: &str = "/console/blocks";
const PAGE: usize = 100;

/// Its query fills in the form.
pub async fn list(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    Query(parameters): Parameters,
) -> Response {
    let body = render(&console.services, viewer, &parameters).await;
    viewer.page(Section::Blocks, "Blocks", body)
}

pub async fn act(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    Extension(actor): Extension<Actor>,
    headers: HeaderMap,
    Form(fields): Fields,
) -> Response {
    let actor = acting(actor, &fields);
    let outcome = match optional(&fields, "lift") {
        Some(id) => Done::Lift.redirect(console.actions.lift(actor, id).await, PATH, &headers),
        None => Done::Block.redirect(add(&console, actor, &fields).await, PATH, &headers),
    };
    match outcome {
        Ok(redirect) => redirect,
        Err(error) => {
            let body = render(&console.services, viewer, &fields).await;
            viewer.page_after_failure(Section::Blocks, "Blocks", &error, body)
        }
    }
}

async fn add(
    console: &Console,
    actor: Actor,
    fields: &[(String, String)],
) -> Result<Blocked, SupportError> {
    let selector = typed_selector(fields)?;
    let reason = reason_or_default(optional(fields, "reason"))
        .map_err(|rule| SupportError::Malformed(format!("The reason {rule}")))?;
    let until =
        optional(fields, "until").map(|text| parse_until(&text, console.services.clock.now()));
    console
        .actions
        .block(actor, selector, reason, until.transpose()?)
        .await
}

async fn render(
    services: &Services,
    viewer: Viewer,
    typed: &[(String, String)],
) -> Result<Markup, SupportError> {
    let (blocks, catalog) = (
        blocks::list(&services.store.revocations).await?.blocks,
        services.catalog.latest().await?,
    );
    let mut rest = blocks
        .iter()
        .skip(given(typed, "next").parse().unwrap_or(0));
    let shown = Vec::from_iter(rest.by_ref().take(PAGE));
    let next = (rest.len() > 0).then(|| (blocks.len() - rest.len()).to_string());
    let mut place = typed.to_vec();
    place.retain(|(key, _)| matches!(&**key, "next" | "back"));
    let paging = Paging {
        path: PATH,
        parameters: &place,
    };
    Ok(html! {
        (heading("Blocks", "A block ends what it selects, and refuses it in every mode until it is lifted."))
        @if viewer.may_manage {
            section {
                h2 { "Add one" span.muted { "for those who fit every field that you fill in" } }
                form.filters method="post" action=(PATH) {
                    (once())
                    (field("Principal", "principal", given(typed, "principal"), "anyone"))
                    (field("Claim", "claim", given(typed, "claim"), "org_id=acme"))
                    (type_field(given(typed, "name"), &catalog))
                    (field("Reason", "reason", given(typed, "reason"), "the agent sees it"))
                    (field("Until", "until", given(typed, "until"), "2h, a time, or empty"))
                    button.danger { "Block" }
                }
            }
        }
        @if blocks.is_empty() {
            (empty("Nobody is blocked", &html! { "Revoking a subscription in the draft dialect adds a block too." }))
        } @else {
            (table(["Selects", "Reason", "Since", "Until"], shown.iter().map(|one| row(viewer, one))))
            (paging.footer(counted(blocks.len(), "block"), next.as_deref(), "More"))
        }
    })
}

fn row(viewer: Viewer, one: &BlockView) -> [Markup; 4] {
    [
        html! {
            @if let Some(id) = &one.subscription { a.id href=(links::subscription(id)) { (id) } " " }
            (one.selector)
            div.below.muted.id { (one.id) }
        },
        html! { (one.reason) },
        exactly(one.created_at),
        html! {
            @match one.until { Some(end) => (exactly(end)), None => span.whole { "it is lifted" } }
            @if viewer.may_manage {
                " " form.inline method="post" action=(PATH) { (once()) button.small name="lift" value=(one.id) { "Lift" } }
            }
        },
    ]
}

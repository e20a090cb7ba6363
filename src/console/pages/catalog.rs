//! The event types as an agent sees them, and what a subscription to one would have got.

use std::cmp::Reverse;
use std::sync::Arc;

use axum::Extension;
use axum::extract::{Path, Query, State};
use axum::response::Response;
use maud::{Markup, html};
use serde_json::{Map, Value};

use super::{Parameters, given, optional, subscriptions};
use crate::catalog::{EventType, clip};
use crate::console::layout::Section;
use crate::console::parts::{
    self, EVENT_COLUMNS, Tone, badge, empty, facts, field, grouped, heading, json_block, notice,
    table,
};
use crate::console::viewer::Viewer;
use crate::console::{Console, links};
use crate::protocol::{Arguments, Identity};
use crate::services::Services;
use crate::support::SupportError;
use crate::support::trial::Trial;
use crate::words::{counted, in_words};

const DESCRIPTION_CHARS: usize = 140;
/// Who tries a subscription out, where no principal is given.
const ANYONE: &str = "a signed-in caller";

pub async fn list(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    Query(parameters): Parameters,
) -> Response {
    let body = render_list(&console.services, given(&parameters, "q")).await;
    viewer.page(Section::Catalog, "Catalog", body)
}

pub async fn show(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    Path(name): Path<String>,
    Query(parameters): Parameters,
) -> Response {
    let body = render_type(&console.services, viewer, &name, &parameters).await;
    viewer.page(Section::Catalog, &name, body)
}

async fn render_list(services: &Services, wanted: &str) -> Result<Markup, SupportError> {
    let (catalog, part) = (
        services.catalog.latest().await?,
        wanted.trim().to_lowercase(),
    );
    let is_wanted = |one: &&Arc<EventType>| {
        let mut texts = [&one.name].into_iter().chain(&one.description);
        texts.any(|text| text.to_lowercase().contains(&part))
    };
    let shown = Vec::from_iter(catalog.types().filter(is_wanted));
    let (count, bytes) = (
        catalog.types().count(),
        catalog.types().map(|one| one.listed_bytes()).sum(),
    );
    let row = |one: &&Arc<EventType>| {
        let description = one.description.as_deref().unwrap_or_default();
        [
            html! {
                a href=(links::event_type(&one.name)) { (one.name) } " "
                @if one.derivation.is_some() { (badge(Tone::Plain, "derived")) }
                @if one.declaration.deprecated.is_some() { (badge(Tone::Warning, "deprecated")) }
                div.below.muted { (clip(description, DESCRIPTION_CHARS)) }
            },
            html! { div.audience { (one.audience) } },
            size(one.listed_bytes()),
        ]
    };
    Ok(html! {
        (heading("Catalog", html! { "Revision " (catalog.number) " has " (counted(count, "event type")) ". Listed in full they take " (size(bytes)) "." }))
        form.filters role="search" action="/console/catalog" {
            (field("Name or description", "q", wanted, "any part of it"))
            button.primary { "Filter" }
        }
        @if shown.is_empty() {
            (empty("No event type has that in its name or description", &html! { "Add one to the configuration, and load it:" pre { "mcp-outpost reload" } }))
        } @else {
            (table(["Type", "For", "Size"], shown.iter().map(row)))
        }
    })
}

async fn render_type(
    services: &Services,
    viewer: Viewer,
    name: &str,
    parameters: &[(String, String)],
) -> Result<Markup, SupportError> {
    let catalog = services.catalog.latest().await?;
    let unknown = |_| SupportError::NotFound(format!("The catalog has no event type named {name}"));
    let event_type = catalog.get(name).map_err(unknown)?;
    let descriptor = event_type.descriptor();
    let mut about = vec![
        ("For", html! { (event_type.audience) }),
        (
            "Delivery",
            html! { (Vec::from_iter(descriptor.delivery.iter().map(in_words)).join(", ")) },
        ),
        ("Size", size(event_type.listed_bytes())),
        (
            "See",
            html! {
                a href=(links::events_of(name)) { "its events" } " · " a href=(links::subscriptions([("name", name)])) { "its subscriptions" }
            },
        ),
    ];
    about.extend(
        event_type
            .derivation
            .as_ref()
            .map(|derivation| ("Derived", html! { (derivation) })),
    );
    let listeners = match event_type.declaration.deprecated {
        Some(_) => Some(subscriptions::still_listening(services, viewer, name).await?),
        None => None,
    };
    let trial = match parameters.is_empty() {
        true => None,
        false => Some(try_out(services, event_type, parameters).await),
    };
    Ok(html! {
        header.heading {
            p.crumbs { a href="/console/catalog" { "Catalog" } }
            h1 { (name) }
            p.muted { (descriptor.description.unwrap_or_default()) }
        }
        @for warning in event_type.warnings() { (notice(Tone::Warning, warning)) }
        div.card { (facts(about)) }
        @if let Some(listeners) = listeners { (listeners) }
        section {
            h2 { "Try a subscription" span.muted { "on recent events. Nothing is sent, and no hook is asked" } }
            form.filters action=(links::event_type(name)) {
                (field("Arguments", "arguments", given(parameters, "arguments"), "{} in JSON"))
                (field("Claims", "claims", given(parameters, "claims"), "{} in JSON"))
                (field("Principal", "principal", given(parameters, "principal"), ANYONE))
                button.primary { "Try" }
            }
            @match trial {
                Some(Ok(trial)) => (outcome(trial)),
                Some(Err(error)) => (notice(Tone::Bad, error.to_string())),
                None => {}
            }
        }
        div.columns {
            section { h2 { "inputSchema" } (json_block(descriptor.input_schema.get())) }
            section { h2 { "payloadSchema" } (json_block(descriptor.payload_schema.get())) }
        }
    })
}

async fn try_out(
    services: &Services,
    event_type: &Arc<EventType>,
    parameters: &[(String, String)],
) -> Result<Trial, SupportError> {
    let object = |name| {
        let parsed = optional(parameters, name)
            .map(|text| serde_json::from_str::<Map<String, Value>>(&text));
        parsed.transpose().map_err(|error| {
            SupportError::Malformed(format!("The {name} are not a JSON object: {error}"))
        })
    };
    let arguments = Arguments::new(object("arguments")?)
        .map_err(|error| SupportError::Malformed(error.to_string()))?;
    let principal = optional(parameters, "principal");
    let identity = Identity::signed_in(
        principal.as_deref().unwrap_or(ANYONE),
        object("claims")?.unwrap_or_default(),
    )
    .ok_or_else(|| SupportError::Malformed(format!("A principal {}", Identity::PRINCIPAL_RULE)))?;
    Trial::run(services, event_type, &identity, &arguments).await
}

fn outcome(mut trial: Trial) -> Markup {
    trial.stopped.sort_by_key(|_, &count| Reverse(count));
    html! {
        @if trial.tried == 0 {
            (empty("The log has no event of this type", &html! { "The arguments and claims are valid. Publish one, and try again." }))
        } @else {
            div.card.trial role="status" {
                p.figure { strong { (trial.matched) } " of the last " (counted(trial.tried, "event")) " would have matched" }
                ul.notes { @for (by, count) in &trial.stopped { li { (count) " stopped by " (by) } } }
            }
        }
        @if !trial.matches.is_empty() {
            div.events { (table(EVENT_COLUMNS, trial.matches.iter().map(parts::released_row))) }
        }
    }
}

fn size(bytes: usize) -> Markup {
    html! { span.whole { (grouped(bytes)) " bytes" } " " span.whole.muted { "≈ " (grouped(bytes / 4)) " tokens" } }
}

//! One event: its payload, and what became of it for each subscription.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Query, State};
use axum::response::Response;
use maud::{Markup, html};

use super::{Parameters, given, optional};
use crate::console::layout::Section;
use crate::console::parts::{
    self, Tone, badge, empty, exactly, facts, field, json_block, table, type_link,
};
use crate::console::viewer::Viewer;
use crate::console::{Console, links};
use crate::protocol::Event;
use crate::support::explanation::{
    self, DerivedFate, DerivedOutcome, Explanation, Fate, Outcome, Question, Sources,
};
use crate::words::{counted, in_words, who};

pub async fn show(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    Query(parameters): Parameters,
) -> Response {
    let question = Question {
        name: given(&parameters, "name").trim().into(),
        id: given(&parameters, "id").into(),
        principal: optional(&parameters, "principal"),
    };
    let explained = explanation::explain(&console.services, &question).await;
    let body =
        explained.map(|(event, explanation)| render(viewer, &question, &event, &explanation));
    viewer.page(Section::Events, &question.id, body)
}

fn render(viewer: Viewer, question: &Question, event: &Event, explanation: &Explanation) -> Markup {
    let mut about = vec![
        ("Type", type_link(&event.name)),
        (
            "Accepted",
            html! { (exactly(event.accepted_at)) " " span.muted { (viewer.when(event.accepted_at)) } },
        ),
        ("Timestamp", parts::code(&event.timestamp)),
    ];
    let principals = event
        .principals
        .as_ref()
        .filter(|listed| !listed.is_empty());
    about.extend(principals.map(|listed| {
        (
            "Only for",
            html! { @for one in listed { code.chip { (one) } " " } },
        )
    }));
    about.extend(
        explanation
            .sources
            .as_ref()
            .map(|sources| ("Derived from", origin(sources))),
    );
    html! {
        header.heading {
            p.crumbs { a href="/console/events" { "Events" } " / " a href=(links::events_of(&event.name)) { (event.name) } }
            h1 { (event.id) }
        }
        section {
            h2 { "What happened" }
            form.filters role="search" action="/console/event" {
                input type="hidden" name="name" value=(event.name);
                input type="hidden" name="id" value=(event.id);
                (field("Principal", "principal", question.principal.as_deref().unwrap_or_default(), "everyone"))
                button { "Narrow" }
            }
            @if !explanation.subscriptions.is_empty() {
                (table(["Subscriber", "Outcome", "Why", "Attempts"], explanation.subscriptions.iter().map(|one| fate(viewer, event, one))))
            }
            ul.notes { @for note in &explanation.notes { li { (note) } } }
        }
        @if !explanation.derived.is_empty() {
            section {
                h2 { "In derived types" }
                (table(["Type", "Outcome", "Why"], explanation.derived.iter().map(derived)))
            }
        }
        div.columns {
            section { h2 { "Event" } div.card { (facts(about)) } }
            section {
                h2 { "Payload" }
                @if event.is_erased() {
                    (empty("It was erased", &html! { "Its id is still a duplicate, and nobody is handed it any more." }))
                } @else {
                    (json_block(event.data.get()))
                }
            }
        }
    }
}

fn fate(viewer: Viewer, event: &Event, fate: &Fate) -> [Markup; 4] {
    let tone = match fate.outcome {
        Outcome::Delivered => Tone::Good,
        Outcome::Failed | Outcome::Parked | Outcome::GivenUp | Outcome::NotSent => Tone::Bad,
        Outcome::HandedOver | Outcome::Waiting | Outcome::Unknown => Tone::Warning,
        Outcome::FilteredOut
        | Outcome::NotInAudience
        | Outcome::BeganLater
        | Outcome::Ended
        | Outcome::Erased => Tone::Plain,
    };
    let page = match fate.has_ended {
        true => links::life(&fate.id, &fate.life),
        false => links::subscription(&fate.id),
    };
    [
        html! { a href=(page) { (who(fate.principal.as_deref())) } div.below { (parts::arguments(&fate.arguments)) } },
        badge(tone, &in_words(fate.outcome)),
        html! { (fate.detail) },
        html! {
            @for attempt in &fate.attempts { span title=(attempt.time.to_whole_seconds()) { (parts::answer(attempt)) } " " }
            @if viewer.may_manage && matches!(tone, Tone::Good | Tone::Bad) && !fate.has_ended && !event.is_erased() {
                (parts::resend_button(&fate.id, &event.id))
            }
        },
    ]
}

fn derived(fate: &DerivedFate) -> [Markup; 3] {
    let tone = match fate.outcome {
        DerivedOutcome::WentInto => Tone::Good,
        DerivedOutcome::Waiting => Tone::Warning,
        DerivedOutcome::HeldBack | DerivedOutcome::BeganLater => Tone::Plain,
    };
    let why = match &fate.id {
        Some(id) => html! { a href=(links::event(&fate.name, id)) { (fate.detail) } },
        None => html! { (fate.detail) },
    };
    [
        type_link(&fate.name),
        badge(tone, &in_words(fate.outcome)),
        why,
    ]
}

fn origin(sources: &Sources) -> Markup {
    let unlisted = sources.count.saturating_sub(sources.ids.len());
    html! {
        (counted(sources.count, "event")) " of " (type_link(&sources.name))
        div.below.sources { @for id in &sources.ids { a.id href=(links::event(&sources.name, id)) { (id) } " " } }
        @if unlisted > 0 { div.below.muted { (unlisted) " not listed: past retention, erased, or too many" } }
        div.below.muted { (sources.detail) }
    }
}

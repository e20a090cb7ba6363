//! One subscription, with test, resend and revoke.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::{Extension, Form};
use maud::{Markup, html};
use serde_json::json;

use super::{Fields, Parameters, acting, given, optional};
use crate::console::flash::Done;
use crate::console::layout::Section;
use crate::console::parts::{
    self, Tone, code, empty, exactly, facts, json_block, notice, once, table, type_link,
};
use crate::console::viewer::Viewer;
use crate::console::{Console, links};
use crate::protocol::Dialect;
use crate::services::Services;
use crate::support::SupportError;
use crate::support::attempts::{self, AttemptView};
use crate::support::audit::Actor;
use crate::support::status::RelayStatus;
use crate::support::subscriptions::{self, SubscriptionDetails, SubscriptionView};
use crate::words::{in_words, who};

const ATTEMPTS_SHOWN: usize = 25;
const OUTPOST_PATIENCE: Duration = Duration::from_secs(3);

pub async fn show(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    Path(id): Path<String>,
    Query(parameters): Parameters,
) -> Response {
    let life = optional(&parameters, "life");
    let body = render(&console.services, viewer, &id, life.as_deref(), &[]).await;
    viewer.page(Section::Subscriptions, &id, body)
}

pub async fn act(
    State(console): State<Arc<Console>>,
    Extension(viewer): Extension<Viewer>,
    Extension(actor): Extension<Actor>,
    Path(id): Path<String>,
    headers: HeaderMap,
    Form(fields): Fields,
) -> Response {
    match apply(
        &console,
        acting(actor, &fields),
        id.clone(),
        &fields,
        &headers,
    )
    .await
    {
        Ok(redirect) => redirect,
        Err(error) => {
            let body = render(&console.services, viewer, &id, None, &fields).await;
            viewer.page_after_failure(Section::Subscriptions, &id, &error, body)
        }
    }
}

async fn apply(
    Console { actions, .. }: &Console,
    actor: Actor,
    id: String,
    fields: &[(String, String)],
    request: &HeaderMap,
) -> Result<Response, SupportError> {
    let page = &links::subscription(&id);
    match given(fields, "action") {
        "test" => {
            let data = optional(fields, "data").map(|data| serde_json::from_str(&data));
            let data = data.transpose().map_err(|error| {
                SupportError::Malformed(format!("The payload is not JSON: {error}"))
            })?;
            Done::Test.redirect(actions.test(actor, id, data).await, page, request)
        }
        "resend" => {
            let sent = actions.resend(actor, id, given(fields, "event").into());
            Done::Resend.redirect(sent.await, page, request)
        }
        "revoke" => Done::Revoke.redirect(actions.revoke_one(actor, id).await, page, request),
        _ => Err(SupportError::Malformed("There is no such action".into())),
    }
}

async fn render(
    services: &Services,
    viewer: Viewer,
    id: &str,
    life: Option<&str>,
    typed: &[(String, String)],
) -> Result<Markup, SupportError> {
    let SubscriptionDetails {
        subscription: one,
        claims,
        earlier,
    } = subscriptions::show(services, id, life).await?;
    let blocks = services.store.revocations.blocks().await?;
    let is_blocked = blocks.iter().any(|block| block.blocks_subscription(id));
    let attempts = attempts::latest(services, id, life, ATTEMPTS_SHOWN);
    let attempts = match tokio::time::timeout(OUTPOST_PATIENCE, attempts).await {
        Ok(attempts) => attempts.map_err(|error| error.to_string()),
        Err(_) => Err("Outpost did not answer in time".into()),
    };
    let can_act = viewer.may_manage && one.ended_at.is_none();
    let earlier_row = |one: &SubscriptionView| {
        [
            html! { a href=(links::life(id, &one.life)) { (exactly(one.created_at)) } },
            exactly(one.ended_at.unwrap_or(one.expires_at)),
            html! { (one.health.detail) },
        ]
    };
    Ok(html! {
        header.heading {
            p.crumbs {
                a href="/console/subscriptions" { "Subscriptions" } " / "
                @if life.is_some() { a href=(links::subscription(id)) { (code(id)) } " / one that has ended" } @else { (code(id)) }
            }
            h1 { (who(one.principal.as_deref())) span.muted { " on " } (one.name) }
            p {
                (parts::state(one.state)) " " span.muted { (one.health.detail) }
                @if is_blocked { span.muted { ", and a " a href="/console/blocks" { "block" } " keeps it from coming back" } }
            }
        }
        (parts::outpost_notice(&RelayStatus::read(services).await?))
        div.columns {
            section { h2 { "What it asked for" } div.card { (request(&one)) } }
            section { h2 { "Grant, and ids in Outpost" } div.card { (grant(viewer, &one)) } }
        }
        @if can_act { (actions(&one, typed)) }
        section {
            h2 { "Attempts" span.muted { (one.health.counts()) } }
            @match attempts {
                Ok(list) => (attempt_table(&one, &list.attempts, can_act)),
                Err(cause) => {
                    (notice(Tone::Warning, format!("They are unknown, but for any last one that the ledger has. {cause}.")))
                    @if one.health.last_attempt.is_some() { (attempt_table(&one, one.health.last_attempt.as_slice(), false)) }
                }
            }
        }
        @if !claims.is_empty() {
            section { h2 { "Claims" span.muted { "as of its last refresh" } } (json_block(&json!(claims).to_string())) }
        }
        @if !earlier.is_empty() {
            section { h2 { "Earlier" } (table(["Began", "Ended", "Why"], earlier.iter().map(earlier_row))) }
        }
    })
}

fn request(one: &SubscriptionView) -> Markup {
    facts([
        ("Principal", parts::principal(one.principal.as_deref())),
        (
            "Event type",
            html! { (type_link(&one.name)) " · " a href=(links::events_of(&one.name)) { "its events" } },
        ),
        ("Arguments", parts::arguments(&one.arguments)),
        (
            "Callback",
            html! { (code(&one.callback)) span.muted { " path hidden" } },
        ),
        (
            "Client",
            html! { (one.client.as_deref().unwrap_or("unnamed")) span.muted { " in the " (in_words(one.dialect)) " dialect" } },
        ),
    ])
}

fn grant(viewer: Viewer, one: &SubscriptionView) -> Markup {
    let time = |time| html! { (exactly(time)) " " span.muted { (viewer.when(time)) } };
    facts([
        ("Began", time(one.created_at)),
        ("Refreshed", time(one.refreshed_at)),
        one.ended_at
            .map_or(("Expires", time(one.expires_at)), |end| {
                ("Ended", time(end))
            }),
        (
            "Tenant",
            html! { (code(&one.tenant)) span.muted { " " (one.lane) " lane" } },
        ),
        ("Destination", code(&one.destination_id)),
    ])
}

fn attempt_table(of: &SubscriptionView, attempts: &[AttemptView], can_act: bool) -> Markup {
    if attempts.is_empty() {
        return empty(
            "Outpost has logged no attempt",
            &html! { "Its log runs up to 10 seconds late. A test shows whether the callback works." },
        );
    }
    let row = |one: &AttemptView| {
        [
            exactly(one.time),
            html! {
                @if let Some(id) = &one.event_id {
                    a.id href=(links::event(&of.name, id)) { (id) }
                    @if can_act { " " (parts::resend_button(&of.id, id)) }
                }
            },
            parts::answer(one),
            html! { (one.number) },
            code(&one.webhook_id),
        ]
    };
    table(
        ["Time", "Event", "Answer", "Attempt", "webhook-id"],
        attempts.iter().map(row),
    )
}

fn actions(one: &SubscriptionView, typed: &[(String, String)]) -> Markup {
    let page = links::subscription(&one.id);
    html! {
        section {
            h2 { "Act" }
            div.actions {
                form.card method="post" action=(page) {
                    (once())
                    label { "Payload" textarea name="data" rows="2" spellcheck="false" placeholder="Empty for its newest match" { (given(typed, "data")) } }
                    p.muted { "It wakes this agent alone, and stays out of the log." }
                    button.primary name="action" value="test" { "Send a test" }
                }
                form.card method="post" action=(page) {
                    (once())
                    label { "Event id" input name="event" value=(given(typed, "event")) required autocomplete="off" spellcheck="false"; }
                    p.muted { "It goes under a new webhook-id, if this agent may still have it." }
                    button name="action" value="resend" { "Resend" }
                }
                form.card method="post" action=(page) {
                    (once())
                    label.check { input type="checkbox" required; "End this subscription now" }
                    p.muted {
                        "What Outpost has queued for it is dropped. "
                        @match one.dialect {
                            Dialect::Final => "The agent is told, and can subscribe again.",
                            Dialect::Draft => "The agent cannot be told, so a block keeps it from refreshing this back.",
                        }
                    }
                    button.danger name="action" value="revoke" { "Revoke" }
                }
            }
        }
    }
}

//! Subscriptions as text.

use serde_json::json;

use crate::cli::terminal::Page;
use crate::presence::Visitor;
use crate::support::actions::Revoked;
use crate::support::manual::Sent;
use crate::support::subscriptions::{SubscriptionDetails, SubscriptionPage, SubscriptionView};
use crate::words::{counted, in_words, who};

pub fn list(page: &mut Page, listed: &SubscriptionPage) {
    let row = |one: &SubscriptionView| {
        [
            one.id.clone(),
            who(one.principal.as_deref()).into(),
            one.name.clone(),
            one.end_reason
                .clone()
                .unwrap_or_else(|| in_words(one.state)),
            one.ended_at.unwrap_or(one.expires_at).to_whole_seconds(),
            one.callback.clone(),
            one.arguments.to_json(),
        ]
    };
    let header = [
        "SUBSCRIPTION",
        "PRINCIPAL",
        "EVENT",
        "STATUS",
        "EXPIRES",
        "CALLBACK",
        "ARGUMENTS",
    ];
    match listed.subscriptions.is_empty() {
        true => page.line("No webhook subscriptions. --state all lists those that have ended too."),
        false => page.table(header, listed.subscriptions.iter().map(row)),
    }
    visitors(page, "STREAMING SINCE", &listed.streams);
    visitors(page, "LAST POLLED", &listed.pollers);
}

fn visitors(page: &mut Page, when: &str, visitors: &[Visitor]) {
    let row = |one: &Visitor| {
        [
            one.seen_at.to_whole_seconds(),
            who(one.principal.as_deref()).into(),
            one.name.clone(),
            one.client.clone().unwrap_or_default(),
            one.arguments.to_json(),
        ]
    };
    if !visitors.is_empty() {
        page.blank();
        page.table(
            [when, "PRINCIPAL", "EVENT", "CLIENT", "ARGUMENTS"],
            visitors.iter().map(row),
        );
    }
}

pub fn details(page: &mut Page, details: &SubscriptionDetails) {
    let one = &details.subscription;
    page.line(format_args!(
        "{} is {}: {}.",
        one.id,
        in_words(one.state),
        one.health.detail
    ));
    for (label, value) in [
        ("principal", who(one.principal.as_deref()).into()),
        ("claims", json!(details.claims).to_string()),
        ("event", one.name.clone()),
        ("arguments", one.arguments.to_json()),
        ("client", one.client.clone().unwrap_or_default()),
        ("callback", one.callback.clone()),
        ("began", one.created_at.to_whole_seconds()),
        ("refreshed", one.refreshed_at.to_whole_seconds()),
        (
            one.ended_at.map_or("expires", |_| "ended"),
            one.ended_at.unwrap_or(one.expires_at).to_whole_seconds(),
        ),
        ("tenant", one.tenant.clone()),
        ("destination", one.destination_id.clone()),
    ] {
        page.line(format_args!("  {label:12} {value}"));
    }
    for earlier in &details.earlier {
        let began = earlier.created_at.to_whole_seconds();
        page.line(format_args!(
            "It had also begun at {began}: {}.",
            earlier.health.detail
        ));
    }
}

pub fn revoked(page: &mut Page, Revoked { revoked, block }: &Revoked) {
    page.line(format_args!(
        "Revoked {}",
        counted(*revoked, "webhook subscription")
    ));
    if let Some(block) = block {
        page.line(format_args!(
            "Its client is not told, so {block} keeps it from coming back"
        ));
    }
}

pub fn sent(page: &mut Page, Sent { webhook_id, .. }: &Sent) {
    page.line(format_args!(
        "Outpost took it as {webhook_id}. `mcp-outpost deliveries` shows what came of it."
    ));
}

//! What was refused, and what to do about it.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clock::Timestamp;
use crate::refusals::{Asked, Refused, Tally};
use crate::services::Services;
use crate::store::NoteKind;

/// As many as one replica keeps.
const MAX_LISTED: usize = 1500;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct RefusalList {
    /// The latest first.
    pub refusals: Vec<RefusalView>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct RefusalView {
    #[serde(flatten)]
    pub refused: Refused,
    pub remedy: String,
    pub count: usize,
    #[schema(value_type = String, format = DateTime)]
    pub first_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub last_at: Timestamp,
}

impl RefusalView {
    pub(super) fn new(refused: Refused, tally: Tally) -> Self {
        Self {
            remedy: refused
                .own_remedy
                .unwrap_or_else(|| remedy(&refused))
                .into(),
            // So that it equals what another replica has noted.
            refused: Refused {
                own_remedy: None,
                ..refused
            },
            count: tally.count,
            first_at: tally.first_at,
            last_at: tally.last_at,
        }
    }
}

/// Of every replica.
pub async fn list(services: &Services) -> RefusalList {
    let own = services.refusals.recent().into_iter();
    let own = own.map(|(refused, tally)| RefusalView::new(refused, tally));
    // This replica's own are of most use just when the store is unavailable.
    let others = services.store.reports.notes(NoteKind::Refusal, None).await;
    let mut merged = IndexMap::<_, RefusalView>::new();
    for one in own.chain(others.unwrap_or_default()) {
        match merged.get_mut(&one.refused) {
            Some(like) => {
                like.count += one.count;
                like.first_at = like.first_at.min(one.first_at);
                like.last_at = like.last_at.max(one.last_at);
            }
            None => drop(merged.insert(one.refused.clone(), one)),
        }
    }
    let mut refusals = Vec::from_iter(merged.into_values());
    refusals.sort_by_key(|one| Reverse(one.last_at));
    refusals.truncate(MAX_LISTED);
    RefusalList { refusals }
}

fn remedy(refused: &Refused) -> &'static str {
    let field = refused.pointer.as_deref();
    match (refused.kind, refused.cause.as_str()) {
        (Asked::Publish, "invalid") if refused.outcome == "warned" => {
            "The event was accepted. Change the schema if the payload is right."
        }
        (Asked::Publish, "invalid") if matches!(field, Some("/timestamp" | "/time")) => {
            "Send a time with a zone, such as 2026-03-01T09:30:00Z, or leave it out."
        }
        (Asked::Publish, "invalid") if field.is_some_and(|field| !field.starts_with("/data")) => {
            "Correct this field of the event. It is outside data, so no schema decides it."
        }
        (Asked::Publish, "invalid") => {
            "Fix the publisher, or change the schema and reload. Then publish it again."
        }
        (Asked::Publish, "unknown_type") if refused.outcome == Refused::IGNORED => {
            "If agents should get it, add the type to the catalog, reload, and have it sent again."
        }
        (Asked::Publish, "not_permitted") => {
            "If agents should get it, add it to the source's events, restart, and have it sent again."
        }
        (Asked::Publish, "unknown_type") => {
            "Correct the name, or add the type to the catalog and reload."
        }
        (Asked::Publish, "too_large") => "Send less, or slim the type with keep and clip.",
        (Asked::Publish, "conflict") => "Give each event an id of its own.",
        (Asked::Publish, "unauthorized") => {
            "Give the publisher internal.token, or one of internal.tokens that may publish. Then publish it again."
        }
        (Asked::Publish, "malformed") => "Send JSON, in UTF-8.",
        (_, "unauthorized") => {
            "Pass the token to mcp-outpost doctor --token, which says what is wrong with it."
        }
        (_, "forbidden") => {
            "Check the type's audience against the caller's claims, the blocks, and what auth.authorize_url answers."
        }
        (_, "unknown_type") => "The agent must use a name from events/list.",
        (_, "invalid_params") => {
            "The agent must fix its request. The type's inputSchema says which arguments it takes."
        }
        (_, "unsupported") => {
            "The agent must use a mode from the type's delivery, under today's schemas."
        }
        (_, "callback_refused") => {
            "The agent needs a public https callback. Only the developer's may be on loopback, unless callbacks.allow_local is set."
        }
        (_, "egress_not_filtered") => {
            "Set DESTINATIONS_BLOCK_PRIVATE_ADDRESSES=true in Outpost, or outpost.egress_is_filtered if a proxy guards it."
        }
        (_, "callback_failed") => {
            "The agent's callback must be reachable, and echo the challenge with a 2xx."
        }
        (_, "delivery_refused") => {
            "Run mcp-outpost doctor, which checks Outpost's topics. The server's log has Outpost's words."
        }
        (_, "limit_reached") => {
            "The agent must ask for less, or the limit be raised under [subscriptions] or [limits]."
        }
        _ => "Sending it again may work. If this goes on, run mcp-outpost doctor.",
    }
}

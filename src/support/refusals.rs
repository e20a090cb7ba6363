//! What was refused, and what to do about it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clock::Timestamp;
use crate::refusals::{Asked, Refused, Tally};
use crate::services::Services;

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

pub fn list(services: &Services) -> RefusalList {
    let view = |(refused, tally): (Refused, Tally)| RefusalView {
        remedy: remedy(&refused).into(),
        refused,
        count: tally.count,
        first_at: tally.first_at,
        last_at: tally.last_at,
    };
    let refusals = services.refusals.recent().into_iter().map(view).collect();
    RefusalList { refusals }
}

fn remedy(refused: &Refused) -> &'static str {
    match (refused.kind, refused.cause.as_str()) {
        (Asked::Publish, "invalid") if refused.outcome == "warned" => {
            "The event was accepted. Change the schema if the payload is right."
        }
        (Asked::Publish, "invalid") => {
            "Mend the publisher, or change the schema and reload. Then publish it again."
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
        (Asked::Publish, "unverified") => {
            "If the sender is yours, check that it and the source have the same secret."
        }
        (Asked::Publish, "malformed") => "Send JSON, in UTF-8.",
        (_, "unauthorized") => {
            "Pass the token to mcp-outpost doctor --token, which says what is wrong with it."
        }
        (_, "forbidden") => {
            "Check the type's audience against the caller's claims, and what auth.authorize_url answers."
        }
        (_, "unknown_type") => "The agent must use a name from events/list.",
        (_, "invalid_params") => {
            "The agent must mend its request. The type's inputSchema says which arguments it takes."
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

//! Listing the requests that failed, for an operator who is asked why an agent did not fire.

use serde_json::Value;

use super::message::{Asker, Message};
use crate::auth::SignInError;
use crate::protocol::EventsError;
use crate::refusals::{Asked, Refused};
use crate::services::Services;

pub fn note(services: &Services, message: &Message, asker: &Asker, error: &EventsError) {
    let kind = match message.method() {
        "events/subscribe" => Asked::Subscribe,
        "events/stream" => Asked::Stream,
        "events/poll" => Asked::Poll,
        _ => return,
    };
    let refused = Refused::of_error(kind, error, message.callback().as_ref());
    record(services, refused, message.params(), asker);
}

/// `get_events` is a poll.
pub fn note_tool_call(services: &Services, arguments: &Value, asker: &Asker, error: &EventsError) {
    record(
        services,
        Refused::of_error(Asked::Poll, error, None),
        arguments,
        asker,
    );
}

fn record(services: &Services, refused: Refused, params: &Value, asker: &Asker) {
    services.refusals.record(Refused {
        name: params["name"].as_str().map(str::to_owned),
        principal: asker
            .caller
            .identity
            .principal
            .as_deref()
            .map(str::to_owned),
        client: asker.caller.client.clone(),
        ..refused
    });
}

pub fn note_sign_in(services: &Services, error: &SignInError) {
    let cause = match error {
        // That is how a client learns where to sign in.
        SignInError::Missing => return,
        SignInError::Unavailable { .. } => "unavailable",
        SignInError::Invalid { .. } | SignInError::InsufficientScope { .. } => "unauthorized",
    };
    let refused = Refused::new(Asked::SignIn, cause, error.to_string());
    services.refusals.record(refused);
}

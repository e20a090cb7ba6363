//! The messages of an AsyncAPI 2 or 3 document.

use std::collections::HashSet;

use super::described::{Described, SentAs, text_in};
use crate::catalog::{Documents, Place};

/// Those of its channels, or where it has none, of its components.
pub fn messages(root: &Place, documents: &mut Documents) -> Vec<Described> {
    let mut found = Vec::new();
    let mut described = Vec::new();
    for (name, channel) in root.child("channels").children() {
        match documents.follow(channel) {
            Ok(channel) => found.extend(
                messages_of(&name, &channel)
                    .into_iter()
                    .map(|message| (name.clone(), message)),
            ),
            Err(problem) => described.push(Described::unread(name, problem)),
        }
    }
    if found.is_empty() {
        let components = root.child("components").child("messages").children();
        found.extend(
            components
                .into_iter()
                .map(|message| (String::new(), message)),
        );
    }
    let mut seen = HashSet::new();
    for (channel, (key, message)) in found {
        let message = documents.follow(message);
        if !seen.insert((key.clone(), message.as_ref().ok().map(Place::address))) {
            continue;
        }
        // Keys are unique only within a channel.
        let is_taken = described.iter().any(|other| other.name == key);
        let name = match is_taken {
            true => format!("{channel}.{key}"),
            false => key,
        };
        described.push(match message {
            Ok(message) => describe(name, message, documents),
            Err(problem) => Described::unread(name, problem),
        });
    }
    described
}

fn describe(name: String, message: Place, documents: &mut Documents) -> Described {
    let traits = message.child("traits").children().into_iter().rev();
    let traits = traits.filter_map(|(_, one)| documents.follow(one).ok());
    let parts = Vec::from_iter([message.clone()].into_iter().chain(traits));
    let examples = parts
        .iter()
        .flat_map(|one| one.child("examples").children());
    Described {
        name,
        text: text_in(&parts, &["summary", "description", "title"]),
        payload: payload_of(&message, documents),
        examples: Vec::from_iter(examples.map(|(_, one)| one.value()["payload"].clone())),
        sent_as: SentAs::Message,
    }
}

/// Version 3 gives each a key. In version 2 it has that of its component, or an id, or else its channel's.
fn messages_of(name: &str, channel: &Place) -> Vec<(String, Place)> {
    let mut found = channel.child("messages").children();
    for operation in ["subscribe", "publish"] {
        let message = channel.child(operation).child("message");
        let mut choices = Vec::from_iter(
            message
                .child("oneOf")
                .children()
                .into_iter()
                .map(|(_, one)| one),
        );
        if choices.is_empty() && message.value().is_object() {
            choices.push(message);
        }
        found.extend(choices.into_iter().map(|message| {
            let json = message.value();
            let component = json["$ref"]
                .as_str()
                .and_then(|target| target.split_once('#')?.1.rsplit('/').next());
            let key = component
                .or(json["messageId"].as_str())
                .or(json["name"].as_str());
            (key.unwrap_or(name).to_owned(), message)
        }));
    }
    found
}

fn payload_of(message: &Place, documents: &mut Documents) -> Result<Place, String> {
    let check_format = |place: &Place| match place.value()["schemaFormat"].as_str() {
        Some(format)
            if !["asyncapi", "openapi", "schema+"]
                .iter()
                .any(|known| format.contains(known)) =>
        {
            Err(format!(
                "its payload is described in {format}, not in JSON Schema"
            ))
        }
        _ => Ok(()),
    };
    check_format(message)?;
    let mut payload = documents.follow_bare(message.child("payload"))?;
    if payload.value().get("schemaFormat").is_some() {
        check_format(&payload)?;
        payload = documents.follow_bare(payload.child("schema"))?;
    }
    Some(payload)
        .filter(|payload| payload.value().is_object())
        .ok_or_else(|| "it has no payload schema".into())
}

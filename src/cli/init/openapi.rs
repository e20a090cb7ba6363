//! The webhooks and callbacks of an OpenAPI document.

use serde_json::Value;

use super::described::{Described, SentAs, text_in};
use crate::catalog::{Documents, Place};

const WITH_A_BODY: [&str; 3] = ["post", "put", "patch"];

pub fn webhooks(root: &Place, documents: &mut Documents) -> Vec<Described> {
    let mut items = Vec::new();
    for key in ["webhooks", "x-webhooks"] {
        items.extend(entries(root.child(key), documents));
    }
    for (key, item) in callbacks(root, documents) {
        // Many operations may have the same one.
        let is_same =
            |(name, other): &(String, Place)| *name == key && other.value() == item.value();
        if !items.iter().any(is_same) {
            items.push((key, item));
        }
    }
    let described = |(key, item): (String, Place)| {
        describe(&key, item, documents).unwrap_or_else(|problem| Described::unread(key, problem))
    };
    items.into_iter().map(described).collect()
}

/// Of an object that may be a reference. One that leads nowhere is its own entry, and is reported as such.
fn entries(object: Place, documents: &mut Documents) -> Vec<(String, Place)> {
    match documents.follow(object.clone()) {
        Ok(found) => found.children(),
        Err(_) => vec![(object.pointer.clone(), object)],
    }
}

/// Each is a path item under an expression for its URL, and has the callback's name.
fn callbacks(root: &Place, documents: &mut Documents) -> Vec<(String, Place)> {
    let mut found = Vec::new();
    for (_, path) in entries(root.child("paths"), documents) {
        for (_, operation) in entries(path, documents) {
            let named = ["callbacks", "x-callbacks"].map(|key| operation.child(key).children());
            for (name, callback) in named.into_iter().flatten() {
                let items = entries(callback, documents).into_iter();
                let items = items.filter(|(key, _)| !key.starts_with("x-"));
                found.extend(items.map(|(_, item)| (name.clone(), item)));
            }
        }
    }
    found
}

fn describe(key: &str, item: Place, documents: &mut Documents) -> Result<Described, String> {
    let item = documents.follow(item)?;
    let mut operations = WITH_A_BODY.into_iter().map(|method| item.child(method));
    let operation = operations.find(|operation| operation.value().is_object());
    let operation = documents.follow(operation.ok_or("it is no POST, PUT or PATCH")?)?;
    let body = json_body(&operation, documents);
    let parts = [operation, item];
    let (name, sent_as) = match parts[0].value() {
        // GitHub's keys do not show where the event ends and the action starts, and it sends both with `_`.
        json if json.get("x-github").is_some() => {
            let id = json["operationId"].as_str().unwrap_or(key);
            (
                id.replace('-', "_").replace('/', "."),
                SentAs::GitHubWebhook,
            )
        }
        _ => (
            key.into(),
            SentAs::Webhook(signature_header(&parts, documents)),
        ),
    };
    Ok(Described {
        name,
        sent_as,
        text: text_in(&parts, &["description", "summary"]),
        examples: body
            .iter()
            .flat_map(|body| examples(body, documents))
            .collect(),
        payload: body.and_then(|body| schema_of(&body, documents)),
    })
}

fn json_body(operation: &Place, documents: &mut Documents) -> Result<Place, String> {
    let body = documents.follow(operation.child("requestBody"))?;
    let content = body.child("content").children();
    let mut unread = Vec::new();
    for (media_type, media) in content {
        if !media_type.contains("json") && media_type != "*/*" {
            unread.push(media_type);
            continue;
        }
        let media = documents.follow(media)?;
        if media.value()["schema"].is_object() {
            return Ok(media);
        }
        unread.extend(
            media
                .value()
                .get("itemSchema")
                .map(|_| "a stream (itemSchema)".into()),
        );
    }
    Err(match unread.join(" or ") {
        none if none.is_empty() => "it has no schema for a JSON body in requestBody".into(),
        forms => format!("it has no schema for a JSON body, and {forms} is not read"),
    })
}

/// An `allOf` of one is only a way to write a reference.
fn schema_of(body: &Place, documents: &mut Documents) -> Result<Place, String> {
    let schema = body.child("schema");
    let is_bare = schema
        .value()
        .as_object()
        .is_some_and(|keys| keys.len() == 1);
    documents.follow_bare(match &schema.child("allOf").children()[..] {
        [(_, only)] if is_bare => only.clone(),
        _ => schema,
    })
}

fn examples(body: &Place, documents: &mut Documents) -> Vec<Value> {
    let named = body.child("examples").children().into_iter();
    let named = Vec::from_iter(named.filter_map(|(_, one)| documents.follow(one).ok()));
    let values = named
        .iter()
        .flat_map(|one| ["value", "dataValue"].map(|key| &one.value()[key]));
    let all = values.chain([&body.value()["example"]]);
    all.filter(|one| one.is_object()).cloned().collect()
}

fn signature_header(parts: &[Place], documents: &mut Documents) -> Option<String> {
    let parameters = parts
        .iter()
        .flat_map(|one| one.child("parameters").children());
    let parameters = parameters.filter_map(|(_, one)| documents.follow(one).ok());
    let mut headers = parameters.filter_map(|one| {
        let name = one.value()["name"].as_str();
        name.filter(|_| one.value()["in"] == "header")
            .map(str::to_lowercase)
    });
    headers.find(|name| name.contains("signature") || name.contains("hmac"))
}

//! The names under which a document's events are really sent. Its keys are often only labels.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::described::{Described, SentAs};
use crate::catalog::{Documents, Place, Shape, SharedBundle, Words};

/// The fields in which a body says what it is, the surest first. A `type` may also be its subject's.
const NAME_FIELDS: [&str; 4] = [
    "event_type event_name",
    "event topic",
    "webhook_type",
    "type",
];

pub fn is_name_field(name: &Words) -> bool {
    NAME_FIELDS.iter().any(|names| name.is(names))
}

/// One that stands for several becomes one for each.
pub fn as_sent(
    events: Vec<Described>,
    documents: &mut Documents,
    bundle: &mut SharedBundle,
) -> Vec<Described> {
    let choices = Vec::from_iter(events.iter().map(|one| match one.sent_as {
        SentAs::GitHubWebhook => {
            Vec::from_iter(without_free_action(one, &events, documents, bundle))
        }
        _ => choices(one, documents, bundle),
    }));
    let mut offers = HashMap::<&str, usize>::new();
    for (name, _) in choices.iter().flatten() {
        *offers.entry(name).or_default() += 1;
    }
    let (mut sent, mut seen) = (Vec::new(), HashSet::new());
    for (event, choices) in events.into_iter().zip(&choices) {
        let is_shared = choices
            .iter()
            .any(|(name, _)| offers.get(&**name) > Some(&1));
        let names = match is_shared && choices.len() > 1 {
            true => Vec::from_iter(own_among(choices, &event).cloned()),
            false => choices.clone(),
        };
        if names.is_empty() {
            sent.push(event);
            continue;
        }
        for (name, payload) in names {
            if seen.insert((name.clone(), payload.address())) {
                let payload = Ok(payload);
                sent.push(Described {
                    name,
                    payload,
                    ..event.clone()
                });
            }
        }
    }
    make_topics(&mut sent);
    sent
}

/// Of the names that several webhooks share, the one that its key spells, or else that its example has.
fn own_among<'a>(choices: &'a [(String, Place)], event: &Described) -> Option<&'a (String, Place)> {
    let members = event.examples.iter().filter_map(Value::as_object).flatten();
    let shown = Vec::from_iter(members.filter(|(key, _)| is_name_field(&Words::of(key))));
    let spelled = choices.iter().find(|(name, _)| spells(event, name));
    spelled.or_else(|| {
        choices
            .iter()
            .find(|(name, _)| shown.iter().any(|(_, value)| *value == name))
    })
}

/// `onOrderPaid` and `OrderPaidEvent` spell `order.paid`.
fn spells(event: &Described, name: &str) -> bool {
    let telling = |text: &str| {
        let mut words = Words::of(text).0;
        words.retain(|word| !["on", "event", "hook", "webhook", "callback"].contains(&&**word));
        words
    };
    telling(&event.name) == telling(name)
}

/// Where an event's only action is free text, the document's is an example. The preset then goes by the event alone.
fn without_free_action(
    event: &Described,
    all: &[Described],
    documents: &mut Documents,
    bundle: &mut SharedBundle,
) -> Option<(String, Place)> {
    let (stem, _) = event.name.split_once('.')?;
    let of_stem = all
        .iter()
        .filter(|one| one.name.split('.').next() == Some(stem));
    let place = event
        .payload
        .clone()
        .ok()
        .filter(|_| of_stem.count() == 1)?;
    let schema = bundle.add(documents, &place).ok()?;
    let action = bundle.shape_of(&schema).member("action")?;
    action
        .narrowest_values()
        .is_none()
        .then(|| (stem.into(), place))
}

/// Each name that its body may carry, with the schema for that one.
fn choices(
    event: &Described,
    documents: &mut Documents,
    bundle: &mut SharedBundle,
) -> Vec<(String, Place)> {
    let Ok(place) = &event.payload else {
        return Vec::new();
    };
    let mut variants = Vec::from_iter(
        ["oneOf", "anyOf"]
            .iter()
            .flat_map(|key| place.child(key).children()),
    );
    variants.retain_mut(|(_, one)| {
        documents
            .follow_bare(one.clone())
            .map(|found| *one = found)
            .is_ok()
    });
    let children = documents.children_of(place);
    let mut names_at = |place: &Place, examples: &[Value]| {
        let schema = bundle.add(documents, place).unwrap_or_default();
        names_in(&bundle.shape_of(&schema), examples, event)
    };
    let property = place.value()["discriminator"]["propertyName"].as_str();
    if property.is_some_and(|name| is_name_field(&Words::of(name)))
        && are_names(
            &Vec::from_iter(children.iter().map(|(name, _)| name.clone())),
            false,
            event,
        )
    {
        return children;
    }
    let each =
        variants
            .into_iter()
            .chain(children)
            .map(|(_, one)| match &names_at(&one, &[])[..] {
                [only] => Some((only.clone(), one)),
                _ => None,
            });
    let are_distinct = |all: &Vec<(String, Place)>| {
        !all.is_empty()
            && HashSet::<&String>::from_iter(all.iter().map(|(name, _)| name)).len() == all.len()
    };
    each.collect::<Option<_>>()
        .filter(are_distinct)
        .unwrap_or_else(|| {
            let names = names_at(place, &event.examples).into_iter();
            names.map(|name| (name, place.clone())).collect()
        })
}

/// By the schema, or where that is open, by the examples.
fn names_in(body: &Shape, examples: &[Value], event: &Described) -> Vec<String> {
    let names_under = |fields: &str| {
        let key = body
            .member_names()
            .into_iter()
            .find(|key| Words::of(key).is(fields))?;
        let shape = body.member(key)?;
        let listed = shape.values().or_else(|| shape.narrowest_values());
        let is_sure = key != "type" && listed.is_some();
        let values = listed.unwrap_or_else(|| examples.iter().map(|one| &one[key]).collect());
        let names = Vec::from_iter(
            values
                .iter()
                .filter_map(|one| Some(one.as_str()?.to_owned())),
        );
        are_names(&names, is_sure, event).then_some(names)
    };
    NAME_FIELDS
        .into_iter()
        .find_map(names_under)
        .unwrap_or_default()
}

/// Unlike `card` and `bank`, or a constant `notification`.
fn are_names(values: &[String], is_sure: bool, event: &Described) -> bool {
    let key = Words::of(&event.name);
    let is_like_one = |value: &&String| {
        let words = Words::of(value).0;
        let is_akin = words.iter().any(|word| key.0.contains(word)) && !event.name.contains('.');
        value.contains(['.', ':', '/']) || (words.len() > 1 && (is_sure || is_akin))
    };
    values.iter().any(|value| spells(event, value))
        || 2 * values.iter().filter(is_like_one).count() > values.len()
}

/// A name takes only some characters, and each name only once.
fn make_topics(events: &mut [Described]) {
    let mut taken = HashSet::new();
    for event in events {
        let parts = event
            .name
            .split(|c: char| !c.is_ascii_alphanumeric() && !"._-:/".contains(c));
        let mut stem = Vec::from_iter(parts.filter(|part| !part.is_empty())).join("_");
        stem.truncate(128);
        event.name = stem.clone();
        for number in 2.. {
            if taken.insert(event.name.clone()) {
                break;
            }
            event.name = format!("{stem}_{number}");
        }
    }
}

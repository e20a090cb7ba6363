//! What a draft keeps of a payload: about twenty fields that say what happened, to what and by whom.

use serde_json::Value;

use super::arguments::{self, Argument};
use super::candidate::Candidate;
use super::event_name::EventName;
use super::field::{Field, Fields};
use super::names::is_name_field;
use super::role::{Owner, Role};
use crate::catalog::{Audience, FieldPath, Kind, Shape, likely_tenant_fields};

pub const MAX_FIELDS: usize = 20;
/// Beyond this many, a field must earn its place.
const FEW_FIELDS: usize = 10;
const MAX_PLACES: usize = 3;
const MAX_OUTCOMES: usize = 3;
const MAX_CHEAP_VALUES: f32 = 40.0;
const LEAST_SCORE: f32 = 3.2;
pub const CLIP_CHARS: usize = 500;

pub struct Outline {
    /// Always written, so that a field which the application gains later stays out until someone adds it.
    pub keep: Vec<FieldPath>,
    pub clip: Vec<FieldPath>,
    pub untrusted: Vec<FieldPath>,
    /// Those whose descriptions say what no name does, such as an amount's unit.
    pub explained: Vec<FieldPath>,
    pub secrets: Vec<FieldPath>,
    /// Kept only as far as their `id`, since nothing says what else they hold.
    pub opaque: Vec<FieldPath>,
    /// Those that may say whose event it is, the likeliest first.
    pub audience_fields: Vec<FieldPath>,
    pub arguments: Vec<Argument>,
}

/// All that is known of one event type.
pub struct Evidence<'a> {
    pub name: &'a str,
    pub shape: Shape<'a>,
    /// Payloads that were really sent.
    pub samples: &'a [&'a Value],
    /// Those, or a document's made-up ones, which show only where secrets go.
    pub examples: &'a [&'a Value],
    pub mentions: Vec<&'a str>,
}

/// A payload's fields as judged for one event type, from which outlines of any size are drawn.
pub struct Survey<'a> {
    candidates: Vec<Candidate<'a>>,
    /// Whether those are all that the payload has.
    are_all: bool,
    event: EventName,
    secrets: Vec<FieldPath>,
    audience_fields: Vec<FieldPath>,
}

impl<'a> Survey<'a> {
    pub fn of(evidence: &Evidence<'a>) -> Self {
        let Fields {
            mut found,
            secrets,
            are_all,
        } = Fields::of(evidence);
        let event = EventName::of(evidence.name, &found);
        let is_name = |field: &Field| field.words.len() == 1 && is_name_field(field.name());
        let is_wrapped = |field: &Field| field.words.len() > 1 && field.words[0].only_wraps();
        let has_envelope = found.iter().any(is_name) && found.iter().any(is_wrapped);
        // It would list every type's name in each, and the event has its name anyway.
        found.retain(|field| !(is_name(field) && lists_others(field, evidence.name)));
        Self {
            candidates: judged(found, evidence, &event, has_envelope),
            audience_fields: likely_tenant_fields(&evidence.shape),
            are_all,
            event,
            secrets,
        }
    }

    pub fn outline(&self, audience: &Audience, most_fields: usize) -> Outline {
        let mut candidates = self.candidates.clone();
        let needed = [audience.fields(), self.audience_fields.clone()].concat();
        if !self.are_all || candidates.len() > most_fields {
            let first = [needed.clone(), essential(&candidates)].concat();
            candidates = best_of(candidates, &first, most_fields);
        }
        let is_long = |one: &&Candidate| {
            let is_bounded = one
                .field
                .shape
                .keyword("maxLength")
                .filter_map(Value::as_u64)
                .any(|most| most <= CLIP_CHARS as u64);
            let is_prose =
                one.role == Role::Text && !is_bounded && one.field.shape.values().is_none();
            (is_prose || one.field.longest_seen() > CLIP_CHARS) && !needed.contains(&one.field.path)
        };
        let is_written = |one: &&Candidate| {
            // A handle has few characters to choose from, and a display name has all.
            let is_free_name = one.role == Role::Name
                && one
                    .field
                    .name()
                    .is("name display_name first_name last_name")
                && one.field.is(Kind::String);
            (matches!(one.role, Role::Title | Role::Text) || is_free_name)
                && one.field.shape.values().is_none()
                && !one.field.is_opaque()
                && !one.field.path.overlaps_any(&needed)
        };
        let untrusted = candidates.iter().filter(is_written);
        let explained = candidates
            .iter()
            .filter(|one| one.role == Role::Amount || one.is_mentioned);
        let opaque = candidates.iter().filter(|one| one.field.is_opaque());
        let mut keep = Vec::from_iter(candidates.iter().filter_map(kept_path));
        for field in audience.fields() {
            if !field.overlaps_any(&keep) {
                keep.push(field);
            }
        }
        Outline {
            keep,
            untrusted: untrusted.map(|one| one.field.path.clone()).collect(),
            explained: explained.filter_map(kept_path).collect(),
            opaque: opaque.map(|one| one.field.path.clone()).collect(),
            clip: candidates
                .iter()
                .filter(is_long)
                .map(|one| one.field.path.clone())
                .collect(),
            arguments: arguments::offered(&candidates, &self.event),
            audience_fields: self.audience_fields.clone(),
            secrets: self.secrets.clone(),
        }
    }
}

fn lists_others(field: &Field, name: &str) -> bool {
    let values = field.shape.narrowest_values().unwrap_or_default();
    values.len() > 1 && values.iter().any(|value| **value == name)
}

fn judged<'a>(
    fields: Vec<Field<'a>>,
    evidence: &Evidence,
    event: &EventName,
    has_envelope: bool,
) -> Vec<Candidate<'a>> {
    let is_in_subject =
        |field: &Field| (field.owners.first()).is_some_and(|key| key.is_named_in(&event.subject));
    let has_subject = fields.iter().any(is_in_subject);
    let judge = |(order, field): (usize, Field<'a>)| {
        let (role, owner) = (Role::of(&field), Owner::of(&field, event, has_envelope));
        let is_meant = |mention: &&str| {
            let steps = Vec::from_iter(mention.split('.').map(String::from));
            field.path.steps().ends_with(&steps) && (steps.len() > 1 || owner == Owner::Subject)
        };
        Candidate {
            score: role.worth(&field) * owner.weight(&field, role, &event.subject) / cost(&field),
            is_about_subject: owner != Owner::Envelope && (!has_subject || is_in_subject(&field)),
            is_mentioned: evidence.mentions.iter().any(is_meant),
            field,
            role,
            owner,
            order,
        }
    };
    fields.into_iter().enumerate().map(judge).collect()
}

/// An agent pays for each value of an enum, as of all countries, whenever it lists the type.
fn cost(field: &Field) -> f32 {
    let values = field.shape.values().map_or(0, |values| values.len());
    (values as f32 / MAX_CHEAP_VALUES).max(1.0)
}

/// What is kept before all else: where it happened, what the description mentions, whether a bot did it, and what
/// is required of the subject. Where that is too much, how it ended.
fn essential(candidates: &[Candidate]) -> Vec<FieldPath> {
    let is_required = |one: &&Candidate| {
        one.is_about_subject
            && one.field.is_required
            && !matches!(one.role, Role::Noise | Role::Link)
            && cost(&one.field) == 1.0
    };
    let mut required = Vec::from_iter(candidates.iter().filter(is_required));
    if required.len() > FEW_FIELDS {
        required.retain(|one| one.role == Role::State);
        let nearest = required.iter().map(|one| one.field.owners.len()).min();
        required.retain(|one| Some(one.field.owners.len()) == nearest);
        required.truncate(MAX_OUTCOMES);
    }
    let mentioned = candidates
        .iter()
        .filter(|one| one.is_mentioned)
        .take(FEW_FIELDS / 2);
    let is_place = |one: &&Candidate| {
        one.owner == Owner::Context && one.role == Role::Name && one.field.is_in_a_place()
    };
    let places = || candidates.iter().filter(is_place);
    let best = places().map(|one| one.score).fold(0.0, f32::max);
    let places = places().filter(|one| one.score >= best).take(MAX_PLACES);
    let of_bots = candidates.iter().find(|one| one.tells_of_bots());
    let all = required
        .into_iter()
        .chain(mentioned)
        .chain(of_bots)
        .chain(places);
    all.map(|one| one.field.path.clone()).collect()
}

/// Each pick makes the fields like it worth less, so that no one object or role takes all the room.
fn best_of<'a>(
    mut candidates: Vec<Candidate<'a>>,
    needed: &[FieldPath],
    most: usize,
) -> Vec<Candidate<'a>> {
    let mut picked =
        Vec::from_iter(candidates.extract_if(.., |one| needed.contains(&one.field.path)));
    while picked.len() < most {
        let best = candidates
            .iter()
            .enumerate()
            .rev()
            .max_by(|(_, one), (_, other)| one.score.total_cmp(&other.score));
        let Some((index, _)) = best.filter(|(_, one)| {
            one.score >= LEAST_SCORE || (picked.len() < FEW_FIELDS && one.score > 0.0)
        }) else {
            break;
        };
        let best = candidates.remove(index);
        for other in &mut candidates {
            let is_beside = other.field.words.split_last().map(|(_, parents)| parents)
                == best.field.words.split_last().map(|(_, parents)| parents);
            other.score *= match (other.role == best.role, best.owner) {
                (true, _) if best.role == Role::Link => 0.0,
                (true, _)
                    if !is_beside && best.role == Role::Amount && other.owner != Owner::Subject =>
                {
                    0.6
                }
                _ if !is_beside => 1.0,
                (true, Owner::Subject) if best.role == Role::Amount => 0.8,
                (true, Owner::Subject) => 0.65,
                (false, Owner::Subject) => 1.0,
                (true, _) => 0.2,
                (false, Owner::Context) => 0.8,
                (false, _) => 0.55,
            };
        }
        picked.push(best);
    }
    picked.sort_by_key(|one| one.order);
    picked
}

/// Of an id that may be expanded to its object, the id in either form. Likewise of what nobody has seen.
fn kept_path(Candidate { field, .. }: &Candidate) -> Option<FieldPath> {
    let has_id = field.is_expandable() && field.shape.member("id").is_some();
    match has_id || field.is_opaque() {
        true => FieldPath::of(&[field.path.steps(), &["id".into()]].concat()),
        false => Some(field.path.clone()),
    }
}

//! What a draft keeps of a payload: about twenty fields that say what happened, to what and by whom.

use serde_json::Value;

use super::arguments::{self, Argument};
use super::candidate::Candidate;
use super::field::{Field, Fields};
use super::role::{Owner, Role};
use crate::catalog::{Audience, FieldPath, Shape, Words, likely_tenant_fields};

const MOST_FIELDS: usize = 20;
/// Beyond this many, a field must earn its place.
const FEW_FIELDS: usize = 10;
const LEAST_SCORE: f32 = 3.2;
pub const CLIP_CHARS: usize = 500;

pub struct Outline {
    /// Always written, so that a field which the application gains later stays out until someone adds it.
    pub keep: Vec<FieldPath>,
    pub clip: Vec<FieldPath>,
    pub untrusted: Vec<FieldPath>,
    pub secrets: Vec<FieldPath>,
    /// Kept only as far as their `id`, since nothing says what else they hold.
    pub opaque: Vec<FieldPath>,
    /// Those that may say whose event it is, the likeliest first.
    pub audience_fields: Vec<FieldPath>,
    pub arguments: Vec<Argument>,
}

impl Outline {
    /// Every `$ref` of the schema must be a pointer.
    pub fn of(name: &str, schema: &Value, samples: &[&Value], audience: &Audience) -> Self {
        let event = Words::of(name);
        let Fields {
            found,
            secrets,
            are_all,
        } = Fields::of(schema, samples);
        let subject = subject_words(&event, &found);
        let is_small = are_all && found.len() <= MOST_FIELDS;
        let candidates = found.into_iter().enumerate().map(|(order, field)| {
            let (role, owner) = (Role::of(&field), Owner::of(&field, &subject));
            let score = role.worth(&field) * owner.weight(&field, role, &subject);
            Candidate {
                field,
                role,
                owner,
                score,
                order,
            }
        });
        let mut candidates = Vec::from_iter(candidates);
        let audience_fields = likely_tenant_fields(&Shape::of(schema));
        let needed = [audience.fields(), audience_fields.clone()].concat();
        if !is_small {
            candidates = best_of(candidates, &needed);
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
            matches!(one.role, Role::Title | Role::Text)
                && one.field.shape.values().is_none()
                && !one.field.is_opaque()
                && !one.field.path.overlaps_any(&needed)
        };
        let untrusted = candidates.iter().filter(is_written);
        let opaque = candidates.iter().filter(|one| one.field.is_opaque());
        let mut keep = Vec::from_iter(candidates.iter().filter_map(kept_path));
        for field in audience.fields() {
            if !field.overlaps_any(&keep) {
                keep.push(field);
            }
        }
        Self {
            keep,
            untrusted: untrusted.map(|one| one.field.path.clone()).collect(),
            opaque: opaque.map(|one| one.field.path.clone()).collect(),
            clip: candidates
                .iter()
                .filter(is_long)
                .map(|one| one.field.path.clone())
                .collect(),
            arguments: arguments::offered(&candidates, &event),
            audience_fields,
            secrets,
        }
    }
}

/// The event's words, but for one that only begins its subject: `workflow`, beside a `workflow_run`.
fn subject_words(event: &Words, fields: &[Field]) -> Words {
    let keys = fields
        .iter()
        .filter_map(|field| field.owners().first().copied());
    let named = Vec::from_iter(keys.filter(|key| key.0.len() > 1 && key.is_named_in(event)));
    let only_begins = |word: &String| named.iter().any(|key| key.0.first() == Some(word));
    Words(
        event
            .0
            .iter()
            .filter(|word| !only_begins(word))
            .cloned()
            .collect(),
    )
}

/// Each pick makes the fields like it worth less, so that no one object or role takes all the room.
fn best_of<'a>(mut candidates: Vec<Candidate<'a>>, needed: &[FieldPath]) -> Vec<Candidate<'a>> {
    let mut picked =
        Vec::from_iter(candidates.extract_if(.., |one| needed.contains(&one.field.path)));
    while picked.len() < MOST_FIELDS {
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

//! The arguments that a draft offers: what an agent would narrow a subscription by.

use super::candidate::Candidate;
use super::field::Field;
use super::role::{Owner, Role, is_decimal_text, is_instant_text};
use crate::catalog::Words;
use crate::catalog::{FieldPath, Kind};

const MOST_ARGUMENTS: usize = 6;

pub struct Argument {
    pub name: String,
    pub description: String,
    pub field: FieldPath,
    pub operator: &'static str,
    pub reading: Option<&'static str>,
}

pub fn offered(kept: &[Candidate], event: &Words) -> Vec<Argument> {
    let is_testable = |one: &&Candidate| {
        let kinds = one.field.shape.kinds().unexpanded();
        kinds.are_among(&Kind::SCALARS) && !is_constant(one, event)
    };
    let mut ranked = Vec::from_iter(
        kept.iter()
            .filter(is_testable)
            .filter_map(|one| Some((usefulness(one)?, one))),
    );
    let mut chosen = Vec::<Argument>::new();
    while chosen.len() < MOST_ARGUMENTS {
        ranked.sort_by(|(one, _), (other, _)| other.total_cmp(one));
        if ranked.is_empty() {
            break;
        }
        let (_, best) = ranked.remove(0);
        // One way to name a thing is enough, and a second argument of a kind is worth less than a new kind.
        ranked.retain(|(_, other)| {
            best.owner == Owner::Subject
                || !(other.role.identifies() && other.field.owners() == best.field.owners())
        });
        for (usefulness, other) in &mut ranked {
            if (other.owner, other.role) == (best.owner, best.role) {
                *usefulness *= 0.7;
            }
        }
        let argument = argument(best).filter(|new| {
            chosen
                .iter()
                .all(|old| Words::of(&old.name) != Words::of(&new.name))
        });
        chosen.extend(argument);
    }
    chosen
}

/// By the schema, or in samples a state that repeats the event's name or never varies.
fn is_constant(Candidate { field, role, .. }: &Candidate, event: &Words) -> bool {
    let repeats_name = |text: &str| {
        let words = Words::of(text).0;
        !words.is_empty() && words.iter().all(|word| event.0.contains(word))
    };
    let never_varies =
        field.seen.len() >= 3 && field.seen.iter().all(|value| *value == field.seen[0]);
    let names_a_thing = role.identifies()
        || *role == Role::Reference
        || !field.owners().is_empty() && *role != Role::State;
    field.shape.values().is_some_and(|values| values.len() == 1)
        || field
            .name()
            .is("version api_version schema_version specversion object")
        || field.is_always(repeats_name)
        || (never_varies && !names_a_thing)
}

fn usefulness(
    Candidate {
        field, role, owner, ..
    }: &Candidate,
) -> Option<f32> {
    let worth = role.worth(field) / 100.0;
    let is_author = field
        .owners()
        .last()
        .is_some_and(|key| key.is("user author creator reporter created_by"));
    // Where a thing lives has a plain name, such as `project`, unlike `billing_details`.
    let is_place = field.is_expected && field.owners().iter().all(|key| key.0.len() == 1);
    let usefulness = match (owner, role) {
        (Owner::Context, Role::Name | Role::Number) if is_place || field.name().is("full_name") => {
            10.0
        }
        (Owner::Person, Role::Name) if is_author => 9.5,
        (Owner::Label, Role::Name | Role::Title) => 9.0,
        (Owner::Subject, Role::Tags) if field.name().0.len() == 1 => 9.0,
        (Owner::Subject, Role::State) => 8.5,
        (Owner::Subject, Role::Amount) => 8.0,
        (Owner::Context, Role::Amount) if is_place => 8.0,
        (Owner::Context, Role::Amount) => 4.0,
        (Owner::Subject, Role::Reference) if role.worth(field) > 5.0 => 8.0,
        (Owner::Person, Role::Name) if field.owners().len() == 1 => 7.8,
        (Owner::Person, Role::Name) => 7.0,
        (Owner::Subject, Role::Category)
            if field.name().is("currency type kind category environment") =>
        {
            7.0
        }
        (Owner::Subject, Role::Number | Role::Name) => 6.0,
        (Owner::Subject, Role::Reference)
        | (Owner::Context, Role::Name | Role::Number | Role::State) => 5.0,
        (Owner::Subject, Role::Category | Role::Quantity | Role::Title | Role::Tags) => 4.0,
        (Owner::Context | Owner::Person, Role::Id) | (Owner::Subject, Role::Other | Role::Flag) => {
            3.5
        }
        (Owner::Subject, Role::Id) => 3.0,
        (Owner::Subject, Role::Time) if is_instant_text(field) || field.has_format("unix-time") => {
            2.0
        }
        (Owner::Subject, Role::Text) => 1.5,
        (
            Owner::Detail | Owner::Context,
            Role::Name
            | Role::State
            | Role::Amount
            | Role::Reference
            | Role::Category
            | Role::Quantity
            | Role::Tags,
        ) => 1.0,
        _ => return None,
    };
    Some(usefulness + worth)
}

fn argument(
    Candidate {
        field, role, owner, ..
    }: &Candidate,
) -> Option<Argument> {
    let noun = noun(field, *role, *owner)?;
    let is_ordered = match role {
        Role::Amount | Role::Quantity => true,
        Role::State => field.is(Kind::Number) && field.name().ends_with("priority severity level"),
        _ => false,
    };
    let (name, relation, operator, reading) = match role {
        _ if field.is_list => (noun, "include this", "contains", None),
        _ if is_ordered => (
            joined("min", &noun),
            "is at least this",
            "gte",
            is_decimal_text(field).then_some("decimal"),
        ),
        Role::Time => (
            joined(&noun, "after"),
            "is after this time",
            "gt",
            Some("time"),
        ),
        Role::Title | Role::Text => (
            joined(&noun, "includes"),
            "includes this text",
            "includes",
            None,
        ),
        _ => (noun, "is this", "eq", None),
    };
    let description = format!("Only if {} {relation}.", field.path);
    Some(Argument {
        name,
        description,
        field: field.path.clone(),
        operator,
        reading,
    })
}

/// A thing's name stands for the thing: `repository`, for `repository.full_name`.
fn noun(field: &Field, role: Role, owner: Owner) -> Option<String> {
    let owners = field.owners();
    let own = field.path.steps().last()?;
    let noun = match owners.last().map(|key| key.0.join("_")) {
        Some(thing)
            if owner == Owner::Person
                && owners.len() > 1
                && thing == "user"
                && role == Role::Name =>
        {
            "author".into()
        }
        Some(thing)
            if field
                .name()
                .is("name full_name display_name login username handle slug")
                || owner == Owner::Label =>
        {
            thing
        }
        Some(thing) if owner != Owner::Subject || role == Role::Id => joined(&thing, own),
        _ => own.clone(),
    };
    let is_odd = |c: char| !c.is_ascii_alphanumeric() && c != '_';
    let noun = noun.replace(is_odd, "_").trim_matches('_').to_owned();
    (!noun.is_empty()).then_some(noun)
}

/// In snake case where either is, and otherwise in camel case.
fn joined(first: &str, second: &str) -> String {
    match second.split_at_checked(1) {
        Some((initial, rest)) if !first.contains('_') && !second.contains('_') => {
            format!("{first}{}{rest}", initial.to_uppercase())
        }
        _ => format!("{first}_{second}"),
    }
}

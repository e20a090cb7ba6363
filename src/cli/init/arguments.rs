//! The arguments that a draft offers: what an agent would narrow a subscription by.

use serde_json::{Value, json};

use super::candidate::Candidate;
use super::event_name::EventName;
use super::field::Field;
use super::role::{Owner, Role, bot_value, is_decimal_text, is_instant_text, is_severity};
use crate::catalog::{FieldPath, Kind, Words};

const MAX_ARGUMENTS: usize = 7;

pub struct Argument {
    pub name: String,
    pub description: String,
    pub field: FieldPath,
    /// Its other keys.
    pub settings: Vec<(&'static str, Value)>,
}

pub fn offered(kept: &[Candidate], event: &EventName) -> Vec<Argument> {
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
    while chosen.len() < MAX_ARGUMENTS {
        ranked.sort_by(|(one, _), (other, _)| other.total_cmp(one));
        if ranked.is_empty() {
            break;
        }
        let (_, best) = ranked.remove(0);
        // One way to name a thing is enough, and a second argument of a kind is worth less than a new kind.
        ranked.retain(|(_, other)| {
            let names_the_same = best.role.identifies()
                && other.role.identifies()
                && other.field.owners == best.field.owners;
            best.owner == Owner::Subject || !names_the_same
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

/// By the schema, or a state that the event's name gives away, or in samples one that never varies.
fn is_constant(
    Candidate {
        field, role, owner, ..
    }: &Candidate,
    event: &EventName,
) -> bool {
    let repeats_name = |text: &str| {
        let words = Words::of(text).0;
        !words.is_empty() && words.iter().all(|word| event.words.0.contains(word))
    };
    let never_varies =
        field.seen.len() >= 3 && field.seen.iter().all(|value| *value == field.seen[0]);
    let names_a_thing = role.identifies()
        || *role == Role::Reference
        || !field.owners.is_empty() && *role != Role::State;
    let values = field.shape.values().unwrap_or_default();
    let is_action = |value: &&Value| {
        value
            .as_str()
            .is_some_and(|text| Words::of(text) == event.action)
    };
    values.len() == 1
        || (*owner == Owner::Subject
            && field.name().is("state status")
            && values.iter().any(is_action))
        || field
            .name()
            .is("version api_version schema_version specversion object")
        || field.is_always(repeats_name)
        || (never_varies && !names_a_thing)
}

fn usefulness(candidate: &Candidate) -> Option<f32> {
    let Candidate {
        field, role, owner, ..
    } = candidate;
    let worth = role.worth(field) / 100.0;
    let is_place = field.is_in_a_place();
    let usefulness = match (owner, role) {
        (_, Role::Flag | Role::State | Role::Category) if candidate.is_mentioned => 9.9,
        _ if candidate.tells_of_bots() => 7.9,
        (Owner::Object, Role::Name | Role::Title) => 9.8,
        (_, Role::State) if candidate.is_about_subject && is_severity(field) => 8.5,
        (Owner::Detail, Role::State) if candidate.is_about_subject && field.is_required => 5.5,
        (Owner::Subject, Role::Number | Role::Reference)
            if field.name().is("ref") || field.name().ends_with("branch") =>
        {
            8.6
        }
        (Owner::Context, Role::Name | Role::Number)
            if (is_place && field.name().0.len() == 1) || field.name().is("full_name") =>
        {
            10.0
        }
        (Owner::Person, Role::Name) if candidate.is_of_author() => 9.5,
        (Owner::Label, Role::Name | Role::Title) => 9.0,
        (Owner::Subject, Role::Tags) if field.name().0.len() == 1 => 9.0,
        (Owner::Subject, Role::State) => 8.7,
        (Owner::Subject, Role::Amount)
            if field.name().has("amount total")
                && !field.name().has("due")
                && role.worth(field) > 6.0 =>
        {
            8.2
        }
        (Owner::Subject, Role::Amount) => 8.0,
        (Owner::Context, Role::Amount) if is_place => 8.0,
        (Owner::Context, Role::Amount) => 4.0,
        (Owner::Subject, Role::Reference) if role.worth(field) > 5.0 => 8.0,
        (Owner::Person, Role::Name) if field.owners.len() == 1 => 7.8,
        (Owner::Person, Role::Name) => 7.0,
        (Owner::Subject, Role::Category)
            if field
                .name()
                .is("currency currency_code type kind category environment") =>
        {
            7.0
        }
        (Owner::Subject, Role::Number | Role::Name) => 6.0,
        (Owner::Subject, Role::Reference)
        | (Owner::Context, Role::Name | Role::Number | Role::State) => 5.0,
        (Owner::Subject, Role::Category | Role::Quantity | Role::Title | Role::Tags) => 4.0,
        (Owner::Context | Owner::Person | Owner::Object, Role::Id)
        | (Owner::Subject, Role::Other | Role::Flag) => 3.5,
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

fn argument(candidate: &Candidate) -> Option<Argument> {
    let Candidate {
        field, role, owner, ..
    } = candidate;
    let noun = noun(field, *role, *owner)?;
    let is_ordered = match role {
        Role::Amount | Role::Quantity => true,
        Role::State => field.is(Kind::Number) && field.name().ends_with("priority severity level"),
        _ => false,
    };
    let by = |operator: &str| ("match", json!(operator));
    let any_case = ("ignore_case", json!(true));
    let is_free_text = field.is(Kind::String) && field.shape.values().is_none();
    let (name, relation, settings) = match role {
        _ if candidate.tells_of_bots() => (
            "excludeBots".into(),
            "is not a bot's",
            vec![
                ("when", json!(true)),
                ("value", bot_value(field)?),
                ("negate", json!(true)),
            ],
        ),
        _ if field.is_list && is_free_text => {
            (noun, "include this", vec![by("contains"), any_case])
        }
        _ if field.is_list => (noun, "include this", vec![by("contains")]),
        _ if is_ordered => {
            let reading = is_decimal_text(field).then(|| ("as", json!("decimal")));
            let settings = [by("gte")].into_iter().chain(reading);
            (joined("min", &noun), "is at least this", settings.collect())
        }
        Role::Time => (
            joined(&noun, "after"),
            "is after this time",
            vec![by("gt"), ("as", json!("time"))],
        ),
        Role::Title | Role::Text if *owner != Owner::Object => (
            joined(&noun, "includes"),
            "includes this text",
            vec![by("includes"), any_case],
        ),
        Role::State if !field.is(Kind::Boolean) => (noun, "is one of these", vec![by("in")]),
        Role::Name | Role::Title if is_free_text => (noun, "is this", vec![any_case]),
        _ => (noun, "is this", Vec::new()),
    };
    Some(Argument {
        name,
        description: format!("Only if {} {relation}.", field.path),
        field: field.path.clone(),
        settings,
    })
}

/// A thing's name stands for the thing: `repository`, for `repository.full_name`.
fn noun(field: &Field, role: Role, owner: Owner) -> Option<String> {
    let owners = &field.owners;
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
                || owner == Owner::Label
                || (owner == Owner::Object && role == Role::Title) =>
        {
            thing
        }
        Some(_) if is_severity(field) => own.clone(),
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

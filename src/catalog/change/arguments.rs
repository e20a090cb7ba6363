//! What a change of arguments does to those who pass them, and to those who leave them out.

use serde_json::Value;

use super::Risks;
use super::values::allows_all;
use crate::catalog::argument::{Argument, Effect};
use crate::catalog::declaration::Operator;
use crate::catalog::scale::Scale;
use crate::catalog::{EventType, FieldPath};

/// `is_kept` says whether any of a field is in the new payloads.
pub(super) fn compare(
    old: &EventType,
    new: &EventType,
    is_kept: impl Fn(&FieldPath) -> bool,
    risks: &mut Risks,
) {
    for was in &old.arguments {
        let is = named(new, &was.name);
        let about = |risk| format!("the argument {} {risk}", was.name);
        risks.ends.extend(refusal(was, is).map(about));
        let exposure = match &was.effect {
            Effect::Omit(fields) => {
                let kept = Vec::from_iter(fields.iter().filter(|field| is_kept(field)));
                lost_omit(&kept, was, is)
            }
            _ => lost_limit(was, is),
        };
        risks.exposes.extend(exposure.map(about));
    }
    for is in new.arguments.iter().filter(|is| is.required) {
        if !named(old, &is.name).is_some_and(|was| was.required) {
            let risk = format!("the argument {} is now required", is.name);
            risks.ends.push(risk);
        }
    }
}

fn named<'a>(event_type: &'a EventType, name: &str) -> Option<&'a Argument> {
    event_type.arguments.iter().find(|one| &*one.name == name)
}

fn refusal(was: &Argument, is: Option<&Argument>) -> Option<String> {
    let Some(is) = is else {
        return Some("was removed".into());
    };
    let takes_all = allows_all(&is.schema, &was.schema) && reads_all(is, was);
    (!takes_all).then(|| "may refuse values that it took".into())
}

/// Beyond its schema, an argument refuses a value that it cannot split, rank or read as a glob.
fn reads_all(is: &Argument, was: &Argument) -> bool {
    let parts = |argument: &Argument| match &argument.effect {
        Effect::Split { fields, separator } => Some((fields.len(), separator.clone())),
        _ => None,
    };
    let is_glob = |argument: &Argument| argument.comparison.operator == Operator::Glob;
    match (&is.effect, &is.comparison.scale, &was.comparison.scale) {
        (Effect::Split { .. }, ..) => parts(is) == parts(was),
        (Effect::Filter(_), Some(Scale::Enum(are)), Some(Scale::Enum(were))) => {
            were.iter().all(|value| are.contains(value))
        }
        (Effect::Filter(_), Some(scale), other) => other.as_ref() == Some(scale),
        (Effect::Filter(_), None, _) => !is_glob(is) || is_glob(was),
        _ => true,
    }
}

fn lost_omit(fields: &[&FieldPath], was: &Argument, is: Option<&Argument>) -> Option<String> {
    let still = match is.map(|is| &is.effect) {
        Some(Effect::Omit(still)) => &still[..],
        _ => &[],
    };
    let lost = fields
        .iter()
        .filter(|field| !still.iter().any(|one| one.covers(field)));
    match Vec::from_iter(lost.map(ToString::to_string)).join(", ") {
        _ if fields.is_empty() => None,
        lost if lost.is_empty() => lost_default(was, is?).or_else(|| more_values(was, is?)),
        lost => Some(format!("no longer omits {lost}")),
    }
}

/// An argument that every subscriber has limits what they get, and a hook may decide by it.
fn lost_limit(was: &Argument, is: Option<&Argument>) -> Option<String> {
    if !was.required && acting_default(was).is_none() {
        return None;
    }
    let Some(is) = is else {
        return Some("no longer limits what subscribers get".into());
    };
    let tests_alike = (&was.effect, &was.comparison, was.is_negated)
        == (&is.effect, &is.comparison, is.is_negated);
    if !tests_alike {
        return Some("tests something else".into());
    }
    if was.required && !is.required {
        return Some("is no longer required".into());
    }
    lost_default(was, is).or_else(|| more_values(was, is))
}

fn lost_default(was: &Argument, is: &Argument) -> Option<String> {
    let default = acting_default(was)?;
    (acting_default(is) != Some(default)).then(|| format!("no longer defaults to {default}"))
}

fn more_values(was: &Argument, is: &Argument) -> Option<String> {
    let is_always_given = was.required || acting_default(was).is_some();
    (is_always_given && !allows_all(&was.schema, &is.schema))
        .then(|| "takes values that it refused".into())
}

/// A default that turns its switch off limits nothing.
fn acting_default(argument: &Argument) -> Option<&Value> {
    let default = argument.schema.get("default")?;
    match &argument.effect {
        Effect::Switch { when, .. } => (default == when).then_some(default),
        Effect::Omit(_) => (*default == true).then_some(default),
        Effect::Filter(_) | Effect::Split { .. } => Some(default),
    }
}

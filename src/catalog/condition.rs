//! What an argument or an audience asks of an event.

use std::fmt;
use std::iter::once;
use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Equality, FieldPath, Narrowing, Test};
use crate::protocol::Event;

/// It holds where any of its tests passes. Nearly always there is just one.
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    first: (FieldPath, Test),
    alternatives: Box<[(FieldPath, Test)]>,
    /// It holds where none passes.
    pub is_negated: bool,
    pub origin: Origin,
}

/// What asked for a condition.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Argument(Arc<str>),
    Audience,
}

impl Condition {
    /// `None` for no tests.
    pub fn any_of(
        tests: impl IntoIterator<Item = (FieldPath, Test)>,
        origin: Origin,
    ) -> Option<Self> {
        let mut tests = tests.into_iter();
        Some(Self {
            first: tests.next()?,
            alternatives: tests.collect(),
            is_negated: false,
            origin,
        })
    }

    /// Where it holds, each of these is true of its `fields`.
    pub fn narrowings(&self) -> Vec<Narrowing<'_>> {
        let (_, test) = &self.first;
        match self.is_negated {
            _ if self.alternatives.iter().any(|(_, other)| other != test) => Vec::new(),
            true => Vec::from_iter(test.narrowing_of_negation()),
            false => test.narrowings(),
        }
    }

    /// Where it holds, one of these does. `None` if it has a test of another kind.
    pub fn equalities(&self) -> Option<Vec<Equality<'_>>> {
        let each = self
            .tests()
            .map(|(field, test)| Some((field, test.one_of()?)));
        each.map(|one| one.filter(|_| !self.is_negated)).collect()
    }

    /// Its equalities and narrowings are then about the folded fields. Only an argument can, and all its tests are alike.
    pub fn ignores_case(&self) -> bool {
        matches!(self.first.1, Test::IgnoringCase(_))
    }

    pub fn fields(&self) -> impl Iterator<Item = &FieldPath> {
        self.tests().map(|(field, _)| field)
    }

    /// The first few values that it tests in the event, as JSON.
    pub fn found_in(&self, event: &Event, most: usize) -> Vec<String> {
        let mut values = Vec::new();
        self.fields().any(|field| {
            field.any(event, |value| {
                values.push(value.to_string());
                values.len() == most
            })
        });
        values
    }

    pub fn holds(&self, event: &Event) -> bool {
        self.tests().any(|(field, test)| passes(field, test, event)) != self.is_negated
    }

    /// Whether the event has each field that it tests.
    pub fn can_judge(&self, event: &Event) -> bool {
        self.fields().all(|field| field.any(event, |_| true))
    }

    /// The same test, as a filter on an envelope's payload. `None` where Outpost has no such test.
    pub fn to_filter(&self) -> Option<Value> {
        if self.is_negated {
            return None;
        }
        let each = self.tests().map(|(field, test)| filter_of(field, test));
        let mut each: Vec<_> = each.collect::<Option<_>>()?;
        match each.len() {
            1 => each.pop(),
            _ => Some(json!({ "$or": each })),
        }
    }

    fn tests(&self) -> impl Iterator<Item = &(FieldPath, Test)> {
        once(&self.first).chain(&self.alternatives)
    }
}

fn filter_of(field: &FieldPath, test: &Test) -> Option<Value> {
    let mut steps = field.steps().iter().rev();
    // Outpost would read a key that starts with `$` as an operator.
    let in_payload = steps.try_fold(test.to_operator()?, |inner, step| {
        (!step.starts_with('$')).then(|| json!({ step: inner }))
    })?;
    Some(json!({ "data": { "data": in_payload } }))
}

fn passes(field: &FieldPath, test: &Test, event: &Event) -> bool {
    match test {
        Test::IgnoringCase(test) => return field.folded(event).iter().any(|one| test.passes(one)),
        Test::AnyOf(tests)
            if matches!(tests.first(), Some(Test::IgnoringCase(_) | Test::Ranked(_))) =>
        {
            return tests.iter().any(|test| passes(field, test, event));
        }
        Test::Ranked(ranked) if !field.any(event, |value| test.needs_digits_of(value)) => {
            if let Some(ranks) = field.ranks(&ranked.scale, event) {
                return ranked.passes_any(ranks);
            }
        }
        _ => {}
    }
    let mut needs_digits = false;
    let passes = field.any(event, |value| {
        needs_digits = test.needs_digits_of(value);
        needs_digits || test.passes(value)
    });
    if needs_digits {
        return field.any_as_written(&event.data, &mut |raw| test.passes(&numbers_as_text(raw)));
    }
    passes
}

/// As a string, a number keeps every digit.
fn numbers_as_text(json: &RawValue) -> Value {
    if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json.get()) {
        return items.into_iter().map(numbers_as_text).collect();
    }
    match serde_json::from_str(json.get()).unwrap_or_default() {
        Value::Number(_) => json.get().into(),
        other => other,
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tests = Vec::from_iter(self.tests());
        let alike = tests.chunk_by(|one, next| one.1 == next.1).map(|run| {
            let fields = Vec::from_iter(run.iter().map(|(field, _)| field.to_string()));
            format!("{} {}", fields.join(" or "), run[0].1)
        });
        let words = Vec::from_iter(alike).join(" or ");
        match self.is_negated {
            true => write!(f, "not ({words})"),
            false => f.write_str(&words),
        }
    }
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Audience => f.write_str("the audience rule"),
            Self::Argument(name) => write!(f, "the argument {name}"),
        }
    }
}

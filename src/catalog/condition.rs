//! What an argument or an audience asks of an event.

use std::fmt;
use std::iter::once;
use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{FieldPath, Scalar, Test};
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

/// What a field must be for a condition to hold. An index finds candidates by it, so it may be wider than the test.
pub enum Narrowing<'a> {
    /// It is one of these, or an array that holds one.
    OneOf(&'a [Scalar]),
    AtLeast(&'a Scalar),
    AtMost(&'a Scalar),
    /// It is a string that starts so, or an array that holds one.
    Prefix(&'a str),
    Suffix(&'a str),
}

/// The field is one of these values, or an array that holds one.
pub type Equality<'a> = (&'a FieldPath, &'a [Scalar]);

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

    /// `None` where no index of one field can help.
    pub fn narrowing(&self) -> Option<(&FieldPath, Narrowing<'_>)> {
        let (field, test) = &self.first;
        let is_plain = !self.is_negated && self.alternatives.is_empty();
        Some((field, narrowing_of(test).filter(|_| is_plain)?))
    }

    /// Where it holds, one of these does. `None` if it has a test of another kind.
    pub fn equalities(&self) -> Option<Vec<Equality<'_>>> {
        let each = self.tests().map(|(field, test)| match narrowing_of(test)? {
            Narrowing::OneOf(values) if !self.is_negated => Some((field, values)),
            _ => None,
        });
        each.collect()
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

fn narrowing_of(test: &Test) -> Option<Narrowing<'_>> {
    Some(match test {
        Test::AnyItem(test) => narrowing_of(test)?,
        Test::Equals(value) | Test::Contains(value) => {
            Narrowing::OneOf(std::slice::from_ref(value))
        }
        Test::OneOf(values) => Narrowing::OneOf(values),
        Test::Claimed(claimed) => Narrowing::OneOf(claimed.spellings()),
        Test::Above(bound) | Test::AtLeast(bound) => Narrowing::AtLeast(bound),
        Test::Below(bound) | Test::AtMost(bound) => Narrowing::AtMost(bound),
        Test::StartsWith(start) => Narrowing::Prefix(start),
        Test::EndsWith(end) => Narrowing::Suffix(end),
        _ => return None,
    })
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

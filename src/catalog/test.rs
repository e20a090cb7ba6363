//! One test of one value. Some can also be rendered for Outpost, and the two must agree.

use std::cmp::Ordering;
use std::fmt;

use serde_json::{Value, json};

use super::claimed::Claimed;
use super::converted::{Ranks, fold_case};
use super::declaration::Operator;
use super::glob::Glob;
use super::scale::{Rank, Scale};
use super::{Scalar, Values};

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    Equals(Scalar),
    OneOf(Values),
    Claimed(Box<Claimed>),
    Above(Scalar),
    AtLeast(Scalar),
    Below(Scalar),
    AtMost(Scalar),
    StartsWith(Box<str>),
    EndsWith(Box<str>),
    /// On a string Outpost would look for a substring, so the catalog allows this only on arrays.
    Contains(Scalar),
    Includes(Box<str>),
    Glob(Box<Glob>),
    Ranked(Box<Ranked>),
    /// Of the value, or of any item if it is an array.
    AnyItem(Box<Test>),
    /// The inner test's text is folded already.
    IgnoringCase(Box<Test>),
    AnyOf(Box<[Test]>),
}

/// A comparison on a scale.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranked {
    pub scale: Scale,
    pub operator: Operator,
    pub ranks: Box<[Rank]>,
    pub written: Value,
}

impl Test {
    /// Passes what equals any of a claim's values.
    pub(super) fn sharing(values: Box<[Scalar]>) -> Self {
        match (Claimed::of(&values), &*values) {
            (Some(claimed), _) => Self::Claimed(claimed.into()),
            (None, [one]) => Self::Equals(one.clone()),
            (None, _) => Self::OneOf(values.into_iter().collect()),
        }
    }

    pub(super) fn passes(&self, value: &Value) -> bool {
        let ordered =
            |bound: &Scalar, fits: fn(Ordering) -> bool| bound.order_of(value).is_some_and(fits);
        match self {
            Self::Equals(wanted) => wanted.equals(value),
            Self::OneOf(wanted) => wanted.iter().any(|one| one.equals(value)),
            Self::Claimed(claimed) => claimed.passes(value),
            Self::Above(bound) => ordered(bound, Ordering::is_gt),
            Self::AtLeast(bound) => ordered(bound, Ordering::is_ge),
            Self::Below(bound) => ordered(bound, Ordering::is_lt),
            Self::AtMost(bound) => ordered(bound, Ordering::is_le),
            Self::StartsWith(start) => value
                .as_str()
                .is_some_and(|text| text.starts_with(&**start)),
            Self::EndsWith(end) => value.as_str().is_some_and(|text| text.ends_with(&**end)),
            Self::Contains(wanted) => value
                .as_array()
                .is_some_and(|items| items.iter().any(|item| wanted.equals(item))),
            Self::Includes(part) => value.as_str().is_some_and(|text| text.contains(&**part)),
            Self::Glob(glob) => value.as_str().is_some_and(|text| glob.matches(text)),
            Self::Ranked(ranked) => ranked.passes(value),
            Self::AnyItem(test) => match value {
                Value::Array(items) => items.iter().any(|item| test.passes(item)),
                _ => test.passes(value),
            },
            Self::IgnoringCase(test) => test.passes(&fold_case(value)),
            Self::AnyOf(tests) => tests.iter().any(|test| test.passes(value)),
        }
    }

    /// `None` where Outpost has no test that is exactly equal.
    pub(super) fn to_operator(&self) -> Option<Value> {
        Some(match self {
            Self::Equals(value) => json!({ "$eq": value }),
            Self::OneOf(values) => json!({ "$in": values }),
            Self::Claimed(claimed) => json!({ "$in": claimed.exact_spellings()? }),
            Self::Above(bound) => json!({ "$gt": bound }),
            Self::AtLeast(bound) => json!({ "$gte": bound }),
            Self::Below(bound) => json!({ "$lt": bound }),
            Self::AtMost(bound) => json!({ "$lte": bound }),
            Self::StartsWith(start) => json!({ "$startsWith": start }),
            Self::EndsWith(end) => json!({ "$endsWith": end }),
            Self::Contains(value) => json!({ "$in": value }),
            // Outpost takes a bare value for the field itself, or for any of its items.
            Self::AnyItem(test) => match &**test {
                Self::Equals(value) => json!(value),
                Self::OneOf(values) => json!({ "$or": values }),
                Self::Claimed(claimed) => json!({ "$or": claimed.exact_spellings()? }),
                _ => return None,
            },
            _ => return None,
        })
    }

    /// Whether the digits that a float64 drops from this value could change the answer.
    pub(super) fn needs_digits_of(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Ranked(ranked), _) => ranked.needs_digits_of(value),
            (Self::Claimed(claimed), _) => claimed.needs_digits_of(value),
            (Self::AnyItem(test), Value::Array(items)) => {
                items.iter().any(|item| test.needs_digits_of(item))
            }
            (Self::AnyItem(test), _) => test.needs_digits_of(value),
            (Self::AnyOf(tests), _) => tests.iter().any(|test| test.needs_digits_of(value)),
            _ => false,
        }
    }
}

impl Ranked {
    fn needs_digits_of(&self, value: &Value) -> bool {
        let is_tie = |operand: &Value| {
            operand.as_f64().or_else(|| operand.as_str()?.parse().ok()) == value.as_f64()
        };
        let is_tied = || match &self.written {
            Value::Array(operands) => operands.iter().any(is_tie),
            operand => is_tie(operand),
        };
        self.scale == Scale::Decimal && value.is_f64() && is_tied()
    }

    fn passes(&self, value: &Value) -> bool {
        let passes = |value| self.scale.rank(value).is_some_and(|rank| self.takes(&rank));
        match self.operator {
            Operator::Contains => value
                .as_array()
                .is_some_and(|items| items.iter().any(passes)),
            _ => passes(value),
        }
    }

    /// As `passes`, for a field that is parsed already.
    pub(super) fn passes_any(&self, ranks: &Ranks) -> bool {
        let ranks = match self.operator {
            Operator::Contains => &ranks.of_items,
            _ => &ranks.of_values,
        };
        ranks.iter().any(|rank| self.takes(rank))
    }

    fn takes(&self, rank: &Rank) -> bool {
        let fits = match self.operator {
            Operator::Gt => Ordering::is_gt,
            Operator::Gte => Ordering::is_ge,
            Operator::Lt => Ordering::is_lt,
            Operator::Lte => Ordering::is_le,
            _ => Ordering::is_eq,
        };
        self.ranks.iter().any(|bound| fits(rank.cmp(bound)))
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (operator, operand) = match self {
            Self::Equals(value) => (Operator::Eq, json!(value)),
            Self::OneOf(values) => (Operator::In, json!(values)),
            Self::Claimed(claimed) => match claimed.values() {
                [one] => (Operator::Eq, json!(one)),
                values => (Operator::In, json!(values)),
            },
            Self::Above(bound) => (Operator::Gt, json!(bound)),
            Self::AtLeast(bound) => (Operator::Gte, json!(bound)),
            Self::Below(bound) => (Operator::Lt, json!(bound)),
            Self::AtMost(bound) => (Operator::Lte, json!(bound)),
            Self::StartsWith(start) => (Operator::Prefix, json!(start)),
            Self::EndsWith(end) => (Operator::Suffix, json!(end)),
            Self::Contains(value) => (Operator::Contains, json!(value)),
            Self::Includes(part) => (Operator::Includes, json!(part)),
            Self::Glob(glob) => (Operator::Glob, json!(glob.source)),
            Self::Ranked(ranked) => {
                let (relation, scale) = (ranked.operator.in_words(), ranked.scale.name());
                return write!(f, "{relation} {} as {scale}", ranked.written);
            }
            Self::AnyItem(test) => return test.fmt(f),
            Self::IgnoringCase(test) => return write!(f, "{test}, ignoring case"),
            Self::AnyOf(tests) if tests.is_empty() => {
                return f.write_str("matches a claim that the subscriber lacks");
            }
            Self::AnyOf(tests) => {
                return f
                    .write_str(&Vec::from_iter(tests.iter().map(Self::to_string)).join(" or "));
            }
        };
        write!(f, "{} {operand}", operator.in_words())
    }
}

//! What a field must be for a condition to hold. An index finds candidates by it, so it may be wider than the test.
//!
//! Where the condition ignores case, all of this is about the folded field.

use super::{FieldPath, Scalar, Test, Values};

/// The field is one of these values, or an array that holds one.
pub type Equality<'a> = (&'a FieldPath, OneOf<'a>);

#[derive(Clone, Copy)]
pub enum OneOf<'a> {
    Single(&'a Scalar),
    List(&'a Values),
}

/// But for the last two, an array counts by any of its items.
pub enum Narrowing<'a> {
    AtLeast(&'a Scalar),
    AtMost(&'a Scalar),
    Prefix(&'a str),
    Suffix(&'a str),
    /// It is a text that includes one of these.
    Infix(Vec<&'a str>),
    /// It is none of these. An array never equals one.
    NoneOf(&'a [Scalar]),
    /// It is no array that holds this.
    Lacks(&'a Scalar),
}

impl std::ops::Deref for OneOf<'_> {
    type Target = [Scalar];

    fn deref(&self) -> &[Scalar] {
        match self {
            Self::Single(value) => std::slice::from_ref(value),
            Self::List(values) => values,
        }
    }
}

impl Test {
    pub(super) fn one_of(&self) -> Option<OneOf<'_>> {
        match self {
            Self::AnyItem(test) | Self::IgnoringCase(test) => test.one_of(),
            Self::Equals(value) | Self::Contains(value) => Some(OneOf::Single(value)),
            Self::OneOf(values) => Some(OneOf::List(values)),
            Self::Claimed(claimed) => Some(OneOf::List(claimed.spellings())),
            _ => None,
        }
    }

    /// Each is true of what passes.
    pub(super) fn narrowings(&self) -> Vec<Narrowing<'_>> {
        vec![match self {
            Self::AnyItem(test) | Self::IgnoringCase(test) => return test.narrowings(),
            Self::Glob(glob) => return glob.narrowings(),
            Self::Above(bound) | Self::AtLeast(bound) => Narrowing::AtLeast(bound),
            Self::Below(bound) | Self::AtMost(bound) => Narrowing::AtMost(bound),
            Self::StartsWith(start) => Narrowing::Prefix(start),
            Self::EndsWith(end) => Narrowing::Suffix(end),
            Self::Includes(part) => Narrowing::Infix(vec![part]),
            _ => return Vec::new(),
        }]
    }

    /// It is true of what fails. An index leaves out by these values, so each of them must be sure to pass.
    pub(super) fn narrowing_of_negation(&self) -> Option<Narrowing<'_>> {
        match self {
            Self::IgnoringCase(test) => test.narrowing_of_negation(),
            Self::Equals(value) => Some(Narrowing::NoneOf(std::slice::from_ref(value))),
            Self::OneOf(values) => Some(Narrowing::NoneOf(values)),
            Self::Contains(value) => Some(Narrowing::Lacks(value)),
            _ => None,
        }
    }
}

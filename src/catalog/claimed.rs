//! Equality with a claim's values. Tokens and payloads disagree on whether an id is a number or a text,
//! so an integer equals its plain decimal text.

use serde_json::Value;

use super::{Scalar, Values};
use crate::protocol::limits;

/// A claim's values, of which at least one is an integer.
#[derive(Clone, Debug, PartialEq)]
pub struct Claimed {
    /// The values as the claim has them, and then the other spelling of each integer.
    spellings: Values,
    values: usize,
}

impl Claimed {
    /// `None` where none is an integer, and plain equality will do.
    pub fn of(values: &[Scalar]) -> Option<Self> {
        let has_integer = values.iter().any(|value| value.digits().is_some());
        let respelled = values.iter().filter_map(Scalar::respelled);
        has_integer.then(|| Self {
            spellings: values.iter().cloned().chain(respelled).collect(),
            values: values.len(),
        })
    }

    pub fn values(&self) -> &[Scalar] {
        &self.spellings[..self.values]
    }

    /// Past 2^53 a number here equals its neighbours, so these can only narrow a search.
    pub fn spellings(&self) -> &Values {
        &self.spellings
    }

    /// The spellings, if a matcher that reads numbers as float64s tells them all from their neighbours.
    pub fn exact_spellings(&self) -> Option<&[Scalar]> {
        let is_large = |one: &Scalar| matches!(one, Scalar::Number(number) if is_large(number));
        (!self.spellings.iter().any(is_large)).then_some(&*self.spellings)
    }

    pub fn passes(&self, value: &Value) -> bool {
        match value {
            Value::Number(number) if is_large(number) => {
                !number.is_f64() && self.passes(&number.to_string().into())
            }
            _ => self.spellings.iter().any(|one| one.equals(value)),
        }
    }

    /// Whether it is too long for 64 bits, and near enough to one of these that its digits decide.
    pub fn needs_digits_of(&self, value: &Value) -> bool {
        let has_lost_digits = |number: &serde_json::Number| number.is_f64() && is_large(number);
        value.as_number().is_some_and(has_lost_digits)
            && self.spellings.iter().any(|one| one.equals(value))
    }
}

/// A float64 of this size stands for several integers.
pub fn is_large(number: &serde_json::Number) -> bool {
    let size = number.as_f64().map(f64::abs);
    size.is_none_or(|size| size >= limits::EXACT_INTEGER as f64)
}

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use serde::Serialize;
use serde_json::{Number, Value};

use super::claimed::is_large;

/// The only values that reach a filter from a caller, so none can carry an operator.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Scalar {
    Null,
    Bool(bool),
    Number(Number),
    Text(Box<str>),
}

impl Scalar {
    pub fn new(value: &Value) -> Option<Self> {
        match value {
            Value::Null => Some(Self::Null),
            Value::Bool(flag) => Some(Self::Bool(*flag)),
            Value::Number(number) => Some(Self::Number(number.clone())),
            Value::String(text) => Some(Self::Text(text.as_str().into())),
            Value::Array(_) | Value::Object(_) => None,
        }
    }

    pub(super) fn equals(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Null, Value::Null) => true,
            (Self::Bool(wanted), Value::Bool(flag)) => wanted == flag,
            _ => self.order_of(value).is_some_and(Ordering::is_eq),
        }
    }

    /// Its plain decimal text, if it is an integer or such a text: "42" for 42 and "42", and none for "042".
    pub(super) fn digits(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Number(number) if !number.is_f64() => Some(number.to_string().into()),
            Self::Number(number) => {
                let float = number.as_f64().filter(|float| float.fract() == 0.0)?;
                (!is_large(number)).then(|| (float as i64).to_string().into())
            }
            Self::Text(text) => {
                let digits = text.strip_prefix('-').unwrap_or(text);
                let is_plain = digits.starts_with(|first| first != '0') || &**text == "0";
                (is_plain && digits.bytes().all(|byte| byte.is_ascii_digit()))
                    .then_some(Cow::Borrowed(text))
            }
            Self::Null | Self::Bool(_) => None,
        }
    }

    /// Values that are equal as claims have one spelling.
    pub fn spelling(&self) -> String {
        match (self.digits(), self) {
            (Some(digits), _) => digits.into_owned(),
            (None, Self::Text(text)) => text.to_string(),
            (None, other) => serde_json::json!(other).to_string(),
        }
    }

    /// An integer as its text, or that text as an integer.
    pub(super) fn respelled(&self) -> Option<Self> {
        let digits = self.digits()?;
        match self {
            Self::Text(_) => digits.parse().ok().map(Self::Number),
            _ => Some(Self::Text(digits.into())),
        }
    }

    /// How `value` compares with this. As in Outpost, numbers are float64s and strings go by bytes.
    pub(super) fn order_of(&self, value: &Value) -> Option<Ordering> {
        match (value, self) {
            (Value::Number(number), Self::Number(bound)) => {
                number.as_f64()?.partial_cmp(&bound.as_f64()?)
            }
            (Value::String(text), Self::Text(bound)) => Some(text.as_str().cmp(bound)),
            _ => None,
        }
    }
}

/// Values that a test takes for equal hash alike: 1 and 1.0, 0 and -0.0.
impl Hash for Scalar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Null => {}
            Self::Bool(flag) => flag.hash(state),
            Self::Number(number) => number
                .as_f64()
                .map(|float| (float + 0.0).to_bits())
                .hash(state),
            Self::Text(text) => text.hash(state),
        }
    }
}

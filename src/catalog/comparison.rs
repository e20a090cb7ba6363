//! From an argument's `match`, `as` and `ignore_case`, and a value, to a test.

use serde_json::Value;

use super::converted::fold_case;
use super::declaration::Operator;
use super::glob::{self, Glob};
use super::scale::Scale;
use super::test::Ranked;
use super::{Scalar, Test};

#[derive(Debug, PartialEq)]
pub struct Comparison {
    pub operator: Operator,
    pub scale: Option<Scale>,
    pub ignores_case: bool,
    /// The schema lets the field be an array of strings.
    pub in_array: bool,
}

impl Comparison {
    /// The error says what the value must be.
    pub fn with(&self, value: &Value) -> Result<Test, String> {
        if let Some(scale) = &self.scale {
            return self.on_scale(scale, value);
        }
        let test = match self.ignores_case {
            true => self.plain(&fold_case(value)),
            false => self.plain(value),
        };
        let mut test = test.ok_or_else(|| match self.operator {
            Operator::Glob if value.is_string() => {
                format!("must be at most {} characters", glob::MAX_CHARS)
            }
            _ => "has a type that this filter cannot take".into(),
        })?;
        if self.in_array {
            test = Test::AnyItem(test.into());
        }
        if self.ignores_case {
            test = Test::IgnoringCase(test.into());
        }
        Ok(test)
    }

    /// Passes what would pass with any of a claim's values, and so nothing where there is none.
    pub fn with_any(&self, values: &[Scalar]) -> Test {
        let with_one = |value: &Scalar| {
            let value = serde_json::json!(value);
            match self.operator {
                Operator::In => self.with(&Value::Array(vec![value])).ok(),
                _ => self.with(&value).ok(),
            }
        };
        let is_equality = matches!(
            self.operator,
            Operator::Eq | Operator::In | Operator::Contains
        );
        let (integers, others): (Vec<_>, Vec<_>) = (values.iter().cloned())
            .partition(|value| is_equality && self.scale.is_none() && value.digits().is_some());
        // As text, "10" would come before "9".
        let orders_text =
            |other: &Scalar| self.operator.is_order() && matches!(other, Scalar::Text(_));
        let respelled = others.iter().filter_map(Scalar::respelled);
        let respelled = Vec::from_iter(respelled.filter(|other| !orders_text(other)));
        let mut tests = Vec::new();
        if matches!(self.operator, Operator::Eq | Operator::In)
            && self.scale.is_none()
            && others.len() > 1
        {
            // As one list, which an index can file and subscriptions can share.
            let as_list = Self {
                operator: Operator::In,
                scale: None,
                ignores_case: self.ignores_case,
                in_array: self.in_array,
            };
            tests.extend(as_list.with(&serde_json::json!(others)));
        } else {
            tests.extend(others.iter().chain(&respelled).filter_map(with_one));
        }
        if !integers.is_empty() {
            let test = Test::sharing(integers.into());
            tests.push(match self.operator {
                Operator::Contains => Test::AnyItem(test.into()),
                _ => test,
            });
        }
        match tests.len() {
            1 => tests.remove(0),
            _ => Test::AnyOf(tests.into()),
        }
    }

    fn on_scale(&self, scale: &Scale, value: &Value) -> Result<Test, String> {
        let operands = match (self.operator, value) {
            (Operator::In, Value::Array(values)) => values,
            _ => std::slice::from_ref(value),
        };
        let ranks = operands.iter().map(|operand| scale.rank(operand));
        Ok(Test::Ranked(Box::new(Ranked {
            ranks: ranks
                .collect::<Option<_>>()
                .ok_or_else(|| scale.expects())?,
            scale: scale.clone(),
            operator: self.operator,
            written: value.clone(),
        })))
    }

    fn plain(&self, value: &Value) -> Option<Test> {
        let scalar = || Scalar::new(value);
        let bound = || scalar().filter(|_| value.is_number() || value.is_string());
        Some(match self.operator {
            Operator::Eq => Test::Equals(scalar()?),
            Operator::In => Test::OneOf(
                value
                    .as_array()?
                    .iter()
                    .map(Scalar::new)
                    .collect::<Option<_>>()?,
            ),
            Operator::Gt => Test::Above(bound()?),
            Operator::Gte => Test::AtLeast(bound()?),
            Operator::Lt => Test::Below(bound()?),
            Operator::Lte => Test::AtMost(bound()?),
            Operator::Prefix => Test::StartsWith(value.as_str()?.into()),
            Operator::Suffix => Test::EndsWith(value.as_str()?.into()),
            Operator::Contains => Test::Contains(scalar()?),
            Operator::Includes => Test::Includes(value.as_str()?.into()),
            Operator::Glob => Test::Glob(Glob::new(value.as_str()?)?.into()),
        })
    }
}

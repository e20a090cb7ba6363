//! What `as` compares by: exact decimals, instants, or places in an enum.

use std::sync::Arc;

use chrono::{DateTime, NaiveDate, NaiveTime, Utc};
use serde_json::Value;

use super::decimal::Decimal;
use crate::clock::{parse_time, parse_unix_time};

/// Text such as `2026` or `20261225` does not mean a day in 1970.
const DIGITS_OF_A_DATE: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub enum Scale {
    Decimal,
    Time,
    /// From the lowest.
    Enum(Arc<[Value]>),
}

/// A value's place on a scale.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Decimal(Decimal),
    Time(DateTime<Utc>),
    Place(usize),
}

impl Scale {
    pub fn rank(&self, value: &Value) -> Option<Rank> {
        match (self, value) {
            (Self::Decimal, Value::String(text)) => Decimal::parse(text).map(Rank::Decimal),
            (Self::Decimal, Value::Number(number)) => {
                Decimal::parse(&number.to_string()).map(Rank::Decimal)
            }
            (Self::Time, Value::String(text)) => {
                let day = || {
                    Some(
                        text.parse::<NaiveDate>()
                            .ok()?
                            .and_time(NaiveTime::MIN)
                            .and_utc(),
                    )
                };
                (parse_time(text).or_else(day))
                    .or_else(|| parse_unix_time(text).filter(|_| text.len() > DIGITS_OF_A_DATE))
                    .map(Rank::Time)
            }
            (Self::Time, Value::Number(number)) => {
                parse_unix_time(&number.to_string()).map(Rank::Time)
            }
            (Self::Enum(order), _) => order.iter().position(|one| one == value).map(Rank::Place),
            _ => None,
        }
    }

    /// What a value must be to have a rank.
    pub fn expects(&self) -> String {
        match self {
            Self::Decimal => "must be a decimal, such as 9.50".into(),
            Self::Time => "must be a time with its zone, such as 2026-12-25T09:30:00Z".into(),
            Self::Enum(order) => format!("must be one of {}", Value::from(order.to_vec())),
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Decimal => "decimal",
            Self::Time => "time",
            Self::Enum(_) => "enum",
        }
    }
}

//! Between Rust values and the three column types that both databases have.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use url::Url;

use super::{Result, StoreError};
use crate::clock::Timestamp;
use crate::protocol::ids::Life;
use crate::protocol::{Nonce, Position, Tenant, TraceParent};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Datum {
    Null,
    Integer(i64),
    Text(String),
    Blob(Vec<u8>),
}

/// One row, read from left to right.
pub struct Row(std::vec::IntoIter<Datum>);

/// A column that holds JSON.
pub struct Json<T>(pub T);

/// The same, but NULL for the type's default.
pub struct JsonOrNull<T>(pub T);

/// A column that holds the name of an enum's variant, or NULL for `None`.
pub struct Word<T>(pub T);

pub trait FromRow: Sized {
    fn from_row(row: &mut Row) -> Result<Self>;

    /// How many columns it takes.
    fn width() -> usize {
        1
    }
}

macro_rules! params {
    ($($value:expr),* $(,)?) => { vec![$($crate::store::row::Datum::from($value)),*] };
}
pub(super) use params;

impl Row {
    pub fn new(columns: Vec<Datum>) -> Self {
        Self(columns.into_iter())
    }

    pub fn take<T: FromRow>(&mut self) -> Result<T> {
        T::from_row(self)
    }

    pub fn take_word<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.take().map(|Word(variant)| variant)
    }

    pub fn into_rest(self) -> Vec<Datum> {
        self.0.collect()
    }

    pub fn decode_all<T: FromRow>(rows: Vec<Self>) -> Result<Vec<T>> {
        rows.into_iter().map(|mut row| row.take()).collect()
    }

    pub fn bytes(&self) -> usize {
        self.0.as_slice().iter().map(Datum::bytes).sum()
    }
}

impl Datum {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Blob(blob) => blob.len(),
            Self::Null | Self::Integer(_) => size_of::<i64>(),
        }
    }
}

pub fn corrupt(problem: impl ToString) -> StoreError {
    StoreError::Corrupt(problem.to_string())
}

macro_rules! column {
    ($variant:ident, $type:ty) => {
        impl From<$type> for Datum {
            fn from(value: $type) -> Self {
                Self::$variant(value)
            }
        }

        impl FromRow for $type {
            fn from_row(row: &mut Row) -> Result<Self> {
                match row.0.next() {
                    Some(Datum::$variant(value)) => Ok(value),
                    _ => Err(corrupt(concat!(
                        "a column is not of type ",
                        stringify!($variant)
                    ))),
                }
            }
        }
    };
    ($wrapper:ident) => {
        impl From<$wrapper> for Datum {
            fn from(value: $wrapper) -> Self {
                Self::Integer(value.0)
            }
        }

        impl FromRow for $wrapper {
            fn from_row(row: &mut Row) -> Result<Self> {
                row.take().map(Self)
            }
        }
    };
}

column!(Integer, i64);
column!(Text, String);
column!(Blob, Vec<u8>);
column!(Timestamp);
column!(Life);
column!(Position);

macro_rules! read_from {
    ($($type:ty: |$stored:ident: $column:ty| $converted:expr;)+) => {$(
        impl FromRow for $type {
            fn from_row(row: &mut Row) -> Result<Self> {
                let $stored: $column = row.take()?;
                $converted
            }
        }
    )+};
}

read_from! {
    usize: |integer: i64| integer.try_into().map_err(corrupt);
    Arc<str>: |text: String| Ok(text.into());
    Tenant: |id: String| Ok(Tenant::with_id(id));
    Box<str>: |text: String| Ok(text.into());
    Box<RawValue>: |text: String| RawValue::from_string(text).map_err(corrupt);
    TraceParent: |text: String| TraceParent::parse(&text).ok_or_else(|| corrupt("a traceparent is malformed"));
    Url: |text: String| text.parse().map_err(corrupt);
    Nonce: |bytes: Vec<u8>| bytes.try_into().map_err(|_| corrupt("a nonce has the wrong length"));
}

impl From<&str> for Datum {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<Tenant> for Datum {
    fn from(tenant: Tenant) -> Self {
        (&tenant).into()
    }
}

impl From<&Tenant> for Datum {
    fn from(tenant: &Tenant) -> Self {
        tenant.as_str().into()
    }
}

impl From<usize> for Datum {
    fn from(count: usize) -> Self {
        Self::Integer(count.try_into().unwrap_or(i64::MAX))
    }
}

impl<T: Into<Self>> From<Option<T>> for Datum {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: FromRow> FromRow for Option<T> {
    fn from_row(row: &mut Row) -> Result<Self> {
        if row.0.as_slice().first() == Some(&Datum::Null) {
            row.0.by_ref().take(T::width()).for_each(drop);
            return Ok(None);
        }
        row.take().map(Some)
    }

    fn width() -> usize {
        T::width()
    }
}

impl<T: Serialize> From<Json<T>> for Datum {
    fn from(Json(value): Json<T>) -> Self {
        serde_json::to_string(&value).ok().into()
    }
}

impl<T: DeserializeOwned> FromRow for Json<T> {
    fn from_row(row: &mut Row) -> Result<Self> {
        serde_json::from_str(&row.take::<String>()?)
            .map(Self)
            .map_err(corrupt)
    }
}

impl<T: DeserializeOwned + Default> FromRow for JsonOrNull<T> {
    fn from_row(row: &mut Row) -> Result<Self> {
        let stored: Option<Json<T>> = row.take()?;
        Ok(Self(stored.map_or_else(T::default, |Json(value)| value)))
    }
}

impl<T: Serialize> From<Word<T>> for Datum {
    fn from(Word(variant): Word<T>) -> Self {
        serde_json::json!(variant).as_str().into()
    }
}

impl<T: DeserializeOwned> FromRow for Word<T> {
    fn from_row(row: &mut Row) -> Result<Self> {
        serde_json::from_value(row.take::<Option<String>>()?.into())
            .map(Self)
            .map_err(corrupt)
    }
}

impl<T: FromRow> FromRow for Arc<T> {
    fn from_row(row: &mut Row) -> Result<Self> {
        row.take().map(Self::new)
    }

    fn width() -> usize {
        T::width()
    }
}

impl FromRow for () {
    fn from_row(_: &mut Row) -> Result<Self> {
        Ok(())
    }
}

impl<A: FromRow, B: FromRow> FromRow for (A, B) {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok((row.take()?, row.take()?))
    }

    fn width() -> usize {
        A::width() + B::width()
    }
}

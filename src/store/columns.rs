//! A row's columns, declared once. Its SQL, its parameters and its decoding all follow from that.

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;
use url::Url;

use super::row::{Datum, FromRow, Json, JsonOrNull, Word};
use crate::catalog::derived::WindowKey;
use crate::clock::Timestamp;
use crate::protocol::ids::Life;
use crate::protocol::{Nonce, Position, Tenant, TraceParent};

/// A value that is stored in one column, or a struct that is stored in several.
pub trait Columns {
    fn write(&self, values: &mut Vec<Datum>);

    /// As a field of another. A struct's columns keep their own names, with `renamed` before each.
    fn names_as(field: &str, renamed: Option<&str>) -> Vec<String> {
        vec![renamed.unwrap_or(field).to_owned()]
    }

    fn values(&self) -> Vec<Datum> {
        let mut values = Vec::new();
        self.write(&mut values);
        values
    }

    /// `a, b, c`
    fn names() -> String {
        Self::names_as("", None).join(", ")
    }

    /// `?1, ?2, ?3`
    fn placeholders() -> String {
        placeholders(0..Self::names_as("", None).len())
    }

    fn insert_into(table: &str) -> String {
        let (names, placeholders) = (Self::names(), Self::placeholders());
        format!("INSERT INTO {table} ({names}) VALUES ({placeholders})")
    }
}

/// For the values at these indexes.
pub fn placeholders(values: Range<usize>) -> String {
    Vec::from_iter(values.map(|index| format!("?{}", index + 1))).join(", ")
}

/// Lists a struct's fields, each as `field`, `field as "column"` or with the wrapper that it is stored in: `field: Json`.
/// The fields under `default` are not stored.
macro_rules! columns {
    (
        $type:ident $(<$generic:ident>)? { $($field:ident $(as $name:literal)? $(: $format:ident)?),+ $(,)? }
        $(default { $($unstored:ident),+ })?
    ) => {
        impl$(<$generic: serde::de::DeserializeOwned>)? $crate::store::row::FromRow for $type$(<$generic>)? {
            fn from_row(row: &mut $crate::store::row::Row) -> $crate::store::Result<Self> {
                Ok(Self {
                    $($field: columns!(@read row $($format)?),)+
                    $($($unstored: Default::default(),)+)?
                })
            }

            fn width() -> usize {
                0 $(+ columns!(@width $field $($format)?))+
            }
        }

        impl$(<$generic: serde::Serialize>)? $crate::store::columns::Columns for $type$(<$generic>)? {
            fn write(&self, values: &mut Vec<$crate::store::row::Datum>) {
                $($crate::store::columns::Columns::write(&$($format)?(&self.$field), values);)+
            }

            fn names_as(_: &str, prefix: Option<&str>) -> Vec<String> {
                let names = [$(columns!(@names $field [None$(.or(Some($name)))?] $($format)?)),+];
                let prefixed = |name| format!("{}{name}", prefix.unwrap_or_default());
                names.into_iter().flatten().map(prefixed).collect()
            }
        }
    };
    (@read $row:ident) => { $row.take()? };
    (@read $row:ident $format:ident) => { $row.take::<$format<_>>()?.0 };
    (@width $field:ident) => { $crate::store::columns::width_of(|row: &Self| &row.$field) };
    (@width $field:ident $format:ident) => { 1 };
    (@names $field:ident [$renamed:expr]) => {
        $crate::store::columns::names_of(|row: &Self| &row.$field, stringify!($field), $renamed)
    };
    (@names $field:ident [$renamed:expr] $format:ident) => {
        <i64 as $crate::store::columns::Columns>::names_as(stringify!($field), $renamed)
    };
}
pub(super) use columns;

/// As `format!`, but once, since statements are `'static`.
macro_rules! sql {
    ($($format:tt)+) => {{
        static SQL: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| format!($($format)+));
        SQL.as_str()
    }};
}
pub(super) use sql;

/// `select!(Parked, "FROM parked_publishes WHERE …")`
macro_rules! select {
    ($type:ty, $rest:expr) => {
        $crate::store::columns::sql!(
            "SELECT {} {}",
            <$type as $crate::store::columns::Columns>::names(),
            $rest
        )
    };
}
pub(super) use select;

/// `insert!(Parked, "parked_publishes", " ON CONFLICT DO NOTHING")`
macro_rules! insert {
    ($type:ty, $table:literal $(, $rest:literal)?) => {
        $crate::store::columns::sql!(
            concat!("{}" $(, $rest)?),
            <$type as $crate::store::columns::Columns>::insert_into($table)
        )
    };
}
pub(super) use insert;

/// The function only tells a field's type, which a macro cannot name.
pub fn names_of<Row, Field: Columns>(
    _: fn(&Row) -> &Field,
    field: &str,
    renamed: Option<&str>,
) -> Vec<String> {
    Field::names_as(field, renamed)
}

pub fn width_of<Row, Field: FromRow>(_: fn(&Row) -> &Field) -> usize {
    Field::width()
}

macro_rules! one_column {
    ($($type:ty: |$value:ident| $datum:expr;)+) => {$(
        impl Columns for $type {
            fn write(&self, values: &mut Vec<Datum>) {
                let $value = self;
                values.push($datum.into());
            }
        }
    )+};
}

one_column! {
    i64: |integer| *integer;
    usize: |count| *count;
    Timestamp: |time| *time;
    Life: |life| *life;
    Position: |position| *position;
    Tenant: |tenant| tenant;
    WindowKey: |key| *key;
    Nonce: |bytes| bytes.to_vec();
    String: |text| &**text;
    Arc<str>: |text| &**text;
    Box<str>: |text| &**text;
    Box<RawValue>: |json| json.get();
    TraceParent: |parent| parent.as_str();
    Url: |url| url.as_str();
}

impl<T: Serialize> Columns for Json<&T> {
    fn write(&self, values: &mut Vec<Datum>) {
        values.push(Json(self.0).into());
    }
}

impl<T: Serialize + Default + PartialEq> Columns for JsonOrNull<&T> {
    fn write(&self, values: &mut Vec<Datum>) {
        values.push((*self.0 != T::default()).then_some(Json(self.0)).into());
    }
}

impl<T: Serialize> Columns for Word<&T> {
    fn write(&self, values: &mut Vec<Datum>) {
        values.push(Word(self.0).into());
    }
}

impl<T: Columns> Columns for &T {
    fn write(&self, values: &mut Vec<Datum>) {
        T::write(self, values);
    }

    fn names_as(field: &str, renamed: Option<&str>) -> Vec<String> {
        T::names_as(field, renamed)
    }
}

impl<T: Columns> Columns for Arc<T> {
    fn write(&self, values: &mut Vec<Datum>) {
        T::write(self, values);
    }

    fn names_as(field: &str, renamed: Option<&str>) -> Vec<String> {
        T::names_as(field, renamed)
    }
}

impl<T: Columns + FromRow> Columns for Option<T> {
    fn write(&self, values: &mut Vec<Datum>) {
        match self {
            Some(value) => value.write(values),
            None => values.extend(std::iter::repeat_n(Datum::Null, T::width())),
        }
    }

    fn names_as(field: &str, renamed: Option<&str>) -> Vec<String> {
        T::names_as(field, renamed)
    }
}

impl<A: Columns, B: Columns> Columns for (A, B) {
    fn write(&self, values: &mut Vec<Datum>) {
        self.0.write(values);
        self.1.write(values);
    }

    /// Two plain values are named at once: `field as "first, second"`.
    fn names_as(field: &str, renamed: Option<&str>) -> Vec<String> {
        let (first, second) = renamed.and_then(|both| both.split_once(", ")).unzip();
        [A::names_as(field, first), B::names_as(field, second)].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::row::{Row, params};

    #[derive(Debug, PartialEq)]
    struct Point {
        x: i64,
        y: i64,
    }
    columns!(Point { x, y });

    #[derive(Debug, PartialEq)]
    struct Shape {
        corner: Option<Point>,
        centre: Point,
        label: String,
        tags: Vec<u8>,
        area: i64,
    }
    columns!(Shape { corner as "corner_", centre, label as "name", tags: JsonOrNull } default { area });

    #[test]
    fn one_declaration_gives_the_names_the_values_and_the_way_back() {
        assert_eq!(
            insert!(Shape, "shapes"),
            "INSERT INTO shapes (corner_x, corner_y, x, y, name, tags) VALUES (?1, ?2, ?3, ?4, ?5, ?6)"
        );
        let shape = Shape {
            corner: None,
            centre: Point { x: 1, y: 2 },
            label: "a".into(),
            tags: vec![7],
            area: 0,
        };
        let absent = None::<i64>;
        assert_eq!(
            shape.values(),
            params![absent, absent, 1_i64, 2_i64, "a", "[7]"]
        );
        assert_eq!(Row::new(shape.values()).take(), Ok(shape));
    }
}

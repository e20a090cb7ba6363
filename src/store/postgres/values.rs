//! Values on the wire. Postgres's text cannot hold U+0000, so that and U+0001 are stored as two
//! characters each, in a way that keeps their order.

use std::error::Error;

use bytes::BytesMut;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use crate::store::row::{Datum, Row};

type Converted<T> = Result<T, Box<dyn Error + Send + Sync>>;

const ESCAPE: u8 = 1;

pub fn decode(row: &tokio_postgres::Row) -> Result<Row, tokio_postgres::Error> {
    let columns = (0..row.len()).map(|index| row.try_get(index));
    columns.collect::<Result<_, _>>().map(Row::new)
}

impl ToSql for Datum {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Converted<IsNull> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Integer(integer) => integer.to_sql_checked(kind, out),
            Self::Blob(blob) => blob.to_sql_checked(kind, out),
            Self::Text(text) if memchr::memchr2(0, ESCAPE, text.as_bytes()).is_some() => text
                .replace('\x01', "\x01\x02")
                .replace('\0', "\x01\x01")
                .to_sql_checked(kind, out),
            Self::Text(text) => text.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl FromSql<'_> for Datum {
    fn from_sql(kind: &Type, raw: &[u8]) -> Converted<Self> {
        Ok(match *kind {
            Type::INT8 => i64::from_sql(kind, raw)?.into(),
            Type::BYTEA => raw.to_vec().into(),
            _ if raw.contains(&ESCAPE) => str::from_utf8(raw)?
                .replace("\x01\x01", "\0")
                .replace("\x01\x02", "\x01")
                .into(),
            _ => str::from_utf8(raw)?.into(),
        })
    }

    fn from_sql_null(_: &Type) -> Converted<Self> {
        Ok(Self::Null)
    }

    fn accepts(kind: &Type) -> bool {
        matches!(*kind, Type::INT8 | Type::BYTEA | Type::TEXT)
    }
}

//! From the store's SQL to Postgres's. Only our own constant statements pass through here.

use tokio_postgres::Statement;
use tokio_postgres::types::Type;

pub fn statement(sql: &str) -> String {
    sql.replace('?', "$")
}

/// Text is compared byte by byte, as SQLite does, whatever the database's locale.
pub fn migration(sql: &str) -> String {
    sql.replace(" INTEGER", " BIGINT")
        .replace(" BLOB", " BYTEA")
        .replace(" TEXT", " TEXT COLLATE \"C\"")
        .replace(" STRICT", "")
}

/// A `SELECT`, `DELETE` or `INSERT` that takes an array for each parameter, and runs once for each element.
pub fn over_arrays(sql: &str, single: &Statement) -> Option<String> {
    let types = single.params().iter();
    let arrays = list(types.clone(), ", ", |number, kind| {
        format!("${number}::{kind}[]")
    });
    let names = list(types, ", ", |number, _| format!("p{number}"));
    let source = format!("unnest({arrays}) WITH ORDINALITY AS params({names}, turn)");
    let sql = sql.replace('?', "params.p");
    if sql.starts_with("SELECT ") {
        // `OFFSET 0` keeps each turn a look-up of its own, where a join might read a whole index.
        return Some(format!(
            "SELECT found.* FROM {source}, LATERAL (({sql}) OFFSET 0) AS found ORDER BY turn"
        ));
    }
    if sql.starts_with("DELETE ") {
        let (delete, condition) = sql.split_once(" WHERE ")?;
        return Some(format!("{delete} USING {source} WHERE {condition}"));
    }
    let (insert, values) = sql.split_once(" VALUES (")?;
    let (values, rest) = values.split_once(')')?;
    Some(format!("{insert} SELECT {values} FROM {source}{rest}"))
}

/// A `SELECT` that sends no more rows once their text adds up to `max_bytes`.
pub fn capped(sql: &str, whole: &Statement, max_bytes: usize) -> String {
    let columns = whole.columns().iter();
    let names = list(columns.clone(), ", ", |number, _| format!("c{number}"));
    let size = list(columns, " + ", |number, column| match *column.type_() {
        Type::TEXT => format!("COALESCE(octet_length(c{number}), 0)"),
        _ => "0".into(),
    });
    format!(
        "SELECT {names} FROM (SELECT *, SUM({size}) OVER (ROWS UNBOUNDED PRECEDING) - ({size}) AS sent \
         FROM ({}) AS whole({names})) AS sized WHERE sent < {max_bytes}",
        statement(sql)
    )
}

fn list<T>(
    items: impl Iterator<Item = T>,
    separator: &str,
    write: impl Fn(usize, T) -> String,
) -> String {
    let written: Vec<_> = items
        .zip(1..)
        .map(|(item, number)| write(number, item))
        .collect();
    written.join(separator)
}

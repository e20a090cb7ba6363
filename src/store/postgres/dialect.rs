//! From the store's SQL to Postgres's. Only our own constant statements pass through here.
//!
//! Quoted text and comments are never rewritten. A statement that is not of a shape known to be safe
//! is not rewritten over arrays either, and then runs once for each row.

use tokio_postgres::Statement;
use tokio_postgres::types::Type;

pub fn statement(sql: &str) -> String {
    rewrite_code(sql, |code| code.replace('?', "$"))
}

/// Text is compared byte by byte, as SQLite does, whatever the database's locale.
pub fn migration(sql: &str) -> String {
    let words = |code: &str| {
        code.split_inclusive(is_separator)
            .map(column_type)
            .collect()
    };
    rewrite_code(sql, words)
}

/// `piece` is a word and the separator after it.
fn column_type(piece: &str) -> String {
    let (word, separator) = piece.split_at(piece.trim_end_matches(is_separator).len());
    let word = match word {
        "INTEGER" => "BIGINT",
        "BLOB" => "BYTEA",
        "TEXT" => "TEXT COLLATE \"C\"",
        "STRICT" => "",
        other => other,
    };
    format!("{word}{separator}")
}

fn is_separator(character: char) -> bool {
    !character.is_alphanumeric() && character != '_'
}

/// A statement that takes an array for each parameter, and runs once for each element.
/// An `UPDATE` must set a list of columns to parameters, and no two elements may find the same row.
pub fn over_arrays(sql: &str, parameters: &[Type]) -> Option<String> {
    let arrays = list(parameters.iter(), ", ", |number, kind| {
        format!("${number}::{kind}[]")
    });
    let names = list(parameters.iter(), ", ", |number, _| format!("p{number}"));
    let source = format!("unnest({arrays}) WITH ORDINALITY AS params({names}, turn)");
    let of_source = |sql| rewrite_code(sql, |code| code.replace('?', "params.p"));
    if sql.starts_with("SELECT ") {
        // `OFFSET 0` keeps each turn a look-up of its own, where a join might read a whole index.
        let sql = of_source(sql);
        return Some(format!(
            "SELECT found.* FROM {source}, LATERAL (({sql}) OFFSET 0) AS found ORDER BY turn"
        ));
    }
    if let Some(rest) = sql.strip_prefix("DELETE FROM ") {
        let (table, condition) = rest.split_once(" WHERE ")?;
        let is_plain = !table.contains(is_separator) && !condition.contains(['(', '*']);
        let condition = of_source(condition);
        return is_plain.then(|| format!("DELETE FROM {table} USING {source} WHERE {condition}"));
    }
    let is_parameter = |value: &str| {
        let number = value.trim().strip_prefix('?');
        number.is_some_and(|number| number.parse::<usize>().is_ok())
    };
    if sql.starts_with("UPDATE ") {
        let (update, rest) = sql.split_once(") = (")?;
        let (values, condition) = rest.split_once(") WHERE ")?;
        let is_plain = values.split(',').all(is_parameter) && !condition.contains('(');
        let (values, condition) = (of_source(values), of_source(condition));
        return is_plain.then(|| format!("{update}) = ({values}) FROM {source} WHERE {condition}"));
    }
    let (insert, rest) = sql.split_once(" VALUES (")?;
    let (values, rest) = rest.split_once(')')?;
    // `DO UPDATE` would fail on two elements with one key.
    let is_plain = insert.starts_with("INSERT INTO ")
        && values.split(',').all(is_parameter)
        && matches!(rest, "" | " ON CONFLICT DO NOTHING");
    is_plain.then(|| format!("{insert} SELECT {} FROM {source}{rest}", of_source(values)))
}

/// Applies `rewrite` to all that is neither quoted nor a comment.
fn rewrite_code(mut sql: &str, rewrite: impl Fn(&str) -> String) -> String {
    const VERBATIM: [(&str, &str); 4] = [("'", "'"), ("\"", "\""), ("--", "\n"), ("/*", "*/")];
    let mut rewritten = String::new();
    while let Some((start, (opening, closing))) = VERBATIM
        .into_iter()
        .filter_map(|marks| Some((sql.find(marks.0)?, marks)))
        .min()
    {
        let inside = start + opening.len();
        let end = sql[inside..]
            .find(closing)
            .map_or(sql.len(), |length| inside + length + closing.len());
        rewritten += &rewrite(&sql[..start]);
        rewritten += &sql[start..end];
        sql = &sql[end..];
    }
    rewritten + &rewrite(sql)
}

/// A `SELECT` in Postgres's dialect that sends no more rows once their text and bytes add up to `max_bytes`.
pub fn capped(sql: &str, whole: &Statement, max_bytes: usize) -> String {
    let columns = whole.columns().iter();
    let names = list(columns.clone(), ", ", |number, _| format!("c{number}"));
    let size = list(columns, " + ", |number, column| match *column.type_() {
        Type::TEXT | Type::BYTEA => format!("COALESCE(octet_length(c{number}), 0)"),
        _ => "0".into(),
    });
    format!(
        "SELECT {names} FROM (SELECT *, SUM({size}) OVER (ROWS UNBOUNDED PRECEDING) - ({size}) AS sent \
         FROM ({sql}) AS whole({names})) AS sized WHERE sent < {max_bytes}"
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_insert_of_bare_parameters_runs_over_arrays() {
        let rewritten = |rest| {
            let sql = format!("INSERT INTO t (a, b) VALUES {rest}");
            over_arrays(&sql, &[Type::TEXT, Type::INT8])
        };
        assert_eq!(
            rewritten("(?1, ?2) ON CONFLICT DO NOTHING").unwrap(),
            "INSERT INTO t (a, b) SELECT params.p1, params.p2 FROM unnest($1::text[], $2::int8[]) \
             WITH ORDINALITY AS params(p1, p2, turn) ON CONFLICT DO NOTHING"
        );
        for rest in [
            "(lower(?1), ?2)",
            "(?1, COALESCE(?2, 0))",
            "(?1, (SELECT MAX(b) FROM t) + ?2)",
            "(?1 || ')', ?2)",
            "(?1, ?2), (?1, ?2)",
            "(?1, ?2) ON CONFLICT (a) DO UPDATE SET b = ?2",
        ] {
            assert_eq!(rewritten(rest), None, "{rest}");
        }
    }

    #[test]
    fn quoted_text_comments_and_longer_words_are_left_alone() {
        assert_eq!(
            statement("SELECT 'why?', \"a?\" /* ? */ FROM t WHERE b = ?1 AND c = 'it''s ?2'"),
            "SELECT 'why?', \"a?\" /* ? */ FROM t WHERE b = $1 AND c = 'it''s ?2'"
        );
        assert_eq!(
            migration(
                "-- It's TEXT\nCREATE TABLE t (a INTEGER, TEXTURE\tBLOB DEFAULT ' TEXT') STRICT;"
            ),
            "-- It's TEXT\nCREATE TABLE t (a BIGINT, TEXTURE\tBYTEA DEFAULT ' TEXT') ;"
        );
    }
}

//! Splits a text into JSON values, or says where that fails.

use serde_json::value::RawValue;

use super::json;

const EXCERPT_BYTES: usize = 40;
/// What may stand between values. Joining files leaves their byte order marks there.
const BLANK: [char; 5] = [' ', '\t', '\r', '\n', '\u{feff}'];

#[derive(Debug, thiserror::Error)]
#[error("not JSON or JSON Lines: {cause}, near: {near}")]
pub struct Mistake {
    pub line: usize,
    cause: String,
    near: String,
}

/// Slices of `text`, in order, up to the first mistake.
pub fn values(text: &str) -> impl Iterator<Item = Result<&RawValue, Mistake>> {
    let mut unread = text;
    std::iter::from_fn(move || {
        let rest = std::mem::take(&mut unread).trim_start_matches(BLANK);
        let value = first_value(rest)?.inspect(|value| unread = &rest[value.get().len()..]);
        Some(value.map_err(|error| Mistake::new(&text[..text.len() - rest.len()], rest, error)))
    })
}

/// Gives the line on which each value starts. They must be slices of `text`, and come in order.
pub fn line_finder(text: &str) -> impl FnMut(&RawValue) -> usize {
    let (mut line, mut counted) = (1, 0);
    move |value| {
        let start = json::span(text, value).start;
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..start]).count();
        counted = start;
        line
    }
}

fn first_value(text: &str) -> Option<serde_json::Result<&RawValue>> {
    serde_json::Deserializer::from_str(text).into_iter().next()
}

impl Mistake {
    /// `error` is the parser's for the value that starts `rest`.
    fn new(before: &str, rest: &str, error: serde_json::Error) -> Self {
        // The parser reads a record that was cut short on into the next ones, and would blame those.
        let own_error = json_line(rest).and_then(first_value).and_then(Result::err);
        let error = own_error.unwrap_or(error);
        let (index, column) = match (error.line().saturating_sub(1), error.column()) {
            // Column 0 is the line break that ends the line before.
            (index, 0) => (index.saturating_sub(1), usize::MAX),
            place => place,
        };
        let message = error.to_string();
        let cause = match message.rsplit_once(" at line ") {
            _ if error.is_eof() => "it is cut short",
            Some((cause, _)) => cause,
            None => &message,
        };
        Self {
            line: before.matches('\n').count() + index + 1,
            cause: cause.into(),
            // The parser says "expected value" alike of a comment, a NaN and a code fence.
            near: excerpt(rest.lines().nth(index).unwrap_or_default(), column).into(),
        }
    }
}

/// The first line, if it starts an object and the next line is a record of its own or there is none.
fn json_line(text: &str) -> Option<&str> {
    let mut lines = text.lines();
    let first = lines.next().filter(|line| line.starts_with('{'))?;
    let next = lines.find(|line| !line.trim_matches(BLANK).is_empty());
    let is_record =
        |line: &str| line.starts_with('{') && serde_json::from_str::<&RawValue>(line).is_ok();
    next.is_none_or(|line| is_record(line.trim_start_matches('\u{feff}')))
        .then_some(first)
}

fn excerpt(line: &str, column: usize) -> &str {
    let start = line.floor_char_boundary(column.min(line.len()).saturating_sub(EXCERPT_BYTES / 2));
    line[start..line.floor_char_boundary(start + EXCERPT_BYTES)].trim_ascii()
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECORD: &str = r#"{"name":"é\n","data":{"n":-1.5e3,"tags":[true,{"a":null}]}}"#;

    fn mistake_in(text: &str) -> Mistake {
        values(text).find_map(Result::err).unwrap()
    }

    #[test]
    fn a_record_cut_anywhere_is_blamed_on_its_own_line() {
        for (cut, _) in RECORD.char_indices().skip(1) {
            for (ending, following) in [("\n", 0), ("\n", 1), ("\n", 3), ("\r\n\r\n", 2)] {
                let after = format!("{RECORD}{ending}").repeat(following);
                let text = format!("{RECORD}\n{}{ending}{after}", &RECORD[..cut]);
                assert_eq!(mistake_in(&text).line, 2, "{text}");
            }
        }
        let mistake = mistake_in("{\"a\":1\n{}").to_string();
        assert!(mistake.ends_with(r#"cut short, near: {"a":1"#));
    }

    #[test]
    fn a_mistake_in_a_value_of_many_lines_is_blamed_where_it_is() {
        for (text, near) in [
            ("\n{\n  \"a\": NaN\n}", r#""a": NaN"#),
            ("\n{\n  \"a\": \"open\n}", r#""a": "open"#),
            ("{\"a\":[\n{},\n{\"a\":x}]}", r#"{"a":x}]}"#),
            ("[\n{},\n{\"a\":x},\n{}]", r#"{"a":x},"#),
        ] {
            let mistake = mistake_in(text);
            assert_eq!((mistake.line, &*mistake.near), (3, near), "{text}");
        }
    }

    #[test]
    fn a_byte_order_mark_is_dropped_between_values_and_kept_in_a_string() {
        let read = values("{}\n\u{feff}[{}]\u{feff}{\"a\":\"\u{feff}\"}\n\u{feff}");
        let read: Vec<_> = read.map(|value| value.unwrap().get()).collect();
        assert_eq!(read, ["{}", "[{}]", "{\"a\":\"\u{feff}\"}"]);
    }
}

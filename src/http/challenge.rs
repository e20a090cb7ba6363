//! Reading a `WWW-Authenticate` header.

use std::ops::Range;

/// Where a parameter's value is written, and that value without its quotes.
pub fn challenge_parameter<'a>(header: &'a str, name: &str) -> Option<(Range<usize>, &'a str)> {
    let mut position = 0;
    loop {
        let equals = position + header[position..].find('=')?;
        let mut words = header[position..equals].trim_end().rsplit([' ', ',']);
        let is_wanted = words.next()?.eq_ignore_ascii_case(name);
        let rest = header[equals + 1..].trim_start();
        let start = header.len() - rest.len();
        position = start + value_length(rest)?;
        if is_wanted {
            return Some((start..position, header[start..position].trim_matches('"')));
        }
    }
}

/// `None` for a quoted value that never ends.
fn value_length(text: &str) -> Option<usize> {
    if !text.starts_with('"') {
        return Some(text.find([',', ' ']).unwrap_or(text.len()));
    }
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (end, '"') => return Some(end + 1),
            (_, '\\') => drop(characters.next()),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_is_found_quoted_or_bare_and_never_inside_another() {
        for (header, expected) in [
            (r#"Bearer scope="a b""#, Some("a b")),
            ("Bearer realm=x,Scope = a, error=y", Some("a")),
            (r#"Bearer error="no \" scope=b", scope="a""#, Some("a")),
            (r#"Negotiate YQ==, Bearer scope="""#, Some("")),
            (r#"Bearer error="insufficient_scope", x_scope="a""#, None),
            (r#"Bearer scope="a"#, None),
        ] {
            let found = challenge_parameter(header, "scope");
            assert_eq!(found.map(|(_, value)| value), expected, "{header}");
        }
    }
}

//! The text of a file that a person saved.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use encoding_rs::UTF_8;

pub fn read(path: &Path) -> io::Result<String> {
    decode(&std::fs::read(path)?).map(String::from)
}

/// UTF-8, or whatever a byte order mark names: Windows PowerShell's `>` writes UTF-16.
pub fn decode(bytes: &[u8]) -> io::Result<Cow<'_, str>> {
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    if !is_malformed {
        return Ok(text);
    }
    let line = text
        .lines()
        .take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER))
        .count()
        + 1;
    let problem = format!("line {line} is not UTF-8; save the file as UTF-8");
    Err(io::Error::new(io::ErrorKind::InvalidData, problem))
}

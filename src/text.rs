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
    // UTF-16 without a mark would pass for UTF-8 that is full of NULs.
    if !is_malformed && !text.contains('\0') {
        return Ok(text);
    }
    let line = text
        .lines()
        .take_while(|line| !line.contains([char::REPLACEMENT_CHARACTER, '\0']))
        .count()
        + 1;
    let problem = format!("line {line} is not UTF-8; save the file as UTF-8");
    Err(io::Error::new(io::ErrorKind::InvalidData, problem))
}

//! The text of a file that a person saved.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

pub fn read(path: &Path) -> io::Result<String> {
    decode(&std::fs::read(path)?).map(String::from)
}

/// UTF-8, or whatever a byte order mark names: Windows PowerShell's `>` writes UTF-16.
pub fn decode(bytes: &[u8]) -> io::Result<Cow<'_, str>> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    if let Some(text) = text.filter(|text| !text.contains('\0')) {
        return Ok(text);
    }
    let is_sound = |line: &&[u8]| !line.contains(&0) && str::from_utf8(line).is_ok();
    let lines = bytes.split(|&byte| byte == b'\n');
    let line = lines.take_while(is_sound).count() + 1;
    let problem = format!("line {line} is not UTF-8; save the file as UTF-8");
    Err(io::Error::new(io::ErrorKind::InvalidData, problem))
}

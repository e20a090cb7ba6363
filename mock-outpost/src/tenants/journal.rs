use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use super::Change;

const MIN_APPENDS_PER_REWRITE: usize = 1000;

/// The data file: one JSON change a line, so that a write costs the same however many tenants there are.
///
/// A change counts once its newline is written. The file is rewritten when it has doubled.
pub struct Journal {
    path: PathBuf,
    file: File,
    appends_left: usize,
}

impl Journal {
    pub fn read(path: &Path) -> io::Result<Vec<Change>> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            other => other?,
        };
        // The first line is never appended, so it cannot be torn: a file that fails there is someone else's.
        let lines = bytes.split_inclusive(|byte| *byte == b'\n').enumerate();
        lines
            .filter(|(number, line)| *number == 0 || line.ends_with(b"\n"))
            .filter(|(_, line)| *line != b"\n")
            .map(|(_, line)| Ok(serde_json::from_slice(line)?))
            .collect()
    }

    /// Replaces the file atomically. A temporary file has mode 0600, as the secrets in it require.
    pub fn create(path: &Path, state: impl Iterator<Item = Change>) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let mut writer = BufWriter::new(NamedTempFile::new_in(path.parent().unwrap_or(&path))?);
        let mut lines = 0;
        for change in state {
            writer.write_all(&line(&change)?)?;
            lines += 1;
        }
        if lines == 0 {
            writer.write_all(b"\n")?;
        }
        let temporary = writer.into_inner()?;
        temporary.as_file().sync_all()?;
        let file = temporary.persist(&path)?;
        Ok(Self {
            path,
            file,
            appends_left: lines.max(MIN_APPENDS_PER_REWRITE),
        })
    }

    /// `state` is everything before `change`.
    pub fn append<I: Iterator<Item = Change>>(
        &mut self,
        change: &Change,
        state: impl FnOnce() -> I,
    ) -> io::Result<()> {
        if self.appends_left == 0 {
            *self = Self::create(&self.path, state())?;
        }
        self.appends_left -= 1;
        // Nothing may follow a torn line.
        self.file
            .write_all(&line(change)?)
            .inspect_err(|_| self.appends_left = 0)
    }
}

fn line(change: &Change) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(change)?;
    line.push(b'\n');
    Ok(line)
}

//! `include`: further files of event types.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern, glob_with};
use serde::Deserialize;

use super::{ConfigError, Document, Source};

pub(super) const KEY: &str = "include";

impl Document {
    /// Each file once, in the order of the patterns and then of the names.
    pub fn included_paths(&self) -> Result<Vec<PathBuf>, ConfigError> {
        let patterns = self.table.get(KEY).cloned().map(Vec::<String>::deserialize);
        let patterns = patterns.transpose().map_err(|_| {
            ConfigError(r#"include must be a list: write include = ["events/*.toml"]"#.into())
        })?;
        let (mut paths, mut seen) = (Vec::new(), HashSet::new());
        seen.extend(self.path.as_deref().map(real_path));
        for pattern in patterns.unwrap_or_default() {
            let found = files_matching(&self.directory, &pattern)
                .map_err(|problem| ConfigError(format!("include: {pattern:?} {problem}")))?;
            paths.extend(
                found
                    .into_iter()
                    .filter(|path| seen.insert(real_path(path))),
            );
        }
        Ok(paths)
    }

    /// The files that both include.
    pub fn shared_includes(&self, other: &Self) -> Result<Vec<PathBuf>, ConfigError> {
        let theirs = other.included_paths()?;
        let theirs: HashSet<_> = theirs.iter().map(|path| real_path(path)).collect();
        let mut ours = self.included_paths()?;
        ours.retain(|path| theirs.contains(&real_path(path)));
        Ok(ours)
    }

    pub(super) fn included(&self) -> Result<Vec<Self>, ConfigError> {
        self.included_paths()?.into_iter().map(read).collect()
    }
}

fn read(path: PathBuf) -> Result<Document, ConfigError> {
    let document = Source::File(path.clone()).read()?;
    match document.table.keys().find(|key| *key != "events") {
        None => Ok(document),
        Some(key) => Err(ConfigError(format!(
            "{}: an included file holds only [[events]]; move {key} to the file that includes it",
            path.display()
        ))),
    }
}

fn files_matching(directory: &Path, pattern: &str) -> Result<Vec<PathBuf>, String> {
    // An editor's lock file and Kubernetes' `..data` are hidden, and hold nothing new.
    let options = MatchOptions {
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };
    let whole = Path::new(&Pattern::escape(&directory.to_string_lossy())).join(pattern);
    let found = glob_with(&whole.to_string_lossy(), options)
        .map_err(|error| format!("is no pattern: {}", error.msg))?;
    let mut paths = found
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| format!("cannot be searched: {error}"))?;
    paths.retain(|path| !path.is_dir());
    if paths.is_empty() {
        let place = directory.join(pattern);
        return Err(format!(
            "matches no file; add one at {}, or remove the pattern",
            place.display()
        ));
    }
    Ok(paths)
}

fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

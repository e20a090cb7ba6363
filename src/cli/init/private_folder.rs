//! The folder beside the configuration that holds its secrets, so that the configuration can go into git.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::protocol::ids;

/// Each is relative to the configuration.
pub const DEV_TOKEN: &str = ".mcp-outpost/dev-token";
pub const TENANT_TOKEN: &str = ".mcp-outpost/tenant-token";

/// The file's path, unless it held a secret already. Others may know that one, so it stays.
pub fn make_secret(config: &Path, file: &str) -> anyhow::Result<Option<PathBuf>> {
    let path = config.with_file_name(file);
    let is_new = crate::text::read(&path).map_or(true, |text| text.trim().is_empty());
    prepare(&path, is_new).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(is_new.then_some(path))
}

fn prepare(path: &Path, is_new: bool) -> io::Result<()> {
    let folder = path.with_file_name("");
    fs::create_dir_all(&folder)?;
    // First, so that nobody can open the file before it has its own mode.
    restrict(&folder, 0o700)?;
    fs::write(folder.join(".gitignore"), "*\n")?;
    if is_new {
        fs::write(path, ids::random() + "\n")?;
    }
    restrict(path, 0o600)
}

#[cfg(unix)]
fn restrict(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
fn restrict(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

/// Adds the store, with its payloads and the stand-in's signing secrets, to the `.gitignore` beside the
/// configuration. The folder is there too, for a clone that makes its own. Gives the path, if that changed.
pub fn ignore_in_git(config: &Path) -> anyhow::Result<Option<PathBuf>> {
    let path = config.with_file_name(".gitignore");
    let known = crate::text::read(&path).unwrap_or_default();
    let missing = ["/.mcp-outpost/", "/mcp-outpost.db*"].into_iter();
    let missing = Vec::from_iter(missing.filter(|line| known.lines().all(|one| one != *line)));
    if missing.is_empty() {
        return Ok(None);
    }
    let gap = if known.is_empty() || known.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    let file = fs::File::options().append(true).create(true).open(&path);
    file.and_then(|mut file| writeln!(file, "{gap}{}", missing.join("\n")))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(Some(path))
}

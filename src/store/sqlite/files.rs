//! The store's files, which hold payloads and claims, and so are for their owner alone.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::store::database::unavailable;
use crate::store::{Result, StoreError};

/// What follows the store's name in the name of each file.
const ENDINGS: [&str; 5] = ["", "-wal", "-shm", "-journal", ".lock"];
#[cfg(unix)]
const OWNER_ONLY: u32 = 0o600;

/// Keeps other processes out of the store.
pub struct Lock(File);

impl Drop for Lock {
    /// Closing is not enough while a child process that is being started has a copy of the descriptor.
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}

pub fn lock_beside(path: &Path) -> Result<Lock> {
    let lock = open_or_create(&beside(path, ".lock")).map_err(unavailable)?;
    match lock.try_lock() {
        Ok(()) => Ok(Lock(lock)),
        Err(TryLockError::WouldBlock) => Err(StoreError::Refused(
            "another mcp-outpost process has this store open. Stop it, or set another store.url"
                .into(),
        )),
        Err(TryLockError::Error(error)) => Err(unavailable(error)),
    }
}

/// Makes the store's file if it is missing. SQLite gives its mode to each side file that it makes.
pub fn make_private(path: &Path) -> Result<()> {
    if !path.exists() {
        open_or_create(path).map_err(unavailable)?;
    }
    #[cfg(unix)]
    for file in existing(path) {
        let mode = std::os::unix::fs::PermissionsExt::from_mode(OWNER_ONLY);
        // Only the owner may change a mode, and some volumes have none. `doctor` shows what is left open.
        if let Err(error) = std::fs::set_permissions(&file, mode) {
            tracing::warn!(?file, %error, "cannot set this file's mode to 0600");
        }
    }
    Ok(())
}

pub fn open_to_others(path: &Path) -> Vec<PathBuf> {
    existing(path).filter(|file| is_open(file)).collect()
}

#[cfg(unix)]
fn is_open(file: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    file.metadata().is_ok_and(|about| about.mode() & 0o077 != 0)
}

#[cfg(not(unix))]
fn is_open(_file: &Path) -> bool {
    false
}

fn existing(path: &Path) -> impl Iterator<Item = PathBuf> {
    let files = ENDINGS.into_iter().map(|ending| beside(path, ending));
    files.filter(|file| file.is_file())
}

/// SQLite follows a link to the store, and keeps the side files beside its target.
fn beside(path: &Path, ending: &str) -> PathBuf {
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut name = target.into_os_string();
    name.push(ending);
    name.into()
}

fn open_or_create(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, OWNER_ONLY);
    options.append(true).create(true).open(path)
}

//! The store's files, which hold payloads and claims, and so are for their owner alone.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::store::database::unavailable;
use crate::store::{Result, StoreError};

/// What follows the store's name in the name of each file.
const ENDINGS: [&str; 5] = ["", "-wal", "-shm", "-journal", ".lock"];
const COPY_ENDING: &str = "-copy";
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

/// An empty file that is to become the store.
pub fn new_copy_of(path: &Path) -> Result<TempPath> {
    remove_copy_of(path)?;
    let copy = beside(path, COPY_ENDING);
    open_or_create(&copy).map_err(unavailable)?;
    TempPath::try_from_path(copy).map_err(unavailable)
}

/// One that a crash has left would keep what is erased later.
pub fn remove_copy_of(path: &Path) -> Result<()> {
    match std::fs::remove_file(beside(path, COPY_ENDING)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(unavailable(error)),
        _ => Ok(()),
    }
}

/// Puts the names of the store's files on disk, where the system has a way to.
pub fn sync_folder_of(path: &Path) -> Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(beside(path, "").with_file_name(".")).and_then(|folder| folder.sync_all()) {
        Err(error) if !matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => {
            Err(unavailable(error))
        }
        _ => Ok(()),
    }
}

/// Puts all that the write-ahead log shows on disk. SQLite holds no lock on this file, which closing it would release.
pub fn write_log_again(path: &Path) -> Result<()> {
    let log = beside(path, "-wal");
    let write = || {
        let mut again = OpenOptions::new().write(true).open(&log)?;
        // With a plain `File` this becomes `copy_file_range`, which refuses to copy a range onto itself.
        let mut shown = File::open(&log)?;
        io::copy(&mut shown as &mut dyn io::Read, &mut again)?;
        again.sync_all()
    };
    write().map_err(unavailable)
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
pub fn beside(path: &Path, ending: &str) -> PathBuf {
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

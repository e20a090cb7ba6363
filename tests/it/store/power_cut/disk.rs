//! One folder in memory, which keeps apart what was written and what was synced, page by page as Linux does.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const PAGE: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syncing {
    Works,
    /// It answers at once, as with `synchronous = OFF`.
    Off,
    FailsOneIn(u32),
    /// So many work, so many then fail, and all later ones work.
    Fails {
        after: usize,
        times: usize,
    },
    FailsOnceFor(&'static str),
}

pub struct Disk {
    /// Each gives an index into `files`.
    pub names: BTreeMap<OsString, usize>,
    synced_names: BTreeMap<OsString, usize>,
    files: Vec<File>,
    pub syncing: Syncing,
    pub failed_syncs: usize,
    /// Writes and syncs until the power goes.
    pub operations_left: Option<usize>,
    rng: StdRng,
}

#[derive(Default)]
struct File {
    cached: Vec<u8>,
    stored: Vec<u8>,
    dirty_pages: BTreeSet<usize>,
}

pub struct IoError;

impl Disk {
    pub fn new(seed: u64) -> Self {
        Self {
            names: BTreeMap::new(),
            synced_names: BTreeMap::new(),
            files: Vec::new(),
            syncing: Syncing::Works,
            failed_syncs: 0,
            operations_left: None,
            rng: StdRng::seed_from_u64(seed),
        }
    }

    pub fn has_power(&self) -> bool {
        self.operations_left != Some(0)
    }

    /// What was not synced is gone, but for some pages that the kernel happened to write back.
    pub fn restore_power(&mut self) {
        let share_written = [0.0, 0.5, 0.9][self.rng.random_range(0..3)];
        for file in &mut self.files {
            file.dirty_pages
                .retain(|_| self.rng.random_bool(share_written));
            file.write_back();
            file.cached.clone_from(&file.stored);
        }
        self.names.clone_from(&self.synced_names);
        (self.operations_left, self.syncing, self.failed_syncs) = (None, Syncing::Works, 0);
    }

    pub fn contents(&self, file: usize) -> &[u8] {
        &self.files[file].cached
    }

    pub fn create(&mut self, name: OsString) -> usize {
        self.names.insert(name, self.files.len());
        self.files.push(File::default());
        self.files.len() - 1
    }

    pub fn write(&mut self, file: usize, offset: usize, bytes: &[u8]) -> Result<(), IoError> {
        self.use_power()?;
        let (file, end) = (&mut self.files[file], offset + bytes.len());
        file.cached.resize(end.max(file.cached.len()), 0);
        file.cached[offset..end].copy_from_slice(bytes);
        file.dirty_pages.extend(offset / PAGE..end.div_ceil(PAGE));
        Ok(())
    }

    pub fn resize(&mut self, file: usize, length: usize) -> Result<(), IoError> {
        self.use_power()?;
        self.files[file].cached.resize(length, 0);
        Ok(())
    }

    pub fn sync(&mut self, file: usize) -> Result<(), IoError> {
        self.use_power()?;
        let fails = match &mut self.syncing {
            Syncing::Off => return Ok(()),
            Syncing::Works => false,
            Syncing::FailsOneIn(n) => self.rng.random_ratio(1, *n),
            Syncing::Fails { after: 0, times } => self.failed_syncs < *times,
            Syncing::Fails { after, .. } => {
                *after -= 1;
                false
            }
            Syncing::FailsOnceFor(name) => {
                self.failed_syncs == 0 && self.names.get(OsStr::new(name)) == Some(&file)
            }
        };
        let file = &mut self.files[file];
        if fails {
            // Its pages then count as clean, so that no later sync writes them.
            file.dirty_pages.clear();
            self.failed_syncs += 1;
            return Err(IoError);
        }
        file.stored.resize(file.cached.len(), 0);
        file.write_back();
        Ok(())
    }

    pub fn sync_names(&mut self) -> Result<(), IoError> {
        self.use_power()?;
        self.synced_names.clone_from(&self.names);
        Ok(())
    }

    fn use_power(&mut self) -> Result<(), IoError> {
        self.operations_left = self.operations_left.map(|left| left.saturating_sub(1));
        self.has_power().then_some(()).ok_or(IoError)
    }
}

impl File {
    fn write_back(&mut self) {
        for page in std::mem::take(&mut self.dirty_pages) {
            let (start, end) = (page * PAGE, (page * PAGE + PAGE).min(self.cached.len()));
            if start < end {
                self.stored.resize(end.max(self.stored.len()), 0);
                self.stored[start..end].copy_from_slice(&self.cached[start..end]);
            }
        }
    }
}

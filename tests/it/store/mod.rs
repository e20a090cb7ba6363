//! What is on disk.

mod disk;
mod files;
#[cfg(unix)]
mod postgres;
mod power_cut;
mod recovery;
mod retention;
mod sql;
mod upgrading;

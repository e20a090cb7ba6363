//! What is on disk.

mod disk;
mod files;
#[cfg(unix)]
mod postgres;
mod power_cut;
mod recovery;
mod retention;
#[cfg(unix)]
mod rewriting;
mod sql;
mod upgrading;

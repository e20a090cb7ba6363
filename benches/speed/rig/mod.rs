//! The processes, clients and data that the lines are made of.

pub mod agent;
mod bare_pusher;
pub mod callback;
pub mod commits;
pub mod crowd;
pub mod database;
pub mod http;
pub mod orders;
pub mod outpost;
pub mod process;
pub mod proxy;
mod role;
mod sampling;
pub mod server;
pub mod streams;
pub mod tap;
pub mod waiters;

pub use role::Role;
pub use sampling::{ROUNDS, Samples, Scale, millis, per_second, rounds_within, within_patience};

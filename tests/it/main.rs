//! End-to-end tests: the real server, over real sockets. `support` has the cast.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod support;

mod challenge;
mod configuration;
mod delivery;
mod filters;
mod handshake;
mod process;
mod publishing;
mod refreshing;
mod relaying;
mod retries;
mod subscribing;
mod sweeping;

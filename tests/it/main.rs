//! End-to-end tests: the real server, over real sockets. `support` has the cast.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod support;

mod delivery;

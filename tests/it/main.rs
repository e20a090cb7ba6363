//! End-to-end tests: the real server, over real sockets. They are grouped as `src/` is, and `harness` has the cast.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod harness;

mod agents;
mod api;
mod auth;
mod callback;
mod catalog;
mod cli;
mod config;
mod console;
mod customers;
mod derive;
mod feed;
mod gate;
mod http;
mod index;
mod manual;
mod mcp;
mod metrics;
mod relay;
mod reload;
mod secrets;
mod sources;
mod store;
mod subscriptions;
mod support;
mod traces;

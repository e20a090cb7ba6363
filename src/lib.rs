//! MCP Events for any application, delivered by Hookdeck Outpost.
//!
//! This library exists for the `mcp-outpost` binary and its tests. It is no public API, and any release
//! may change it. `docs/architecture.md` explains how the modules fit together.

pub mod api;
pub mod app;
pub mod auth;
pub mod background;
pub mod backoff;
pub mod batcher;
pub mod callback;
pub mod catalog;
pub mod cli;
pub mod clock;
pub mod config;
pub mod console;
pub mod derive;
pub mod destinations;
pub mod driver;
pub mod feed;
pub mod host;
pub mod http;
pub mod index;
pub mod ingest;
pub mod live_catalog;
pub mod locks;
pub mod logging;
pub mod mcp;
pub mod metrics;
pub mod outpost;
pub mod presence;
pub mod protocol;
pub mod rate;
pub mod refusals;
pub mod relay;
pub mod reload;
pub mod services;
pub mod sources;
pub mod store;
pub mod subscriber;
pub mod subscriptions;
pub mod support;
pub mod text;
pub mod usage;
pub mod waking;
pub mod watch;
pub mod words;

//! The agents' endpoint, and the only place that knows `rmcp`.
//!
//! Every request passes `origin`, `sign_in` and `message`. `events` then answers the methods of MCP Events,
//! and `rmcp` the rest, through `handler`. With `server.upstream`, only what `upstream` leaves to us gets that far.

mod endpoint;
mod events;
mod handler;
mod list;
mod message;
mod origin;
mod refusals;
mod reply;
mod sign_in;
mod sse;
mod tools;
mod transport;
mod upstream;

pub use endpoint::router;
pub use events::Events;
pub use sign_in::METADATA_PATH;
pub use upstream::Upstream;

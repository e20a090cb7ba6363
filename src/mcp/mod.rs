//! The agents' endpoint, and the only place that knows `rmcp`.
//!
//! Every request passes `origin`, `sign_in` and `message`. `rmcp` then serves it through `handler`, except for
//! the few in `direct`. With `server.upstream`, only what `upstream` leaves to us gets that far.

mod direct;
mod endpoint;
mod handler;
mod list;
mod message;
mod origin;
mod reply;
mod sign_in;
mod sse;
mod tool;
mod upstream;

pub use endpoint::router;

//! HTTP with bounds on it, for both directions.

mod client;
mod request;
mod server;

pub use client::{client, client_for, read_json};
pub use request::{BodyError, addressed_to, bearer_token, read_body, same_secret};
pub use server::{Peer, serve};

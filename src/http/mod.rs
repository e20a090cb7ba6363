//! HTTP with bounds on it, for both directions.

mod budget;
mod challenge;
mod client;
mod encoding;
mod listener;
mod request;
mod server;

pub use budget::{BodyBudget, Share};
pub use challenge::challenge_parameter;
pub use client::{client, client_for, read_json};
pub use encoding::{is_compressed, read_unpacked};
pub use listener::{ConnectionCaps, Listener};
pub use request::{BodyError, addressed_to, bearer_token, bearer_token_in, read_body, same_secret};
pub use server::{Peer, serve};

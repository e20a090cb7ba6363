//! An agent's callback: which URLs we accept, and the challenge by which one proves its intent.

pub mod address;
mod challenge;
mod guard;
mod url;

pub use challenge::Challenger;
pub use guard::guarded_client;
pub use url::{Reach, normalize, parse_allowed};

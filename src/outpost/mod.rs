//! The client for Hookdeck Outpost's API.

mod attempts;
mod budget;
mod client;
mod destinations;
mod error;
mod project;
mod publish;

pub use attempts::Attempt;
pub use budget::Priority;
pub use client::{Outpost, Requests};
pub use destinations::{Created, Credentials, Destination, DestinationSpec};
pub use error::OutpostError;
pub use project::ProjectConfig;
pub use publish::{Publish, Published};

//! The client for Hookdeck Outpost's API.

mod attempts;
mod budget;
mod client;
mod destinations;
mod egress;
mod error;
mod operation;
mod project;
mod publish;
mod trial;

pub use attempts::{Attempt, IDS_PER_LOOKUP, failure_category, is_retryable};
pub use budget::Priority;
pub use client::{Outpost, Permit, Requests};
pub use destinations::{Created, Credentials, Destination, DestinationSpec, REQUEST_BYTES};
pub use egress::EgressCheck;
pub use error::OutpostError;
pub use operation::Operation;
pub use project::ProjectConfig;
pub use publish::{Body, Publish, Published, Recipients};
pub use trial::{ANY_LOOPBACK_PORT, Signing, Trial};

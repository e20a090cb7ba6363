//! A stand-in for Hookdeck Outpost that really filters, signs, delivers, retries and logs.
//!
//! Where Outpost's versions differ, it behaves like the one that is hardest on a client.
//!
//! ```
//! use mock_outpost::{Fault, MockOutpost, Options, Rule};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), mock_outpost::StartError> {
//! let outpost = MockOutpost::start(Options::new("test-key")).await?;
//! assert!(outpost.url().ends_with("/api/v1"));
//! outpost.set_faults(Rule::new(Fault::LostReply).on("POST", "/publish").times(1).into());
//! outpost.shutdown().await;
//! # Ok(())
//! # }
//! ```

mod api;
mod attempts;
mod delivery;
mod event;
mod faults;
pub mod filter;
mod idempotency;
mod mock;
mod options;
mod project;
mod request_log;
mod server;
mod settings;
mod simulation;
mod tasks;
mod tenants;

pub use faults::{Fault, Faults, Rule};
pub use mock::MockOutpost;
pub use options::{Options, StartError};
pub use request_log::LoggedRequest;
pub use simulation::{Simulation, simulate};

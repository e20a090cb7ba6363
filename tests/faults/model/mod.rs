//! Who was owed what, from the clients' side alone. Pure: no clock, no socket, none of the server's code.
//!
//! A client cannot tell the instant at which a request took effect, and a subscription that ends is owed
//! nothing that still waited. So each life has two spans: what it must get, and what it may get.

mod history;
mod summaries;
mod tests;
mod verdict;

pub use history::{Delivery, Ending, Event, History, Life, Subscription, Time};
pub use summaries::{Summary, misderived};
pub use verdict::{Missing, Verdict};

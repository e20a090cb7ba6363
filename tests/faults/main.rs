//! The fault run: the real binary and a separate `mock-outpost`, under kills and Outpost's faults.
//!
//! The actors write down what they did and saw. `model` alone judges it, and knows nothing of the server.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod chaos;
mod cluster;
mod model;
mod outpost;
mod process;
mod publisher;
mod receiver;
mod run;
mod subscriber;

use run::Plan;

#[tokio::test(flavor = "multi_thread")]
async fn a_short_run_loses_nothing() {
    run::run(Plan::short()).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes"]
async fn the_long_run_loses_nothing() {
    run::run(Plan::long()).await;
}

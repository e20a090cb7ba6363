//! The binary on a disk that loses power, and with it all that was not synced. `POWER_CUTS=500` makes more cuts.
#![cfg(target_os = "linux")]

mod disk;
mod failed_syncs;
mod machine;
mod mount;

use std::cell::RefCell;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use disk::Syncing;
use machine::Machine;

const CUTS_PER_STORE: u64 = 5;
const MAX_OPERATIONS: usize = 2500;

#[tokio::test]
#[ignore = "needs FUSE"]
async fn nothing_that_was_answered_is_lost() {
    let outcome = cut_again_and_again(Syncing::Works).await;
    assert_eq!(outcome.broken, [""; 0]);
    assert!(outcome.erasures > 0 && outcome.revocations > 0);
}

#[tokio::test]
#[ignore = "needs FUSE"]
async fn nor_after_syncs_that_failed() {
    let outcome = cut_again_and_again(Syncing::FailsOneIn(12)).await;
    assert_eq!(outcome.broken, [""; 0]);
    assert!(outcome.failed_syncs > 0 && outcome.events > outcome.failed_syncs);
}

#[tokio::test]
#[ignore = "needs FUSE"]
async fn with_syncing_off_it_is() {
    assert_ne!(cut_again_and_again(Syncing::Off).await.broken, [""; 0]);
}

#[derive(Debug, Default)]
struct Outcome {
    cuts: usize,
    events: usize,
    erasures: usize,
    revocations: usize,
    failed_syncs: usize,
    broken: Vec<String>,
}

async fn cut_again_and_again(syncing: Syncing) -> Outcome {
    let cuts = std::env::var("POWER_CUTS").map_or(20, |cuts| cuts.parse().unwrap());
    let outcome = RefCell::<Outcome>::default();
    for seed in 0..cuts / CUTS_PER_STORE {
        if let Err(broken) = cut_one_store(seed, syncing, &outcome).await {
            outcome
                .borrow_mut()
                .broken
                .push(format!("seed {seed}: {broken}"));
        }
    }
    let outcome: Outcome = outcome.into_inner();
    println!("{syncing:?}: {outcome:?}");
    outcome
}

async fn cut_one_store(
    seed: u64,
    syncing: Syncing,
    outcome: &RefCell<Outcome>,
) -> Result<(), String> {
    let (mut machine, mut rng) = (Machine::new(seed).await, StdRng::seed_from_u64(seed));
    for _ in 0..CUTS_PER_STORE {
        machine.disk.lock().syncing = syncing;
        machine.disk.lock().operations_left = Some(rng.random_range(1..MAX_OPERATIONS));
        work_until_the_power_goes(&machine, &mut rng, outcome).await;
        outcome.borrow_mut().cuts += 1;
        outcome.borrow_mut().failed_syncs += machine.disk.lock().failed_syncs;
        machine = machine.cut_power().await?;
    }
    Ok(())
}

/// Two publishers, and an operator who now and then erases or revokes.
async fn work_until_the_power_goes(
    machine: &Machine,
    rng: &mut StdRng,
    outcome: &RefCell<Outcome>,
) {
    let has_power = || machine.disk.lock().has_power();
    let publish = async || {
        if machine.publish().await {
            outcome.borrow_mut().events += 1;
        }
    };
    let publisher = async || {
        while has_power() {
            publish().await;
        }
    };
    let operator = async {
        while has_power() {
            match rng.random_range(0..30) {
                0 if machine.erase_one().await => outcome.borrow_mut().erasures += 1,
                1..4 if machine.revoke().await => outcome.borrow_mut().revocations += 1,
                _ => publish().await,
            }
        }
    };
    tokio::join!(publisher(), publisher(), operator);
}

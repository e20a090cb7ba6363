//! The whole server and the stand-in for Outpost on one thread, through a simulated week. A seed decides everything.
//!
//! `SIM_SEED=7` runs one seed and prints the hash of its trace, and `SIM_SEEDS=0..1000` runs many.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod audit;
mod judge;
mod limits;
mod model;
mod receivers;
mod scenario;
mod server;
mod shares;
mod trace;
mod world;

use std::collections::BTreeMap;
use std::panic::catch_unwind;

use parking_lot::Mutex;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The first few, some that reach rare situations, and from 307 on each that once found a fault.
const SEEDS: &[u64] = &[
    0, 1, 2, 3, 4, 5, 6, 7, 18, 14, 39, 60, 61, 307, 818, 856, 993, 1964, 2090, 4448, 5315, 6203,
    6843, 9977,
];

/// A batch of seeds proves little unless it reached each of these.
const SITUATIONS: &[&str] = &[
    "crash at a commit",
    "clock set back",
    "clock set forward",
    "reload",
    "recheck",
    "revocation",
    "subscribe while blocked",
    "lifted block",
    "expired block",
    "erased event",
    "erased principal",
    "erasure during an outage",
    "rotation",
    "lapse and return",
    "replay after a lapse",
    "poll gave events",
    "stream gave events",
    "derived event delivered",
    "publish named several",
    "duplicate publish",
    "repeat of an old id",
    "repeat without an attempt",
    "retry",
    "retry refused",
    "429 from Outpost",
    "half of the share for All",
    "half of the share for Subscribes",
    "half of the share for ProbesAndRepeats",
    "wipe",
    "gap accepted",
    "terminated accepted",
    "closed as delivered",
    "closed as declined",
    "closed as superseded",
    "closed as withheld",
    "closed as ended",
    "lost as rejected",
    "lost as missed",
    "lost as unconfirmed",
    "lost as outdated",
    "lost as lapsed",
    "lost as over_budget",
    "lost as too_old",
    "stream skipped events",
];

fn run(seed: u64) -> trace::Trace {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap();
    runtime.block_on(scenario::run(seed))
}

#[test]
fn a_week_of_trouble_keeps_every_guarantee() {
    if let Ok(seed) = std::env::var("SIM_SEED") {
        let trace = run(seed.parse().expect("SIM_SEED is a number"));
        if std::env::var_os("SIM_PRINT").is_some() {
            println!("{}", trace.history(None, None));
        }
        return println!("trace {}", trace.hash());
    }
    let seeds: Vec<u64> = match std::env::var("SIM_SEEDS") {
        Ok(range) => {
            let (first, end) = range.split_once("..").expect("SIM_SEEDS is like 0..1000");
            (first.parse().unwrap()..end.parse().unwrap()).collect()
        }
        Err(_) => SEEDS.into(),
    };
    let (queue, reached, failed) = (
        Mutex::new(seeds.iter()),
        Mutex::new(BTreeMap::new()),
        Mutex::new(Vec::new()),
    );
    let next = || queue.lock().next().copied();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while let Some(seed) = next() {
                    let Ok(trace) = catch_unwind(|| run(seed)) else {
                        failed.lock().push(seed);
                        continue;
                    };
                    for (situation, times) in trace.reached {
                        *reached.lock().entry(situation).or_insert(0) += times;
                    }
                }
            });
        }
    });
    let (reached, failed) = (reached.into_inner(), failed.into_inner());
    println!("{} seeds reached {reached:#?}", seeds.len());
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    let unreached = Vec::from_iter(SITUATIONS.iter().filter(|one| !reached.contains_key(**one)));
    assert!(unreached.is_empty(), "no seed reached {unreached:?}");
}

#[test]
fn one_seed_gives_one_trace() {
    let (first, second) = (run(8), run(8));
    let (first, second) = (first.history(None, None), second.history(None, None));
    let difference = first.lines().zip(second.lines()).find(|(a, b)| a != b);
    assert_eq!((difference, first.len()), (None, second.len()));
}

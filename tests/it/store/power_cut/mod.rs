//! The binary on a disk that loses power, and with it all that was not synced. `POWER_CUTS=500` makes more cuts.
#![cfg(target_os = "linux")]

mod disk;
mod mount;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::harness::*;
use disk::{Disk, Syncing};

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

/// What one store's server has answered.
#[derive(Default)]
struct Promises {
    /// Without those that an erasure was asked for.
    kept: RefCell<BTreeSet<String>>,
    erased: RefCell<BTreeSet<String>>,
    /// From Bob, by a revocation of his organisation.
    hidden: RefCell<BTreeSet<String>>,
    published: Cell<usize>,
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
    let builder = TestApp::builder().mock().set("store.url", "disk/store.db");
    let (app, receiver) = (builder.prepare().await, Receiver::start().await);
    let folder = app.directory.path().join("disk");
    std::fs::create_dir(&folder).unwrap();
    let (disk, mut rng) = (
        Arc::new(Mutex::new(Disk::new(seed))),
        StdRng::seed_from_u64(seed),
    );
    let (promises, mut start) = (Promises::default(), Value::Null);
    for round in 0..=CUTS_PER_STORE {
        let mounted = mount::mount(&disk, &folder);
        let mut served = Served::try_start(app.serve_command(), app.directory.path()).await?;
        if round == 0 {
            // Its deliveries make the commits that are not synced.
            served.draft("alice").follow_orders(&receiver).await;
            start = served.draft("alice").cursor_now().await;
        }
        let checked = promises.check(&served, &start).await;
        if checked.is_ok() && round < CUTS_PER_STORE {
            disk.lock().syncing = syncing;
            disk.lock().operations_left = Some(rng.random_range(1..MAX_OPERATIONS));
            let has_power = || disk.lock().has_power();
            promises.work(&served, has_power, &mut rng, outcome).await;
            outcome.borrow_mut().cuts += 1;
            outcome.borrow_mut().failed_syncs += std::mem::take(&mut disk.lock().failed_syncs);
        }
        served.kill().await;
        mounted.umount_and_join().unwrap();
        checked?;
        disk.lock().restore_power();
    }
    Ok(())
}

impl Promises {
    /// Two publishers, and an operator who now and then erases or revokes.
    async fn work(
        &self,
        served: &Served,
        has_power: impl Fn() -> bool,
        rng: &mut StdRng,
        outcome: &RefCell<Outcome>,
    ) {
        let post = async |path: &str, body: Value| {
            let sent = http()
                .post(format!("{}{path}", served.internal_url))
                .json(&body)
                .send();
            let answer = within_patience("an answer", sent).await;
            answer.is_ok_and(|answer| answer.status().is_success())
        };
        let publish = async || {
            let id = self.published.replace(self.published.get() + 1).to_string();
            if post("/v1/events", order(&id, 1, "USD")).await {
                self.kept.borrow_mut().insert(id);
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
                    0 => {
                        let Some(id) = self.kept.borrow_mut().pop_last() else {
                            continue;
                        };
                        if post("/v1/erasures", json!({ "where": { "orderId": id } })).await {
                            self.erased.borrow_mut().insert(id);
                            outcome.borrow_mut().erasures += 1;
                        }
                    }
                    1..4 => {
                        let earlier = self.kept.borrow().clone();
                        if post(
                            "/v1/revocations",
                            json!({ "claims": { "org_id": "globex" } }),
                        )
                        .await
                        {
                            self.hidden.replace(earlier);
                            outcome.borrow_mut().revocations += 1;
                        }
                    }
                    _ => publish().await,
                }
            }
        };
        tokio::join!(publisher(), publisher(), operator);
    }

    async fn check(&self, served: &Served, start: &Value) -> Result<(), String> {
        let (of_alice, of_bob) = (
            read_all(served, "alice", start).await?,
            read_all(served, "bob", start).await?,
        );
        let lost = self.kept.borrow().difference(&of_alice).count();
        let unerased = self.erased.borrow().intersection(&of_alice).count();
        let unhidden = self.hidden.borrow().intersection(&of_bob).count();
        match lost + unerased + unhidden {
            0 => Ok(()),
            _ => Err(format!(
                "{lost} lost, {unerased} no longer erased, {unhidden} no longer hidden"
            )),
        }
    }
}

async fn read_all(
    served: &Served,
    principal: &str,
    start: &Value,
) -> Result<BTreeSet<String>, String> {
    let (mut ids, mut cursor) = (BTreeSet::new(), start.clone());
    loop {
        let mut reply = served
            .draft(principal)
            .poll(json!({ "cursor": cursor }))
            .await;
        let page = &mut reply.json["result"];
        if page.is_null() {
            return Err(reply.text);
        }
        ids.extend(event_ids(&page["events"]));
        if page["hasMore"] != true {
            return Ok(ids);
        }
        cursor = page["cursor"].take();
    }
}

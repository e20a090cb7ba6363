//! Log lines for readings of payloads and for failed sign-ins. Either can come at any rate, so like ones share a line.

use std::collections::BTreeMap;
use std::net::IpAddr;

use parking_lot::Mutex;
use tokio::time::{Duration, Instant};

const LINE_INTERVAL: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct AccessLog {
    /// By actor and route, which are both from closed sets. A failed sign-in has no actor.
    tallies: Mutex<BTreeMap<(Option<String>, String), Tally>>,
}

#[derive(Default)]
struct Tally {
    logged_at: Option<Instant>,
    unlogged: usize,
    /// Of the latest.
    peer: Option<IpAddr>,
}

impl AccessLog {
    pub fn read_payloads(&self, actor: &str, route: &str, peer: IpAddr) {
        self.count(Some(actor), route, peer);
    }

    pub fn failed_sign_in(&self, route: &str, peer: IpAddr) {
        self.count(None, route, peer);
    }

    fn count(&self, actor: Option<&str>, route: &str, peer: IpAddr) {
        let key = (actor.map(str::to_owned), route.to_owned());
        let mut tallies = self.tallies.lock();
        let tally = tallies.entry(key).or_default();
        (tally.unlogged, tally.peer) = (tally.unlogged + 1, Some(peer));
        drop(tallies);
        self.write_due();
    }

    /// The first of a kind is due at once, and the rest a minute after the last line.
    pub fn write_due(&self) {
        for ((actor, route), tally) in self.tallies.lock().iter_mut() {
            let is_due = tally
                .logged_at
                .is_none_or(|at| at.elapsed() >= LINE_INTERVAL);
            let Some(peer) = tally.peer.take_if(|_| is_due) else {
                continue;
            };
            let times = std::mem::take(&mut tally.unlogged);
            tally.logged_at = Some(Instant::now());
            match actor {
                Some(actor) => {
                    tracing::info!(actor, action = "read_payloads", route, %peer, times, "audit")
                }
                None => tracing::warn!(action = "failed_sign_in", route, %peer, times, "audit"),
            }
        }
    }
}

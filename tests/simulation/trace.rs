//! All that happened in one run, and which situations it reached.

use std::collections::BTreeMap;
use std::fmt::Write;

use sha2::{Digest, Sha256};

#[derive(Default)]
pub struct Trace {
    lines: Vec<Line>,
    pub reached: BTreeMap<String, usize>,
}

struct Line {
    /// Milliseconds into the run.
    at: i64,
    party: Option<usize>,
    event: Option<u64>,
    text: String,
}

impl Trace {
    pub fn add(&mut self, at: i64, party: Option<usize>, event: Option<u64>, text: String) {
        self.lines.push(Line {
            at,
            party,
            event,
            text,
        });
    }

    pub fn reach(&mut self, situation: impl Into<String>) {
        *self.reached.entry(situation.into()).or_default() += 1;
    }

    /// Without what concerns only other parties or other events.
    pub fn history(&self, party: Option<usize>, event: Option<u64>) -> String {
        let mut history = String::new();
        for line in &self.lines {
            if line.party.zip(party).is_none_or(|(a, b)| a == b)
                && line.event.zip(event).is_none_or(|(a, b)| a == b)
            {
                let (hours, seconds) = (line.at / 3_600_000, (line.at % 3_600_000) as f64 / 1000.0);
                let party = line
                    .party
                    .map_or(String::new(), |party| format!("#{party} "));
                let event = line
                    .event
                    .map_or(String::new(), |event| format!("e{event} "));
                writeln!(
                    history,
                    "{hours:4}h{seconds:09.3} {party}{event}{}",
                    line.text
                )
                .unwrap();
            }
        }
        history
    }

    pub fn hash(&self) -> String {
        hex::encode(&Sha256::digest(self.history(None, None))[..16])
    }
}

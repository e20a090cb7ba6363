//! Storing how far the lanes have come, beside the loop, so that no publish waits for the disk.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use crate::clock::Timestamp;
use crate::metrics::Metrics;
use crate::protocol::Position;
use crate::protocol::ids::Life;
use crate::relay::lanes::Lanes;
use crate::relay::{unless_panicked, until_stored};
use crate::store::{
    Checkpoint, Lane, Loss, LossCause, Parked, Records, RelayClaim, RelayStore, Rewind,
};

/// Rows that have yet to be stored. Past this the log waits, so that memory stays bounded.
const MAX_ROWS_IN_MEMORY: usize = 50_000;
/// Far longer than a read of the rows takes.
const REWIND_REMEMBERED_FOR: Duration = Duration::from_mins(1);

pub struct Checkpoints {
    store: RelayStore,
    metrics: Arc<Metrics>,
    claim: RelayClaim,
    /// What the store holds once `storing` is done.
    position: Position,
    storing: Option<AbortOnDropHandle<bool>>,
    records: Records,
    /// Each with the lane whose publish it is a copy of.
    copies: Vec<(Lane, Parked)>,
    /// Of a lane that loses all its events, one record stands for many.
    runs: BTreeMap<Lane, Loss>,
    rewinds: Vec<Rewind>,
    /// A row that was read before its rewind was cleared shows it again.
    taken: HashMap<Life, (Rewind, Instant)>,
}

pub struct TakenOver;

impl Checkpoints {
    pub fn new(store: RelayStore, metrics: Arc<Metrics>, claim: RelayClaim) -> Self {
        Self {
            position: claim.position,
            storing: None,
            records: Records::default(),
            copies: Vec::new(),
            runs: BTreeMap::new(),
            rewinds: Vec::new(),
            taken: HashMap::new(),
            store,
            metrics,
            claim,
        }
    }

    pub fn add_parked(&mut self, parked: Parked) {
        self.records.parked.push(parked);
    }

    /// For an event that `lane` is done with.
    pub fn add_records(&mut self, lane: &Lane, records: Records) {
        self.records.webhooks.extend(records.webhooks);
        self.records.wake_ups.extend(records.wake_ups);
        self.copies
            .extend(records.parked.into_iter().map(|copy| (lane.clone(), copy)));
        records
            .losses
            .into_iter()
            .for_each(|loss| self.add_loss(loss));
    }

    pub fn add_loss(&mut self, loss: Loss) {
        if !(loss.cause.is_a_skip()
            || matches!(loss.cause, LossCause::Overtaken | LossCause::Lapsed))
        {
            return self.records.losses.push(loss);
        }
        match self
            .runs
            .get_mut(&loss.lane)
            .filter(|run| run.cause == loss.cause)
        {
            Some(run) => {
                (run.first, run.last) = (run.first.min(loss.first), run.last.max(loss.last));
                run.events += loss.events;
                run.is_told &= loss.is_told;
            }
            None => self
                .records
                .losses
                .extend(self.runs.insert(loss.lane.clone(), loss)),
        }
    }

    /// False when it was taken already.
    pub fn take_rewind(&mut self, rewind: Rewind) -> bool {
        let is_new = self
            .taken
            .insert(rewind.life, (rewind, Instant::now()))
            .is_none_or(|(known, _)| known != rewind);
        self.rewinds.extend(is_new.then_some(rewind));
        is_new
    }

    pub fn is_full(&self) -> bool {
        self.records.rows() + self.copies.len() > MAX_ROWS_IN_MEMORY
    }

    /// Takes note of a checkpoint that has been stored.
    pub fn collect(&mut self) -> Result<(), TakenOver> {
        let finished = self.storing.take_if(|storing| storing.is_finished());
        let stored =
            finished.and_then(|finished| tokio::task::unconstrained(finished).now_or_never());
        stored
            .is_none_or(unless_panicked)
            .then_some(())
            .ok_or(TakenOver)
    }

    /// Does nothing while the one before is under way.
    pub fn begin(&mut self, lanes: &mut Lanes, last_success_at: Timestamp, now: Timestamp) {
        if self.storing.is_some() {
            return;
        }
        let Some(checkpoint) = self.take_changes(lanes, last_success_at, now) else {
            return;
        };
        let (store, metrics, claim) =
            (self.store.clone(), self.metrics.clone(), self.claim.clone());
        self.storing = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            let is_ours = until_stored(|| store.checkpoint(&claim, &checkpoint)).await;
            let losses = checkpoint.records.losses.iter().filter(|_| is_ours);
            losses.for_each(|loss| loss.report(&metrics));
            is_ours
        })));
    }

    pub async fn store_last(
        &mut self,
        lanes: &mut Lanes,
        last_success_at: Timestamp,
        now: Timestamp,
    ) {
        if let Some(storing) = self.storing.take()
            && !unless_panicked(storing.await)
        {
            return;
        }
        self.begin(lanes, last_success_at, now);
        if let Some(storing) = self.storing.take() {
            unless_panicked(storing.await);
        }
    }

    fn take_changes(
        &mut self,
        lanes: &mut Lanes,
        last_success_at: Timestamp,
        now: Timestamp,
    ) -> Option<Checkpoint> {
        let mut checkpoint = lanes.take_changes(now);
        let position = checkpoint.position;
        // After a crash the publish of a later event is made again and may reach everyone, so its copies wait.
        let is_passed = |(lane, copy): &mut (Lane, Parked)| {
            copy.position
                <= lanes
                    .lag(lane)
                    .map_or(position, |_| lanes.position_of(lane))
        };
        let copies = self.copies.extract_if(.., is_passed);
        self.records.parked.extend(copies.map(|(_, copy)| copy));
        self.records
            .losses
            .extend(std::mem::take(&mut self.runs).into_values());
        checkpoint.records = std::mem::take(&mut self.records);
        checkpoint.rewinds = std::mem::take(&mut self.rewinds);
        checkpoint.last_success_at = last_success_at;
        self.taken
            .retain(|_, (_, at)| at.elapsed() < REWIND_REMEMBERED_FOR);
        debug_assert!(
            position >= self.position,
            "the relay's position never goes back"
        );
        let has_moved = std::mem::replace(&mut self.position, position) < position;
        (has_moved || checkpoint.rows() > 0).then_some(checkpoint)
    }
}

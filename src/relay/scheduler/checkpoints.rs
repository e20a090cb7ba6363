//! Storing how far the lanes have come, beside the loop, so that no publish waits for the disk.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio_util::task::AbortOnDropHandle;

use crate::clock::Timestamp;
use crate::protocol::Position;
use crate::protocol::ids::Life;
use crate::relay::lanes::Lanes;
use crate::relay::until_stored;
use crate::services::Services;
use crate::store::{Behind, Checkpoint, Lane, Loss, Parked, RelayClaim, Rewind};

/// Parked publishes that have yet to be stored. Past this the log waits, so that memory stays bounded.
const MOST_PARKED_IN_MEMORY: usize = 10_000;
/// Far longer than a read of the rows takes.
const REMEMBERED_FOR: Duration = Duration::from_mins(1);

pub struct Checkpoints {
    services: Services,
    claim: RelayClaim,
    /// What the store holds once `storing` is done.
    position: Position,
    behind: HashMap<Lane, Behind>,
    storing: Option<AbortOnDropHandle<bool>>,
    parked: Vec<Parked>,
    /// Each with the lane whose publish it is a copy of.
    copies: Vec<(Lane, Parked)>,
    losses: Vec<Loss>,
    rewinds: Vec<Rewind>,
    /// A row that was read before its rewind was cleared shows it again.
    taken: HashMap<Life, (Rewind, Instant)>,
}

pub struct TakenOver;

impl Checkpoints {
    pub fn new(services: Services, claim: RelayClaim, behind: Vec<(Lane, Behind)>) -> Self {
        Self {
            position: claim.position,
            behind: behind.into_iter().collect(),
            storing: None,
            parked: Vec::new(),
            copies: Vec::new(),
            losses: Vec::new(),
            rewinds: Vec::new(),
            taken: HashMap::new(),
            services,
            claim,
        }
    }

    pub fn add_parked(&mut self, parked: Parked) {
        self.parked.push(parked);
    }

    pub fn add_copies(&mut self, of: &Lane, copies: Vec<Parked>) {
        self.copies
            .extend(copies.into_iter().map(|copy| (of.clone(), copy)));
    }

    pub fn add_losses(&mut self, losses: &[Loss]) {
        self.losses.extend_from_slice(losses);
    }

    /// Joins it to the one before it, of a lane that skips ahead.
    pub fn add_loss(&mut self, loss: Loss) {
        let is_alike = |known: &&mut Loss| known.lane == loss.lane && known.cause == loss.cause;
        match self.losses.iter_mut().find(is_alike) {
            Some(known) => (known.last, known.events) = (loss.last, known.events + loss.events),
            None => self.losses.push(loss),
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
        self.parked.len() + self.copies.len() > MOST_PARKED_IN_MEMORY
    }

    /// Takes note of a checkpoint that has been stored.
    pub fn collect(&mut self) -> Result<(), TakenOver> {
        let finished = self.storing.take_if(|storing| storing.is_finished());
        match finished.and_then(|finished| tokio::task::unconstrained(finished).now_or_never()) {
            None | Some(Ok(true)) => Ok(()),
            Some(_) => Err(TakenOver),
        }
    }

    /// Does nothing while the one before is under way.
    pub fn begin(&mut self, lanes: &mut Lanes, passed_at: Timestamp) {
        if self.storing.is_some() {
            return;
        }
        let Some(checkpoint) = self.changes(lanes, passed_at) else {
            return;
        };
        let (
            Services {
                store,
                settings,
                metrics,
                ..
            },
            claim,
        ) = (self.services.clone(), self.claim.clone());
        self.storing = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            let is_ours =
                until_stored(|| store.checkpoint(&claim, &checkpoint, settings.retries.window))
                    .await;
            checkpoint
                .losses
                .iter()
                .filter(|_| is_ours)
                .for_each(|loss| loss.report(&metrics));
            is_ours
        })));
    }

    pub async fn store_last(&mut self, lanes: &mut Lanes, passed_at: Timestamp) {
        if let Some(storing) = self.storing.take()
            && !storing.await.unwrap_or(false)
        {
            return;
        }
        self.begin(lanes, passed_at);
        if let Some(storing) = self.storing.take() {
            storing.await.ok();
        }
    }

    fn changes(&mut self, lanes: &mut Lanes, passed_at: Timestamp) -> Option<Checkpoint> {
        let (position, behind) = lanes.positions();
        let before = std::mem::replace(&mut self.behind, behind);
        let position_of = |lane: &Lane| {
            self.behind
                .get(lane)
                .map_or(position, |behind| behind.position)
        };
        // After a crash the publish of a later event is made again and may reach everyone, so its copies wait.
        let due = self
            .copies
            .extract_if(.., |(lane, copy)| copy.position <= position_of(lane));
        self.parked.extend(due.map(|(_, copy)| copy));
        let changed = self
            .behind
            .iter()
            .filter(|&(lane, behind)| before.get(lane) != Some(behind));
        let has_left = |(lane, was): &(&Lane, &Behind)| {
            self.behind
                .get(lane)
                .is_none_or(|is| is.position > was.position)
        };
        let checkpoint = Checkpoint {
            behind: changed
                .map(|(lane, behind)| (lane.clone(), *behind))
                .collect(),
            caught_up: before
                .keys()
                .filter(|lane| !self.behind.contains_key(lane))
                .cloned()
                .collect(),
            left: before
                .iter()
                .filter(has_left)
                .map(|(lane, was)| (lane.clone(), was.position))
                .collect(),
            rewinds: std::mem::take(&mut self.rewinds),
            parked: std::mem::take(&mut self.parked),
            losses: std::mem::take(&mut self.losses),
            position,
            passed_at,
        };
        self.taken
            .retain(|_, (_, at)| at.elapsed() < REMEMBERED_FOR);
        let has_moved = std::mem::replace(&mut self.position, position) < position;
        (has_moved || checkpoint.has_rows()).then_some(checkpoint)
    }
}

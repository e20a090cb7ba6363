//! Moves one derived type along the log, a step at a time. It keeps no window in memory between steps.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::timeline::Stretch;
use super::window::Machine;
use super::{arrivals, payload};
use crate::catalog::{Derivation, EventType, Form};
use crate::clock::Timestamp;
use crate::protocol::{Cursor, Position};
use crate::services::Services;
use crate::store::{Head, Progress, Series, SeriesStage, Store, StoreError};

const WINDOWS_PER_STEP: usize = 2048;
const BYTES_PER_STEP: usize = 2 * 1024 * 1024;
/// How long a position that has only passed other types' events may go unstored.
const BETWEEN_IDLE_WRITES: Duration = Duration::from_millis(250);

pub struct Worker {
    series: Series,
    form: Arc<Form>,
    retired: Vec<Series>,
    catalog_revision: i64,
    /// At or after the stored position, with no source event between them.
    read_through: Position,
    next_due: Option<Timestamp>,
    stored_at: Instant,
}

#[derive(PartialEq)]
pub enum Step {
    CaughtUp,
    Behind,
    /// The store has moved on without this worker, which must be loaded again.
    Outdated,
}

impl Worker {
    /// `None` when the store has moved on, perhaps because this has just begun a series for a new key or rule.
    pub async fn load(
        store: &Store,
        event_type: &EventType,
        derivation: &Derivation,
        catalog_revision: i64,
    ) -> Result<Option<Self>, StoreError> {
        let mut all = store.series_of(&event_type.name).await?;
        let Some(series) = all.pop_if(|last| last.stage == SeriesStage::Current) else {
            return Ok(None);
        };
        if series.derivation != *derivation {
            match derivation.keeps_windows_of(&series.derivation) {
                true => store.amend(&series, derivation, catalog_revision).await?,
                false => store.succeed(&series, derivation, catalog_revision).await?,
            }
            return Ok(None);
        }
        all.retain(|one| one.stage == SeriesStage::Retired);
        Ok(Some(Self {
            read_through: series.position,
            next_due: store.next_due(&series).await?,
            stored_at: Instant::now(),
            retired: all,
            form: event_type.form.clone(),
            catalog_revision,
            series,
        }))
    }

    /// Whether only a new event can give it work.
    pub fn is_idle(&self) -> bool {
        self.next_due.is_none() && self.read_through == self.series.position
    }

    /// After an error it must be loaded again.
    pub async fn step(&mut self, services: &Services, known: Head) -> Result<Step, StoreError> {
        let store = &services.store;
        let (end, present) = match self.is_due_by(services.clock.now()) {
            true => store
                .present()
                .await
                .map(|(head, now)| (head.newest, now))?,
            false => (known.newest, known.newest.accepted_at),
        };
        if end.position < self.read_through {
            return Ok(Step::CaughtUp);
        }
        let (stretch, through) = self.read(store, end, present).await?;
        let machine = Machine {
            rule: &self.series.derivation.rule,
            retention: services.settings.store.retention,
        };
        let played = stretch.play(machine, BYTES_PER_STEP);
        self.read_through = played.unplayed.map_or(through, |first| first - 1);

        let has_changes = played.given.len() + played.removed.len() + played.added.len() > 0;
        let has_moved = self.read_through > self.series.position;
        if has_changes || (has_moved && self.stored_at.elapsed() >= BETWEEN_IDLE_WRITES) {
            let progress = Progress {
                position: self.read_through,
                events: payload::events_of(played.given, &self.series, store).await?,
                form: self.form.clone(),
                removed: played.removed,
                added: played.added,
            };
            let given = progress.events.len();
            let advanced = store.advance(&mut self.series, progress, self.catalog_revision);
            if !advanced.await? {
                return Ok(Step::Outdated);
            }
            services.metrics.derived(&self.series.name, given);
            self.stored_at = Instant::now();
            self.next_due = store.next_due(&self.series).await?;
        } else if self.is_due_by(present) {
            // Only another replica can have taken the window that was due.
            self.next_due = store.next_due(&self.series).await?;
        }
        if self.is_rebuilt() {
            store.drop_series(&self.retired).await?;
            self.retired.clear();
        }
        Ok(
            match played.has_reached_horizon && through == end.position {
                true => Step::CaughtUp,
                false => Step::Behind,
            },
        )
    }

    /// Also says how far the log was read. `present` is the horizon for one who has read all of it.
    async fn read(
        &self,
        store: &Store,
        end: Cursor,
        present: Timestamp,
    ) -> Result<(Stretch, Position), StoreError> {
        let Self {
            series, retired, ..
        } = self;
        let (arrivals, through) =
            arrivals::read(store, &series.derivation, retired, self.read_through, end).await?;
        let horizon = match through == end {
            true => present,
            false => through.accepted_at,
        };
        let keys = BTreeSet::from_iter(arrivals.iter().map(|one| one.key));
        let due = match self.is_due_by(horizon) {
            true => store.windows_due(series, horizon, WINDOWS_PER_STEP).await?,
            false => Vec::new(),
        };
        let stretch = Stretch {
            met: store.windows_at(series, keys).await?,
            are_more_due: due.len() == WINDOWS_PER_STEP,
            horizon,
            arrivals,
            due,
        };
        Ok((stretch, through.position))
    }

    fn is_due_by(&self, time: Timestamp) -> bool {
        self.next_due.is_some_and(|due| due <= time)
    }

    /// A window that began before the change may span events that a retired series gave. Until the
    /// last such has closed, a further change would need the retired ones to tell those apart.
    fn is_rebuilt(&self) -> bool {
        let reach = self.series.derivation.rule.reach();
        let is_passed = |old: &Series| {
            old.position <= self.series.position && !self.is_due_by(old.retired_at + reach)
        };
        !self.retired.is_empty() && self.retired.iter().all(is_passed)
    }
}

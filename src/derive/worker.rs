//! Moves one derived type along the log, a step at a time. It keeps no window in memory between steps.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::try_join;

use super::timeline::{Played, Stretch};
use super::window::{Machine, State};
use super::{arrivals, payload};
use crate::catalog::{Derivation, EventType, Form};
use crate::clock::Timestamp;
use crate::protocol::{Cursor, Position};
use crate::services::Services;
use crate::store::{Advanced, Progress, Series, SeriesStage, Store, StoreError};

const WINDOWS_PER_STEP: usize = 2048;
pub const BYTES_PER_STEP: usize = 2 * 1024 * 1024;
/// About what a window's row takes.
const BYTES_PER_WINDOW: usize = 256;

pub struct Worker {
    series: Series,
    form: Arc<Form>,
    retired: Vec<Series>,
    /// At or after the stored position, with no source event between them.
    read_through: Position,
    next_due: Option<Timestamp>,
    /// Its last step did not reach the end of the log, or of the windows that are due.
    pub is_behind: bool,
}

/// What a worker has worked out, and has yet to store.
pub struct Step(Played);

impl Step {
    pub fn bytes(&self) -> usize {
        let Played {
            given,
            removed,
            added,
            ..
        } = &self.0;
        let shown = given.iter().map(|(_, fold)| fold.bytes());
        shown.sum::<usize>() + BYTES_PER_WINDOW * (removed.len() + added.len())
    }
}

impl Worker {
    /// `None` when the store has moved on, perhaps because this has just begun a series for a new key or rule.
    pub async fn load(
        store: &Store,
        event_type: &EventType,
        derivation: &Derivation,
        catalog_revision: i64,
    ) -> Result<Option<Self>, StoreError> {
        let mut all = store.derived.series_of(&event_type.name).await?;
        let Some(series) = all.pop_if(|last| last.stage == SeriesStage::Current) else {
            return Ok(None);
        };
        if series.derivation != *derivation {
            match derivation.keeps_windows_of(&series.derivation) {
                true => {
                    store
                        .derived
                        .amend(&series, derivation, catalog_revision)
                        .await?
                }
                false => {
                    store
                        .derived
                        .replace_series(&series, derivation, catalog_revision)
                        .await?
                }
            }
            return Ok(None);
        }
        all.retain(|one| one.stage == SeriesStage::Retired);
        Ok(Some(Self {
            read_through: series.position,
            next_due: store.derived.next_due(&series).await?,
            is_behind: false,
            retired: all,
            form: event_type.form.clone(),
            series,
        }))
    }

    /// Whether only a new event can give it work.
    pub fn is_idle(&self) -> bool {
        self.next_due.is_none() && self.read_through == self.series.position
    }

    /// Reads on towards `end`. `None` when there is nothing to store. After an error it must be loaded again.
    pub async fn plan(
        &mut self,
        services: &Services,
        end: Cursor,
        present: Timestamp,
        stores_position: bool,
    ) -> Result<Option<Step>, StoreError> {
        let store = &services.store;
        self.is_behind = false;
        if end.position < self.read_through {
            return Ok(None);
        }
        let (stretch, through) = self.read(store, end, present).await?;
        let machine = Machine {
            rule: &self.series.derivation.rule,
            retention: services.settings.store.retention,
        };
        let played = stretch.play(machine, BYTES_PER_STEP);
        self.read_through = played.unplayed.map_or(through, |first| first - 1);
        self.is_behind = !played.has_reached_horizon || through != end.position;

        let has_changes = played.given.len() + played.removed.len() + played.added.len() > 0;
        if has_changes || (stores_position && self.read_through > self.series.position) {
            return Ok(Some(Step(played)));
        }
        if self.is_due_by(present) {
            // Only another replica can have taken the window that was due.
            self.next_due = store.derived.next_due(&self.series).await?;
        }
        Ok(None)
    }

    pub async fn progress(
        &self,
        Step(played): Step,
        store: &Store,
    ) -> Result<Progress<State>, StoreError> {
        Ok(Progress {
            series: self.series.clone(),
            position: self.read_through,
            events: payload::events_of(played.given, &self.series, &store.log).await?,
            form: self.form.clone(),
            removed: played.removed,
            added: played.added,
        })
    }

    pub fn follow(&mut self, Advanced { series, next_due }: Advanced) {
        (self.series, self.next_due) = (series, next_due);
    }

    pub async fn drop_retired_once_rebuilt(&mut self, store: &Store) -> Result<(), StoreError> {
        if self.is_rebuilt() {
            store.derived.drop_series(&self.retired).await?;
            self.retired.clear();
        }
        Ok(())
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
        let due = async {
            match self.is_due_by(horizon) {
                true => {
                    store
                        .derived
                        .windows_due(series, horizon, WINDOWS_PER_STEP)
                        .await
                }
                false => Ok(Vec::new()),
            }
        };
        let (due, met) = try_join(due, store.derived.windows_at(series, keys)).await?;
        let stretch = Stretch {
            met,
            are_more_due: due.len() == WINDOWS_PER_STEP,
            horizon,
            arrivals,
            due,
        };
        Ok((stretch, through.position))
    }

    pub fn is_due_by(&self, time: Timestamp) -> bool {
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

//! The one way into the log: name, keep, check, append. It knows no transport.

mod check;
pub mod envelope;
mod refusal;

use std::sync::Arc;

pub use check::{Checked, Offered, check_depth};
pub use refusal::{Cause, Position, Refusal};

use crate::catalog::Mismatch;
use crate::live_catalog::Revision;
use crate::refusals::{Asked, Refused};
use crate::services::Services;
use crate::store::{AppendError, Appended, StoreError};
use check::{Notes, WHOLE_BYTES};

pub struct Ingest {
    services: Services,
}

/// Why none of some events was accepted.
#[derive(Debug)]
pub enum Failure {
    Refused(Refusal),
    Store(StoreError),
    Interrupted(tokio::task::JoinError),
}

/// Why a commit did not happen.
struct Unstored {
    failure: Failure,
    /// After a conflict, all the others, so that each does not cost a try of its own.
    later_conflicts: Vec<Refusal>,
}

impl Ingest {
    pub fn new(services: Services) -> Self {
        Self { services }
    }

    /// Stores all that `read` gives, or nothing.
    ///
    /// It reads by the catalog that this replica has, and again if that refuses and the store has a newer one.
    pub async fn accept_all<F: Future<Output = Result<Vec<Checked>, Failure>>>(
        &self,
        read: impl Fn(Arc<Revision>) -> F,
    ) -> Result<Vec<Appended>, Failure> {
        let mut catalog = self.services.catalog.loaded();
        let events = loop {
            let failure = match read(catalog.clone()).await {
                Ok(events) => break events,
                Err(failure) => failure,
            };
            let used = std::mem::replace(&mut catalog, self.services.catalog.latest().await?);
            if Arc::ptr_eq(&used, &catalog) {
                return Err(self.noted(failure));
            }
        };
        // It holds the body, which need not wait in memory for the commit.
        drop(read);
        self.append(events, catalog)
            .await
            .map_err(|unstored| self.noted(unstored.failure))
    }

    /// Gives each event an outcome of its own. Those that are accepted share one commit, in the order given.
    pub async fn accept_each(
        &self,
        events: &[Offered<'_>],
    ) -> Result<Vec<Result<Appended, Refusal>>, Failure> {
        let mut refusals = Vec::from_iter(events.iter().map(|_| None));
        let appended = loop {
            let catalog = self.services.catalog.latest().await?;
            let mut checked = Vec::new();
            for (index, (event, refusal)) in events.iter().zip(&mut refusals).enumerate() {
                match refusal.is_none().then(|| event.clone().check(&catalog)) {
                    Some(Ok(event)) => checked.push(event.placed(Position {
                        index: Some(index),
                        line: None,
                    })),
                    Some(Err(cause)) => *refusal = Some(cause),
                    None => {}
                }
            }
            if checked.is_empty() {
                break Vec::new();
            }
            let unstored = match self.append(checked, catalog).await {
                Ok(appended) => break appended,
                Err(unstored) => unstored,
            };
            match unstored.failure {
                Failure::Refused(refusal) if refusal.cause == Cause::CatalogChanged => {}
                Failure::Refused(first) => {
                    for refusal in [first].into_iter().chain(unstored.later_conflicts) {
                        let index = refusal.position.index.unwrap_or_default();
                        refusals[index] = Some(refusal);
                    }
                }
                failure => return Err(failure),
            }
        };
        refusals
            .iter()
            .flatten()
            .for_each(|refusal| self.note(refusal));
        let mut appended = appended.into_iter();
        let outcome =
            |refusal: Option<Refusal>| refusal.map(Err).or_else(|| appended.next().map(Ok));
        Ok(refusals.into_iter().filter_map(outcome).collect())
    }

    /// Counts, logs and lists a refusal. A transport calls this for what it could not even read.
    pub fn note(&self, refusal: &Refusal) {
        let name = refusal.name.as_deref();
        let catalog = self.services.catalog.loaded();
        let known = name.filter(|name| catalog.get(name).is_ok_and(|one| one.derivation.is_none()));
        self.services
            .metrics
            .refused(known.unwrap_or_default(), refusal.cause.label());
        let (pointer, reason) = match refusal.redacted.as_deref() {
            Some(Mismatch { pointer, problem }) => (Some(pointer), problem),
            None => (refusal.pointer.as_ref(), &refusal.detail),
        };
        self.services.refusals.record(Refused {
            name: name.map(str::to_owned),
            pointer: pointer.filter(|pointer| !pointer.is_empty()).cloned(),
            ..Refused::new(Asked::Publish, refusal.cause.label(), reason)
        });
    }

    fn noted(&self, failure: Failure) -> Failure {
        if let Failure::Refused(refusal) = &failure {
            self.note(refusal);
        }
        failure
    }

    async fn append(
        &self,
        mut checked: Vec<Checked>,
        mut catalog: Arc<Revision>,
    ) -> Result<Vec<Appended>, Unstored> {
        loop {
            let (events, mut notes): (Vec<_>, Vec<_>) = checked
                .into_iter()
                .map(|one| (one.event, one.notes))
                .unzip();
            let mut held = 0;
            for Notes { whole, .. } in &mut notes {
                held += whole.as_ref().map_or(0, |whole| whole.get().len());
                whole.take_if(|_| held > WHOLE_BYTES);
            }
            let events = match self.services.store.append(events, catalog.number).await {
                Ok(appended) => {
                    appended
                        .iter()
                        .zip(notes)
                        .for_each(|(one, notes)| self.count(one, notes));
                    return Ok(appended);
                }
                Err(AppendError::CatalogChanged(events)) => events,
                Err(AppendError::Store(error)) => return Err(error.into()),
                Err(ref error @ AppendError::Conflict { index, ref later }) => {
                    let refusal = |index: usize| {
                        let refusal = Refusal::new(Cause::Conflict, error.to_string()).at("/id");
                        match notes.get(index) {
                            Some(notes) => refusal.of_type(&notes.name).placed(notes.position),
                            None => refusal,
                        }
                    };
                    return Err(Unstored {
                        failure: refusal(index).into(),
                        later_conflicts: later.iter().copied().map(refusal).collect(),
                    });
                }
            };
            catalog = self.services.catalog.latest().await?;
            let again = events
                .into_iter()
                .zip(notes)
                .map(|(event, notes)| Checked { event, notes }.again(&catalog));
            checked = again.collect::<Result<_, _>>()?;
        }
    }

    fn count(&self, appended: &Appended, Notes { name, warning, .. }: Notes) {
        let metrics = &self.services.metrics;
        if appended.duplicate {
            metrics.duplicates.inc();
            return;
        }
        if let Some(Mismatch { pointer, problem }) = warning {
            metrics.warned(&name);
            self.services.refusals.record(Refused {
                outcome: "warned".into(),
                name: Some(name.clone()),
                pointer: Some(pointer),
                ..Refused::new(Asked::Publish, Cause::Invalid.label(), problem)
            });
        }
        metrics.accepted(name);
    }
}

impl<T: Into<Failure>> From<T> for Unstored {
    fn from(failure: T) -> Self {
        Self {
            failure: failure.into(),
            later_conflicts: Vec::new(),
        }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

//! `events/stream`. A stream only ever reads at its own cursor, when its client asks for more. Its watch
//! only spares it the search. So catching up and being live have no seam, and a slow client costs little.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, Sleep, sleep};
use tokio_util::sync::CancellationToken;

use super::reader::Reader;
use super::skipping::Skipping;
use super::watchers::Watch;
use super::{Feed, Slot};
use crate::auth::{ANSWER_LASTS, Ask, Caller, Identified, Interest};
use crate::catalog::{Released, Selection};
use crate::clock::Timestamp;
use crate::presence::Listed;
use crate::protocol::{Cursor, DeliveryMode, EventsError, Resume, StreamParams};
use crate::services::Services;
use crate::store::{Head, LoadedBy};
use crate::watch;

const DEFAULT_HEARTBEAT: Duration = Duration::from_secs(30);
const SHORTEST_HEARTBEAT: Duration = Duration::from_millis(250);
/// Under the idle timeout of common load balancers.
const MAX_HEARTBEAT: Duration = Duration::from_secs(55);

pub struct EventStream {
    feed: Arc<Feed>,
    caller: Caller,
    reader: Reader,
    watch: Watch,
    skipping: Skipping,
    heartbeat: Duration,
    /// Kept between waits, since putting a timer off costs far less than setting a new one.
    alarm: Pin<Box<Sleep>>,
    heads: watch::Receiver<Head>,
    /// The newest catalog that the stream has outlived.
    catalog_revision: i64,
    stopping: CancellationToken,
    history: CancellationToken,
    is_confirmed: bool,
    /// The newest revocation or recheck that the stream has outlived.
    revocation: i64,
    listed: Listed,
    _slot: Slot,
}

pub enum Step {
    /// First, and again after a gap.
    Active {
        cursor: Cursor,
        truncated: bool,
        heartbeat: Duration,
    },
    Events(Vec<Released>),
    Heartbeat(Cursor),
    /// The subscription is over.
    Terminated(EventsError),
    /// Only this request is over, and the client should come back with its cursor.
    Closed,
}

enum Access {
    Holds,
    /// It was asked for again, and may be narrower or wider.
    Renewed,
    /// The client must come back, and sign in again.
    InDoubt,
}

impl Feed {
    pub async fn stream(
        self: &Arc<Self>,
        caller: Caller,
        params: StreamParams,
    ) -> Result<EventStream, EventsError> {
        let resume = Resume::parse(params.cursor.as_deref(), params.max_age_ms)?;
        let history = self.services.store.log.rollback_token();
        let (reader, head) = self
            .open(
                &caller,
                DeliveryMode::Push,
                &params.name,
                params.arguments,
                resume,
            )
            .await?;
        let suggested = params
            .heartbeat_ms
            .map_or(DEFAULT_HEARTBEAT, |millis| millis.duration());
        let (stopping, visitor) = (
            self.services.stopping.child_token(),
            self.visitor(&caller, &reader),
        );
        Ok(EventStream {
            _slot: self.take_slot(&caller)?,
            listed: self
                .services
                .presence
                .list_stream(visitor, stopping.clone()),
            watch: reader.watch(&self.watchers),
            skipping: Skipping::new(&caller, &reader, &self.services),
            feed: self.clone(),
            heartbeat: suggested.clamp(SHORTEST_HEARTBEAT, MAX_HEARTBEAT),
            alarm: Box::pin(sleep(Duration::ZERO)),
            heads: self.services.store.log.watch_head(),
            stopping,
            is_confirmed: false,
            revocation: head.revocation,
            caller,
            catalog_revision: head.catalog_revision,
            reader,
            history,
        })
    }
}

impl EventStream {
    /// Nothing follows `Terminated` or `Closed`.
    pub async fn next(&mut self) -> Step {
        match self.advance().await {
            Ok(step) => step,
            // Without an answer from the store or the hook there is no access, but no verdict either.
            Err(EventsError::Unavailable(_)) => Step::Closed,
            Err(error) => Step::Terminated(error),
        }
    }

    async fn advance(&mut self) -> Result<Step, EventsError> {
        let heartbeat_due = Instant::now() + self.heartbeat;
        loop {
            if !self.is_confirmed || self.reader.truncated {
                self.is_confirmed = true;
                let truncated = std::mem::take(&mut self.reader.truncated);
                return Ok(Step::Active {
                    cursor: self.reader.cursor,
                    truncated,
                    heartbeat: self.heartbeat,
                });
            }
            let head = self.head().await?;
            if !self.follows_catalog(&head).await? {
                return Ok(Step::Closed);
            }
            match self.check_access(&head).await? {
                Access::Holds => {}
                // The hooks took their time, so the head may be another by now.
                Access::Renewed => continue,
                Access::InDoubt => return Ok(Step::Closed),
            }
            let mut events = self
                .reader
                .read_watched(&self.feed.services.store.log, &head, &self.watch)
                .await?;
            (self.skipping).apply(&mut events, &mut self.reader, &self.feed.services);
            if !events.is_empty() {
                (self.feed.services.usage).count_events(&self.reader.interest.identity, &events);
                return Ok(Step::Events(events));
            }
            if self.reader.truncated {
                continue;
            }
            if Instant::now() >= heartbeat_due {
                return Ok(Step::Heartbeat(self.reader.cursor));
            }
            if self.watch.has_more_after(self.reader.cursor) {
                tokio::task::yield_now().await;
            } else {
                self.wait(heartbeat_due).await;
            }
        }
    }

    async fn wait(&mut self, heartbeat_due: Instant) {
        // One that came during this step may have been held against the watch's earlier claims or type.
        if self.heads.borrow().revocation > self.revocation {
            return;
        }
        let next_check = self
            .caller
            .expires_at
            .into_iter()
            .fold(self.reader.admitted_at + ANSWER_LASTS, Ord::min);
        let wake_at =
            heartbeat_due.min(Instant::now() + next_check.since(self.feed.services.clock.now()));
        self.alarm.as_mut().reset(wake_at);
        tokio::select! {
            biased;
            () = self.watch.woken() => {}
            () = self.stopping.cancelled() => {}
            () = &mut self.alarm => {}
        }
    }

    /// Before events are read, it must be one that knows what other replicas have answered for.
    async fn head(&self) -> Result<Head, EventsError> {
        let head = *self.heads.borrow();
        match self.reader.cursor.position < head.newest.position {
            true => Ok(self.feed.services.store.log.recent_head().await?),
            false => Ok(head),
        }
    }

    /// Selects by the catalog in force from here on.
    async fn follows_catalog(&mut self, head: &Head) -> Result<bool, EventsError> {
        let services = &self.feed.services;
        if head.catalog_revision <= self.catalog_revision {
            return Ok(true);
        }
        let (catalog, interest) = (
            services.catalog.as_of(head).await?,
            &mut self.reader.interest,
        );
        let carried_over = catalog.carry_over(
            &interest.event_type,
            DeliveryMode::Push,
            &interest.identity,
            &interest.arguments,
        );
        // Another replica's start ends no subscription.
        if carried_over.is_err() && catalog.loaded_by == LoadedBy::Start {
            return Ok(false);
        }
        let selection = carried_over?;
        interest.event_type = catalog.get(&interest.event_type.name)?.clone();
        // It may now be derived from a type that is blocked.
        let (identity, name) = (&interest.identity, interest.event_type.type_name());
        Box::pin((services.permissions).check_unblocked(identity, name, &interest.arguments, head))
            .await?;
        self.catalog_revision = catalog.number;
        self.reader.reshaped_through = catalog.reshaped.through(&interest.event_type.name);
        self.skipping = Skipping::new(&self.caller, &self.reader, services);
        // The hook has yet to be asked about any new source, and that comes before the next event.
        if selection.form.has_several_sources() {
            self.reader.admitted_at = Timestamp::default();
        }
        self.select(selection);
        Ok(true)
    }

    fn select(&mut self, selection: Selection) {
        self.reader.select(selection);
        if !self
            .watch
            .renew(&self.reader.interest, &self.reader.selection)
        {
            self.watch = self.reader.watch(&self.feed.watchers);
        }
    }

    /// An error when the client must not come back.
    async fn check_access(&mut self, head: &Head) -> Result<Access, EventsError> {
        let Services {
            permissions, clock, ..
        } = &self.feed.services;
        let (interest, now) = (&self.reader.interest, clock.now());
        let mut must_ask = now.age_of(self.reader.admitted_at) >= ANSWER_LASTS;
        if head.revocation > self.revocation {
            let newest = permissions.newest_revocation(interest, head).await?;
            if let Some(revocation) = newest.filter(|one| one.number > self.revocation) {
                return Err(revocation.error());
            }
            must_ask |= permissions
                .is_rechecked(&interest.identity, self.revocation)
                .await?;
            self.revocation = head.revocation;
        }
        if self.stopping.is_cancelled() && self.listed.is_forgotten() {
            return Err(EventsError::erased());
        }
        let has_expired = self.caller.expires_at.is_some_and(|end| end <= now);
        if has_expired || self.stopping.is_cancelled() || self.history.is_cancelled() {
            return Ok(Access::InDoubt);
        }
        match must_ask {
            // Boxed, because this is rare and would otherwise take up room in every idle stream.
            true => Box::pin(self.ask_again(head)).await,
            false => Ok(Access::Holds),
        }
    }

    async fn ask_again(&mut self, head: &Head) -> Result<Access, EventsError> {
        let permissions = &self.feed.services.permissions;
        if !self
            .feed
            .authenticator
            .still_vouches_for(&self.caller)
            .await
        {
            return Ok(Access::InDoubt);
        }
        let Identified { identity, as_of } =
            permissions.identify(&self.caller.identity, head).await?;
        let interest = Interest {
            identity,
            ..self.reader.interest.clone()
        };
        let admitted = permissions.admit(&interest, head, Ask::Afresh).await;
        // A voided answer must not end it. The next check finds that recheck, and asks again.
        if !permissions
            .is_rechecked(&interest.identity, head.revocation)
            .await?
        {
            let selection = admitted?;
            self.listed.set_identity(&interest.identity);
            (self.reader.interest, self.reader.admitted_at) = (interest, as_of);
            self.select(selection);
        }
        Ok(Access::Renewed)
    }
}

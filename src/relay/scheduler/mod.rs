//! The relay's loop. It alone changes the lanes, so none of that needs a lock. Requests run as tasks.

mod catch_up;
mod checkpoints;
mod dispatch;
mod publishing;
mod shared_pages;
mod upkeep;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until};

use super::handover::Sender;
use super::lanes::Lanes;
use super::routing::RoutingTable;
use super::{Signal, StoreWait};
use crate::services::Services;
use crate::store::{Behind, Head, Lane, RelayClaim, StoreError};
use catch_up::CatchUp;
use checkpoints::{Checkpoints, TakenOver};
use dispatch::Dispatcher;
use publishing::Publishing;
use upkeep::Upkeep;

const TICK: Duration = Duration::from_millis(100);

pub struct Scheduler {
    services: Services,
    routes: Arc<RoutingTable>,
    sender: Arc<Sender>,
    lanes: Lanes,
    dispatcher: Dispatcher,
    catch_up: CatchUp,
    publishing: Publishing,
    upkeep: Upkeep,
    checkpoints: Checkpoints,
    next_tick: Instant,
}

impl Scheduler {
    pub fn new(
        services: Services,
        routes: Arc<RoutingTable>,
        sender: Arc<Sender>,
        claim: RelayClaim,
        behind: Vec<(Lane, Behind)>,
    ) -> Self {
        Self {
            lanes: Lanes::new(claim.position, behind),
            dispatcher: Dispatcher::new(services.store.log.clone(), routes.clone()),
            catch_up: CatchUp::new(services.store.log.clone(), routes.clone()),
            publishing: Publishing::new(services.clone(), routes.clone(), sender.clone()),
            upkeep: Upkeep::new(&services, routes.clone(), sender.clone()),
            checkpoints: Checkpoints::new(
                services.store.relay.clone(),
                services.metrics.clone(),
                claim,
            ),
            next_tick: Instant::now(),
            services,
            routes,
            sender,
        }
    }

    pub async fn run(mut self, mut signals: UnboundedReceiver<Signal>) {
        let (mut heads, mut store_wait) =
            (self.services.store.log.watch_head(), StoreWait::default());
        loop {
            if let Err(TakenOver) = self.checkpoints.collect() {
                return tracing::warn!("another replica has taken over the relay");
            }
            heads.mark_unchanged();
            let is_draining = self.services.draining.is_cancelled();
            match self.step(&mut signals, is_draining).await {
                Ok(true) => {
                    // A long run of events that match nothing would otherwise never let others run.
                    tokio::task::yield_now().await;
                    continue;
                }
                Ok(false) => store_wait = StoreWait::default(),
                Err(error) => {
                    store_wait.after(&error).await;
                    continue;
                }
            }
            if is_draining && self.publishing.has_drained(&self.lanes) {
                break;
            }
            tokio::select! {
                biased;
                () = self.publishing.progress() => {}
                _ = heads.changed() => {}
                () = sleep_until(self.next_tick) => {}
                () = self.services.draining.cancelled(), if !is_draining => {}
            }
        }
        self.checkpoints
            .store_last(
                &mut self.lanes,
                self.sender.health.last_success_at(),
                self.services.clock.now(),
            )
            .await;
    }

    /// Does a bounded piece of each kind of work. True when there may be more to do at once.
    async fn step(
        &mut self,
        signals: &mut UnboundedReceiver<Signal>,
        is_draining: bool,
    ) -> Result<bool, StoreError> {
        self.publishing
            .collect(&mut self.lanes, &mut self.checkpoints);
        let head = self.sync().await?;
        if Instant::now() >= self.next_tick {
            self.next_tick = Instant::now() + TICK;
            while let Ok(signal) = signals.try_recv() {
                self.publishing.apply(signal, &mut self.lanes);
            }
            self.publishing.tick();
            self.upkeep.run(&mut self.lanes, &head).await?;
            self.catch_up
                .list(&mut self.lanes, self.services.clock.now());
            self.checkpoints.begin(
                &mut self.lanes,
                self.sender.health.last_success_at(),
                self.services.clock.now(),
            );
        }
        // Before reading too, so that Outpost has work meanwhile.
        self.publishing
            .start(&mut self.lanes, &mut self.checkpoints);
        if self.checkpoints.is_full() {
            return Ok(false);
        }
        let mut has_read = self.dispatcher.read(&mut self.lanes, &head).await?;
        if !is_draining {
            let now = self.services.clock.now();
            has_read |= self
                .catch_up
                .read(&mut self.lanes, &mut self.checkpoints, &head, now)
                .await?;
        }
        Ok(has_read)
    }

    async fn sync(&mut self) -> Result<Head, StoreError> {
        let head = self.routes.sync().await?;
        for rewind in self.routes.take_rewinds() {
            if self.checkpoints.take_rewind(rewind) {
                self.upkeep.rewind(&mut self.lanes, rewind);
                self.next_tick = Instant::now();
            }
        }
        if let Some(positions) = self.lanes.outdated_by(head.erasures) {
            let fresh = self.services.store.log.all_events_at(positions).await?;
            self.lanes.replace_events(&fresh, head.erasures);
        }
        self.dispatcher.outdate(head.erasures);
        Ok(head)
    }
}

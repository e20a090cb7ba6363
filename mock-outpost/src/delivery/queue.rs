use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{
        mpsc::{self, UnboundedReceiver, UnboundedSender},
        watch,
    },
    task::{self, AbortHandle},
};

use crate::{event::Event, tasks::Tasks};

/// One attempt to be made.
#[derive(Clone)]
pub struct Delivery {
    pub event: Arc<Event>,
    pub destination_id: String,
    /// From 1.
    pub number: usize,
    pub manual: bool,
}

impl Delivery {
    pub fn first(event: Arc<Event>, destination_id: String) -> Self {
        Self {
            event,
            destination_id,
            number: 1,
            manual: false,
        }
    }

    pub fn next(&self, manual: bool) -> Self {
        Self {
            number: self.number + 1,
            manual,
            ..self.clone()
        }
    }

    pub(super) fn key(&self) -> String {
        format!("{}:{}", self.event.id, self.destination_id)
    }
}

/// A delivery that counts as pending until it is dropped.
pub struct Queued {
    pub delivery: Delivery,
    pending: watch::Sender<usize>,
}

impl Drop for Queued {
    fn drop(&mut self) {
        self.pending.send_if_modified(|pending| {
            *pending -= 1;
            *pending == 0
        });
    }
}

pub struct Queue {
    ready: UnboundedSender<Queued>,
    pending: watch::Sender<usize>,
    held: watch::Sender<bool>,
    /// One at most for an event and a destination.
    retry_timers: Arc<Mutex<HashMap<String, AbortHandle>>>,
}

impl Queue {
    pub fn new() -> (Self, UnboundedReceiver<Queued>) {
        let (ready, deliveries) = mpsc::unbounded_channel();
        let queue = Self {
            ready,
            pending: watch::Sender::new(0),
            held: watch::Sender::new(false),
            retry_timers: Arc::default(),
        };
        (queue, deliveries)
    }

    pub fn push(&self, delivery: Delivery) {
        // Sending fails only during shutdown.
        self.ready.send(self.count(delivery)).ok();
    }

    pub fn schedule_retry(&self, tasks: &Tasks, failed: &Delivery, delay: Duration) {
        let retry = self.count(failed.next(false));
        let (ready, timers, key) = (self.ready.clone(), self.retry_timers.clone(), failed.key());
        // Locked before the spawn, so that the timer finds its own entry.
        let mut locked = self.retry_timers.lock();
        let timer = tasks.spawn(async move {
            tokio::time::sleep(delay).await;
            let mut timers = timers.lock();
            if timers.get(&key).map(AbortHandle::id) == task::try_id() {
                timers.remove(&key);
                ready.send(retry).ok();
            }
        });
        if let Some(replaced) = locked.insert(failed.key(), timer.abort_handle()) {
            replaced.abort();
        }
    }

    pub fn cancel_retry(&self, delivery: &Delivery) {
        if let Some(timer) = self.retry_timers.lock().remove(&delivery.key()) {
            timer.abort();
        }
    }

    pub fn cancel_all_retries(&self) {
        self.retry_timers
            .lock()
            .drain()
            .for_each(|(_, timer)| timer.abort());
    }

    pub fn hold(&self, held: bool) {
        self.held.send_replace(held);
    }

    pub async fn released(&self) {
        self.held.subscribe().wait_for(|held| !held).await.ok();
    }

    pub fn pending(&self) -> usize {
        *self.pending.borrow()
    }

    pub async fn idle(&self) {
        self.pending
            .subscribe()
            .wait_for(|pending| *pending == 0)
            .await
            .ok();
    }

    fn count(&self, delivery: Delivery) -> Queued {
        self.pending.send_modify(|pending| *pending += 1);
        Queued {
            delivery,
            pending: self.pending.clone(),
        }
    }
}

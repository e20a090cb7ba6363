//! `tokio`'s `watch`, whose waiters wake in the order in which they came. Its own wake in a random order, which no
//! seed could replay.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use tokio::sync::{Notify, watch};

pub struct Sender<T> {
    value: watch::Sender<T>,
    waiters: Arc<Notify>,
}

pub struct Receiver<T> {
    value: watch::Receiver<T>,
    waiters: Arc<Notify>,
}

impl<T: Copy> Sender<T> {
    pub fn new(value: T) -> Self {
        Self {
            value: watch::Sender::new(value),
            waiters: Arc::default(),
        }
    }

    pub fn get(&self) -> T {
        *self.value.borrow()
    }

    pub fn send_if_modified(&self, modify: impl FnOnce(&mut T) -> bool) {
        if self.value.send_if_modified(modify) {
            self.waiters.notify_waiters();
        }
    }

    pub fn subscribe(&self) -> Receiver<T> {
        Receiver {
            value: self.value.subscribe(),
            waiters: self.waiters.clone(),
        }
    }
}

impl<T: Copy> Receiver<T> {
    /// Gives the new value. It never returns once the sender is gone.
    pub async fn changed(&mut self) -> T {
        loop {
            let notified = self.waiters.notified();
            if self.value.has_changed().unwrap_or(false) {
                return *self.value.borrow_and_update();
            }
            notified.await;
        }
    }

    pub async fn wait_for(&mut self, holds: impl Fn(&T) -> bool) -> T {
        let mut value = *self.value.borrow_and_update();
        while !holds(&value) {
            value = self.changed().await;
        }
        value
    }
}

impl<T> Deref for Receiver<T> {
    type Target = watch::Receiver<T>;

    fn deref(&self) -> &Self::Target {
        &self.value
    }
}

impl<T> DerefMut for Receiver<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.value
    }
}

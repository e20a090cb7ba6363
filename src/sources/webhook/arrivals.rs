//! Bounds on the requests that nobody has vouched for yet, which all webhook sources share.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::HeaderMap;
use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::http::{BodyBudget, BodyError, Share, is_compressed};
use crate::protocol::limits;

const MAX_AT_ONCE: usize = 1024;
/// Nearly every webhook is smaller, and does not wait behind the few that are not.
pub const USUAL_BYTES: usize = limits::EVENT_REQUEST_BYTES;

pub struct Arrivals {
    usual: BodyBudget,
    large: BodyBudget,
    timeout: Duration,
    places: usize,
    entered: AtomicU64,
    /// Oldest first. Dropping a sender turns its request away.
    reading: Mutex<BTreeMap<u64, oneshot::Sender<()>>>,
}

struct Place<'a> {
    arrivals: &'a Arrivals,
    number: u64,
}

impl Arrivals {
    /// `connections` is the cap of the port, most of which stays with the agents.
    pub fn new(connections: usize, timeout: Duration) -> Self {
        Self {
            usual: BodyBudget::new(limits::USUAL_WEBHOOKS_BYTES, USUAL_BYTES),
            large: BodyBudget::new(limits::LARGE_WEBHOOKS_BYTES, limits::UNTRIMMED_BYTES),
            places: (connections / 4).clamp(1, MAX_AT_ONCE),
            entered: AtomicU64::new(0),
            reading: Mutex::default(),
            timeout,
        }
    }

    pub async fn read(&self, headers: &HeaderMap, body: Body) -> Result<(Bytes, Share), BodyError> {
        // Unpacking is work for a stranger, and senders differ on which bytes they then sign.
        if is_compressed(headers) {
            return Err(BodyError::UnsupportedEncoding);
        }
        let budget = match body.size_hint().exact() {
            Some(length) if length <= USUAL_BYTES as u64 => &self.usual,
            _ => &self.large,
        };
        let read = budget.read(headers, body, self.timeout);
        self.in_a_place(read).await.unwrap_or(Err(BodyError::Busy))
    }

    /// A sender who is cut off while writing never sees the answer.
    pub async fn discard(&self, body: Body) {
        let mut body = Limited::new(body, limits::UNTRIMMED_BYTES);
        let frames = async { while let Some(Ok(_)) = body.frame().await {} };
        let _ = self
            .in_a_place(tokio::time::timeout(self.timeout, frames))
            .await;
    }

    /// When all are taken, the oldest gives way. Turning the newest away would let idle sockets keep senders out.
    async fn in_a_place<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let wait = async {
            let (_place, turned_away) = self.enter();
            turned_away.await.ok();
        };
        tokio::select! {
            biased;
            done = work => Some(done),
            () = wait => None,
        }
    }

    fn enter(&self) -> (Place<'_>, oneshot::Receiver<()>) {
        let (keeper, turned_away) = oneshot::channel();
        let mut reading = self.reading.lock();
        let number = self.entered.fetch_add(1, Ordering::Relaxed);
        reading.insert(number, keeper);
        if reading.len() > self.places {
            reading.pop_first();
        }
        let arrivals = self;
        (Place { arrivals, number }, turned_away)
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.arrivals.reading.lock().remove(&self.number);
    }
}

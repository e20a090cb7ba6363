use std::{
    collections::VecDeque,
    sync::atomic::{AtomicU64, Ordering},
};

use parking_lot::Mutex;

const CAPACITY: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoggedRequest {
    pub method: String,
    /// Without `/api/v1` and without the query.
    pub path: String,
    /// 0 where the connection was closed without an answer.
    pub status: u16,
}

#[derive(Default)]
pub struct RequestLog {
    recent: Mutex<VecDeque<LoggedRequest>>,
    publishes: AtomicU64,
}

impl RequestLog {
    pub fn record(&self, request: LoggedRequest) {
        let mut recent = self.recent.lock();
        if recent.len() == CAPACITY {
            recent.pop_front();
        }
        recent.push_back(request);
    }

    pub fn recent(&self) -> Vec<LoggedRequest> {
        self.recent.lock().iter().cloned().collect()
    }

    pub fn count_publish(&self) {
        self.publishes.fetch_add(1, Ordering::Relaxed);
    }

    pub fn publish_count(&self) -> u64 {
        self.publishes.load(Ordering::Relaxed)
    }
}

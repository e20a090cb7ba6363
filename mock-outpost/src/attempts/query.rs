use std::ops::RangeInclusive;

use super::Attempt;

/// An attempt's place in the log: its time in microseconds, then its id.
pub type Position = (i64, u64);

/// An empty list allows everything.
pub struct Query {
    pub tenant_ids: Vec<String>,
    pub destination_ids: Vec<String>,
    pub event_ids: Vec<String>,
    pub topics: Vec<String>,
    pub status: Option<String>,
    pub positions: RangeInclusive<Position>,
    pub oldest_first: bool,
    pub limit: usize,
}

impl Query {
    pub fn latest(event_id: String, destination_id: String) -> Self {
        Self {
            tenant_ids: Vec::new(),
            destination_ids: vec![destination_id],
            event_ids: vec![event_id],
            topics: Vec::new(),
            status: None,
            positions: (i64::MIN, 0)..=(i64::MAX, u64::MAX),
            oldest_first: false,
            limit: 1,
        }
    }

    pub(super) fn selects(&self, attempt: &Attempt) -> bool {
        let allows = |list: &[String], value: &String| list.is_empty() || list.contains(value);
        let event = &attempt.delivery.event;
        allows(&self.tenant_ids, &event.tenant_id)
            && allows(&self.destination_ids, &attempt.delivery.destination_id)
            && allows(&self.event_ids, &event.id)
            && allows(&self.topics, &event.topic)
            && self.allows_status(attempt.status())
    }

    pub(super) fn allows_status(&self, status: &str) -> bool {
        self.status.as_ref().is_none_or(|wanted| wanted == status)
    }
}

//! Whether webhooks are getting out at all, by what the leader has recorded.

use std::time::Duration;

use crate::clock::Timestamp;
use crate::protocol::Position;
use crate::services::Services;
use crate::store::StoreError;

/// The leader checks every few seconds.
const CHECK_LASTS: Duration = Duration::from_secs(15);
/// The relay and the derived types are often a moment behind.
pub const NOTABLE_LAG: Duration = Duration::from_secs(10);

pub struct RelayStatus {
    pub outpost: OutpostState,
    pub position: Position,
    /// The age of the oldest event that the relay has yet to hand over.
    pub lag: Duration,
}

pub enum OutpostState {
    /// And takes our key, as of this check.
    Answers(Timestamp),
    Fails(String),
    /// No replica leads, or the one that does is stuck.
    Unknown,
}

impl RelayStatus {
    pub async fn read(services: &Services) -> Result<Self, StoreError> {
        let (record, now) = (
            services.store.relay.relay_record().await?,
            services.clock.now(),
        );
        let age = now.age_of(record.checked_at);
        Ok(Self {
            outpost: match record.outpost_error.or(record.outage) {
                _ if age > CHECK_LASTS => OutpostState::Unknown,
                Some(cause) => OutpostState::Fails(cause),
                None => OutpostState::Answers(record.checked_at),
            },
            lag: age_of_event_after(services, record.position).await?,
            position: record.position,
        })
    }

    /// Why events wait for everyone, while they do.
    pub fn obstacle(&self) -> Option<&str> {
        match &self.outpost {
            OutpostState::Fails(cause) => Some(cause),
            _ if self.lag < NOTABLE_LAG => None,
            OutpostState::Unknown => Some("No replica has lately reported that it relays"),
            OutpostState::Answers(_) => Some("The relay is behind"),
        }
    }
}

/// Zero where the log ends there.
pub async fn age_of_event_after(
    services: &Services,
    position: Position,
) -> Result<Duration, StoreError> {
    let oldest = services.store.log.event_at(position + 1).await?;
    Ok(oldest.map_or(Duration::ZERO, |event| {
        services.clock.now().since(event.accepted_at)
    }))
}

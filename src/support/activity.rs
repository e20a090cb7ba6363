//! The last hour, by the minute and for all replicas together.

use std::collections::HashMap;
use std::time::Duration;

use crate::clock::Timestamp;
use crate::metrics::Activity;
use crate::services::Services;
use crate::store::StoreError;

/// Oldest first, and ending with the present minute.
pub async fn last_hour(services: &Services) -> Result<Vec<(Timestamp, Activity)>, StoreError> {
    store_own(services).await;
    let present = services.clock.now().whole_minute();
    let minute = |ago| present - Duration::from_mins(ago);
    let stored =
        HashMap::<_, _>::from_iter(services.store.reports.activity_since(minute(59)).await?);
    let with_counts = |minute| (minute, stored.get(&minute).copied().unwrap_or_default());
    Ok((0..60).rev().map(minute).map(with_counts).collect())
}

pub(super) async fn store_own(Services { store, metrics, .. }: &Services) {
    let done = std::mem::take(&mut *metrics.activity.lock());
    if done != Activity::default() && store.reports.add_activity(done).await.is_err() {
        *metrics.activity.lock() += done;
    }
}

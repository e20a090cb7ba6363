//! Work that concerns one event or one notice. Each kind has a table of its own, and an end.

mod deliveries;
mod gaps;
mod losses;
mod parked;

pub use deliveries::{Delivery, DeliveryState, Subject};
pub use gaps::Gap;
pub use losses::{Loss, LossCause};
pub use parked::Parked;
pub(super) use {losses::insert as insert_losses, parked::insert as insert_parked};

use std::time::Duration;

use super::database::Durability;
use super::row::params;
use super::{Edit, Result, Store, Subscription};
use crate::clock::Timestamp;

/// No job waits longer than the retry window and this.
const LONGEST_PAUSE: Duration = Duration::from_mins(5);

impl Store {
    /// Makes due the jobs that were put off by a clock which has since been set back.
    pub async fn bring_jobs_forward(&self, window: Duration) -> Result<()> {
        let (database, now) = (&self.shared.database, self.shared.clock.now());
        let horizon = now + window + LONGEST_PAUSE;
        let any = "SELECT due_at FROM parked_publishes WHERE due_at > ?1 UNION ALL SELECT due_at FROM deliveries WHERE due_at > ?1 \
                   UNION ALL SELECT due_at FROM gaps WHERE due_at > ?1 LIMIT 1";
        if database.first::<()>(any, params![horizon]).await?.is_none() {
            return Ok(());
        }
        let mut transaction = database.begin(Durability::Deferred).await?;
        for sql in [
            "UPDATE parked_publishes SET due_at = ?1 WHERE due_at > ?2",
            "UPDATE deliveries SET due_at = ?1, noticed_at = ?1, retried_at = ?1 WHERE due_at > ?2",
            "UPDATE gaps SET due_at = ?1, first_lost_at = ?1, last_lost_at = ?1, sent_at = NULL WHERE due_at > ?2",
        ] {
            transaction.write(sql, params![now, horizon]);
        }
        transaction.commit().await
    }

    pub async fn tenants_with_jobs_due(&self, by: Timestamp) -> Result<Vec<String>> {
        let sql = "SELECT tenant FROM parked_publishes WHERE due_at <= ?1 \
                   UNION SELECT tenant FROM deliveries WHERE due_at <= ?1 \
                   UNION SELECT tenant FROM gaps WHERE due_at <= ?1";
        self.shared.database.all(sql, params![by]).await
    }
}

impl Edit {
    /// Drops what waited for a subscription that is over, and says how many events that was.
    pub async fn drop_jobs(&mut self, row: &Subscription) -> Result<usize> {
        let key = || row.direct_lane().columns(params![]);
        let count = "SELECT (SELECT COUNT(*) FROM parked_publishes WHERE tenant = ?1 AND life = ?2) + \
                     (SELECT COUNT(*) FROM deliveries WHERE life = ?2 AND state IN ('scheduled', 'missed'))";
        let events = self.transaction.one(count, key()).await?;
        for delete in [
            "DELETE FROM parked_publishes WHERE tenant = ?1 AND life = ?2",
            "DELETE FROM deliveries WHERE tenant = ?1 AND life = ?2",
            "DELETE FROM gaps WHERE tenant = ?1 AND life = ?2",
        ] {
            self.transaction.write(delete, key());
        }
        Ok(events)
    }
}

//! Subscriptions as operators see them: the present ones, and those that ended within `store.retention`.

use super::row::{FromRow, Row, params};
use super::subscription::subscription_columns;
use super::{Reason, Result, Store, Subscription};
use crate::clock::Timestamp;
use crate::protocol::ids::{self, Life};

/// One page, in order of id and life.
#[derive(Debug)]
pub struct SubscriptionQuery<'a> {
    pub principal: Option<&'a str>,
    pub name: Option<&'a str>,
    pub among: Among,
    pub after: (&'a str, Life),
    pub limit: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Among {
    Live,
    /// The live ones that may have some `Trouble`, or are suspended.
    Troubled,
    Ended,
    All,
}

/// What the store holds against one subscription.
pub struct Trouble {
    /// Deliveries that have failed, and are not known to have arrived since.
    pub failed: usize,
    pub parked: usize,
    pub given_up: usize,
    pub behind: Option<Reason>,
}

/// An erased subscription keeps a row only until Outpost has no more of it.
macro_rules! select_remembered {
    ($($rest:expr),+) => {
        concat!(
            "SELECT * FROM (SELECT ",
            subscription_columns!(),
            " FROM subscriptions WHERE COALESCE(end_reason, '') <> 'erased' UNION ALL SELECT ",
            subscription_columns!(),
            " FROM past_subscriptions) AS remembered WHERE ",
            $($rest),+
        )
    };
}

macro_rules! select_page {
    ($of_whom:literal) => {
        select_remembered!(
            $of_whom,
            "id >= ?1 AND (id > ?1 OR life > ?2) AND name = COALESCE(?3, name) AND stage <> 'pending' ",
            "AND CASE WHEN stage IN ('active', 'suspended') AND expires_at > ?4 THEN ?5 <> 'ended' ELSE ?5 IN ('ended', 'all') END ",
            "AND (?5 <> 'troubled' OR stage = 'suspended' \
             OR life IN (SELECT life FROM callbacks WHERE failing_since IS NOT NULL OR due_at IS NOT NULL) \
             OR tenant IN (SELECT tenant FROM lanes UNION SELECT tenant FROM parked_publishes UNION SELECT tenant FROM losses)) ",
            "ORDER BY id, life LIMIT ?6"
        )
    };
}

impl Store {
    pub async fn remembered(&self, query: SubscriptionQuery<'_>) -> Result<Vec<Subscription>> {
        let among = match query.among {
            Among::Live => "live",
            Among::Troubled => "troubled",
            Among::Ended => "ended",
            Among::All => "all",
        };
        let ((id, life), now) = (query.after, self.shared.clock.now());
        let mut values = params![id, life, query.name, now, among, query.limit];
        values.extend(query.principal.map(|one| ids::tenant(one).into()));
        let sql = match query.principal {
            Some(_) => select_page!("tenant = ?7 AND "),
            None => select_page!(""),
        };
        self.shared.database.all(sql, values).await
    }

    /// Newest first.
    pub async fn remembered_lives(&self, id: &str, limit: usize) -> Result<Vec<Subscription>> {
        let sql = select_remembered!("id = ?1 ORDER BY created_at DESC LIMIT ?2");
        self.shared.database.all(sql, params![id, limit]).await
    }

    /// Those that were live at `time` come first, and then the newest.
    pub async fn remembered_around(
        &self,
        time: Timestamp,
        name: &str,
        principal: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Subscription>> {
        let sql = select_remembered!(
            "name = ?1 AND tenant = COALESCE(?2, tenant) ORDER BY CASE WHEN created_at <= ?3 AND expires_at > ?3 \
             AND (end_reason IS NULL OR stage_at >= ?3) THEN 0 ELSE 1 END, created_at DESC LIMIT ?4"
        );
        let values = params![name, principal.map(ids::tenant), time, limit];
        self.shared.database.all(sql, values).await
    }

    /// For each row, in one trip.
    pub async fn troubles_of(&self, rows: &[Subscription]) -> Result<Vec<Trouble>> {
        let sql = "SELECT (SELECT COUNT(*) FROM webhooks WHERE life = ?2 AND step IS NOT NULL AND kind = 'event' AND attempts > 0), \
            (SELECT COUNT(*) FROM parked_publishes WHERE tenant = ?1 AND life IN (?2, ?3) \
             AND EXISTS (SELECT 1 FROM events WHERE events.position = parked_publishes.position AND name = ?4)), \
            (SELECT CAST(COALESCE(SUM(events), 0) AS BIGINT) FROM losses WHERE tenant = ?1 \
             AND (life = ?2 OR (life = ?3 AND name = ?4 AND last_position > ?5))), \
            (SELECT reason FROM lanes WHERE tenant = ?1 AND life IN (?2, ?3) ORDER BY life DESC LIMIT 1)";
        let key = |row: &Subscription| {
            let is_shared = row.shares_through == Subscription::STILL_SHARING;
            let lane = if is_shared { Life(0) } else { row.life };
            params![&*row.tenant, row.life, lane, &*row.name, row.start_position]
        };
        let each = rows.iter().map(key).collect();
        self.shared.database.each(sql, each).await
    }

    pub(super) async fn forget_subscriptions_ended_before(&self, cutoff: Timestamp) -> Result<()> {
        // An open webhook needs to know how its subscription ended, or its loss would go unrecorded.
        let sql = "DELETE FROM past_subscriptions WHERE life IN (SELECT life FROM past_subscriptions AS past WHERE stage_at < ?1 \
                   AND NOT EXISTS (SELECT 1 FROM webhooks WHERE life = past.life AND step IS NOT NULL) LIMIT ?2) RETURNING life";
        self.delete_in_steps(sql, cutoff.into()).await.map(drop)
    }
}

impl FromRow for Trouble {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            failed: row.take()?,
            parked: row.take()?,
            given_up: row.take()?,
            behind: row.take_optional_word()?,
        })
    }
}

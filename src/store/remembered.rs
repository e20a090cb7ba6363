//! Subscriptions as operators see them: the present ones, and those that ended within `store.retention`.

use std::collections::btree_set;

use super::columns::{Columns, select, sql};
use super::row::{Datum, FromRow, Row, params};
use super::{Changes, ListingStore, Reason, Result, Selector, Subscription};
use crate::clock::Timestamp;
use crate::protocol::ids::{self, Life};

#[derive(Clone, Copy, Debug)]
pub struct SubscriptionQuery<'a> {
    /// Without `arguments`. Its `name` is a subscription's own, and not its source's.
    pub selector: &'a Selector,
    pub among: Among,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Among {
    Live,
    /// The live ones that may have some `Trouble`, or are suspended.
    Troubled,
    /// Those whose tenants have lost an event.
    WithLosses,
    Ended,
    All,
}

/// Gives all that a query selects, in order of id and life. With claims, it also gives some that are not `among` it.
pub struct Scan<'a> {
    store: &'a ListingStore,
    query: SubscriptionQuery<'a>,
    /// What is left to read, where the index of claims has narrowed that.
    candidates: Option<btree_set::IntoIter<(String, Life)>>,
    /// Where the next read begins. `None` at the end.
    pub after: Option<(String, Life)>,
}

/// What the store holds against one subscription.
pub struct Trouble {
    /// Deliveries that have failed, and are not known to have arrived since.
    pub failed: usize,
    pub parked: usize,
    pub given_up: usize,
    pub behind: Option<Reason>,
}

/// Present and past. An erased subscription keeps a row only until Outpost has no more of it.
fn all_remembered() -> String {
    let columns = Subscription::names();
    format!(
        "(SELECT {columns} FROM subscriptions WHERE COALESCE(end_reason, '') <> 'erased' \
         UNION ALL SELECT {columns} FROM past_subscriptions) AS remembered"
    )
}

macro_rules! select_remembered {
    ($rest:literal) => {
        select!(
            Subscription,
            format!("FROM {} WHERE {}", all_remembered(), $rest)
        )
    };
}

const MATCHES_QUERY: &str = "name = COALESCE(?1, name) AND stage <> 'pending' \
    AND CASE WHEN stage IN ('active', 'suspended') AND expires_at > ?2 THEN ?3 <> 'ended' ELSE ?3 IN ('ended', 'lost', 'all') END \
    AND (?3 <> 'troubled' OR stage = 'suspended' OR life IN (SELECT life FROM callbacks WHERE failing_since IS NOT NULL) \
    OR tenant IN (SELECT tenant FROM lanes UNION SELECT tenant FROM parked_publishes)) \
    AND (?3 <> 'lost' OR tenant IN (SELECT tenant FROM losses))";

/// The statement for a query, with its tenant as the parameter `$tenant`. One for the live passes none that has ended.
macro_rules! matching {
    ($query:expr, $columns:expr, $tenant:literal, $rest:expr) => {{
        const OPEN: &str = "subscriptions WHERE stage IN ('active', 'suspended') AND";
        match ($query.among, &$query.selector.principal) {
            (Among::Live | Among::Troubled, None) => {
                sql!("SELECT {} FROM {OPEN} {MATCHES_QUERY} {}", $columns, $rest)
            }
            (Among::Live | Among::Troubled, Some(_)) => {
                sql!(
                    "SELECT {} FROM {OPEN} tenant = {} AND {MATCHES_QUERY} {}",
                    $columns,
                    $tenant,
                    $rest
                )
            }
            (_, None) => sql!(
                "SELECT {} FROM {} WHERE {MATCHES_QUERY} {}",
                $columns,
                all_remembered(),
                $rest
            ),
            (_, Some(_)) => {
                sql!(
                    "SELECT {} FROM {} WHERE tenant = {} AND {MATCHES_QUERY} {}",
                    $columns,
                    all_remembered(),
                    $tenant,
                    $rest
                )
            }
        }
    }};
}

impl SubscriptionQuery<'_> {
    /// The parameters of `matching!`, with `more` before the tenant.
    fn values(self, now: Timestamp, more: Vec<Datum>) -> Vec<Datum> {
        let among = match self.among {
            Among::Live => "live",
            Among::Troubled => "troubled",
            Among::WithLosses => "lost",
            Among::Ended => "ended",
            Among::All => "all",
        };
        let mut values = params![self.selector.name.as_deref(), now, among];
        values.extend(more);
        values.extend(
            self.selector
                .principal
                .as_deref()
                .map(|one| ids::tenant(one).into()),
        );
        values
    }
}

impl Scan<'_> {
    /// Reads up to `limit` more, and gives those that the selector selects.
    pub async fn read(&mut self, limit: usize) -> Result<Vec<Subscription>> {
        let (shared, selector) = (&self.store.shared, self.query.selector);
        let Some((id, life)) = self.after.take() else {
            return Ok(Vec::new());
        };
        let mut rows: Vec<Subscription>;
        if let Some(candidates) = &mut self.candidates {
            let mut places = Vec::from_iter(candidates.by_ref().take(limit));
            let lives = places.iter().map(|&(_, life)| params![life]).collect();
            let sql = select_remembered!("life = ?1 AND stage <> 'pending'");
            rows = shared.database.each(sql, lives).await?;
            self.after = places.pop().filter(|_| candidates.len() > 0);
        } else {
            const PAGE: &str = "AND id >= ?4 AND (id > ?4 OR life > ?5) ORDER BY id, life LIMIT ?6";
            let sql = matching!(self.query, Subscription::names(), "?7", PAGE);
            let values = self
                .query
                .values(shared.clock.now(), params![id, life, limit]);
            rows = shared.database.all(sql, values).await?;
            let last = rows.last().filter(|_| rows.len() == limit);
            self.after = last.map(|row| (row.id.clone(), row.life));
        }
        let is_named = |row: &Subscription| selector.name.iter().all(|name| *name == row.name);
        rows.retain(|row| is_named(row) && selector.selects_caller(&row.identity));
        Ok(rows)
    }
}

impl ListingStore {
    pub async fn scan_subscriptions<'a>(
        &'a self,
        query: SubscriptionQuery<'a>,
        after: (String, Life),
    ) -> Result<Scan<'a>> {
        let mut candidates = None;
        if query.selector.principal.is_none() {
            candidates = self.lives_with_claims(&query.selector.claims).await?;
        }
        (candidates.iter_mut()).for_each(|places| places.retain(|place| *place > after));
        Ok(Scan {
            candidates: candidates.map(IntoIterator::into_iter),
            after: Some(after),
            store: self,
            query,
        })
    }

    /// It does not look at claims.
    pub async fn count_remembered(&self, query: SubscriptionQuery<'_>) -> Result<usize> {
        let sql = matching!(query, "COUNT(*)", "?4", "");
        let values = query.values(self.shared.clock.now(), Vec::new());
        self.shared.database.one(sql, values).await
    }

    /// One that has subscribed, and differs from `principal` only in letter case.
    pub async fn principal_like(&self, principal: &str) -> Result<Option<String>> {
        let sql = "SELECT principal FROM subscriptions WHERE lower(principal) = lower(?1) AND principal <> ?1 LIMIT 1";
        self.shared.database.first(sql, params![principal]).await
    }

    /// Present or past.
    pub fn remembered_changed_after(&self, revision: i64) -> Changes {
        let sql = select_remembered!("revision > ?1 ORDER BY revision LIMIT ?2");
        Changes::after(revision, self.shared.clone(), sql)
    }

    pub async fn remembered_life(&self, life: Life) -> Result<Option<Subscription>> {
        let sql = select_remembered!("life = ?1");
        self.shared.database.first(sql, params![life]).await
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
            (SELECT COUNT(*) FROM parked_publishes WHERE tenant = ?1 AND (life = ?2 OR (life = 0 AND position > ?5 AND position <= ?6)) \
             AND EXISTS (SELECT 1 FROM events WHERE events.position = parked_publishes.position AND name = ?4)), \
            (SELECT CAST(COALESCE(SUM(events), 0) AS BIGINT) FROM losses WHERE tenant = ?1 \
             AND (life = ?2 OR (life = 0 AND name = ?4 AND last_position > ?5 AND first_position <= ?6))), \
            (SELECT reason FROM lanes WHERE tenant = ?1 AND life IN (?2, ?3) ORDER BY life DESC LIMIT 1)";
        let key = |row: &Subscription| {
            let is_shared = row.shares_through == Subscription::STILL_SHARING;
            let lane = if is_shared { Life(0) } else { row.life };
            params![
                &row.tenant,
                row.life,
                lane,
                &*row.name,
                row.start_position,
                row.shares_through
            ]
        };
        let each = rows.iter().map(key).collect();
        self.shared.database.each(sql, each).await
    }

    pub(super) async fn forget_subscriptions_ended_before(&self, cutoff: Timestamp) -> Result<()> {
        // An open webhook needs to know how its subscription ended, or its loss would go unrecorded.
        let sql = "DELETE FROM past_subscriptions WHERE life IN (SELECT life FROM past_subscriptions AS past WHERE stage_at < ?1 \
                   AND NOT EXISTS (SELECT 1 FROM webhooks WHERE life = past.life AND step IS NOT NULL) LIMIT ?2) RETURNING life";
        self.shared
            .delete_in_steps(sql, cutoff.into())
            .await
            .map(drop)
    }
}

impl FromRow for Trouble {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            failed: row.take()?,
            parked: row.take()?,
            given_up: row.take()?,
            behind: row.take_word()?,
        })
    }
}

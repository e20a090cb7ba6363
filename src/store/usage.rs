//! What agents were given, by the hour.

use std::time::Duration;

use serde_json::{Map, Value};

use super::columns::columns;
use super::database::Durability;
use super::row::{Json, params};
use super::{ReportStore, Result};
use crate::clock::Timestamp;
use crate::protocol::{Identity, ids};

pub const USAGE_KEPT: Duration = Duration::from_hours(35 * 24);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount {
    pub events: usize,
    /// Of their payloads.
    pub bytes: usize,
}
columns!(Amount { events, bytes });

pub struct UsageRow {
    pub hour: Timestamp,
    /// With only the claims that audiences read.
    pub caller: Identity,
    pub name: String,
    pub amount: Amount,
}

impl std::ops::AddAssign for Amount {
    fn add_assign(&mut self, more: Self) {
        self.events += more.events;
        self.bytes += more.bytes;
    }
}

impl ReportStore {
    /// Leaves out the principals that were erased after `Head::erasures` was `erasures`.
    pub async fn add_usage(&self, rows: &[UsageRow], erasures: i64) -> Result<()> {
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        let erased = transaction.tenants_erased_after(erasures).await?;
        let (mut callers, mut counts) = (Vec::new(), Vec::new());
        for row in rows {
            let principal = row.caller.principal.as_deref();
            let Some(tenant) = erased.spared(principal) else {
                continue;
            };
            let claims = Value::from(row.caller.claims.clone()).to_string();
            let id = ids::fingerprint(&[tenant.as_str().as_bytes(), claims.as_bytes()]);
            let Amount { events, bytes } = row.amount;
            callers.push(params![id, tenant, principal, claims]);
            counts.push(params![row.hour, id, &*row.name, events, bytes]);
        }
        transaction.write_each(
            "INSERT INTO callers (id, tenant, principal, claims) VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING",
            callers,
        );
        transaction.write_each(
            "INSERT INTO usage_by_hour (began_at, caller, name, events, bytes) VALUES (?1, ?2, ?3, ?4, ?5) \
             ON CONFLICT (began_at, caller, name) DO UPDATE SET events = usage_by_hour.events + ?4, bytes = usage_by_hour.bytes + ?5",
            counts,
        );
        transaction.commit().await
    }

    pub async fn usage_by_name(&self, hour: Timestamp) -> Result<Vec<(String, Amount)>> {
        let sql = "SELECT name, CAST(SUM(events) AS BIGINT), CAST(SUM(bytes) AS BIGINT) FROM usage_by_hour \
                   WHERE began_at >= ?1 GROUP BY name";
        self.shared.database.all(sql, params![hour]).await
    }

    /// A principal comes once for each set of claims that it has had.
    pub async fn usage_by_caller(&self, hour: Timestamp) -> Result<Vec<(Identity, Amount)>> {
        let sql = "SELECT principal, claims, events, bytes FROM callers JOIN (SELECT caller, CAST(SUM(events) AS BIGINT) AS events, \
                   CAST(SUM(bytes) AS BIGINT) AS bytes FROM usage_by_hour WHERE began_at >= ?1 GROUP BY caller) AS sums ON caller = id";
        type Claims = Json<Map<String, Value>>;
        let rows: Vec<((Option<String>, Claims), Amount)> =
            self.shared.database.all(sql, params![hour]).await?;
        let identity = |(principal, Json(claims)): (Option<String>, Claims)| Identity {
            principal: principal.map(Into::into),
            claims,
            ..Identity::default()
        };
        let rows = rows.into_iter();
        Ok(rows.map(|(caller, sum)| (identity(caller), sum)).collect())
    }

    pub(super) async fn trim_usage(&self) -> Result<()> {
        let cutoff = self.shared.clock.now().whole_hour() - USAGE_KEPT;
        let callers = "DELETE FROM callers WHERE id IN (SELECT id FROM callers WHERE id IN (SELECT caller FROM usage_by_hour WHERE began_at < ?1) \
                       AND NOT EXISTS (SELECT 1 FROM usage_by_hour WHERE caller = callers.id AND began_at >= ?1) LIMIT ?2) RETURNING id";
        self.shared.delete_in_steps(callers, cutoff.into()).await?;
        let counts = "DELETE FROM usage_by_hour WHERE (began_at, caller, name) IN \
                      (SELECT began_at, caller, name FROM usage_by_hour WHERE began_at < ?1 LIMIT ?2) RETURNING caller";
        self.shared
            .delete_in_steps(counts, cutoff.into())
            .await
            .map(drop)
    }
}

//! Revocations. Every poll and stream consults them, so each replica keeps them in memory.

use std::collections::HashMap;
use std::sync::Arc;

use super::row::{FromRow, Json, Row, params};
use super::{Edit, Head, Result, Store};
use crate::clock::Timestamp;
use crate::protocol::{Arguments, EventsError, Position};

/// Whom a revocation is about. An absent part selects everything.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    pub principal: Option<String>,
    pub name: Option<String>,
    /// Selects the subscriptions that have these arguments, whatever else they have.
    pub arguments: Arguments,
}

#[derive(Debug)]
pub struct Revocation {
    /// Counts from 1, as `Head::revocation` does.
    pub number: i64,
    /// The events up to here are hidden from those it selects.
    pub position: Position,
    pub revoked_at: Timestamp,
    pub selector: Selector,
    pub reason: String,
}

#[derive(Default)]
pub struct Known {
    through: i64,
    /// Oldest first. Those that name no principal are under "", which is nobody's name.
    by_principal: HashMap<String, Vec<Arc<Revocation>>>,
}

macro_rules! columns {
    () => {
        "number, position, revoked_at, principal, name, arguments, reason"
    };
}
const AFTER: &str = concat!(
    "SELECT ",
    columns!(),
    " FROM revocations WHERE number > ?1 AND number <= ?2 ORDER BY number"
);

impl Selector {
    pub fn selects(&self, principal: Option<&str>, name: &str, arguments: &Arguments) -> bool {
        self.principal
            .as_deref()
            .is_none_or(|selected| Some(selected) == principal)
            && self.name.as_deref().is_none_or(|selected| selected == name)
            && arguments.includes(&self.arguments)
    }
}

impl Revocation {
    pub fn error(&self) -> EventsError {
        EventsError::forbidden(&self.reason)
    }
}

impl Store {
    /// The newest revocation, as of `head` or later, that may be about `principal` and passes `applies`.
    pub async fn newest_revocation(
        &self,
        head: &Head,
        principal: Option<&str>,
        applies: impl Fn(&Selector) -> bool,
    ) -> Result<Option<Arc<Revocation>>> {
        let (shared, mut wanted) = (&self.shared, head.revocation);
        // More than twice only if what is known was thrown away meanwhile.
        loop {
            let after = match &*shared.revocations.read() {
                known if known.through >= wanted => return Ok(known.newest(principal, applies)),
                known => known.through,
            };
            let stored = self.head().await?.revocation;
            let newer = shared.database.all(AFTER, params![after, stored]).await?;
            shared.revocations.write().add(after, newer, stored);
            wanted = wanted.min(stored);
        }
    }
}

impl Known {
    fn newest(
        &self,
        principal: Option<&str>,
        applies: impl Fn(&Selector) -> bool,
    ) -> Option<Arc<Revocation>> {
        let newest_under = |key| {
            self.by_principal
                .get(key)?
                .iter()
                .rev()
                .find(|one| applies(&one.selector))
        };
        principal
            .into_iter()
            .chain([""])
            .filter_map(newest_under)
            .max_by_key(|one| one.number)
            .cloned()
    }

    fn add(&mut self, after: i64, newer: Vec<Revocation>, through: i64) {
        if after > self.through {
            return;
        }
        for revocation in newer
            .into_iter()
            .filter(|revocation| revocation.number > self.through)
        {
            let key = revocation.selector.principal.clone().unwrap_or_default();
            self.by_principal
                .entry(key)
                .or_default()
                .push(Arc::new(revocation));
        }
        self.through = self.through.max(through);
    }

    /// Drops those that hide nothing any more.
    pub fn forget(&mut self, floor: Position, before: Timestamp) {
        self.by_principal.retain(|_, revocations| {
            revocations.retain(|revocation| {
                revocation.position > floor || revocation.revoked_at >= before
            });
            !revocations.is_empty()
        });
    }
}

impl Edit {
    pub fn revoke(&mut self, selector: &Selector, reason: &str) {
        self.head.revocation += 1;
        let sql = concat!(
            "INSERT INTO revocations (",
            columns!(),
            ") VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)"
        );
        let values = params![
            self.head.revocation,
            self.head.newest.position,
            self.shared.clock.now(),
            selector.principal.as_deref(),
            selector.name.as_deref(),
            Json(&selector.arguments),
            reason,
        ];
        self.transaction.write(sql, values);
    }

    pub async fn revocations_since(&mut self, earlier: &Head) -> Result<Vec<Revocation>> {
        if self.head.revocation == earlier.revocation {
            return Ok(Vec::new());
        }
        self.transaction
            .all(AFTER, params![earlier.revocation, self.head.revocation])
            .await
    }
}

impl FromRow for Revocation {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            number: row.take()?,
            position: row.take()?,
            revoked_at: row.take()?,
            selector: Selector {
                principal: row.take()?,
                name: row.take()?,
                arguments: row.take_json()?,
            },
            reason: row.take()?,
        })
    }
}

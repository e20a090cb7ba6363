use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, Derivation};
use crate::clock::{Timestamp, millis};
use crate::protocol::Position;
use crate::store::columns::{Columns, columns, select, sql};
use crate::store::database::Durability;
use crate::store::row::{Json, Word, params};
use crate::store::{DerivedStore, Edit, Result};

/// One derived type under one source, key and rule.
#[derive(Clone, Debug)]
pub struct Series {
    /// A later one has a higher id.
    pub id: i64,
    pub name: String,
    pub derivation: Derivation,
    pub stage: SeriesStage,
    /// Where the log ended when the type was added.
    pub began_after: Position,
    /// The events up to here were read under an earlier rule.
    pub rule_after: Position,
    /// It has read the log up to here.
    pub position: Position,
    /// No event that it read was accepted later.
    pub retired_at: Timestamp,
    pub(super) version: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SeriesStage {
    Current,
    /// Another key or rule has replaced it. Its windows say which events were still open.
    Retired,
    /// The sweeper deletes its windows.
    Dropped,
}

columns!(Series {
    id,
    name,
    derivation: Json,
    stage: Word,
    began_after,
    rule_after,
    position,
    retired_at,
    version
});

impl DerivedStore {
    /// Oldest first.
    pub async fn series_of(&self, name: &str) -> Result<Vec<Series>> {
        let sql = select!(Series, "FROM series WHERE name = ?1 ORDER BY id");
        self.shared.database.all(sql, params![name]).await
    }

    /// Also those of types that the catalog has lost, while the log has their events.
    pub async fn all_series(&self) -> Result<Vec<Series>> {
        let sql = select!(Series, "FROM series ORDER BY id");
        self.shared.database.all(sql, params![]).await
    }

    /// How far the slowest derived type has read. `None` where there is none.
    pub async fn derived_through(&self) -> Result<Option<Position>> {
        let sql = "SELECT MIN(position) FROM series WHERE stage = 'current'";
        self.shared.database.one(sql, params![]).await
    }

    /// Retires `old` for a series that begins before its oldest open window.
    /// Does nothing if `old` has moved on, or another catalog is in force.
    pub async fn replace_series(
        &self,
        old: &Series,
        derivation: &Derivation,
        catalog_revision: i64,
    ) -> Result<()> {
        // This reads every window, and so comes before the edit, for which publishers wait.
        let oldest = "SELECT MIN(oldest) FROM windows WHERE series = ?1";
        let oldest: Option<Position> = self.shared.database.one(oldest, params![old.id]).await?;
        let position = oldest.map_or(old.position, |oldest| old.position.min(oldest - 1));

        let mut edit = self.shared.edit().await?;
        let retire = "UPDATE series SET stage = 'retired', retired_at = ?3 \
                      WHERE id = ?1 AND version = ?2 AND stage = 'current' RETURNING id";
        let values = params![old.id, old.version, edit.head.newest.accepted_at];
        let retired = edit.transaction.all::<()>(retire, values).await?;
        if retired.is_empty() || edit.head.catalog_revision != catalog_revision {
            return Ok(());
        }
        edit.begin_series(
            &old.name,
            derivation,
            [old.began_after, old.position.max(old.rule_after), position],
        )
        .await?;
        edit.commit().await
    }

    /// Has it go on under a derivation that its windows suit, unless another catalog is in force.
    pub async fn amend(
        &self,
        series: &Series,
        derivation: &Derivation,
        catalog_revision: i64,
    ) -> Result<()> {
        let mut edit = self.shared.edit().await?;
        if edit.head.catalog_revision != catalog_revision {
            return Ok(());
        }
        let amend = "UPDATE series SET derivation = ?2 WHERE id = ?1";
        edit.transaction
            .write(amend, params![series.id, Json(derivation)]);
        edit.commit().await
    }

    /// For a server with a hook. A subscription of which no answer is stored keeps the sources that it has, and gains none.
    pub async fn pin_allowed_sources(&self) -> Result<()> {
        let mut current = self.all_series().await?;
        current.retain(|one| one.stage == SeriesStage::Current);
        let mut edit = self.shared.edit().await?;
        let pin = "UPDATE subscriptions SET allowed_sources = ?2 WHERE name = ?1 AND allowed_sources IS NULL";
        let each = current
            .iter()
            .map(|one| params![&*one.name, Json(one.derivation.source.names())]);
        edit.transaction.write_each(pin, each.collect());
        let rest = "UPDATE subscriptions SET allowed_sources = '[]' WHERE allowed_sources IS NULL";
        edit.transaction.write(rest, params![]);
        edit.commit().await
    }

    pub async fn drop_series(&self, retired: &[Series]) -> Result<()> {
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        let ids = retired.iter().map(|one| params![one.id]);
        let sql = "UPDATE series SET stage = 'dropped' WHERE id = ?1";
        transaction.write_each(sql, ids.collect());
        transaction.commit().await
    }
}

impl Edit {
    pub(in crate::store) async fn all_series(&mut self) -> Result<Vec<Series>> {
        let sql = select!(Series, "FROM series ORDER BY id");
        self.transaction.all(sql, params![]).await
    }

    /// Starts the catalog's new derived types at the head, and drops those that it lacks.
    /// One that keeps none of its sources is a new one.
    pub async fn follow_derived_types(&mut self, catalog: &Catalog) -> Result<()> {
        let sql = select!(Series, "FROM series WHERE stage = 'current'");
        let mut current: Vec<Series> = self.transaction.all(sql, params![]).await?;
        let has_gone = |series: &mut Series| {
            let source = catalog.get(&series.name).ok().and_then(|one| one.source());
            !source.is_some_and(|source| source.can_follow(&series.derivation.source))
        };
        let gone = current.extract_if(.., has_gone);
        self.transaction.write_each(
            "UPDATE series SET stage = 'dropped' WHERE name = ?1",
            gone.map(|series| params![series.name]).collect(),
        );
        let head = self.head.newest.position;
        for (name, derivation) in catalog.derived() {
            if current.iter().all(|series| series.name != name) {
                self.begin_series(name, derivation, [head; 3]).await?;
            }
        }
        Ok(())
    }

    async fn begin_series(
        &mut self,
        name: &str,
        derivation: &Derivation,
        [began_after, rule_after, position]: [Position; 3],
    ) -> Result<()> {
        let last = "SELECT MAX(id) FROM series";
        let last: Option<i64> = self.transaction.one(last, params![]).await?;
        let series = Series {
            id: last.unwrap_or(0) + 1,
            name: name.to_owned(),
            derivation: derivation.clone(),
            stage: SeriesStage::Current,
            retired_at: Timestamp::default(),
            version: crate::host::random(),
            began_after,
            rule_after,
            position,
        };
        let insert = sql!(
            "INSERT INTO series ({}, reach) VALUES ({})",
            Series::names(),
            <(Series, i64)>::placeholders()
        );
        let reach = millis(derivation.rule.reach());
        self.transaction.write(insert, (series, reach).values());
        Ok(())
    }
}

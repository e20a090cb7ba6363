use super::Series;
use crate::catalog::derived::WindowKey;
use crate::protocol::Position;
use crate::store::columns::{Columns, columns, select, sql};
use crate::store::row::params;
use crate::store::transaction::Transaction;
use crate::store::{DerivedStore, Result};

/// What a derived event stands for: `events` of one key, from `oldest` to `newest`.
#[derive(Clone, Copy, Debug)]
pub struct Lineage {
    pub series: i64,
    pub key: WindowKey,
    pub oldest: Position,
    pub newest: Position,
    pub events: usize,
}

columns!(Lineage {
    series,
    key,
    oldest,
    newest,
    events
});

impl DerivedStore {
    pub async fn lineage_at(&self, derived: Position) -> Result<Option<Lineage>> {
        let sql = select!(Lineage, "FROM lineages WHERE position = ?1");
        self.shared.database.first(sql, params![derived]).await
    }

    /// The derived event that stands for the one at `source`, by its position.
    pub async fn lineage_with(
        &self,
        series: &Series,
        key: WindowKey,
        source: Position,
    ) -> Result<Option<(Position, Lineage)>> {
        let sql = sql!(
            "SELECT position, {} FROM lineages WHERE series = ?1 AND key = ?2 AND newest >= ?3 ORDER BY newest LIMIT 1",
            Lineage::names()
        );
        let values = params![series.id, key, source];
        let next: Option<(_, Lineage)> = self.shared.database.first(sql, values).await?;
        Ok(next.filter(|(_, lineage)| lineage.oldest <= source))
    }
}

pub fn insert(transaction: &mut Transaction, lineages: impl Iterator<Item = (Position, Lineage)>) {
    let sql = sql!(
        "INSERT INTO lineages (position, {}) VALUES ({})",
        Lineage::names(),
        <(Position, Lineage)>::placeholders()
    );
    transaction.write_each(sql, lineages.map(|one| one.values()).collect());
}

use super::Series;
use crate::catalog::derived::WindowKey;
use crate::protocol::Position;
use crate::store::row::{FromRow, Row, params};
use crate::store::transaction::Transaction;
use crate::store::{Result, Store};

/// What a derived event stands for: `events` of one key, from `oldest` to `newest`.
#[derive(Clone, Copy, Debug)]
pub struct Lineage {
    pub series: i64,
    pub key: WindowKey,
    pub oldest: Position,
    pub newest: Position,
    pub events: usize,
}

macro_rules! select_lineages {
    ($rest:literal) => {
        concat!(
            "SELECT position, series, key, oldest, newest, events FROM lineages ",
            $rest
        )
    };
}

impl Store {
    pub async fn lineage_at(&self, derived: Position) -> Result<Option<Lineage>> {
        let sql = select_lineages!("WHERE position = ?1");
        let found: Option<(Position, _)> =
            self.shared.database.first(sql, params![derived]).await?;
        Ok(found.map(|(_, lineage)| lineage))
    }

    /// The derived event that stands for the one at `source`, by its position.
    pub async fn lineage_with(
        &self,
        series: &Series,
        key: WindowKey,
        source: Position,
    ) -> Result<Option<(Position, Lineage)>> {
        let sql = select_lineages!(
            "WHERE series = ?1 AND key = ?2 AND newest >= ?3 ORDER BY newest LIMIT 1"
        );
        let values = params![series.id, key, source];
        let next: Option<(_, Lineage)> = self.shared.database.first(sql, values).await?;
        Ok(next.filter(|(_, lineage)| lineage.oldest <= source))
    }
}

pub fn insert(transaction: &mut Transaction, lineages: impl Iterator<Item = (Position, Lineage)>) {
    let columns = |(position, one): (Position, Lineage)| {
        params![
            position, one.series, one.key, one.oldest, one.newest, one.events
        ]
    };
    transaction.write_each(
        "INSERT INTO lineages (position, series, key, oldest, newest, events) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
        lineages.map(columns).collect(),
    );
}

impl FromRow for Lineage {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            series: row.take()?,
            key: row.take()?,
            oldest: row.take()?,
            newest: row.take()?,
            events: row.take()?,
        })
    }
}

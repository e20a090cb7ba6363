use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Series;
use crate::catalog::derived::WindowKey;
use crate::clock::Timestamp;
use crate::protocol::Position;
use crate::store::columns::{Columns, columns, select, sql};
use crate::store::database::Statement;
use crate::store::row::{Datum, FromRow, Json, Row, corrupt, params};
use crate::store::transaction::Transaction;
use crate::store::{DerivedStore, Result};

/// The state of one key.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredWindow<State> {
    pub key: WindowKey,
    /// When it closes, unless an event comes first.
    pub due_at: Timestamp,
    /// Of its source events. It orders the windows that are due together.
    pub newest: Position,
    /// Retention keeps the log from here.
    pub oldest: Option<Position>,
    pub state: State,
}

columns!(StoredWindow<State> { key, due_at, newest, oldest, state: Json });

pub(super) const NEXT_DUE: &str =
    "SELECT (SELECT due_at FROM windows WHERE series = ?1 ORDER BY due_at LIMIT 1)";

impl DerivedStore {
    /// Of those keys that have one.
    pub async fn windows_at<State: DeserializeOwned>(
        &self,
        series: &Series,
        keys: impl IntoIterator<Item = WindowKey>,
    ) -> Result<Vec<StoredWindow<State>>> {
        let each = Vec::from_iter(keys.into_iter().map(|key| params![series.id, key]));
        if each.is_empty() {
            return Ok(Vec::new());
        }
        let sql = select!(
            StoredWindow<()>,
            "FROM windows WHERE series = ?1 AND key = ?2"
        );
        let rows = self
            .shared
            .database
            .read(usize::MAX, Statement { sql, each });
        Row::decode_all(rows.await?)
    }

    /// In the order in which they close.
    pub async fn windows_due<State: DeserializeOwned>(
        &self,
        series: &Series,
        by: Timestamp,
        limit: usize,
    ) -> Result<Vec<StoredWindow<State>>> {
        let sql = select!(
            StoredWindow<()>,
            "FROM windows WHERE series = ?1 AND due_at <= ?2 ORDER BY due_at, newest LIMIT ?3"
        );
        let values = params![series.id, by, limit];
        self.shared.database.all(sql, values).await
    }

    pub async fn next_due(&self, series: &Series) -> Result<Option<Timestamp>> {
        self.shared.database.one(NEXT_DUE, params![series.id]).await
    }
}

pub fn replace<State: Serialize>(
    transaction: &mut Transaction,
    series: i64,
    removed: &[WindowKey],
    added: &[StoredWindow<State>],
) {
    transaction.write_each(
        "DELETE FROM windows WHERE series = ?1 AND key = ?2",
        removed.iter().map(|&key| params![series, key]).collect(),
    );
    let insert = sql!(
        "INSERT INTO windows (series, {}) VALUES ({})",
        StoredWindow::<()>::names(),
        <(i64, StoredWindow<()>)>::placeholders()
    );
    transaction.write_each(
        insert,
        added.iter().map(|one| (series, one).values()).collect(),
    );
}

impl From<WindowKey> for Datum {
    fn from(WindowKey(hash): WindowKey) -> Self {
        hash.to_vec().into()
    }
}

impl FromRow for WindowKey {
    fn from_row(row: &mut Row) -> Result<Self> {
        let hash = row.take::<Vec<u8>>()?.try_into();
        hash.map(Self)
            .map_err(|_| corrupt("a window's key has the wrong length"))
    }
}

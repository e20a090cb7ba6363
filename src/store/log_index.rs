//! Writing the log's index. An event is filed under keys, whose meaning the store does not know.

use std::collections::{BTreeMap, BTreeSet};

use tokio_util::sync::CancellationToken;

use super::columns::{Columns, columns, select};
use super::database::{Durability, Statement};
use super::retention::ROWS_PER_STEP;
use super::row::{Row, params};
use super::{LogIndexStore, Result};
use crate::protocol::Position;

pub type AudienceKey = i64;

pub(super) const SEGMENT_POSITIONS: i64 = 1 << 15;

/// Few enough that writing them holds up no publisher for long.
const ROWS_PER_BATCH: usize = 8192;
const KEYS_PER_BATCH: usize = 65_536;

/// A payload field of one event type, whose values are keys.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexedField {
    pub name: String,
    pub path: String,
}

/// The keys of an unbroken run of events.
pub struct IndexBatch {
    after: Position,
    through: Position,
    fields: BTreeSet<IndexedField>,
    /// By segment and key: the last position, and the offsets.
    rows: BTreeMap<(i64, AudienceKey), (Position, Vec<u8>)>,
    keys: usize,
    history: CancellationToken,
}

impl IndexBatch {
    /// `history` is from before the first event was read.
    pub fn new(after: Position, fields: Vec<IndexedField>, history: CancellationToken) -> Self {
        Self {
            after,
            through: after,
            fields: fields.into_iter().collect(),
            rows: BTreeMap::new(),
            keys: 0,
            history,
        }
    }

    pub fn add(&mut self, position: Position, keys: Vec<AudienceKey>) {
        let (segment, offset) = (
            position.0 / SEGMENT_POSITIONS,
            position.0 % SEGMENT_POSITIONS,
        );
        (self.through, self.keys) = (position, self.keys + keys.len());
        for key in keys {
            let (last, offsets) = self.rows.entry((segment, key)).or_default();
            *last = position;
            offsets.extend((offset as u16).to_be_bytes());
        }
    }

    pub fn is_full(&self) -> bool {
        self.rows.len() >= ROWS_PER_BATCH || self.keys >= KEYS_PER_BATCH
    }
}

impl LogIndexStore {
    /// The position after which the next batch must begin.
    pub async fn indexed_through(&self) -> Result<Position> {
        let sql = "SELECT indexed_through FROM relay_state";
        let through: Position = self.shared.database.one(sql, params![]).await?;
        Ok(through.max(self.log.head().await?.floor.position))
    }

    /// False when the batch does not continue the index as it is now.
    pub async fn index(&self, batch: IndexBatch) -> Result<bool> {
        let mut transaction = self.shared.database.begin(Durability::Deferred).await?;
        let through = Statement::once("SELECT indexed_through FROM relay_state", params![]);
        let fields = Statement::once(select!(IndexedField, "FROM indexed_fields"), params![]);
        let held = self.shared.hold_head(&mut transaction, [through, fields]);
        let (head, [through, known]) = held.await?;
        let through: Position = Row::decode_all(through)?.pop().unwrap_or_default();
        let follows = (through..=through.max(head.floor.position)).contains(&batch.after);
        if !follows || batch.history.is_cancelled() {
            return Ok(false);
        }

        let known = BTreeSet::<IndexedField>::from_iter(Row::decode_all(known)?);
        let dropped = known.difference(&batch.fields);
        transaction.write_each(
            "DELETE FROM indexed_fields WHERE name = ?1 AND path = ?2",
            dropped.map(Columns::values).collect(),
        );
        let added = batch.fields.difference(&known);
        transaction.write_each(
            "INSERT INTO indexed_fields (name, path, after_position) VALUES (?1, ?2, ?3)",
            added
                .map(|one| params![&*one.name, &*one.path, batch.after])
                .collect(),
        );

        let rows = batch.rows.into_iter();
        transaction.write_each(
            "INSERT INTO log_index (segment, audience_key, last_position, offsets) VALUES (?1, ?2, ?3, ?4)",
            rows.map(|((segment, key), (last, offsets))| params![segment, key, last, offsets])
                .collect(),
        );
        let advance = "UPDATE relay_state SET indexed_through = ?1";
        transaction.write(advance, params![batch.through]);
        transaction.commit().await?;
        Ok(true)
    }

    /// Deletes the rows whose events are all trimmed. A read finds them, since it passes many that stay.
    pub(super) async fn trim_index(&self, floor: Position) -> Result<()> {
        let (database, mut from) = (&self.shared.database, (0, AudienceKey::MIN));
        let select = "SELECT segment, audience_key, last_position FROM log_index WHERE (segment, audience_key) >= (?1, ?2) \
                      AND segment <= ?3 AND last_position <= ?4 ORDER BY segment, audience_key, last_position LIMIT ?5";
        loop {
            let values = params![
                from.0,
                from.1,
                floor.0 / SEGMENT_POSITIONS,
                floor,
                ROWS_PER_STEP
            ];
            let keys: Vec<((i64, AudienceKey), Position)> = database.all(select, values).await?;
            let Some(&(last, _)) = keys.last() else {
                return Ok(());
            };
            let mut transaction = database.begin(Durability::Deferred).await?;
            transaction.write_each(
                "DELETE FROM log_index WHERE segment = ?1 AND audience_key = ?2 AND last_position = ?3",
                keys.iter().map(Columns::values).collect(),
            );
            transaction.commit().await?;
            from = last;
        }
    }
}

columns!(IndexedField { name, path });

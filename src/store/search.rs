//! Reading one audience's events: through the index where it reaches and helps, and by a scan elsewhere.

use std::collections::BTreeSet;

use super::database::Statement;
use super::log::Found;
use super::log_index::{AudienceKey, IndexedField, SEGMENT_POSITIONS};
use super::row::{Row, params};
use super::{LogStore, Order, Result, Span};
use crate::protocol::Position;

/// Fewer positions than this are scanned sooner than looked up.
const WORTH_A_LOOK_UP: usize = 256;
/// Where one segment has this much of the index for a reader, it is dense with that reader's events.
const INDEX_BYTES_PER_READ: usize = 16 * 1024;
const LOOK_UPS_PER_READ: usize = 4096;

/// The events that a reader may want. A search finds all of them, and may find others too.
pub struct Wanted<'a> {
    /// `None` for every name.
    pub name: Option<&'a str>,
    /// Each wanted event has a key of every set. There are none where the keys cannot be told.
    pub key_sets: Vec<Keys>,
}

#[derive(Default)]
pub struct Keys {
    pub any_of: BTreeSet<AudienceKey>,
    /// The fields that those keys are values of.
    pub fields: BTreeSet<IndexedField>,
}

impl LogStore {
    /// Up to `limit` events from one end of `span`. `None` when retention has taken some of the span.
    pub async fn search(
        &self,
        wanted: &Wanted<'_>,
        mut span: Span,
        order: Order,
        limit: usize,
    ) -> Result<Option<Found>> {
        let key_sets = &wanted.key_sets;
        if !key_sets.is_empty()
            && span.len() > WORTH_A_LOOK_UP
            && let indexed = self.reach_of(key_sets).await?.overlap(span)
            && indexed.len() > WORTH_A_LOOK_UP
        {
            let unindexed = span.before(indexed, order);
            if !unindexed.is_empty() {
                span = unindexed;
            } else if let Some((positions, reached)) =
                self.look_up_rarest(key_sets, indexed, order, limit).await?
            {
                let found = self.events_at(&positions, reached).await?;
                // The floor rises before rows go, so it must be read after them.
                return Ok((span.after >= self.head().await?.floor.position).then_some(found));
            }
        }
        self.scan(wanted.name, span, order, limit).await
    }

    /// The part of the log that is indexed for all of these keys.
    async fn reach_of(&self, key_sets: &[Keys]) -> Result<Span> {
        let sql = "SELECT COALESCE((SELECT after_position FROM indexed_fields WHERE name = ?1 AND path = ?2), \
                   indexed_through), indexed_through FROM relay_state";
        let database = &self.shared.database;
        let fields = BTreeSet::from_iter(key_sets.iter().flat_map(|keys| &keys.fields));
        if fields.is_empty() {
            let sql = "SELECT indexed_through FROM relay_state";
            let through = database.one(sql, params![]).await?;
            return Ok(Span {
                after: Position::START,
                through,
            });
        }
        let fields = fields.into_iter();
        let each = fields.map(|one| params![&*one.name, &*one.path]).collect();
        let reaches = database.read(usize::MAX, Statement { sql, each }).await?;
        let spans = Row::decode_all(reaches)?.into_iter();
        let spans = spans.map(|(after, through)| Span { after, through });
        Ok(spans.reduce(Span::overlap).unwrap_or_default())
    }

    /// By the set that leaves the fewest events to read, whichever of an audience's fields tells tenants apart.
    async fn look_up_rarest(
        &self,
        key_sets: &[Keys],
        span: Span,
        order: Order,
        limit: usize,
    ) -> Result<Option<(Vec<Position>, Position)>> {
        let mut found = Vec::new();
        for keys in key_sets {
            found.extend(self.look_up(keys, span, order, limit).await?);
        }
        let left = |(positions, reached): &(Vec<Position>, Position)| {
            ((span.end(order) - *reached).abs(), positions.len())
        };
        Ok(found.into_iter().min_by_key(left))
    }

    /// The first positions that have one of the keys, and how far that has looked. `None` where a scan is as good.
    async fn look_up(
        &self,
        keys: &Keys,
        span: Span,
        order: Order,
        limit: usize,
    ) -> Result<Option<(Vec<Position>, Position)>> {
        let segments = (span.after + 1).0 / SEGMENT_POSITIONS..=span.through.0 / SEGMENT_POSITIONS;
        let most_segments = (LOOK_UPS_PER_READ / keys.any_of.len().max(1)).max(1);
        let mut segments: Vec<i64> = order.arrange(segments).take(most_segments).collect();
        let look_ups = segments.iter().flat_map(|&segment| {
            let keys = keys.any_of.iter();
            keys.map(move |&key| params![segment, key, span.after])
        });
        let select = Statement {
            sql: "SELECT segment, offsets FROM log_index \
                  WHERE segment = ?1 AND audience_key = ?2 AND last_position > ?3",
            each: look_ups.collect(),
        };
        let database = &self.shared.database;
        let rows = database.read(INDEX_BYTES_PER_READ, select).await?;
        let is_cut_short = rows.iter().map(Row::bytes).sum::<usize>() >= INDEX_BYTES_PER_READ;
        let rows: Vec<(i64, Vec<u8>)> = Row::decode_all(rows)?;
        if let Some((incomplete, _)) = rows.last().filter(|_| is_cut_short) {
            let complete = segments.iter().take_while(|&one| one != incomplete);
            segments.truncate(complete.count());
        }
        let Some((&first, &last)) = segments.first().zip(segments.last()) else {
            return Ok(None);
        };
        let looked = span.overlap(Span {
            after: Position(first.min(last) * SEGMENT_POSITIONS - 1),
            through: Position((first.max(last) + 1) * SEGMENT_POSITIONS - 1),
        });

        let positions = rows.iter().flat_map(|(segment, offsets)| {
            let offsets = offsets.as_chunks().0.iter();
            offsets.map(move |&offset| {
                Position(segment * SEGMENT_POSITIONS) + u16::from_be_bytes(offset).into()
            })
        });
        let positions: BTreeSet<_> = positions.filter(|&one| looked.contains(one)).collect();
        let has_more = positions.len() > limit;
        let positions: Vec<_> = order.arrange(positions.into_iter()).take(limit).collect();
        let reached = positions.last().copied().filter(|_| has_more);
        Ok(Some((positions, reached.unwrap_or(looked.end(order)))))
    }
}

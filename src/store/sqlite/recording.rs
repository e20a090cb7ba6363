//! The statements that changed the store since a copy of it was begun. They are kept in a temporary table, so
//! they roll back with their transaction, and spill to disk.

use std::sync::{Arc, Weak};

use rusqlite::Connection;

use super::execute;
use super::rewrite::leaves_residue;
use crate::store::Result;
use crate::store::row::{Datum, corrupt};

/// In bytes of parameters. About a tenth of a second of work.
const COST_PER_STEP: u64 = 4 * 1024 * 1024;
const COST_PER_ROW: u64 = 256;

pub struct Recording {
    copy: Weak<()>,
    replayed_through: i64,
    cost_since_replay: u64,
    /// Whether the copy will hold something that was deleted meanwhile.
    pub has_residue: bool,
}

impl Recording {
    /// It lasts for as long as `copy` is held.
    pub fn for_copy(copy: &Arc<()>) -> Self {
        Self {
            copy: Arc::downgrade(copy),
            replayed_through: 0,
            cost_since_replay: 0,
            has_residue: false,
        }
    }

    pub fn is_abandoned(&self) -> bool {
        self.copy.strong_count() == 0
    }

    pub fn clear(writer: &Connection) -> Result<()> {
        Ok(writer.execute_batch(
            "DROP TABLE IF EXISTS temp.recorded; \
             CREATE TEMP TABLE recorded (number INTEGER PRIMARY KEY, statement TEXT, parameters TEXT, cost INTEGER)",
        )?)
    }

    pub fn add(
        &mut self,
        writer: &Connection,
        sql: &str,
        each: &[Vec<Datum>],
        changes: u64,
    ) -> Result<()> {
        let parameters = serde_json::to_string(each).map_err(corrupt)?;
        let cost = parameters.len() as u64 + changes * COST_PER_ROW;
        self.cost_since_replay += cost;
        self.has_residue |= leaves_residue(sql);
        let insert = "INSERT INTO temp.recorded (statement, parameters, cost) VALUES (?1, ?2, ?3)";
        (writer.prepare_cached(insert)?).execute((sql, parameters, cost.cast_signed()))?;
        Ok(())
    }

    /// Makes what was recorded so far a backlog, which `replay` works off a step at a time.
    pub fn begin_replay(&mut self) {
        self.cost_since_replay = 0;
    }

    /// Replays a step more than was recorded since the last one, so it always gains. True when nothing is left.
    pub fn replay(&mut self, writer: &Connection, copy: &Connection) -> Result<bool> {
        let mut budget = COST_PER_STEP + std::mem::take(&mut self.cost_since_replay);
        let select = "SELECT number, statement, parameters, cost FROM temp.recorded WHERE number > ?1 ORDER BY number";
        let mut select = writer.prepare(select)?;
        let mut rows = select.query([self.replayed_through])?;
        while let Some(row) = rows.next()? {
            if budget == 0 {
                return Ok(false);
            }
            let (number, sql, parameters, cost): (i64, String, String, i64) = row.try_into()?;
            let each: Vec<Vec<Datum>> = serde_json::from_str(&parameters).map_err(corrupt)?;
            execute(copy, &sql, &each, usize::MAX)?;
            (self.replayed_through, budget) = (number, budget.saturating_sub(cost.unsigned_abs()));
        }
        Ok(true)
    }
}

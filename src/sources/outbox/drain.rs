//! One pass over an outbox: read, append, and only then delete.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};
use prometheus_client::metrics::gauge::Gauge;

use super::table::{Row, RowKey, Table};
use crate::config::{OutboxSettings, Permitted};
use crate::ingest::{Cause, Failure, Ingest, Refusal};
use crate::live_catalog::LiveCatalog;
use crate::services::Services;
use crate::sources::counts::{Counts, Outcome};

const FEWEST_ROWS: usize = 64;
const MAX_ROWS: usize = 2000;
const CHECK_INTERVAL: Duration = Duration::from_secs(5);

pub struct Drain {
    name: String,
    table: Table,
    events: Option<Permitted>,
    ingest: Arc<Ingest>,
    catalog: LiveCatalog,
    /// The fingerprint of the catalog for which refused rows were last tried again.
    retried_for: Option<String>,
    /// How far that has come, until it is done.
    reopened_through: Option<i64>,
    /// Postgres measures each row that we ask for, so we ask for about as many as last fitted in a batch.
    rows_to_ask_for: usize,
    /// When row security was last found not to be in the way, and the refused rows were counted.
    checked_at: Option<Instant>,
    /// The first row of the last delete that found none of its rows.
    undeleted: Option<RowKey>,
    counts: Counts,
    oldest_seconds: Gauge,
    refused_rows: Gauge,
}

impl Drain {
    pub fn new(
        name: &str,
        settings: &OutboxSettings,
        services: &Services,
        ingest: &Arc<Ingest>,
    ) -> anyhow::Result<Self> {
        let metrics = &services.metrics;
        Ok(Self {
            name: name.into(),
            table: Table::new(settings)?,
            events: settings.events.clone(),
            ingest: ingest.clone(),
            catalog: services.catalog.clone(),
            retried_for: None,
            reopened_through: None,
            refused_rows: metrics.outbox_refused_rows(name),
            rows_to_ask_for: FEWEST_ROWS,
            checked_at: None,
            undeleted: None,
            counts: Counts::of(name, metrics),
            oldest_seconds: metrics.outbox_oldest_row_seconds(name),
        })
    }

    /// The first row that waits. It stays.
    pub async fn look(&mut self) -> anyhow::Result<Option<RowKey>> {
        Ok(self.read(1).await?.pop().map(|row| row.key))
    }

    async fn read(&mut self, most: usize) -> anyhow::Result<Vec<Row>> {
        if (self.checked_at).is_none_or(|at| at.elapsed() >= CHECK_INTERVAL) {
            self.table.check_row_security().await?;
            let refused = self.table.count_refused().await?;
            self.refused_rows.set(refused.try_into()?);
            self.checked_at = Some(Instant::now());
        }
        let rows = self.table.waiting(most).await?;
        let oldest = rows.iter().map(|row| row.age).max().unwrap_or_default();
        self.oldest_seconds.set(oldest.as_secs().cast_signed());
        Ok(rows)
    }

    /// A new catalog may take what the last one refused. A few at a time, so that new rows go on meanwhile.
    async fn reopen_refused(&mut self) -> anyhow::Result<()> {
        let catalog = self.catalog.loaded();
        if self.retried_for.as_ref() != Some(&catalog.fingerprint) {
            self.retried_for = Some(catalog.fingerprint.clone());
            self.reopened_through = Some(i64::MIN);
        }
        if let Some(position) = self.reopened_through {
            self.reopened_through = self.table.reopen(position, FEWEST_ROWS / 2).await?;
        }
        Ok(())
    }

    /// Gives how many rows no longer wait.
    pub async fn pass(&mut self) -> anyhow::Result<usize> {
        self.reopen_refused().await?;
        // One, should this fail because the rows are too large to measure in time.
        let most = std::mem::replace(&mut self.rows_to_ask_for, 1);
        let rows = self.read(most).await?;
        self.rows_to_ask_for = (2 * rows.len()).clamp(FEWEST_ROWS.min(2 * most), MAX_ROWS);
        if rows.is_empty() {
            return Ok(0);
        }
        let (mut stored, mut refused) = (Vec::<&RowKey>::new(), Vec::new());
        for (row, outcome) in rows.iter().zip(self.append(&rows).await?) {
            self.counts.add(match outcome {
                Ok(duplicate) => {
                    stored.push(&row.key);
                    Outcome::stored(duplicate)
                }
                Err(refusal) => {
                    refused.push((&row.key, refusal.to_string()));
                    Outcome::Refused
                }
            });
        }
        let mut settled = 0;
        if !refused.is_empty() {
            settled += self.table.refuse(&refused).await?;
        }
        if !stored.is_empty() {
            settled += self.delete(&stored).await?;
        }
        Ok(settled)
    }

    /// Another replica may have been quicker, but then the rows are not read a second time.
    async fn delete(&mut self, rows: &[&RowKey]) -> anyhow::Result<usize> {
        let deleted = self.table.delete(rows).await?;
        let first = rows.first().copied().filter(|_| deleted == 0);
        ensure!(
            first.is_none() || first != self.undeleted.as_ref(),
            "its rows stay after we delete them. Look for a trigger, a rule or row security on the table"
        );
        self.undeleted = first.cloned();
        Ok(deleted)
    }

    /// For each row, whether it was a duplicate.
    async fn append(&self, rows: &[Row]) -> anyhow::Result<Vec<Result<bool, Refusal>>> {
        let (mut offered, mut unreadable) = (Vec::new(), Vec::new());
        for row in rows {
            let event = row.offered(&self.name, self.events.as_ref());
            let refusal = event.map(|event| offered.push(event)).err();
            unreadable.push(refusal.map(|refusal| refusal.of_type(&row.name)));
        }
        let appended = self.ingest.accept_each(&offered).await;
        let mut appended = appended
            .map_err(|failure| match failure {
                Failure::Store(error) => anyhow!(error),
                Failure::Interrupted(error) => anyhow!(error),
                Failure::Refused(refusal) => anyhow!(refusal.cause.label()),
            })?
            .into_iter();
        let outcome = |(row, unreadable): (&Row, Option<Refusal>)| {
            if let Some(refusal) = unreadable {
                self.ingest.note(&refusal);
                return Some(Err(refusal));
            }
            Some(match appended.next()? {
                // Only this row can have had its nonce: it was stored before a crash, under a narrower `keep`.
                Err(refusal) if refusal.cause == Cause::Conflict && row.id.is_none() => Ok(true),
                outcome => outcome.map(|appended| appended.duplicate),
            })
        };
        Ok(rows.iter().zip(unreadable).map_while(outcome).collect())
    }
}

//! A transaction that saves trips to the database, since one costs more than a small statement.

use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use super::Result;
use super::database::{
    Database, Durability, RawTransaction, Statement, missing_answer, missing_row,
};
use super::row::{Datum, FromRow, Row};

/// A write waits for the next read or the commit, which fails in its place. Dropping this rolls it back.
pub struct Transaction {
    raw: Box<dyn RawTransaction>,
    unsent: Vec<Statement>,
    _front_of_line: Option<OwnedMutexGuard<()>>,
}

impl Database {
    pub async fn begin(&self, durability: Durability) -> Result<Transaction> {
        let queued_at = Instant::now();
        let _front_of_line = Some(self.line.clone().lock_owned().await);
        Ok(Transaction {
            raw: (**self).begin(durability, queued_at).await?,
            unsent: Vec::new(),
            _front_of_line,
        })
    }

    /// Ahead of the line, since publishers wait for it.
    pub async fn begin_append(&self) -> Result<Transaction> {
        Ok(Transaction {
            raw: (**self).begin(Durability::Synced, Instant::now()).await?,
            unsent: Vec::new(),
            _front_of_line: None,
        })
    }

    /// As `write`, for a statement that gives no rows.
    pub async fn execute(
        &self,
        durability: Durability,
        sql: &'static str,
        params: Vec<Datum>,
    ) -> Result<()> {
        let mut transaction = self.begin(durability).await?;
        transaction.write(sql, params);
        transaction.commit().await
    }

    /// One statement as a transaction of its own, in one trip.
    pub async fn write<T: FromRow>(
        &self,
        durability: Durability,
        sql: &'static str,
        params: Vec<Datum>,
    ) -> Result<Vec<T>> {
        let transaction = self.begin(durability).await?;
        Row::decode_all(
            transaction
                .commit_after(Statement::once(sql, params))
                .await?,
        )
    }
}

impl Transaction {
    pub fn write(&mut self, sql: &'static str, params: Vec<Datum>) {
        self.write_each(sql, vec![params]);
    }

    pub fn write_each(&mut self, sql: &'static str, each: Vec<Vec<Datum>>) {
        self.unsent.push(Statement { sql, each });
    }

    /// Makes one trip, and gives the rows of each statement.
    pub async fn run<const N: usize>(
        &mut self,
        statements: [Statement; N],
    ) -> Result<[Vec<Row>; N]> {
        let rows = self.run_all(statements).await?;
        rows.try_into().map_err(|_| missing_answer())
    }

    pub async fn run_all(
        &mut self,
        statements: impl IntoIterator<Item = Statement>,
    ) -> Result<Vec<Vec<Row>>> {
        let mut trip = std::mem::take(&mut self.unsent);
        let writes = trip.len();
        trip.extend(statements);
        Ok(self.raw.run(trip).await?.into_iter().skip(writes).collect())
    }

    pub async fn all<T: FromRow>(
        &mut self,
        sql: &'static str,
        params: Vec<Datum>,
    ) -> Result<Vec<T>> {
        let [rows] = self.run([Statement::once(sql, params)]).await?;
        Row::decode_all(rows)
    }

    pub async fn one<T: FromRow>(&mut self, sql: &'static str, params: Vec<Datum>) -> Result<T> {
        self.all(sql, params).await?.pop().ok_or_else(missing_row)
    }

    pub async fn commit(self) -> Result<()> {
        self.raw.commit(self.unsent).await.map(drop)
    }

    /// Gives the rows of `last`, which goes on the commit's own trip.
    pub async fn commit_after(mut self, last: Statement) -> Result<Vec<Row>> {
        self.unsent.push(last);
        let mut rows = self.raw.commit(self.unsent).await?;
        rows.pop().ok_or_else(missing_answer)
    }
}

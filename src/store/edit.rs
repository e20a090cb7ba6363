//! Changing subscriptions. An edit holds the head, so it falls between two events and sees every revocation before it.

use std::sync::Arc;

use super::database::{Durability, Statement};
use super::row::{Row, params};
use super::subscription::{select_subscriptions, subscription_columns};
use super::transaction::Transaction;
use super::{Head, Result, Shared, Stage, Store, Subscription, head};
use crate::protocol::Position;
use crate::protocol::ids::Life;

/// Keep one short, and never call out during it: every publisher waits. Dropping it changes nothing.
pub struct Edit {
    pub(super) shared: Arc<Shared>,
    pub(super) transaction: Transaction,
    pub(super) head: Head,
}

impl Store {
    pub async fn edit(&self) -> Result<Edit> {
        let mut transaction = self.shared.database.begin(Durability::Synced).await?;
        let (head, _) = self
            .shared
            .hold_head(&mut transaction, Statement::default())
            .await?;
        Ok(Edit {
            shared: self.shared.clone(),
            transaction,
            head,
        })
    }

    /// Applies `change` to the row as it is now, and gives the result. `None` if the row is gone.
    pub async fn update(
        &self,
        life: Life,
        change: impl FnOnce(&mut Subscription),
    ) -> Result<Option<Subscription>> {
        let mut edit = self.edit().await?;
        let Some(before) = edit.subscription(life).await? else {
            return Ok(None);
        };
        let mut row = before.clone();
        change(&mut row);
        if row != before {
            edit.save([&row]);
            edit.commit().await?;
        }
        Ok(Some(row))
    }

    /// Moves those that still share to their direct lanes after `position`, or else after the newest event.
    pub async fn leave_shared_lane(
        &self,
        lives: &[Life],
        position: Option<Position>,
    ) -> Result<()> {
        let mut edit = self.edit().await?;
        let position = position.unwrap_or(edit.head.newest.position);
        let mut rows = edit.subscriptions(lives.iter().copied()).await?;
        rows.retain(|row| row.shares(Subscription::STILL_SHARING) && !row.stage.is_over());
        if rows.is_empty() {
            return Ok(());
        }
        for row in &mut rows {
            (row.shares_through, row.rewind_to) = (position, Some(position));
            tracing::info!(
                subscription = row.id,
                tenant = row.tenant,
                position,
                "moved to its direct lane"
            );
        }
        edit.save(&rows);
        edit.commit().await
    }
}

impl Edit {
    pub fn head(&self) -> &Head {
        &self.head
    }

    pub async fn subscription(&mut self, life: Life) -> Result<Option<Subscription>> {
        Ok(self
            .transaction
            .all(select_subscriptions!("WHERE life = ?1"), params![life])
            .await?
            .pop())
    }

    /// The rows of a tenant that are not over, pending ones included.
    pub async fn unended_of_tenant(&mut self, tenant: &str) -> Result<Vec<Subscription>> {
        let sql = select_subscriptions!(
            "WHERE tenant = ?1 AND stage IN ('pending', 'active', 'suspended')"
        );
        self.transaction.all(sql, params![tenant]).await
    }

    /// Those of anonymous callers, the developer and `--open`.
    pub async fn unended_without_credentials(&mut self) -> Result<Vec<Subscription>> {
        let sql = select_subscriptions!(
            "WHERE (principal IS NULL OR entrance <> 'usual') AND stage IN ('pending', 'active', 'suspended')"
        );
        self.transaction.all(sql, params![]).await
    }

    /// In one trip. A life that has no row is left out.
    pub async fn subscriptions(
        &mut self,
        lives: impl IntoIterator<Item = Life>,
    ) -> Result<Vec<Subscription>> {
        let select = Statement {
            sql: select_subscriptions!("WHERE life = ?1"),
            each: lives.into_iter().map(|life| params![life]).collect(),
        };
        let [rows] = self.transaction.run([select]).await?;
        Row::decode_all(rows)
    }

    pub async fn subscriptions_changed_after(
        &mut self,
        revision: i64,
    ) -> Result<Vec<Subscription>> {
        let sql = select_subscriptions!("WHERE revision > ?1");
        self.transaction.all(sql, params![revision]).await
    }

    pub async fn count_anonymous_besides(&mut self, id: &str) -> Result<usize> {
        let sql = "SELECT COUNT(*) FROM subscriptions WHERE principal IS NULL \
                   AND stage IN ('pending', 'active', 'suspended') AND expires_at > ?1 AND id <> ?2";
        self.transaction
            .one(sql, params![self.shared.clock.now(), id])
            .await
    }

    pub fn save<'a>(&mut self, rows: impl IntoIterator<Item = &'a Subscription>) {
        let (mut lives, mut columns) = (Vec::new(), Vec::new());
        for row in rows {
            if row.stage == Stage::Suspended {
                let note =
                    "UPDATE relay_state SET last_suspended_at = ?1 WHERE last_suspended_at < ?1";
                self.transaction.write(note, params![row.stage_at]);
            }
            self.head.revision += 1;
            lives.push(params![row.life]);
            columns.push(
                Subscription {
                    revision: self.head.revision,
                    ..row.clone()
                }
                .columns(),
            );
        }
        let insert = concat!(
            "INSERT INTO subscriptions (",
            subscription_columns!(),
            ") VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, \
             ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20, ?21, ?22, ?23, ?24, ?25, ?26, ?27, \
             ?28, ?29, ?30, ?31, ?32, ?33, ?34, ?35)"
        );
        self.transaction
            .write_each("DELETE FROM subscriptions WHERE life = ?1", lives);
        self.transaction.write_each(insert, columns);
    }

    pub async fn commit(self) -> Result<()> {
        head::commit(self.transaction, self.head).await?;
        self.shared.advance_head(self.head);
        Ok(())
    }
}

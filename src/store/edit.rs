//! Changing subscriptions. An edit holds the head, so it falls between two events and sees every revocation before it.

use std::sync::Arc;

use super::database::{Durability, Statement};
use super::row::{Row, params};
use super::subscription::{select_subscriptions, subscription_columns};
use super::transaction::Transaction;
use super::{Head, Result, Shared, Store, Subscription, head};
use crate::clock::Timestamp;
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

    /// The rows of an event type that began in the tenant's shared lane, tombstones included.
    pub async fn sharers_of(&mut self, tenant: &str, name: &str) -> Result<Vec<Subscription>> {
        let sql =
            select_subscriptions!("WHERE tenant = ?1 AND name = ?2 AND shared_since IS NOT NULL");
        self.transaction.all(sql, params![tenant, name]).await
    }

    pub async fn subscriptions_changed_after(
        &mut self,
        revision: i64,
    ) -> Result<Vec<Subscription>> {
        let sql = select_subscriptions!("WHERE revision > ?1");
        self.transaction.all(sql, params![revision]).await
    }

    /// Ended rows count too, since a publish that carries their start or their move may still be on its way.
    pub async fn latest_shared_start(&mut self, tenant: &str) -> Result<Option<Timestamp>> {
        let sql = "SELECT MAX(CASE WHEN moved_time > shared_since THEN moved_time ELSE shared_since END) \
                   FROM subscriptions WHERE tenant = ?1";
        self.transaction.one(sql, params![tenant]).await
    }

    /// When the event at `position` was accepted. For one that is trimmed, a later time.
    pub async fn accepted_by(&mut self, position: Position) -> Result<Timestamp> {
        let sql = "SELECT accepted_at FROM events WHERE position = ?1";
        let found = self.transaction.all(sql, params![position]).await?.pop();
        Ok(found.unwrap_or(self.head.floor.accepted_at))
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
             ?28, ?29, ?30, ?31, ?32, ?33, ?34, ?35, ?36)"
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

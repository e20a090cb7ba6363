//! Changing subscriptions. An edit holds the head, so it falls between two events and sees every revocation before it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::columns::{Columns, insert};
use super::database::{Durability, Statement};
use super::row::{Row, params};
use super::subscription::select_subscriptions;
use super::transaction::Transaction;
use super::{Head, Result, Shared, Stage, Subscription, SubscriptionStore, head};
use crate::clock::Timestamp;
use crate::protocol::ids::Life;
use crate::protocol::{Position, Tenant};

/// Keep one short, and never call out during it: every publisher waits. Dropping it changes nothing.
pub struct Edit {
    pub(super) shared: Arc<Shared>,
    pub(super) transaction: Transaction,
    pub(super) head: Head,
}

/// The rows that an edit reads on the trip that begins it.
#[derive(Default)]
pub struct Lookup {
    pub lives: BTreeSet<Life>,
    /// All of each, but for its tombstones.
    pub tenants: BTreeSet<Tenant>,
    /// The tombstones of each.
    pub deleted_ids: BTreeSet<String>,
}

impl Lookup {
    pub fn of_lives(lives: impl IntoIterator<Item = Life>) -> Self {
        Self {
            lives: lives.into_iter().collect(),
            ..Self::default()
        }
    }

    pub fn extend(&mut self, more: Self) {
        self.lives.extend(more.lives);
        self.tenants.extend(more.tenants);
        self.deleted_ids.extend(more.deleted_ids);
    }
}

impl Shared {
    pub async fn edit(self: &Arc<Self>) -> Result<Edit> {
        Ok(self.edit_with(&Lookup::default()).await?.0)
    }

    async fn edit_with(self: &Arc<Self>, lookup: &Lookup) -> Result<(Edit, Vec<Subscription>)> {
        let selects = [
            Statement::for_each(select_subscriptions!("WHERE life = ?1"), &lookup.lives),
            Statement::for_each(
                select_subscriptions!(
                    "WHERE tenant = ?1 AND stage IN ('pending', 'active', 'suspended', 'ended')"
                ),
                &lookup.tenants,
            ),
            Statement::for_each(
                select_subscriptions!("WHERE id = ?1 AND stage = 'deleted'"),
                &lookup.deleted_ids,
            ),
        ];
        let mut transaction = self.database.begin(Durability::Synced).await?;
        let (head, rows) = self.hold_head(&mut transaction, selects).await?;
        let edit = Edit {
            shared: self.clone(),
            transaction,
            head,
        };
        Ok((edit, Row::decode_all(rows.into_iter().flatten().collect())?))
    }
}

impl SubscriptionStore {
    pub async fn edit(&self) -> Result<Edit> {
        self.shared.edit().await
    }

    /// A row comes once for each part of `lookup` that finds it.
    pub async fn edit_with(&self, lookup: &Lookup) -> Result<(Edit, Vec<Subscription>)> {
        self.shared.edit_with(lookup).await
    }

    /// Applies `change` to the row as it is now, and gives the result. `None` if the row is gone.
    pub async fn update(
        &self,
        life: Life,
        change: impl FnOnce(&mut Subscription),
    ) -> Result<Option<Subscription>> {
        let (mut edit, mut rows) = self.edit_with(&Lookup::of_lives([life])).await?;
        let Some(before) = rows.pop() else {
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
        let lookup = Lookup::of_lives(lives.iter().copied());
        let (mut edit, mut rows) = self.edit_with(&lookup).await?;
        let position = position.unwrap_or(edit.head.newest.position);
        rows.retain(|row| row.shares(Subscription::STILL_SHARING) && !row.stage.is_over());
        if rows.is_empty() {
            return Ok(());
        }
        for row in &mut rows {
            (row.shares_through, row.rewind_to) = (position, Some(position));
            tracing::info!(
                subscription = row.id,
                tenant = row.tenant.as_str(),
                position = position.0,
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
    pub async fn unended_of_tenant(&mut self, tenant: &Tenant) -> Result<Vec<Subscription>> {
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
        let select = Statement::for_each(select_subscriptions!("WHERE life = ?1"), lives);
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

    /// Those that have not ended or lapsed by `now`, pending ones included.
    pub async fn count_anonymous(&mut self, now: Timestamp) -> Result<usize> {
        let sql = "SELECT COUNT(*) FROM subscriptions WHERE principal IS NULL \
                   AND stage IN ('pending', 'active', 'suspended') AND expires_at > ?1";
        self.transaction.one(sql, params![now]).await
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
                .values(),
            );
        }
        let insert = insert!(Subscription, "subscriptions");
        self.transaction
            .write_each("DELETE FROM subscriptions WHERE life = ?1", lives);
        self.transaction.write_each(insert, columns);
    }

    pub async fn commit(mut self) -> Result<()> {
        head::write(&mut self.transaction, &self.head);
        self.transaction.commit().await?;
        self.shared.advance_head(self.head);
        Ok(())
    }
}

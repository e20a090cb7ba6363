//! Changing rows of the ledger, together with all that follows from it.

use std::sync::Arc;

use super::{Callback, DELETE, Webhook, WebhookKey, callback};
use crate::clock::Timestamp;
use crate::metrics::Activity;
use crate::protocol::ids::Life;
use crate::store::columns::{Columns, insert, placeholders, select, sql};
use crate::store::database::{Durability, Statement};
use crate::store::jobs::{insert_losses, owe_gap};
use crate::store::row::{FromRow, Row, params};
use crate::store::transaction::Transaction;
use crate::store::{LedgerStore, Loss, Result, Shared, activity};

/// Transactions run one at a time, so the rows stay as this read them. Keep it short: every publisher waits.
pub struct LedgerEdit {
    shared: Arc<Shared>,
    transaction: Transaction,
}

impl LedgerStore {
    pub async fn edit_ledger(&self) -> Result<LedgerEdit> {
        Ok(LedgerEdit {
            transaction: self.shared.database.begin(Durability::Deferred).await?,
            shared: self.shared.clone(),
        })
    }
}

impl LedgerEdit {
    /// Those that are still open, and the callbacks that have a row, in one trip.
    pub async fn read(
        &mut self,
        keys: &[&WebhookKey],
        lives: &[Life],
    ) -> Result<(Vec<Webhook>, Vec<Callback>)> {
        let webhooks = Statement {
            sql: select!(
                Webhook,
                "FROM webhooks WHERE position = ?1 AND life = ?2 AND webhook_id = ?3 AND step IS NOT NULL"
            ),
            each: keys.iter().map(|key| key.values()).collect(),
        };
        let callbacks = Statement {
            sql: callback::by_life(),
            each: lives.iter().map(|&life| params![life]).collect(),
        };
        let [webhooks, callbacks] = self.transaction.run([webhooks, callbacks]).await?;
        Ok((Row::decode_all(webhooks)?, Row::decode_all(callbacks)?))
    }

    pub fn add(&mut self, webhooks: &[Webhook]) {
        super::insert(&mut self.transaction, webhooks);
    }

    pub fn save(&mut self, webhooks: &[Webhook]) {
        // The key's own columns come first, and stay.
        let update = sql!(
            "UPDATE webhooks SET ({}) = ({}) WHERE position = ?1 AND life = ?2 AND webhook_id = ?3",
            Webhook::names_as("", None)[WebhookKey::width()..].join(", "),
            placeholders(WebhookKey::width()..Webhook::width())
        );
        let each = webhooks.iter().map(Columns::values).collect();
        self.transaction.write_each(update, each);
    }

    pub fn delete(&mut self, key: &WebhookKey) {
        self.transaction.write(DELETE, key.values());
    }

    pub fn save_callbacks(&mut self, callbacks: &[Callback]) {
        let lives = callbacks.iter().map(|one| params![one.life]).collect();
        let rows = callbacks.iter().map(Columns::values).collect();
        (self.transaction).write_each("DELETE FROM callbacks WHERE life = ?1", lives);
        self.transaction
            .write_each(insert!(Callback, "callbacks"), rows);
    }

    pub fn record_losses(&mut self, losses: &[Loss]) {
        insert_losses(&mut self.transaction, losses, self.shared.clock.now());
    }

    pub fn owe_gap(&mut self, life: Life) {
        owe_gap(&mut self.transaction, life, self.shared.clock.now());
    }

    /// Outpost has attempted a webhook that it was handed at `time`.
    pub fn note_attempted(&mut self, time: Timestamp) {
        let sql = "UPDATE relay_state SET attempted_through = ?1 WHERE attempted_through < ?1";
        self.transaction.write(sql, params![time]);
    }

    pub fn add_activity(&mut self, done: Activity) {
        activity::add(&mut self.transaction, done, self.shared.clock.now());
    }

    pub async fn commit(self) -> Result<()> {
        self.transaction.commit().await
    }
}

//! The little that the ledger needs of a subscription, also of one that has ended.

use std::sync::Arc;

use super::WebhookKind;
use crate::clock::Timestamp;
use crate::protocol::ids::{self, Life};
use crate::protocol::{Identity, Tenant};
use crate::store::columns::{Columns, columns, sql};
use crate::store::row::{Word, params};
use crate::store::{EndReason, LedgerStore, Result};

#[derive(Clone, Debug)]
pub struct Addressee {
    pub life: Life,
    pub tenant: Tenant,
    subscription_id: String,
    destination_id: String,
    /// When its destination was deleted, which drops what Outpost had queued.
    pub deleted_at: Option<Timestamp>,
    end_reason: Option<EndReason>,
    pub identity: Arc<Identity>,
    pub name: String,
}
columns!(Addressee {
    life,
    tenant,
    subscription_id as "id",
    destination_id,
    deleted_at as "CASE WHEN stage = 'deleted' THEN stage_at END",
    end_reason: Word,
    identity,
    name,
});

impl Addressee {
    pub fn destination_of(&self, kind: WebhookKind) -> String {
        match kind {
            WebhookKind::Terminated => {
                ids::termination_destination(&self.subscription_id, self.life)
            }
            _ => self.destination_id.clone(),
        }
    }

    pub fn has_lapsed(&self) -> bool {
        self.end_reason == Some(EndReason::Lapsed)
    }

    pub fn is_erased(&self) -> bool {
        self.end_reason == Some(EndReason::Erased)
    }
}

impl LedgerStore {
    /// A life that the store has forgotten is left out.
    pub async fn addressees(&self, lives: &[Life]) -> Result<Vec<Addressee>> {
        let sql = sql!(
            "SELECT {0} FROM subscriptions WHERE life = ?1 UNION ALL SELECT {0} FROM past_subscriptions WHERE life = ?1",
            Addressee::names()
        );
        let each = lives.iter().map(|&life| params![life]).collect();
        self.shared.database.each(sql, each).await
    }
}

//! The little that the ledger needs of a subscription, also of one that has ended.

use std::sync::Arc;

use super::WebhookKind;
use crate::clock::Timestamp;
use crate::protocol::Identity;
use crate::protocol::ids::{self, Life};
use crate::store::row::{FromRow, Row, params};
use crate::store::{Result, Stage, Store, Subscription};

#[derive(Clone, Debug)]
pub struct Addressee {
    pub life: Life,
    pub tenant: Arc<str>,
    subscription_id: String,
    destination_id: String,
    /// When its destination was deleted, which drops what Outpost had queued.
    pub deleted_at: Option<Timestamp>,
    end_reason: Option<String>,
    pub identity: Arc<Identity>,
    pub name: String,
}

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
        self.end_reason.as_deref() == Some(Subscription::LAPSED)
    }

    pub fn is_erased(&self) -> bool {
        self.end_reason.as_deref() == Some(Subscription::ERASED)
    }
}

impl Store {
    /// A life that the store has forgotten is left out.
    pub async fn addressees(&self, lives: &[Life]) -> Result<Vec<Addressee>> {
        macro_rules! select_from {
            ($table:literal) => {
                concat!(
                    "SELECT life, tenant, id, destination_id, stage, stage_at, end_reason, \
                     principal, claims, application_claims, entrance, name FROM ",
                    $table,
                    " WHERE life = ?1"
                )
            };
        }
        let sql = concat!(
            select_from!("subscriptions"),
            " UNION ALL ",
            select_from!("past_subscriptions")
        );
        let each = lives.iter().map(|&life| params![life]).collect();
        self.shared.database.each(sql, each).await
    }
}

impl FromRow for Addressee {
    fn from_row(row: &mut Row) -> Result<Self> {
        Ok(Self {
            life: row.take()?,
            tenant: row.take::<String>()?.into(),
            subscription_id: row.take()?,
            destination_id: row.take()?,
            deleted_at: (row.take_word::<Stage>()? == Stage::Deleted).then_some(row.take()?),
            end_reason: row.take()?,
            identity: Arc::new(row.take()?),
            name: row.take()?,
        })
    }
}

//! The blocks that are in force.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::selectors::SelectorView;
use crate::clock::Timestamp;
use crate::store::{Revocation, RevocationStore, StoreError};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct BlockList {
    /// Newest first.
    pub blocks: Vec<BlockView>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct BlockView {
    pub id: String,
    #[serde(flatten)]
    pub selector: SelectorView,
    /// Where it blocks only this subscription, which was revoked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subscription: Option<String>,
    pub reason: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    /// Null for one that lasts until it is lifted.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub until: Option<Timestamp>,
}

pub async fn list(store: &RevocationStore) -> Result<BlockList, StoreError> {
    let blocks = store.blocks().await?;
    let blocks = blocks
        .iter()
        .map(|block| BlockView::from(&**block))
        .collect();
    Ok(BlockList { blocks })
}

impl From<&Revocation> for BlockView {
    fn from(block: &Revocation) -> Self {
        Self {
            id: block.block.clone().unwrap_or_default(),
            selector: (&block.selector).into(),
            subscription: block.subscription.clone(),
            reason: block.reason.clone(),
            created_at: block.revoked_at,
            until: block.expires_at,
        }
    }
}

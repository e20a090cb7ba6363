use std::fmt;

use serde::{Deserialize, Serialize};

/// Why a subscription ended. The store and the API have it in these words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EndReason {
    Lapsed,
    Unsubscribed,
    Revoked,
    Erased,
    #[serde(rename = "never confirmed")]
    NeverConfirmed,
    #[serde(rename = "Outpost had no room for it")]
    TenantFull,
    #[serde(rename = "refused on refresh")]
    RefusedOnRefresh,
    #[serde(rename = "refused on a recheck")]
    RefusedOnRecheck,
    #[serde(rename = "its event type changed")]
    TypeChanged,
    #[serde(rename = "its way of signing in was removed")]
    SignInRemoved,
}

impl EndReason {
    /// It follows "because".
    pub fn sentence(self) -> String {
        match self {
            Self::Lapsed => "it lapsed, since the agent did not refresh it in time".into(),
            Self::Unsubscribed => "the agent unsubscribed".into(),
            Self::Revoked => "it was revoked".into(),
            Self::NeverConfirmed => "Outpost never confirmed its destination".into(),
            Self::RefusedOnRefresh => "its refresh was refused".into(),
            Self::Erased | Self::RefusedOnRecheck => format!("it was {self}"),
            Self::TenantFull | Self::TypeChanged | Self::SignInRemoved => self.to_string(),
        }
    }
}

impl fmt::Display for EndReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

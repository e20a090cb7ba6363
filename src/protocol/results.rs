//! The results of `events/*` requests. Real clients insist on which fields are null and which absent.

use serde::Serialize;

use super::{CallbackFailure, Cursor};
use crate::clock::Timestamp;

/// Any result, with the `resultType` that each must carry.
#[derive(Debug, Serialize)]
#[serde(tag = "resultType", rename = "complete")]
pub struct Completed<T> {
    #[serde(flatten)]
    pub result: T,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SubscribeResult {
    pub id: String,
    pub refresh_before: Timestamp,
    pub cursor: Option<Cursor>,
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery_status: Option<DeliveryStatus>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryStatus {
    pub active: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_delivery_at: Option<Timestamp>,
    pub last_error: Option<CallbackFailure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_since: Option<Timestamp>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub throttled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<i64>,
}

#[derive(Debug, Serialize)]
pub struct UnsubscribeResult {
    /// Only for an anonymous caller, whose one request can end several subscriptions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<usize>,
}

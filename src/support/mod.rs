//! What operators ask and do. `api` answers with it in JSON, and `console` in HTML.

pub mod actions;
pub mod activity;
pub mod attempts;
pub mod audit;
pub mod blocks;
pub mod erasure;
pub mod explanation;
mod field_test;
pub mod health;
mod lives;
pub mod manual;
pub mod overview;
mod readers;
pub mod refusals;
pub mod reporting;
pub mod search;
pub mod search_hints;
pub mod selectors;
pub mod status;
pub mod subscriptions;
pub mod times;
pub mod trial;
pub mod usage;

use axum::http::StatusCode;

pub use field_test::FieldTest;

use crate::destinations::StepError;
use crate::ingest::Refusal;
use crate::outpost::OutpostError;
use crate::store::StoreError;

const DEFAULT_PAGE: usize = 100;
pub const LARGEST_PAGE: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum SupportError {
    /// A parameter that cannot be understood.
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    NotFound(String),
    /// It cannot be done as things stand.
    #[error("{0}")]
    Conflict(String),
    #[error("This form was sent already")]
    AlreadyDone,
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Refused(Refusal),
    #[error("{0}")]
    Unavailable(String),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Outpost(#[from] OutpostError),
}

impl SupportError {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Malformed(_) => StatusCode::BAD_REQUEST,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::Conflict(_) | Self::AlreadyDone => StatusCode::CONFLICT,
            Self::Invalid(_) | Self::Refused(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Unavailable(_) | Self::Store(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Outpost(_) => StatusCode::BAD_GATEWAY,
        }
    }
}

impl From<StepError> for SupportError {
    fn from(error: StepError) -> Self {
        match error {
            StepError::Store(error) => error.into(),
            StepError::Outpost(error) => error.into(),
        }
    }
}

/// How many entries a list may have.
pub fn page_size(limit: Option<usize>) -> Result<usize, SupportError> {
    match limit.unwrap_or(DEFAULT_PAGE) {
        limit @ 1..=LARGEST_PAGE => Ok(limit),
        _ => Err(bad_limit()),
    }
}

fn bad_limit() -> SupportError {
    SupportError::Malformed(format!("limit must be from 1 to {LARGEST_PAGE}"))
}

fn bad_next() -> SupportError {
    SupportError::Malformed("next must be the next of the page before".into())
}

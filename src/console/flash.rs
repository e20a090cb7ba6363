//! The banner that says what a form did. It is shown once, and its sentences are fixed, so that nobody can make the
//! console say what they like.

use std::time::Duration;

use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};
use serde::{Deserialize, Serialize};

use super::cookie::{Cookie, SetCookie};
use crate::support::SupportError;
use crate::words::in_words;

const COOKIE: Cookie = Cookie("mcp_outpost_done");
const LASTS: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Done {
    Test,
    Resend,
    Revoke,
    Block,
    Lift,
}

impl Done {
    pub fn sentence(self) -> &'static str {
        match self {
            Self::Test => {
                "Outpost took the test. Its attempt appears below within 10 seconds; reload to see it."
            }
            Self::Resend => {
                "Outpost took the event. Its attempt appears below within 10 seconds; reload to see it."
            }
            Self::Revoke => "The subscription was revoked.",
            Self::Block => "The block is in force.",
            Self::Lift => "The block was lifted. The events from while it lasted stay hidden.",
        }
    }

    /// A form that was sent twice has done it too.
    pub fn redirect<T>(
        self,
        outcome: Result<T, SupportError>,
        page: &str,
        request: &HeaderMap,
    ) -> Result<Response, SupportError> {
        match outcome {
            Ok(_) | Err(SupportError::AlreadyDone) => Ok((
                COOKIE.set(&in_words(self), LASTS, request),
                Redirect::to(page),
            )
                .into_response()),
            Err(error) => Err(error),
        }
    }
}

pub fn read(request: &HeaderMap) -> Option<Done> {
    let value = COOKIE.values(request).pop()?;
    serde_json::from_value(value.into()).ok()
}

pub fn forget(request: &HeaderMap) -> SetCookie {
    COOKIE.set("", Duration::ZERO, request)
}

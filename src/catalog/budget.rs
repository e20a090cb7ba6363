use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::clock::DurationText;

/// Each wake-up that still counts is kept in memory.
const MAX_EVENTS: usize = 100_000;

/// So many wake-ups within any stretch of that length.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
pub struct Budget {
    pub events: usize,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "DurationText")]
    pub per: Duration,
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = r#"a table such as { events = 100, per = "1h" }"#
)]
struct Written {
    events: usize,
    #[serde(with = "humantime_serde")]
    #[schemars(with = "DurationText")]
    per: Duration,
}

impl TryFrom<Written> for Budget {
    type Error = String;

    fn try_from(Written { events, per }: Written) -> Result<Self, String> {
        match (1..=MAX_EVENTS).contains(&events) && per >= Duration::from_millis(1) {
            true => Ok(Self { events, per }),
            false => Err(format!(
                r#"give from 1 to {MAX_EVENTS} events, per "1ms" or longer"#
            )),
        }
    }
}

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Serialize, Serializer};

use super::{EventsError, Position};
use crate::clock::Timestamp;

const PREFIX: &str = "c1_";

/// The place just after one event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    pub position: Position,
    /// Random per event, so another store or a restored backup cannot mistake the position for its own.
    pub tag: i64,
    /// Where to resume when the tag does not fit.
    pub accepted_at: Timestamp,
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = [self.position.0, self.tag, self.accepted_at.0].map(i64::to_be_bytes);
        write!(
            f,
            "{PREFIX}{}",
            URL_SAFE_NO_PAD.encode(fields.as_flattened())
        )
    }
}

impl FromStr for Cursor {
    type Err = EventsError;

    fn from_str(text: &str) -> Result<Self, EventsError> {
        let bytes = text
            .strip_prefix(PREFIX)
            .and_then(|rest| URL_SAFE_NO_PAD.decode(rest).ok());
        match bytes.as_deref().map(<[u8]>::as_chunks) {
            Some((&[position, tag, accepted_at], [])) => Ok(Self {
                position: Position(i64::from_be_bytes(position)),
                tag: i64::from_be_bytes(tag),
                accepted_at: Timestamp(i64::from_be_bytes(accepted_at)),
            }),
            _ => Err(EventsError::invalid(
                "cursor",
                "is not a cursor that this server gave out",
            )),
        }
    }
}

impl Serialize for Cursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

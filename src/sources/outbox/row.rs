//! From a row to an event.

use std::borrow::Cow;

use serde_json::value::RawValue;

use super::table::Row;
use crate::config::Permitted;
use crate::ingest::{Offered, Refusal, check_depth, envelope};
use crate::protocol::{TraceParent, limits};
use crate::store::Origin;

impl Row {
    pub(super) fn offered(
        &self,
        source: &str,
        events: Option<&Permitted>,
    ) -> Result<Offered<'_>, Refusal> {
        if events.is_some_and(|events| !events.covers(&self.name)) {
            return Err(Refusal::invalid(
                "/name",
                "is not among this source's events",
            ));
        }
        let data = self.data.as_deref().ok_or_else(|| {
            let detail = format!("a row has at most {} bytes", limits::UNTRIMMED_BYTES);
            Refusal::too_large(detail).at("/data")
        })?;
        check_depth(data, 1)?;
        let principals = self.principals.as_deref().filter(|json| *json != "null");
        Ok(Offered {
            name: self.name.clone(),
            id: match &self.id {
                Some(id) => envelope::checked_id(id.clone())?,
                // The same at every try, so a row that outlives a crash is a duplicate.
                None => format!("evt_{}", self.key.nonce.replace('-', "")),
            },
            timestamp: Some(envelope::checked_timestamp(&self.timestamp, "timestamp")?),
            principals: principals
                .map(|json| envelope::read_principals(raw(json)?))
                .transpose()?,
            data: Cow::Borrowed(raw(data)?),
            origin: Origin::Outbox(source.into()),
            traceparent: self.traceparent.as_deref().and_then(TraceParent::parse),
        })
    }
}

fn raw(json: &str) -> Result<&RawValue, Refusal> {
    serde_json::from_str(json).map_err(|error| Refusal::not_json(&error))
}

//! `events/list`.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use crate::catalog::{Catalog, EventType};
use crate::protocol::{EventsError, Identity, ListParams};

const PAGE: usize = 100;
const CURSOR_PREFIX: &str = "after:";

/// The cursor is the last name given, so paging goes on sensibly across a reload.
pub fn page(
    catalog: &Catalog,
    identity: &Identity,
    params: ListParams,
) -> Result<Value, EventsError> {
    let after = params
        .cursor
        .map(|cursor| name_in(&cursor))
        .transpose()?
        .unwrap_or_default();
    let rest: Vec<_> = visible(catalog, identity)
        .filter(|event_type| event_type.name > after)
        .take(PAGE + 1)
        .collect();
    let mut page = json!({ "events": rest.iter().take(PAGE).map(|event_type| event_type.descriptor()).collect::<Vec<_>>() });
    if let Some([last, _]) = rest.get(PAGE - 1..) {
        page["nextCursor"] = URL_SAFE_NO_PAD
            .encode(format!("{CURSOR_PREFIX}{}", last.name))
            .into();
    }
    Ok(page)
}

pub fn descriptors(catalog: &Catalog, identity: &Identity) -> Vec<Value> {
    visible(catalog, identity)
        .map(|event_type| event_type.descriptor())
        .collect()
}

/// Only what the caller could receive.
pub fn visible<'a>(
    catalog: &'a Catalog,
    identity: &'a Identity,
) -> impl Iterator<Item = &'a Arc<EventType>> {
    catalog
        .types()
        .filter(|event_type| event_type.is_open_to(identity))
}

fn name_in(cursor: &str) -> Result<String, EventsError> {
    let decoded = URL_SAFE_NO_PAD
        .decode(cursor)
        .ok()
        .and_then(|bytes| String::from_utf8(bytes).ok());
    let name = decoded
        .as_deref()
        .and_then(|text| text.strip_prefix(CURSOR_PREFIX));
    name.map(str::to_owned)
        .ok_or_else(|| EventsError::invalid("cursor", "is not a nextCursor of events/list"))
}

//! `events/list`.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Serialize;

use crate::catalog::{Catalog, Descriptor};
use crate::protocol::{EventsError, Identity, ListParams, ids};

const PAGE: usize = 100;
const CURSOR_PREFIX: &str = "after:";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<'a> {
    events: Vec<Descriptor<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

/// The cursor is the last name given, so paging goes on sensibly across a reload.
pub fn page<'a>(
    catalog: &'a Catalog,
    identity: &'a Identity,
    params: ListParams,
) -> Result<Page<'a>, EventsError> {
    let after = params.cursor.map(|cursor| name_in(&cursor)).transpose()?;
    let mut rest = catalog
        .open_to(identity)
        .filter(|event_type| Some(&event_type.name) > after.as_ref())
        .map(|event_type| event_type.descriptor());
    let events: Vec<_> = rest.by_ref().take(PAGE).collect();
    let last = rest.next().and(events.last());
    Ok(Page {
        next_cursor: last
            .map(|last| URL_SAFE_NO_PAD.encode(format!("{CURSOR_PREFIX}{}", last.name))),
        events,
    })
}

/// Changes when the caller's own list does.
pub fn hash(catalog: &Catalog, identity: &Identity) -> String {
    let each = catalog
        .open_to(identity)
        .map(|event_type| event_type.descriptor_hash());
    ids::digest(16, &[each.collect::<String>().as_bytes()])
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

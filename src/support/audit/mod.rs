//! The record of who changed what. An entry is stored before its change begins, so no change goes without one.

mod access_log;

pub use access_log::AccessLog;

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::{SupportError, bad_next, page_size};
use crate::catalog::claim;
use crate::protocol::ids;
use crate::services::Services;
use crate::store::{AuditEntry, AuditOutcome, Store, StoreError};
use crate::words::in_words;

/// In place of a principal that has been erased.
pub const ERASED: &str = "(erased)";
const ENTRIES_PER_READ: usize = 1000;
/// A second click waits this often for the first one's outcome.
const LOOKS_AT_A_TWIN: usize = 150;
const LOOK_INTERVAL: Duration = Duration::from_millis(200);

/// Who asks for a change.
#[derive(Clone)]
pub struct Actor {
    pub name: String,
    /// A form's own random value. The same change is made only once under it.
    pub once: Option<String>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct AuditPage {
    /// Newest first.
    pub audit: Vec<AuditEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

impl Actor {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            once: None,
        }
    }
}

/// Does `change` between the two writes of its entry. `result_of` says what of its result is kept.
/// A change that is refused leaves no entry.
pub async fn record<T>(
    Services { store, clock, .. }: &Services,
    actor: &Actor,
    (action, details): (&str, Value),
    change: impl Future<Output = Result<T, SupportError>>,
    result_of: impl FnOnce(&T) -> Value,
) -> Result<T, SupportError> {
    let once = actor.once.clone().unwrap_or_else(ids::random);
    let request = ids::digest(16, &[json!([once, action, details]).to_string().as_bytes()]);
    let mut entry = AuditEntry {
        number: 0,
        at: clock.now(),
        actor: actor.name.clone(),
        action: action.to_owned(),
        outcome: AuditOutcome::Unfinished,
        details: without_nulls(details),
    };
    let begun = begin(store, &request, &mut entry).await;
    if let Err(SupportError::Store(error)) = &begun {
        tracing::error!(actor = entry.actor, action, %error, "not done, since it cannot be put in the audit log");
    }
    begun?;
    let changed = change.await;
    let (outcome, result) = match &changed {
        Ok(value) => (AuditOutcome::Done, result_of(value)),
        Err(error) if error.status().is_client_error() => {
            store.audit.delete_audit_entry(entry.number).await.ok();
            return changed;
        }
        Err(_) => (AuditOutcome::Failed, Value::Null),
    };
    let finish = |entry: &mut AuditEntry| {
        entry.outcome = outcome;
        (entry.details).extend(without_nulls(json!({ "result": result })));
    };
    // As stored, since an erasure may have edited it. One that cannot be finished has its outcome in the log.
    let stored = store.audit.edit_audit_entry(entry.number, finish).await;
    let details = stored.ok().flatten().map(|stored| stored.details);
    let (outcome, details) = (in_words(outcome), Value::from(details));
    tracing::info!(actor = entry.actor, action, outcome, %details, "audit");
    changed
}

async fn begin(store: &Store, request: &str, entry: &mut AuditEntry) -> Result<(), SupportError> {
    for _ in 0..LOOKS_AT_A_TWIN {
        match store.audit.add_audit_entry(request, entry).await? {
            None => return Ok(()),
            Some(AuditOutcome::Done) => return Err(SupportError::AlreadyDone),
            Some(AuditOutcome::Failed) => break,
            Some(AuditOutcome::Unfinished) => tokio::time::sleep(LOOK_INTERVAL).await,
        }
    }
    let detail =
        "This form was sent already, and that failed or is still under way. See the audit log";
    Err(SupportError::Unavailable(detail.into()))
}

fn without_nulls(details: Value) -> Map<String, Value> {
    let Value::Object(mut members) = details else {
        return Map::new();
    };
    members.retain(|_, value| !value.is_null());
    members
}

pub async fn list(
    store: &Store,
    next: Option<&str>,
    limit: Option<usize>,
) -> Result<AuditPage, SupportError> {
    let before = next
        .map_or(Ok(i64::MAX), str::parse)
        .map_err(|_| bad_next())?;
    let limit = page_size(limit)?;
    let mut audit = store.audit.audit_before(before, limit + 1).await?;
    let has_more = audit.len() > limit;
    audit.truncate(limit);
    let next = audit
        .last()
        .filter(|_| has_more)
        .map(|last| last.number.to_string());
    Ok(AuditPage { audit, next })
}

/// Takes them out of every selector.
pub(super) async fn erase(store: &Store, principals: &BTreeSet<String>) -> Result<(), StoreError> {
    let mut before = i64::MAX;
    loop {
        let entries = store.audit.audit_before(before, ENTRIES_PER_READ).await?;
        if entries.is_empty() {
            return Ok(());
        }
        for mut entry in entries {
            before = entry.number;
            if take_out(principals, &mut entry) {
                let edit = |entry: &mut AuditEntry| {
                    take_out(principals, entry);
                };
                store.audit.edit_audit_entry(entry.number, edit).await?;
            }
        }
    }
}

/// False if it named none of them. Its reason goes too, which may say who they are.
fn take_out(principals: &BTreeSet<String>, entry: &mut AuditEntry) -> bool {
    let Some(Value::Object(selector)) = entry.details.get_mut("selector") else {
        return false;
    };
    let (mut has_named, mut has_tenant) = (false, false);
    let mut erase_in = |key: &str, selected: &mut Value| {
        let values = match selected {
            Value::Array(values) => values.as_mut_slice(),
            value => std::slice::from_mut(value),
        };
        // The same number in another claim is a coincidence.
        let is_theirs = |text: String| {
            principals.contains(&text)
                && (matches!(key, "principal" | "sub") || text.parse::<i128>().is_err())
        };
        for value in values
            .iter_mut()
            .filter(|value| claim::spelling(value).is_some_and(is_theirs))
        {
            (*value, has_named) = (ERASED.into(), true);
        }
    };
    for (part, selected) in selector {
        match (part.as_str(), selected) {
            ("principal", principal) => erase_in(part, principal),
            ("tenant", tenant)
                if principals
                    .iter()
                    .any(|one| *tenant == ids::tenant(one).as_str()) =>
            {
                (*tenant, has_tenant) = (ERASED.into(), true);
            }
            ("claims", Value::Object(claims)) => claims
                .iter_mut()
                .for_each(|(name, values)| erase_in(name, values)),
            _ => {}
        }
    }
    if has_named {
        entry.details.shift_remove("reason");
    }
    has_named || has_tenant
}

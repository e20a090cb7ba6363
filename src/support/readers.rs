//! Who streams, and who polled lately, on any replica.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::presence::Visitor;
use crate::protocol::{Identity, ids};
use crate::services::Services;
use crate::store::{NoteKind, Selector, StoreError};

/// A visitor, as one replica tells the others of it.
#[derive(Serialize, Deserialize)]
pub(super) struct VisitorNote {
    pub visitor: Visitor,
    pub claims: Map<String, Value>,
}

/// Each with the latest first.
pub struct Readers {
    pub streams: Vec<Visitor>,
    pub pollers: Vec<Visitor>,
}

pub async fn selected_by(services: &Services, selector: &Selector) -> Result<Readers, StoreError> {
    let is_selected = |one: &&Visitor| {
        selector.name.iter().all(|name| *name == one.name) && selector.selects_caller(&one.identity)
    };
    let [mut streams, mut pollers] = [
        of_other_replicas(services, NoteKind::Stream, selector).await?,
        of_other_replicas(services, NoteKind::Poller, selector).await?,
    ]
    .map(|all| Vec::from_iter(all.iter().filter(is_selected).cloned()));
    let (presence, now) = (&services.presence, services.clock.now());
    presence.each_stream(|_, one| streams.extend(Some(one).filter(is_selected).cloned()));
    presence.each_poller(now, |_, one| {
        pollers.extend(Some(one).filter(is_selected).cloned())
    });
    for visitors in [&mut streams, &mut pollers] {
        visitors.sort_by_key(|one| Reverse(one.seen_at));
    }
    // One that a load balancer spreads is known to several replicas.
    let mut seen = HashSet::new();
    pollers.retain(|one| seen.insert((one.principal.clone(), one.name.clone())));
    Ok(Readers { streams, pollers })
}

pub async fn count_streams(services: &Services) -> Result<usize, StoreError> {
    Ok(services.presence.count_streams()
        + services.store.reports.count_notes(NoteKind::Stream).await?)
}

async fn of_other_replicas(
    services: &Services,
    kind: NoteKind,
    selector: &Selector,
) -> Result<Vec<Visitor>, StoreError> {
    let tenant = selector.principal.as_deref().map(ids::tenant);
    let notes = services.store.reports.notes(kind, tenant.as_ref()).await?;
    let visitor = |VisitorNote { visitor, claims }| Visitor {
        identity: Arc::new(Identity {
            principal: visitor.principal.clone(),
            claims,
            ..Identity::default()
        }),
        ..visitor
    };
    Ok(notes.into_iter().map(visitor).collect())
}

//! Which recent events a subscription would have got, had it existed.

use std::sync::Arc;

use indexmap::IndexMap;

use super::SupportError;
use crate::auth::Interest;
use crate::catalog::{EventType, Obstacle, Origin, Released};
use crate::protocol::{Arguments, EventsError, Identity};
use crate::services::Services;
use crate::store::{Order, Span};

const EVENTS_TRIED: usize = 1000;
const BYTES_TRIED: usize = 32 * 1024 * 1024;
const MATCHES_SHOWN: usize = 20;

#[derive(Default)]
pub struct Trial {
    pub tried: usize,
    pub matched: usize,
    /// The newest of those.
    pub matches: Vec<Released>,
    /// How many were stopped by the audience, or by each argument.
    pub stopped: IndexMap<String, usize>,
}

impl Trial {
    /// No hook is asked.
    pub async fn run(
        services: &Services,
        event_type: &Arc<EventType>,
        identity: &Identity,
        arguments: &Arguments,
    ) -> Result<Self, SupportError> {
        let selection = event_type
            .select(identity, arguments)
            .map_err(|error| match error {
                EventsError::Forbidden { reason } => {
                    SupportError::Conflict(format!("The audience refuses this caller: {reason}"))
                }
                other => SupportError::Malformed(other.to_string()),
            })?;
        let (store, order) = (&services.store, Order::NewestFirst);
        let head = store.log.head().await?;
        let interest = Interest {
            identity: identity.clone().into(),
            event_type: event_type.clone(),
            arguments: arguments.clone(),
        };
        let unblocked = services.permissions.check_unblocked(
            identity,
            event_type.type_name(),
            arguments,
            &head,
        );
        if let Err(EventsError::Forbidden { reason }) = unblocked.await {
            return Err(SupportError::Conflict(format!(
                "A block refuses this caller: {reason}"
            )));
        }
        let head = store.log.head().await?;
        let hidden_through = services.permissions.hidden_through(&interest, &head);
        let selection = selection.hiding(hidden_through.await?);
        let mut rest = Span {
            after: head.floor.position,
            through: head.newest.position,
        };
        let (mut trial, mut bytes) = (Self::default(), 0);
        while !rest.is_empty() && trial.tried < EVENTS_TRIED && bytes < BYTES_TRIED {
            let page = store
                .log
                .kept_events(Some(&event_type.name), rest, order)
                .await?;
            rest = rest.past(page.reached, order);
            for event in page.events.iter().take(EVENTS_TRIED - trial.tried) {
                bytes += event.bytes();
                trial.count(selection.release(event));
            }
        }
        Ok(trial)
    }

    fn count(&mut self, verdict: Result<Released, Obstacle<'_>>) {
        let stopped_by = match verdict {
            Ok(released) => {
                (self.tried, self.matched) = (self.tried + 1, self.matched + 1);
                let has_room = self.matches.len() < MATCHES_SHOWN;
                return self.matches.extend(has_room.then_some(released));
            }
            Err(Obstacle::Erased) => return,
            Err(Obstacle::Fails(condition)) => match &condition.origin {
                Origin::Argument(name) => {
                    format!("the argument {name}, which requires that {condition}")
                }
                Origin::Audience => format!("the audience, which requires that {condition}"),
            },
            Err(Obstacle::NotListed) => "their principals, which do not include this one".into(),
            Err(Obstacle::Revoked) => "a revocation, which hides them from this caller".into(),
            Err(Obstacle::OfAnotherSource) => {
                "auth.authorize_url, which does not allow their source".into()
            }
            Err(Obstacle::Outdated | Obstacle::OfEarlierAudience) => {
                "a change of this type's source, form or key".into()
            }
        };
        self.tried += 1;
        *self.stopped.entry(stopped_by).or_default() += 1;
    }
}

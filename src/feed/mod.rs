//! Poll and push: callers who read the log themselves, and keep their own cursors.

mod poll;
mod reader;
mod recent;
mod search;
mod skipping;
mod slots;
mod stream;
mod watchers;

use std::sync::Arc;

use serde_json::{Map, Value};
use tokio_util::task::AbortOnDropHandle;

pub use poll::Polled;
pub use recent::Recent;
pub use search::newest_match;
pub use slots::Slot;
pub use stream::{EventStream, Step};

use crate::auth::{Ask, Authenticator, Caller, Identified, Interest, MAX_AUTH_ATTEMPTS, UNSETTLED};
use crate::presence::Visitor;
use crate::protocol::{Arguments, DeliveryMode, EventsError, Resume};
use crate::services::Services;
use crate::store::Head;
use reader::Reader;
use slots::Slots;
use watchers::Watchers;

pub struct Feed {
    services: Services,
    authenticator: Arc<Authenticator>,
    slots: Arc<Slots>,
    watchers: Arc<Watchers>,
    _matching: AbortOnDropHandle<()>,
}

impl Feed {
    pub fn new(services: Services, authenticator: Arc<Authenticator>) -> Self {
        let slots = Slots::new(
            services.settings.limits.streams_per_principal,
            services.metrics.streams.clone(),
        );
        let watchers = Arc::new(Watchers::new(
            services.store.clone(),
            services.catalog.clone(),
        ));
        Self {
            _matching: services
                .store
                .background()
                .spawn("matching for streams", watchers.clone().run()),
            watchers,
            services,
            authenticator,
            slots: Arc::new(slots),
        }
    }

    /// Counts a request that stays open against its caller's limit.
    pub fn take_slot(&self, caller: &Caller) -> Result<Slot, EventsError> {
        self.slots.take(caller.quota_key())
    }

    /// Admits a caller, and finds their place in the log as of the head that is returned.
    async fn open(
        &self,
        caller: &Caller,
        mode: DeliveryMode,
        name: &str,
        arguments: Option<Map<String, Value>>,
        resume: Option<Resume>,
    ) -> Result<(Reader, Head), EventsError> {
        let Services {
            store, permissions, ..
        } = &self.services;
        for _ in 0..MAX_AUTH_ATTEMPTS {
            let head = store.log.head().await?;
            let admitted = self
                .admit(caller, mode, name, arguments.clone(), &head)
                .await;
            // An answer may have been on its way while it was voided.
            if matches!(admitted, Err(EventsError::Unavailable(UNSETTLED)))
                || (permissions.is_rechecked(&caller.identity, head.revocation)).await?
            {
                continue;
            }
            let mut reader = admitted?;
            let hidden_through = permissions.hidden_through(&reader.interest, &head).await?;
            Arc::make_mut(&mut reader.selection).hidden_through = hidden_through;
            let start = store.log.start(&head, resume, hidden_through).await?;
            (reader.cursor, reader.truncated) = (start.after, start.truncated);
            return Ok((reader, head));
        }
        Err(EventsError::Unavailable("The permission check"))
    }

    fn note_poll(&self, caller: &Caller, reader: &Reader) {
        let claims = self.services.catalog.loaded().claims_of(&caller.identity);
        (self.services.presence).note_poll(self.visitor(caller, reader), claims);
    }

    fn visitor(&self, caller: &Caller, reader: &Reader) -> Visitor {
        Visitor {
            principal: caller.identity.principal.clone(),
            name: reader.interest.event_type.name.clone(),
            arguments: reader.interest.arguments.clone(),
            client: caller.client.clone(),
            seen_at: self.services.clock.now(),
            identity: reader.interest.identity.clone(),
            version: 0,
        }
    }

    /// A reader at the end of the log.
    async fn admit(
        &self,
        caller: &Caller,
        mode: DeliveryMode,
        name: &str,
        arguments: Option<Map<String, Value>>,
        head: &Head,
    ) -> Result<Reader, EventsError> {
        let Services {
            catalog,
            permissions,
            ..
        } = &self.services;
        let catalog = catalog.as_of(head).await?;
        let Identified { identity, as_of } = permissions.identify(&caller.identity, head).await?;
        let event_type = catalog.get_for(name, &identity)?.clone();
        event_type.offers(mode)?;
        let arguments = Arguments::new(arguments)?;
        let interest = Interest {
            identity,
            event_type,
            arguments,
        };
        // A stream keeps its answer for a whole minute, so it must not begin with an old one.
        let ask = match mode {
            DeliveryMode::Push => Ask::Afresh,
            _ => Ask::UnlessAnswered,
        };
        Ok(Reader {
            selection: Arc::new(permissions.admit(&interest, head, ask).await?),
            interest,
            admitted_at: as_of,
            reshaped_through: catalog.reshaped.through(name),
            cursor: head.newest,
            truncated: false,
        })
    }
}

//! One webhook source, from a request to its outcome.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode};
use bytes::Bytes;
use tracing::Instrument;

use super::arrivals::{Arrivals, USUAL_BYTES};
use super::message::{Content, Message};
use super::signature::{Signature, Unverified, add_standard_names};
use crate::catalog::{Catalog, clip};
use crate::config::WebhookSettings;
use crate::http::BodyError;
use crate::ingest::{Cause, Failure, Ingest, Refusal};
use crate::live_catalog::Revision;
use crate::protocol::TraceParent;
use crate::refusals::{Asked, Refused};
use crate::services::Services;
use crate::sources::counts::{Counts, Outcome};
use crate::store::{Appended, Origin, StoreError};
use crate::traces;

const NAME_CHARS: usize = 128;

pub struct Endpoint {
    name: String,
    settings: WebhookSettings,
    services: Services,
    ingest: Arc<Ingest>,
    arrivals: Arc<Arrivals>,
    counts: Counts,
}

/// Either is a success, since senders disable an endpoint that fails.
pub enum Receipt {
    Stored(StatusCode, Appended),
    Ignored(String),
}

pub enum Rejection {
    Unverified(Unverified),
    Unread(BodyError),
    Failed(Failure),
}

impl Endpoint {
    pub fn new(
        name: &str,
        settings: &WebhookSettings,
        services: &Services,
        ingest: &Arc<Ingest>,
        arrivals: &Arc<Arrivals>,
    ) -> Self {
        Self {
            name: name.into(),
            settings: settings.clone(),
            counts: Counts::of(name, &services.metrics),
            services: services.clone(),
            ingest: ingest.clone(),
            arrivals: arrivals.clone(),
        }
    }

    pub async fn receive(self: &Arc<Self>, request: Request) -> Result<Receipt, Rejection> {
        let (mut head, body) = request.into_parts();
        add_standard_names(&mut head.headers);
        let now = self.services.clock.now();
        let signature = match Signature::read(&self.settings.scheme, &head.headers, now) {
            Ok(signature) => signature,
            Err(why) => {
                let arrivals = self.arrivals.clone();
                tokio::spawn(async move { arrivals.discard(body).await });
                return self.counted(Err(Rejection::Unverified(why)));
            }
        };
        let (body, share) = match self.arrivals.read(&head.headers, body).await {
            Ok(read) => read,
            Err(error) => return self.counted(Err(Rejection::Unread(error))),
        };
        let (this, has_share) = (self.clone(), share.is_some());
        let take = async move {
            let _share = share;
            this.counted(this.take(signature, head.headers, body).await)
        };
        match has_share {
            // The work on a body goes on when its sender hangs up, so a task keeps its share as long.
            true => (self.services.tasks.spawn(take).await).map_err(Failure::Interrupted)?,
            false => take.await,
        }
    }

    async fn take(
        self: &Arc<Self>,
        signature: Signature,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<Receipt, Rejection> {
        let (this, is_large) = (self.clone(), body.len() > USUAL_BYTES);
        let parent = TraceParent::in_headers(&headers);
        let read = move || {
            let body = signature.verify(&this.settings.keys.get(), body);
            let now = this.services.clock.now();
            body.map(|body| Message::read(&this.settings, &headers, &body, now))
        };
        let message = compute(is_large, read).await?;
        let message = message.map_err(Rejection::Unverified)?;
        let Message { names, id, content } = message.map_err(|refusal| self.noted(refusal))?;

        let name = match self.choose(&names).await? {
            Ok(name) => name,
            Err(reason) => return Ok(Receipt::Ignored(reason)),
        };
        let id = id.map_err(|refusal| self.noted(refusal.of_type(name)))?;
        let stored = match content {
            Ok(mut content) => {
                // Only now, or any stranger could have spans sent.
                let span;
                (span, content.traceparent) = traces::publishing("POST /sources/{name}", parent);
                self.append(name, &id, content, is_large)
                    .instrument(span)
                    .await
            }
            Err(refusal) => Err(self.noted(refusal.of_type(name))),
        };
        match stored {
            Ok(appended) => Ok(Receipt::Stored(self.settings.status, appended)),
            // A reload removed the type just now.
            Err(Failure::Refused(refusal)) if refusal.cause == Cause::UnknownType => {
                Ok(Receipt::Ignored(lacking(&names)))
            }
            // A repeat is one whatever its data.
            Err(refused @ Failure::Refused(_)) => {
                let repeat = self.as_repeat(name, &id).await?;
                Ok(Receipt::Stored(
                    self.settings.status,
                    repeat.ok_or(refused)?,
                ))
            }
            Err(failure) => Err(failure.into()),
        }
    }

    /// The event's type, or why it is ignored.
    async fn choose<'a>(&self, names: &'a [String]) -> Result<Result<&'a str, String>, Failure> {
        let (catalog, events) = (&self.services.catalog, &self.settings.events);
        let find = |catalog: &Catalog| names.iter().find(|name| catalog.get(name).is_ok());
        let mut found = find(&catalog.loaded());
        // Nobody sends an ignored event again, so a catalog that another replica has replaced must not decide.
        if !found.is_some_and(|name| events.covers(name)) {
            found = find(&*catalog.latest().await?);
        }
        Ok(match found {
            Some(name) if events.covers(name) => Ok(name),
            Some(name) => {
                let reason = format!("{name} is not among this source's events");
                Err(self.list_ignored(Some(name), "not_permitted", reason))
            }
            None => {
                let cause = Cause::UnknownType.label();
                Err(self.list_ignored(names.first(), cause, lacking(names)))
            }
        })
    }

    /// Its sender sees a success, so only this shows a name that is misspelt. Gives `reason` back.
    fn list_ignored(&self, name: Option<&String>, cause: &str, reason: String) -> String {
        let listed = format!("a webhook to the source {}: {reason}", self.name);
        self.services.refusals.record(Refused {
            outcome: Refused::IGNORED.into(),
            name: name.cloned(),
            ..Refused::new(Asked::Publish, cause, listed)
        });
        reason
    }

    async fn append(
        &self,
        name: &str,
        id: &str,
        content: Content,
        is_large: bool,
    ) -> Result<Appended, Failure> {
        let event = Arc::new((name.to_owned(), id.to_owned(), content));
        let check = |catalog: Arc<Revision>| {
            let (event, origin) = (event.clone(), self.origin());
            let checked = compute(is_large, move || {
                let (name, id, content) = &*event;
                content.offered(name, id, origin).check(&catalog)
            });
            async { Ok(vec![checked.await??]) }
        };
        loop {
            match self.ingest.accept_all(&check).await {
                // Some senders never send again, and we still have the whole payload.
                Err(Failure::Refused(refusal)) if refusal.cause == Cause::CatalogChanged => {}
                appended => return Ok(appended?.pop().ok_or_else(no_answer)?),
            }
        }
    }

    async fn as_repeat(&self, name: &str, id: &str) -> Result<Option<Appended>, Failure> {
        let (store, duplicate) = (&self.services.store, true);
        let id = store.log.accepted_id(name, id, &self.origin()).await?;
        Ok(id.map(|id| Appended { id, duplicate }))
    }

    fn origin(&self) -> Origin {
        Origin::Webhook(self.name.clone())
    }

    fn noted(&self, refusal: Refusal) -> Failure {
        self.ingest.note(&refusal);
        refusal.into()
    }

    fn counted(&self, result: Result<Receipt, Rejection>) -> Result<Receipt, Rejection> {
        let outcome = match &result {
            Ok(Receipt::Stored(_, appended)) => Outcome::stored(appended.duplicate),
            Ok(Receipt::Ignored(_)) => Outcome::Ignored,
            Err(Rejection::Failed(Failure::Refused(_))) => Outcome::Refused,
            Err(Rejection::Failed(_)) => return result,
            Err(Rejection::Unverified(why)) => self.listed(why, why.remedy()),
            Err(Rejection::Unread(BodyError::UnsupportedEncoding)) => self.listed(
                &"it is compressed",
                "If the sender is yours, turn off its compression, and that of any proxy on the way.",
            ),
            Err(Rejection::Unread(error)) => self.listed(
                error,
                "If the sender is yours, have it send at most 25 MiB, within limits.request_timeout.",
            ),
        };
        self.counts.add(outcome);
        result
    }

    /// A stranger may have sent it, so it is no refused event. But it is how a wrong secret shows.
    fn listed(&self, why: &dyn std::fmt::Display, remedy: &'static str) -> Outcome {
        let reason = format!("a request to the source {}: {why}", self.name);
        self.services.refusals.record(Refused {
            own_remedy: Some(remedy),
            ..Refused::new(Asked::Publish, "unverified", reason)
        });
        Outcome::Unverified
    }
}

fn no_answer() -> StoreError {
    StoreError::Unavailable("it did not answer for the event".into())
}

fn lacking(names: &[String]) -> String {
    let names = names.join(" or ");
    format!("the catalog has no event type {}", clip(&names, NAME_CHARS))
}

/// Work on megabytes takes long enough to hold up other requests on the same thread.
async fn compute<T: Send + 'static>(
    is_large: bool,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Failure> {
    match is_large {
        true => (tokio::task::spawn_blocking(work).await).map_err(Failure::Interrupted),
        false => Ok(work()),
    }
}

impl From<Failure> for Rejection {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

//! Every `events/*` method, and `subscriptions/listen`. None goes through `rmcp`, which would rebuild each
//! payload from parsed values and so respell its numbers, and which drops the `eventsListChanged` filter.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::{Value, json};
use tracing::Instrument;

use super::message::{Asker, Message};
use super::reply::{Refusal, Success};
use super::sse::{self, Frames};
use super::{list, refusals, transport};
use crate::auth::Caller;
use crate::clock::millis;
use crate::feed::{Feed, Step};
use crate::protocol::{Dialect, EventsError, RpcError};
use crate::services::Services;
use crate::subscriptions::{LookedUp, Subscriptions};
use crate::traces;

const KEEP_ALIVE: Duration = Duration::from_secs(25);

type ReadAhead = Option<Result<Box<LookedUp>, EventsError>>;

pub struct Events {
    pub services: Services,
    pub subscriptions: Arc<Subscriptions>,
    pub feed: Arc<Feed>,
}

impl Events {
    pub fn serves(method: &str) -> bool {
        method.starts_with("events/") || method == "subscriptions/listen"
    }

    /// What `answer` would read first, where that is safe to do for a caller who may yet be refused.
    pub async fn read_ahead(&self, message: &Message, caller: &Caller) -> ReadAhead {
        if message.method() != "events/subscribe" {
            return None;
        }
        let params = message.parse_params().ok()?;
        Some(
            Box::pin(self.subscriptions.look_up(&caller.identity, &params))
                .await
                .map(Box::new),
        )
    }

    pub async fn answer(
        &self,
        message: &Message,
        headers: &HeaderMap,
        asker: &Asker,
        ahead: ReadAhead,
    ) -> Result<Response, Refusal> {
        transport::check(message, headers)?;
        if message.is_notification() {
            return Ok(StatusCode::ACCEPTED.into_response());
        }
        let answer = match message.method() {
            "events/list" => self.list(message, asker).await,
            "events/subscribe" => self.subscribe(message, asker, ahead).await,
            "events/unsubscribe" => self.unsubscribe(message, asker).await,
            "events/poll" => self.poll(message, asker).await,
            "events/stream" => self.stream(message, asker).await,
            "subscriptions/listen" => self.listen(message, asker).await,
            _ => {
                let is_modern = transport::is_modern(headers);
                let status = if is_modern {
                    StatusCode::NOT_FOUND
                } else {
                    StatusCode::OK
                };
                let refusal = Refusal::new(status, RpcError::METHOD_NOT_FOUND, "Method not found");
                return Err(refusal.answering(message.id()));
            }
        };
        answer
            .inspect_err(|error| refusals::note(&self.services, message, asker, error))
            .map_err(|error| Refusal::of(&error, asker.dialect).answering(message.id()))
    }

    async fn list(&self, message: &Message, asker: &Asker) -> Result<Response, EventsError> {
        let Services {
            catalog,
            permissions,
            ..
        } = &self.services;
        // First, since it reads the newest head, which the claims are then held against.
        let catalog = catalog.latest().await?;
        let identity = permissions.identify_now(&asker.caller.identity).await?;
        let page = list::page(&catalog, &identity, message.parse_params()?)?;
        Ok(success(message, page))
    }

    async fn subscribe(
        &self,
        message: &Message,
        asker: &Asker,
        ahead: ReadAhead,
    ) -> Result<Response, EventsError> {
        let (subscriptions, params) = (self.subscriptions.clone(), message.parse_params()?);
        let Asker { caller, dialect } = asker.clone();
        let ahead = ahead.transpose()?.map(|looked_up| *looked_up);
        let subscribe = async move {
            subscriptions
                .subscribe(&caller, dialect, params, ahead)
                .await
        };
        Ok(success(message, self.to_the_end(subscribe).await?))
    }

    async fn unsubscribe(&self, message: &Message, asker: &Asker) -> Result<Response, EventsError> {
        let (subscriptions, params) = (self.subscriptions.clone(), message.parse_params()?);
        let identity = asker.caller.identity.clone();
        let unsubscribe = async move { subscriptions.unsubscribe(&identity, params).await };
        Ok(success(message, self.to_the_end(unsubscribe).await?))
    }

    /// A task of its own finishes though the caller hangs up, and turns a panic into an answer.
    async fn to_the_end<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, EventsError>> + Send + 'static,
    ) -> Result<T, EventsError> {
        let finished = self
            .services
            .tasks
            .spawn(Box::pin(work).in_current_span())
            .await;
        finished.map_err(|_| EventsError::Unavailable("This subscription"))?
    }

    async fn poll(&self, message: &Message, asker: &Asker) -> Result<Response, EventsError> {
        let polled = self
            .feed
            .poll(&asker.caller, message.parse_params()?)
            .await?;
        Ok(success(message, polled.result(asker.dialect)))
    }

    async fn stream(&self, message: &Message, asker: &Asker) -> Result<Response, EventsError> {
        let stream = self
            .feed
            .stream(asker.caller.clone(), message.parse_params()?)
            .await?;
        let dialect = asker.dialect;
        Ok(sse::respond(
            Frames::new(message.id()),
            // Boxed, because each step moves it.
            Box::new(stream),
            move |mut frames, mut stream| async move {
                let step = stream.next().await;
                let goes_on = write_step(&mut frames, step, dialect);
                (frames, goes_on.then_some(stream))
            },
        ))
    }

    async fn listen(&self, message: &Message, asker: &Asker) -> Result<Response, EventsError> {
        let filter = message
            .params()
            .get("notifications")
            .filter(|filter| filter.is_object());
        let opted_in = filter
            .ok_or_else(|| EventsError::invalid("notifications", "must be an object"))?["eventsListChanged"]
            == true;
        let slot = self.feed.take_slot(&asker.caller)?;
        let mut frames = Frames::new(message.id());
        let honoured = if opted_in {
            json!({ "eventsListChanged": true })
        } else {
            json!({})
        };
        frames.notify(
            "notifications/subscriptions/acknowledged",
            json!({ "notifications": honoured }),
        );

        let (services, caller) = (self.services.clone(), asker.caller.clone());
        let catalog = services.catalog.watch();
        let identity = services.permissions.identify_now(&caller.identity).await?;
        let listed = list::hash(&*services.catalog.latest().await?, &identity);
        let state = (slot, services, caller, catalog, listed);
        Ok(sse::respond(
            frames,
            state,
            move |mut frames, (slot, services, caller, mut catalog, mut listed)| async move {
                let token_lasts = caller.expires_at.map_or(Duration::MAX, |expires_at| {
                    expires_at.since(services.clock.now())
                });
                if token_lasts.is_zero() || services.stopping.is_cancelled() {
                    frames.close();
                    return (frames, None);
                }
                let reloaded = tokio::time::timeout(KEEP_ALIVE.min(token_lasts), catalog.changed());
                services.stopping.run_until_cancelled(reloaded).await;
                // Only when this caller's own list differs, so that hidden event types stay hidden.
                let now_listed = match services.permissions.identify_now(&caller.identity).await {
                    Ok(identity) => list::hash(&services.catalog.loaded(), &identity),
                    Err(_) => listed.clone(),
                };
                if std::mem::replace(&mut listed, now_listed) != listed && opted_in {
                    frames.notify("notifications/events/list_changed", json!({}));
                } else {
                    frames.keep_alive();
                }
                (frames, Some((slot, services, caller, catalog, listed)))
            },
        ))
    }
}

fn success(message: &Message, result: impl Serialize) -> Response {
    Json(Success::new(message.id(), result)).into_response()
}

/// False after the last step.
fn write_step(frames: &mut Frames, step: Step, dialect: Dialect) -> bool {
    let mut notify = |method, params: Value| frames.notify(method, params);
    match step {
        Step::Active {
            cursor,
            truncated,
            heartbeat,
        } => {
            notify(
                "notifications/events/active",
                json!({ "cursor": cursor, "truncated": truncated, "heartbeatMs": millis(heartbeat) }),
            );
        }
        Step::Heartbeat(cursor) => notify(
            "notifications/events/heartbeat",
            json!({ "cursor": cursor }),
        ),
        Step::Events(events) => {
            for event in events {
                let mut occurrence = event.occurrence_in(dialect);
                occurrence.cursor = Some(Some(event.cursor()));
                let _span = event.traceparent().map(|parent| {
                    let span = tracing::info_span!(target: traces::TARGET, "push", otel.kind = "producer", event = occurrence.name);
                    traces::under(Some(parent), span).entered()
                });
                frames.notify_event(occurrence);
            }
        }
        Step::Terminated(error) => {
            notify(
                "notifications/events/terminated",
                json!({ "error": error.to_rpc(dialect) }),
            );
            frames.close();
            return false;
        }
        Step::Closed => {
            frames.close();
            return false;
        }
    }
    true
}

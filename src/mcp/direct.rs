//! The requests that we answer without `rmcp`. It would rebuild each payload from parsed values, which
//! respells numbers, and it drops the `eventsListChanged` filter of `subscriptions/listen`.

use std::time::Duration;

use axum::Json;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::endpoint::{Asker, Endpoint};
use super::list::descriptors;
use super::message::Message;
use super::reply::{Refusal, Success};
use super::sse::{self, Frames};
use crate::clock::millis;
use crate::feed::{EventStream, Step};
use crate::protocol::{Dialect, EventsError, Occurrence, parse_params};

const KEEP_ALIVE: Duration = Duration::from_secs(25);

impl Endpoint {
    /// `None` for a method that is `rmcp`'s.
    pub async fn answer_directly(&self, message: &Message, asker: &Asker) -> Option<Response> {
        let answer = match message.method() {
            "events/poll" => self.poll(message, asker).await,
            "events/stream" => self.stream(message, asker).await,
            "subscriptions/listen" => self.listen(message, asker),
            _ => return None,
        };
        Some(answer.unwrap_or_else(|error| {
            Refusal::of(&error, asker.dialect)
                .answering(message.id())
                .into_response()
        }))
    }

    async fn poll(&self, message: &Message, asker: &Asker) -> Result<Response, EventsError> {
        let polled = self
            .feed
            .poll(&asker.caller, parse_params(Some(message.params()))?)
            .await?;
        Ok(Json(Success::new(message.id(), polled.result())).into_response())
    }

    async fn stream(&self, message: &Message, asker: &Asker) -> Result<Response, EventsError> {
        let stream = self
            .feed
            .stream(asker.caller.clone(), parse_params(Some(message.params()))?)
            .await?;
        let dialect = asker.dialect;
        Ok(sse::respond(
            Frames::new(message.id()),
            // Boxed, because each step moves it.
            Box::new(stream),
            move |mut frames, mut stream| async move {
                let step = stream.next().await;
                let goes_on = write_step(&mut frames, &stream, step, dialect);
                (frames, goes_on.then_some(stream))
            },
        ))
    }

    fn listen(&self, message: &Message, asker: &Asker) -> Result<Response, EventsError> {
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
        let mut catalog = services.catalog.clone();
        let listed = descriptors(&catalog.borrow_and_update(), &caller.identity);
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
                let now_listed = descriptors(&catalog.borrow(), &caller.identity);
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

/// False after the last step.
fn write_step(frames: &mut Frames, stream: &EventStream, step: Step, dialect: Dialect) -> bool {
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
                let occurrence = Occurrence {
                    cursor: Some(Some(event.cursor())),
                    ..stream.selection().present(&event)
                };
                frames.notify("notifications/events/event", occurrence);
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

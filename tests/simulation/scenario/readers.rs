//! One agent that polls, and one that keeps a stream open.

use std::sync::Arc;

use http_body_util::BodyExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::{AFTER_A_LEAP, RETENTION, Run};
use crate::limits::{Limits, WakeUp};
use crate::model::numbers;
use crate::world::{EPOCH, World};

const STREAMED: &str = "stream gave events";

pub struct Readers {
    poller: Arc<Reader>,
    streamer: Arc<Reader>,
    stream: Option<AbortOnDropHandle<()>>,
}

struct Reader {
    party: usize,
    cursor: Mutex<Value>,
}

impl Readers {
    pub fn new(first_party: usize) -> Self {
        let reader = |party| {
            Arc::new(Reader {
                party,
                cursor: Mutex::default(),
            })
        };
        Self {
            poller: reader(first_party),
            streamer: reader(first_party + 1),
            stream: None,
        }
    }

    fn of(&self, party: usize) -> &Reader {
        if party == self.poller.party {
            &self.poller
        } else {
            &self.streamer
        }
    }

    pub fn has_cursor(&self, party: usize) -> bool {
        self.of(party).cursor.lock().is_string()
    }

    pub fn forget_cursor(&mut self, party: usize) {
        self.of(party).cursor.lock().take();
    }

    pub fn close_stream(&mut self) {
        self.stream = None;
    }
}

impl Reader {
    /// Takes a poll's result, or the params of a stream's notification.
    fn receive(&self, world: &World, message: &Value, events: &[Value], now: i64, situation: &str) {
        let state = &mut *world.state.lock();
        if state.server.has_crashed {
            return;
        }
        if message["truncated"] == true {
            state
                .truncated_at
                .insert(self.party, EPOCH + world.elapsed());
            if situation == STREAMED && state.model.policy().catalog.limits != Limits::default() {
                state.trace.reach("stream skipped events");
            }
            let published = state.model.events.clone();
            (state.model)
                .forgive(|to, n| to == self.party && published[&n].published_at + RETENTION <= now);
        }
        for event in events {
            let n = numbers(&event["data"]).pop();
            state
                .trace
                .add(world.elapsed(), Some(self.party), n, situation.into());
            state.trace.reach(situation);
            let (party, at) = (self.party, world.elapsed());
            let woken =
                n.filter(|_| situation == STREAMED)
                    .map(|event| WakeUp { party, event, at });
            state.wake_ups.extend(woken);
            state.check_may_have(self.party, &event["data"]);
            state
                .model
                .owed
                .remove(&(self.party, n.unwrap_or_default()));
        }
        if message["cursor"].is_string() {
            *self.cursor.lock() = message["cursor"].clone();
        }
    }

    fn params(&self, world: &World) -> (usize, Value) {
        let interest = world.state.lock().model.interests[self.party];
        let params = json!({ "name": interest.name, "arguments": interest.arguments(), "cursor": *self.cursor.lock() });
        (interest.principal, params)
    }
}

impl Run {
    pub(super) async fn read(&mut self) {
        let poller = self.readers.poller.clone();
        loop {
            let (principal, params) = poller.params(&self.world);
            let page = self
                .server
                .ask(principal, true, "events/poll", params)
                .await["result"]
                .take();
            let events = page["events"].as_array().map_or(&[][..], Vec::as_slice);
            self.now();
            poller.receive(&self.world, &page, events, self.latest, "poll gave events");
            self.recover().await;
            if page["hasMore"] != true {
                break;
            }
        }
        if self
            .readers
            .stream
            .as_ref()
            .is_none_or(AbortOnDropHandle::is_finished)
        {
            self.open_stream().await;
        }
    }

    async fn open_stream(&mut self) {
        let (reader, world, latest) = (
            self.readers.streamer.clone(),
            self.world.clone(),
            self.latest,
        );
        let (principal, params) = reader.params(&world);
        let mut body = self
            .server
            .open(principal, true, "events/stream", params)
            .await
            .into_body();
        self.readers.stream = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            while let Some(Ok(frame)) = body.frame().await {
                let bytes = frame.into_data().unwrap_or_default();
                for line in str::from_utf8(&bytes)
                    .unwrap()
                    .lines()
                    .filter_map(|line| line.strip_prefix("data:"))
                {
                    let params = serde_json::from_str::<Value>(line).unwrap()["params"].take();
                    let events = Vec::from_iter(params.get("eventId").map(|_| params.clone()));
                    reader.receive(&world, &params, &events, latest, STREAMED);
                }
            }
        })));
        self.work(AFTER_A_LEAP).await;
    }
}

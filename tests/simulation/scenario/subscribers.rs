//! What webhook subscribers do: subscribe, refresh, rotate, lapse and leave.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mcp_outpost::clock::Timestamp;
use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::{Value, json};

use super::{HOUR, RETENTION, Run, SUBSCRIBERS};

pub fn url(party: usize) -> String {
    format!("https://callbacks.test/{party}")
}

pub fn new_secret(rng: &mut StdRng) -> String {
    format!("whsec_{}", STANDARD.encode(rng.random::<[u8; 32]>()))
}

impl Run {
    pub(super) fn is_due(&mut self, party: usize) -> bool {
        let now = self.now();
        let subscriber = &self.world.state.lock().subscribers[party];
        !subscriber.is_neglected && subscriber.expires_at < now + 12 * HOUR
    }

    pub(super) async fn refresh_those_due(&mut self) {
        for party in 0..SUBSCRIBERS {
            if self.is_due(party) {
                self.subscribe(party).await;
            }
        }
    }

    async fn ask_as(&mut self, party: usize, method: &str) -> Value {
        let (interest, is_final, params) = {
            let state = self.world.state.lock();
            let (interest, subscriber) = (state.model.interests[party], &state.subscribers[party]);
            let delivery = json!({ "mode": "webhook", "url": url(party), "secret": subscriber.secrets.last() });
            let params = json!({ "name": interest.name, "arguments": interest.arguments(), "delivery": delivery, "cursor": subscriber.cursor });
            (interest, subscriber.is_final, params)
        };
        let answer = self
            .server
            .ask(interest.principal, is_final, method, params)
            .await;
        self.world.note(
            Some(party),
            None,
            format!("{method}: {}{}", answer["result"], answer["error"]),
        );
        answer
    }

    pub(super) async fn subscribe(&mut self, party: usize) {
        let asked_at = self.world.elapsed();
        let answer = self.ask_as(party, "events/subscribe").await;
        let (now, result, life) = (
            self.now(),
            &answer["result"],
            self.audit.open_life(&url(party)),
        );
        {
            let state = &mut *self.world.state.lock();
            let subscriber = &mut state.subscribers[party];
            subscriber.granted_at_most = subscriber.granted_at_most.max(now + 24 * HOUR);
            let is_new = life.is_some_and(|life| !subscriber.lives.contains(&life));
            if let Some(&earlier) = subscriber.lives.last().filter(|_| is_new) {
                let secrets = subscriber
                    .secrets
                    .iter()
                    .map(|secret| (earlier, secret.clone()));
                subscriber.earlier_secrets.extend(secrets);
            }
            // A refresh that got no answer may have counted, and by a clock that was set back its grant is shorter.
            subscriber.expires_at = subscriber.expires_at.min(now + 24 * HOUR);
            subscriber.lives.extend(life.filter(|_| is_new));
            let was_restored = result["deliveryStatus"]["active"] == false;
            let may_replay =
                subscriber.cursor.is_some() && (is_new || was_restored || result.is_null());
            subscriber.replays.extend(may_replay.then_some(asked_at));
            if is_new && subscriber.lives.len() > 1 && subscriber.expires_at > 0 {
                state.trace.reach(if may_replay {
                    "replay after a lapse"
                } else {
                    "lapse and return"
                });
            }
            if result["truncated"] == true {
                subscriber.told_at = self.world.elapsed();
            }
            if state.model.blocked[state.model.interests[party].principal] {
                if result.is_object() {
                    state.fail(
                        Some(party),
                        None,
                        "it subscribed while it was blocked".into(),
                    );
                }
                state.trace.reach("subscribe while blocked");
            } else if let Some(end) = result["refreshBefore"].as_str() {
                subscriber.expires_at = Timestamp::parse(end).unwrap().0;
                subscriber.secrets.drain(..subscriber.secrets.len() - 1);
                subscriber.cursor = Some(result["cursor"].clone()).filter(Value::is_string);
            } else if !answer.is_null() && answer["error"]["code"] != -32603 {
                state.fail(
                    Some(party),
                    None,
                    format!("a subscribe was refused: {answer}"),
                );
            }
            // A replay cannot bring what retention has taken, and says so.
            if is_new && result["truncated"] != false {
                let events = state.model.events.clone();
                (state.model).forgive(|to, n| {
                    to == party && may_replay && events[&n].published_at + RETENTION <= self.latest
                });
            }
        }
        self.recover().await;
    }

    pub(super) async fn rotate(&mut self, party: usize) {
        let secret = new_secret(&mut self.rng);
        self.world.state.lock().subscribers[party]
            .secrets
            .push(secret);
        self.world.reach("rotation");
        self.subscribe(party).await;
    }

    pub(super) async fn unsubscribe(&mut self, party: usize) {
        self.end(party);
        self.ask_as(party, "events/unsubscribe").await;
        self.recover().await;
    }

    /// The party is owed nothing more, and starts from now if it comes back.
    pub(super) fn end(&mut self, party: usize) {
        let state = &mut *self.world.state.lock();
        state.model.forgive(|to, _| to == party);
        match state.subscribers.get_mut(party) {
            Some(subscriber) => {
                (subscriber.cursor, subscriber.expires_at, subscriber.told_at) =
                    (None, 0, self.world.elapsed())
            }
            None => self.readers.forget_cursor(party),
        }
    }
}

//! An agent. It subscribes, refreshes, rotates, and leaves by unsubscribing or lapsing, over and over.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mcp_outpost::protocol::{Arguments, ids};
use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::{Value, json};

use crate::downtime;
use crate::model::{Ending, Life, Subscription, Time};
use crate::publisher::PRINCIPALS;
use crate::run::{World, pause};

const NAME: &str = "order.created";
/// One subscriber in this many stays for the whole run, and so is owed all of it.
const LOYAL_ONE_IN: usize = 5;

pub struct Subscriber {
    world: Arc<World>,
    rng: StdRng,
    index: usize,
    subscription: Subscription,
    secret: String,
}

/// For each principal, every way in which an event can travel.
pub fn cast(receiver_url: &str) -> Vec<Subscription> {
    let kinds = [
        // Two in the shared lane.
        ("a", false, Some(80), None, false),
        ("b", false, None, Some(0), false),
        // Whichever of this and the first comes second to their URL is in the direct lane.
        ("a", false, None, Some(1), false),
        // A transform, and the final dialect: the direct lane.
        ("c", false, None, Some(0), true),
        ("d", true, Some(30), Some(1), false),
        ("d", true, Some(85), None, false),
    ];
    let mut cast = Vec::new();
    for (principal, org) in PRINCIPALS {
        for (hook, is_final, min_total, shop, redacts) in kinds {
            let mut one = Subscription {
                path: format!("/{principal}/{hook}"),
                principal,
                org,
                is_final,
                min_total,
                shop,
                redacts,
                ..Subscription::default()
            };
            let url = format!("{receiver_url}{}", one.path).parse().unwrap();
            let arguments = Arguments::new(arguments(&one).as_object().cloned()).unwrap();
            one.id = ids::subscription(Some(principal), &url, NAME, &arguments, None);
            cast.push(one);
        }
    }
    cast
}

fn arguments(of: &Subscription) -> Value {
    let mut all =
        json!({ "minTotal": of.min_total, "shop": of.shop, "redact": of.redacts.then_some(true) });
    let given = all.as_object_mut().unwrap();
    given.retain(|_, value| !value.is_null());
    all
}

impl Subscriber {
    pub fn new(world: Arc<World>, rng: StdRng, index: usize) -> Self {
        let subscription = world.history.lock().subscriptions[index].clone();
        let mut subscriber = Self {
            world,
            rng,
            index,
            subscription,
            secret: String::new(),
        };
        subscriber.take_new_secret();
        subscriber
    }

    pub async fn run(mut self) {
        // In turn and not by chance, so that the shortest run has every ending.
        let mut endings = [Ending::Lapsed, Ending::Unsubscribed].into_iter().cycle();
        endings.nth(self.index / 6);
        while !self.world.is_ending() {
            let (life, cursor) = self.live(None, endings.next().unwrap()).await;
            pause(&mut self.rng, 0..300).await;
            if self.subscription.is_final {
                self.live(Some((life, cursor)), endings.next().unwrap())
                    .await;
            } else if self.rng.random_bool(0.5) {
                self.change_its_mind().await;
            }
        }
    }

    /// One life, which with a cursor takes up where an earlier one left off. Gives the last cursor.
    async fn live(&mut self, resumes: Option<(Life, Value)>, ending: Ending) -> (Life, Value) {
        let asked = self.world.now();
        let (earlier, cursor) = resumes.unzip();
        let mut granted = self.subscribe(json!({ "cursor": cursor })).await;
        let confirmed = self.world.now();
        let is_loyal = self.index.is_multiple_of(LOYAL_ONE_IN);
        let mut refreshes = 0;
        while refreshes < 3 || (is_loyal && !self.world.is_ending()) {
            pause(&mut self.rng, 50..600).await;
            refreshes += 1;
            granted = self.refresh(refreshes % 3 == 2).await;
        }
        let owed = earlier.as_ref().map_or(confirmed, |life| life.owed.start)..self.world.now();
        self.catch_up(&owed).await;
        // So that it also ends in the middle of a fault, with events on their way.
        pause(&mut self.rng, 0..400).await;
        let over = match ending {
            Ending::Lapsed => self.lapse().await,
            _ => self.unsubscribe().await,
        };
        let life = Life {
            span: earlier.as_ref().map_or(asked, |life| life.span.start)..over,
            replayed: earlier.map(|life| life.span.start..confirmed),
            owed,
            ending,
        };
        self.note(|own| own.lives.push(life.clone()));
        (life, granted["cursor"].take())
    }

    /// Asks once, and unsubscribes whatever came of it.
    async fn change_its_mind(&self) {
        let asked = self.world.now();
        self.call("events/subscribe", json!({})).await;
        let life = Life {
            span: asked..self.unsubscribe().await,
            owed: asked..asked,
            replayed: None,
            ending: Ending::Abandoned,
        };
        self.note(|own| own.lives.push(life));
    }

    async fn refresh(&mut self, rotates: bool) -> Value {
        if rotates {
            self.take_new_secret();
        }
        let granted = self.subscribe(json!({})).await;
        if rotates {
            self.note(|own| own.rotations.push(self.world.now()));
        }
        granted
    }

    /// An ending drops what still waits. Staying until it has come is what lets the model demand it.
    async fn catch_up(&self, owed: &std::ops::Range<Time>) {
        let history = &self.world.history;
        let numbers = history.lock().selected(&self.subscription, owed);
        let goes_down = self.subscription.principal == downtime::PRINCIPAL.0;
        for number in numbers {
            let has_come = || async {
                // A refresh brings a probe, which would otherwise take a minute to come.
                if goes_down && !history.lock().has_come(&self.subscription.id, number) {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                    self.subscribe(json!({})).await;
                }
                history.lock().has_come(&self.subscription.id, number)
            };
            if !self
                .world
                .wait_for(
                    &format!("{number} to reach {}", self.subscription.id),
                    has_come,
                )
                .await
            {
                return;
            }
        }
    }

    async fn lapse(&mut self) -> Time {
        let ttl = self.rng.random_range(100..600);
        self.subscribe(json!({ "ttlMs": ttl })).await;
        // The server's clock counts whole milliseconds.
        tokio::time::sleep(Duration::from_millis(ttl + 2)).await;
        self.world.now()
    }

    async fn unsubscribe(&self) -> Time {
        let call = || self.call("events/unsubscribe", json!({}));
        self.world.insist("an unsubscribe", call).await;
        self.world.now()
    }

    async fn subscribe(&self, more: Value) -> Value {
        let call = || self.call("events/subscribe", more.clone());
        let granted = self.world.insist("a subscribe", call).await;
        assert_eq!(granted["id"], self.subscription.id);
        assert_eq!(granted["truncated"], false);
        granted
    }

    /// `None` when the server died, or said to try again.
    async fn call(&self, method: &str, mut params: Value) -> Option<Value> {
        let Self {
            world,
            subscription,
            ..
        } = self;
        let url = format!("{}{}", world.receiver_url, subscription.path);
        params["name"] = NAME.into();
        params["arguments"] = arguments(subscription);
        params["delivery"] = json!({ "mode": "webhook", "url": url, "secret": self.secret });
        let mut request = (world.http.post(world.cluster.pick().await.mcp_url))
            .bearer_auth(subscription.principal)
            .json(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        if subscription.is_final {
            request = request.header("mcp-name", NAME);
        }
        let mut reply: Value = request.send().await.ok()?.json().await.ok()?;
        let failure = &reply["error"]["data"];
        // On a starved machine our own receiver can be late for its challenge.
        if failure["retryable"] == true || failure["reason"] == "timeout" {
            return None;
        }
        assert!(reply["result"].is_object(), "{method}: {reply}");
        Some(reply["result"].take())
    }

    fn take_new_secret(&mut self) {
        self.secret = format!("whsec_{}", STANDARD.encode(self.rng.random::<[u8; 32]>()));
        let mut secrets = self.world.secrets.lock();
        let own = secrets.entry(self.subscription.id.clone()).or_default();
        own.push(self.secret.clone());
    }

    fn note(&self, change: impl FnOnce(&mut Subscription)) {
        change(&mut self.world.history.lock().subscriptions[self.index]);
    }
}

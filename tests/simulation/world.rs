//! All that is outside the server: the time, the network, Outpost, the callbacks and the application's hook.
//! What leaves for Outpost is judged here, at the moment it leaves.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use axum::http::{Request, Response};
use chrono::{DateTime, Utc};
use http_body_util::BodyExt;
use mcp_outpost::host;
use mock_outpost::MockOutpost;
use parking_lot::Mutex;
use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::limits::WakeUp;
use crate::model::{Model, numbers};
use crate::receivers::{Attempt, Subscriber};
use crate::shares::{Share, Shares};
use crate::trace::Trace;

/// 2030-01-01.
pub const EPOCH: i64 = 1_893_456_000_000;

pub struct World {
    pub seed: u64,
    pub outpost: MockOutpost,
    pub state: Mutex<State>,
    began: Instant,
}

pub struct State {
    pub rng: StdRng,
    pub model: Model,
    /// The first parties. The readers follow them.
    pub subscribers: Vec<Subscriber>,
    pub trace: Trace,
    pub failure: Option<Failure>,
    pub server: Liveness,
    pub wire: Wire,
    pub wake_ups: Vec<WakeUp>,
    /// When a reader was last told that events were skipped, by the server's clock.
    pub truncated_at: BTreeMap<usize, i64>,
}

pub struct Failure {
    pub what: String,
    pub party: Option<usize>,
    pub event: Option<u64>,
}

#[derive(Default)]
pub struct Liveness {
    /// Counts starts. What an earlier one still sends goes nowhere.
    pub incarnation: usize,
    pub boundaries_until_crash: Option<usize>,
    pub has_crashed: bool,
}

/// What was seen between the server and Outpost.
#[derive(Default)]
pub struct Wire {
    pub limit: Option<usize>,
    /// Without the check that Outpost answers.
    pub requests: usize,
    pub shares: Shares,
    /// By a life as `mcp-to` spells it, and by a destination's id.
    parties: BTreeMap<String, usize>,
    named: BTreeSet<(String, usize)>,
    /// When the server was left unsure whom a publish had reached: by a crash, or an answer that never came.
    pub doubts: Vec<i64>,
    /// When Outpost failed to show its log.
    pub blind_at: Vec<i64>,
    /// The publishes that Outpost took from this incarnation.
    pub taken: BTreeSet<String>,
}

impl State {
    pub fn fail(&mut self, party: Option<usize>, event: Option<u64>, what: String) {
        self.failure.get_or_insert(Failure { what, party, event });
    }

    fn check_share(&mut self, share: Share, now: i64) {
        let Some(limit) = self.wire.limit else { return };
        let (sent, allowed) = (self.wire.shares.count(share, now), share.of(limit));
        if sent > allowed {
            self.fail(
                None,
                None,
                format!("{sent} requests in a minute for {share:?}"),
            );
        } else if sent > allowed / 2 {
            self.trace.reach(format!("half of the share for {share:?}"));
        }
    }

    pub fn check_may_have(&mut self, party: usize, data: &Value) {
        if !self.model.may_have(party, data) {
            let what = format!("a leak: {data} under {:?}", self.model.policies);
            self.fail(Some(party), numbers(data).pop(), what);
        }
    }
}

impl World {
    pub fn install(seed: u64, outpost: mock_outpost::Options, state: State) -> Arc<Self> {
        let world = Arc::new(Self {
            outpost: MockOutpost::without_listener(outpost).unwrap(),
            state: Mutex::new(state),
            began: Instant::now(),
            seed,
        });
        host::simulate(world.clone(), seed);
        mock_outpost::simulate(world.clone());
        world
    }

    /// Milliseconds into the run.
    pub fn elapsed(&self) -> i64 {
        self.began.elapsed().as_millis() as i64
    }

    pub fn note(&self, party: Option<usize>, event: Option<u64>, text: impl Into<String>) {
        self.state
            .lock()
            .trace
            .add(self.elapsed(), party, event, text.into());
    }

    pub fn reach(&self, situation: &str) {
        self.state.lock().trace.reach(situation);
    }

    async fn travel(&self) {
        let millis = self.state.lock().rng.random_range(0..4);
        sleep(Duration::from_millis(millis)).await;
    }

    async fn call_outpost(&self, request: &reqwest::Request, bytes: &[u8]) -> Response<Vec<u8>> {
        let (path, body) = (
            request.url().path(),
            serde_json::from_slice(bytes).unwrap_or(Value::Null),
        );
        let parties = self.inspect(path, &body);
        let mut forwarded = Request::builder()
            .method(request.method())
            .uri(&request.url()[url::Position::BeforePath..]);
        *forwarded.headers_mut().unwrap() = request.headers().clone();
        self.travel().await;
        let answer = self.outpost.answer(forwarded.body(bytes.to_vec()).unwrap());
        let response = match timeout(*request.timeout().unwrap(), answer).await {
            Ok(Ok(response)) => {
                let (head, body) = response.into_parts();
                Response::from_parts(head, body.collect().await.unwrap().to_bytes().to_vec())
            }
            _ => unanswered(),
        };
        self.record(request, &body, &parties, &response);
        self.travel().await;
        response
    }

    /// Gives the parties that the request concerns.
    fn inspect(&self, path: &str, body: &Value) -> Vec<usize> {
        let (state, now) = (&mut *self.state.lock(), self.elapsed());
        state.wire.requests += usize::from(!path.ends_with("/topics"));
        state.check_share(Share::All, now);
        // Only a subscribe writes a secret, and it reads a destination before it changes one.
        if body["credentials"].is_object() {
            for _ in 0..1 + usize::from(body["id"].is_null()) {
                state.check_share(Share::Subscribes, now);
            }
        }
        if let Some(url) = body["config"]["url"].as_str() {
            let id = body["id"].as_str().or(path.rsplit('/').next());
            let life = body["filter"]["$or"][0]["$and"][0]["metadata"]["mcp-to"]["$in"].as_str();
            let party = party_at(url);
            state
                .wire
                .parties
                .extend(id.into_iter().chain(life).map(|key| (key.into(), party)));
        }
        let named = body["metadata"]["mcp-to"]
            .as_str()
            .or(body["destination_id"].as_str());
        let named = named.into_iter().flat_map(|named| named.split(','));
        let parties = Vec::from_iter(named.filter_map(|key| state.wire.parties.get(key).copied()));
        for &party in &parties {
            let subscriber = &state.subscribers[party];
            let retried = subscriber
                .attempts
                .iter()
                .rfind(|one| body["event_id"] == one.webhook_id);
            let is_probe = retried.is_some_and(|one| subscriber.is_probed_with(&one.webhook_id));
            let data = retried.map_or(&body["data"], |one| &one.body)["data"].clone();
            let is_new = |event: &u64| is_probe || subscriber.attempts_of(*event).next().is_none();
            let woken = numbers(&data).pop().filter(is_new);
            (state.wake_ups).extend(woken.map(|event| WakeUp {
                party,
                event,
                at: now,
            }));
            let is_ungranted = numbers(&data)
                .pop()
                .filter(|n| subscriber.outside_grants.contains(n));
            if is_ungranted.is_some() && state.model.interests[party].name == crate::model::SOURCE {
                state.fail(
                    Some(party),
                    is_ungranted,
                    "an event from outside the grant".into(),
                );
            }
            if is_probe {
                state.check_share(Share::ProbesAndRepeats, now);
            }
            if !data.is_null() {
                state.check_may_have(party, &data);
            }
            state
                .wire
                .named
                .extend(body["id"].as_str().map(|id| (id.into(), party)));
        }
        parties
    }

    fn record(
        &self,
        request: &reqwest::Request,
        body: &Value,
        parties: &[usize],
        response: &Response<Vec<u8>>,
    ) {
        let (state, now) = (&mut *self.state.lock(), self.elapsed());
        let (route, status) = (
            request.url().path().trim_start_matches("/api/v1"),
            response.status().as_u16(),
        );
        let answer: Value = match route {
            "/publish" => serde_json::from_slice(response.body()).unwrap_or_default(),
            _ => Value::Null,
        };
        let id = body["id"]
            .as_str()
            .or(body["event_id"].as_str())
            .unwrap_or_default();
        let earlier = parties.first().and_then(|&party| {
            state.subscribers[party]
                .attempts
                .iter()
                .find(|one| one.webhook_id == id)
        });
        let event = numbers(&body["data"]["data"])
            .pop()
            .or(earlier.and_then(|one| one.event));
        let was_attempted_before = earlier.is_some_and(|one| one.at < now - 1000);
        let has_attempt = parties.iter().any(|&party| {
            let mut attempts = state.subscribers[party].attempts.iter();
            attempts.any(|one| one.webhook_id == id && one.at < now - 1000)
        });
        for (situation, holds) in [
            ("publish named several", parties.len() > 1),
            ("duplicate publish", answer["duplicate"] == true),
            (
                "repeat of an old id",
                answer["duplicate"] == false && was_attempted_before,
            ),
            ("retry", route == "/retry" && status == 202),
            (
                "retry refused",
                route == "/retry" && matches!(status, 400 | 404),
            ),
            ("429 from Outpost", status == 429),
        ] {
            if holds {
                state.trace.reach(situation);
            }
        }
        match (route, status) {
            ("/publish", 500..) => state.wire.doubts.push(now),
            ("/attempts", 400..) => state.wire.blind_at.push(now),
            ("/publish", 202) if answer["destination_ids"][0].is_string() => {
                let is_repeat = !state.wire.taken.insert(id.into());
                if is_repeat && !has_attempt {
                    state.trace.reach("repeat without an attempt");
                    state.check_share(Share::ProbesAndRepeats, now);
                }
            }
            _ => {}
        }
        let text = format!(
            "{} {route} {id}: {status} {} {}",
            request.method(),
            answer["duplicate"],
            answer["destination_ids"]
        );
        let text = text.trim_end_matches(" null null");
        match parties {
            // These concern everyone, and would drown a history.
            [] if route == "/attempts" || route == "/publish" => {
                state.trace.add(now, Some(usize::MAX), None, text.into())
            }
            [] => state.trace.add(
                now,
                (route.rsplit('/').take(1).chain([id]))
                    .find_map(|id| state.wire.parties.get(id).copied()),
                None,
                text.into(),
            ),
            _ => parties
                .iter()
                .for_each(|&party| state.trace.add(now, Some(party), event, text.into())),
        }
    }
}

fn unanswered() -> Response<Vec<u8>> {
    Response::builder().status(504).body(Vec::new()).unwrap()
}

fn party_at(url: &str) -> usize {
    url.rsplit('/').next().unwrap().parse().unwrap()
}

#[async_trait]
impl host::Simulation for World {
    fn now(&self) -> i64 {
        EPOCH + self.elapsed()
    }

    async fn send(&self, request: reqwest::Request) -> reqwest::Response {
        let bytes = request
            .body()
            .and_then(reqwest::Body::as_bytes)
            .unwrap_or_default();
        let (own_outpost, has_crashed, policy) = {
            let state = self.state.lock();
            (
                format!("outpost-{}.test", state.server.incarnation),
                state.server.has_crashed,
                state.model.policy(),
            )
        };
        let asked = || serde_json::from_slice::<Value>(bytes).unwrap();
        let answer = match request.url().host_str().unwrap() {
            _ if has_crashed => return unanswered().into(),
            "callbacks.test" => json!({ "challenge": asked()["challenge"] }),
            "application.test" => {
                json!({ "claims": { "org": policy.org_of[party_at(&asked()["principal"].as_str().unwrap().replace('p', "/"))] } })
            }
            host if host == own_outpost => return self.call_outpost(&request, bytes).await.into(),
            _ => return unanswered().into(),
        };
        self.travel().await;
        Response::new(answer.to_string()).into()
    }

    async fn wait_for_thread(&self) -> bool {
        if self.state.lock().rng.random_ratio(1, 8) {
            self.travel().await;
        } else {
            tokio::task::yield_now().await;
        }
        !self.state.lock().server.has_crashed
    }

    fn survives_commit_boundary(&self) -> bool {
        let State { server, trace, .. } = &mut *self.state.lock();
        if server
            .boundaries_until_crash
            .take_if(|left| *left == 0)
            .is_some()
        {
            server.has_crashed = true;
            trace.reach("crash at a commit");
            trace.add(self.elapsed(), None, None, "the server crashes".into());
        }
        server.boundaries_until_crash = server.boundaries_until_crash.map(|left| left - 1);
        !server.has_crashed
    }
}

impl mock_outpost::Simulation for World {
    fn now(&self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(EPOCH + self.elapsed()).unwrap()
    }

    fn deliver(&self, request: &reqwest::Request) -> Option<u16> {
        let (state, at) = (&mut *self.state.lock(), self.elapsed());
        let (party, bytes) = (
            party_at(request.url().as_str()),
            request.body()?.as_bytes()?,
        );
        let header = |name: &str| request.headers()[name].to_str().unwrap();
        let (webhook_id, body) = (
            header("webhook-id").to_owned(),
            serde_json::from_slice::<Value>(bytes).unwrap(),
        );
        let event = numbers(&body["data"]).pop();
        let is_signed_with = |secret: &String| {
            let signer = standardwebhooks::Webhook::new(secret).unwrap();
            let signature = signer.sign(
                &webhook_id,
                header("webhook-timestamp").parse().unwrap(),
                bytes,
            );
            header("webhook-signature").contains(&signature.unwrap())
        };
        let Subscriber {
            secrets,
            earlier_secrets,
            ..
        } = &state.subscribers[party];
        let is_named = |life| header("webhook-mcp-to").contains(&format!("{life:016x}"));
        let earlier = earlier_secrets.iter().filter(|(life, _)| is_named(life));
        let mut secrets = secrets.iter().chain(earlier.map(|(_, secret)| secret));
        if event.is_some() && !secrets.any(is_signed_with) {
            state.fail(
                Some(party),
                event,
                "it is not signed with the subscriber's secret".into(),
            );
        }
        if !state.wire.named.contains(&(webhook_id.clone(), party)) {
            state.fail(
                Some(party),
                event,
                "it reached a destination that it did not name".into(),
            );
        }
        let subscriber = &mut state.subscribers[party];
        let status = subscriber.answer(event, at);
        if status == Some(200) {
            if subscriber.cursor.is_some() && body["cursor"].is_string() {
                subscriber.cursor = Some(body["cursor"].clone());
            }
            if body["type"] == "gap" {
                subscriber.told_at = at;
            }
            match body["type"].as_str() {
                Some(notice) => state.trace.reach(format!("{notice} accepted")),
                None if body["name"] == crate::model::DERIVED => {
                    state.trace.reach("derived event delivered")
                }
                None => {}
            }
        }
        state.trace.add(
            at,
            Some(party),
            event,
            format!("the callback answers {status:?} to {webhook_id}"),
        );
        subscriber.attempts.push(Attempt {
            at,
            webhook_id,
            body,
            event,
            status,
        });
        status
    }
}

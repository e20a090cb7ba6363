use std::collections::VecDeque;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mcp_outpost::clock::Clock;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::eventually;

/// An agent's callback, whose answers the test sets.
pub struct Receiver {
    pub url: String,
    state: Arc<Mutex<Script>>,
    _server: AbortOnDropHandle<()>,
}

#[derive(Clone)]
pub enum Challenge {
    Echo,
    /// Echoes once it is notified.
    EchoAfter(Arc<Notify>),
    Answer(fn() -> Response),
}

#[derive(Clone, Debug)]
pub struct Received {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
    /// Under the secret that the receiver had when this arrived.
    pub verified: bool,
    /// What the receiver answered.
    pub status: u16,
}

struct Script {
    secret: String,
    challenge: Challenge,
    next_statuses: VecDeque<u16>,
    status: u16,
    refusal: Option<(&'static str, u16)>,
    limit: Option<Limit>,
    challenges: Vec<Received>,
    deliveries: Vec<Received>,
}

struct Limit {
    per_second: usize,
    clock: Clock,
    /// A second, and the requests in it.
    used: (i64, usize),
}

impl Limit {
    fn is_exceeded(&mut self) -> bool {
        let second = self.clock.now().0 / 1000;
        self.used = (
            second,
            if self.used.0 == second {
                self.used.1 + 1
            } else {
                1
            },
        );
        self.used.1 > self.per_second
    }
}

pub fn new_secret() -> String {
    format!("whsec_{}", STANDARD.encode(rand::random::<[u8; 32]>()))
}

impl Receiver {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        Self::serve(
            format!("http://{}/hook", listener.local_addr().unwrap()),
            listener,
        )
    }

    pub fn serve(url: String, listener: impl Listener<Addr = std::net::SocketAddr>) -> Self {
        let script = Script {
            secret: new_secret(),
            challenge: Challenge::Echo,
            next_statuses: VecDeque::new(),
            status: 200,
            refusal: None,
            limit: None,
            challenges: Vec::new(),
            deliveries: Vec::new(),
        };
        let state = Arc::new(Mutex::new(script));
        let router = Router::new().fallback(receive).with_state(state.clone());
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self {
            url,
            state,
            _server: AbortOnDropHandle::new(server),
        }
    }

    /// The params of `events/subscribe` for this callback.
    pub fn params(&self, name: &str, arguments: Value) -> Value {
        json!({ "name": name, "arguments": arguments, "delivery": { "mode": "webhook", "url": self.url, "secret": self.secret() } })
    }

    pub fn secret(&self) -> String {
        self.state.lock().secret.clone()
    }

    /// Takes a new secret, and gives the old one.
    pub fn rotate(&self) -> String {
        self.use_secret(new_secret())
    }

    pub fn use_secret(&self, secret: String) -> String {
        std::mem::replace(&mut self.state.lock().secret, secret)
    }

    pub fn on_challenge(&self, challenge: Challenge) {
        self.state.lock().challenge = challenge;
    }

    pub fn answer_next(&self, statuses: impl IntoIterator<Item = u16>) {
        self.state.lock().next_statuses.extend(statuses);
    }

    pub fn answer_always(&self, status: u16) {
        self.state.lock().status = status;
    }

    /// Answers with `status` whenever the body holds `text`.
    pub fn refuse(&self, text: &'static str, status: u16) {
        self.state.lock().refusal = Some((text, status));
    }

    /// Answers 503 to what is past the limit.
    pub fn limit(&self, per_second: usize, clock: &Clock) {
        let (clock, used) = (clock.clone(), (0, 0));
        self.state.lock().limit = Some(Limit {
            per_second,
            clock,
            used,
        });
    }

    pub fn challenges(&self) -> Vec<Received> {
        self.state.lock().challenges.clone()
    }

    /// Every attempt but challenges, in order of arrival.
    pub fn deliveries(&self) -> Vec<Received> {
        self.state.lock().deliveries.clone()
    }

    pub async fn wait_for(&self, count: usize) -> Vec<Received> {
        eventually(&format!("{count} deliveries"), async || {
            self.state.lock().deliveries.len() >= count
        })
        .await;
        self.deliveries()
    }

    /// The `orderId` of each event that arrived, sorted. All must have been signed with our secret.
    pub fn orders(&self) -> Vec<String> {
        let deliveries = self.deliveries();
        assert!(
            deliveries.iter().all(|delivery| delivery.verified),
            "{deliveries:?}"
        );
        let mut orders: Vec<String> = deliveries
            .iter()
            .filter_map(|one| Some(one.body["data"]["orderId"].as_str()?.into()))
            .collect();
        orders.sort();
        orders
    }
}

impl Received {
    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }

    pub fn verifies_with(&self, secret: &str) -> bool {
        standardwebhooks::Webhook::new(secret)
            .unwrap()
            .verify(self.text.as_bytes(), &self.headers)
            .is_ok()
    }
}

async fn receive(
    State(script): State<Arc<Mutex<Script>>>,
    uri: Uri,
    headers: HeaderMap,
    text: String,
) -> Response {
    let mut received = Received {
        uri,
        headers,
        body: serde_json::from_str(&text).unwrap(),
        text,
        verified: false,
        status: 200,
    };
    let echo = axum::Json(json!({ "challenge": received.body["challenge"] }));
    let challenge = {
        let mut script = script.lock();
        received.verified = received.verifies_with(&script.secret);
        if received.body["type"] != "verification" {
            let is_limited = script.limit.as_mut().is_some_and(Limit::is_exceeded);
            let status = match script.refusal {
                _ if is_limited => 503,
                Some((text, status)) if received.text.contains(text) => status,
                _ => script.next_statuses.pop_front().unwrap_or(script.status),
            };
            script.deliveries.push(Received { status, ..received });
            return StatusCode::from_u16(status).unwrap().into_response();
        }
        script.challenges.push(received);
        script.challenge.clone()
    };
    match challenge {
        Challenge::Echo => echo.into_response(),
        Challenge::EchoAfter(released) => {
            released.notified().await;
            echo.into_response()
        }
        Challenge::Answer(answer) => answer(),
    }
}

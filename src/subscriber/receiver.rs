//! A webhook endpoint for one secret.

use std::{io, net::SocketAddr, sync::Arc};

use axum::{
    Json,
    body::Bytes,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::post,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use standardwebhooks::{HEADER_WEBHOOK_ID, Webhook};
use tokio::{net::TcpListener, sync::mpsc};
use tokio_util::sync::{CancellationToken, DropGuard};
use url::Url;

use super::{Event, RpcError, seen::Seen};
use crate::config::reachable;

/// How many deliveries may wait unread before the next one's answer is held back.
const BACKLOG: usize = 256;

/// Where a server is to deliver, and the secret that it is to sign with.
#[derive(Clone)]
pub struct Callback {
    pub url: Url,
    pub secret: String,
}

/// A verified message that has not been seen before.
#[derive(Debug)]
pub enum Delivery {
    Event(Event),
    Gap { cursor: Option<String> },
    Terminated(RpcError),
}

/// Serves in the background, on every path, until it is dropped.
pub struct Receiver {
    callback: Callback,
    deliveries: mpsc::Receiver<Delivery>,
    _serving: DropGuard,
}

struct Endpoint {
    verifier: Webhook,
    seen: Mutex<Seen>,
    deliveries: mpsc::Sender<Delivery>,
}

impl Receiver {
    /// Listens on `address` with a fresh secret. Port 0 picks a free port.
    pub async fn bind(address: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind(address).await?;
        let key: [u8; 32] = rand::random();
        let url = format!("http://{}/events", reachable(listener.local_addr()?));
        let callback = Callback {
            url: url.parse().map_err(io::Error::other)?,
            secret: format!("whsec_{}", BASE64_STANDARD.encode(key)),
        };
        let (sender, deliveries) = mpsc::channel(BACKLOG);
        let endpoint = Endpoint {
            verifier: Webhook::new(&callback.secret).map_err(io::Error::other)?,
            seen: Mutex::default(),
            deliveries: sender,
        };
        let stop = CancellationToken::new();
        let service = post(receive).with_state(Arc::new(endpoint));
        let server = axum::serve(listener, service.into_make_service())
            .with_graceful_shutdown(stop.clone().cancelled_owned());
        tokio::spawn(server.into_future());
        Ok(Self {
            callback,
            deliveries,
            _serving: stop.drop_guard(),
        })
    }

    /// Gives servers `url`, such as a tunnel's, in place of the bound address.
    #[must_use]
    pub fn behind(mut self, url: Url) -> Self {
        self.callback.url = url;
        self
    }

    pub fn callback(&self) -> &Callback {
        &self.callback
    }

    /// Waits for a delivery. Cancelling the wait loses nothing.
    pub async fn next(&mut self) -> Delivery {
        match self.deliveries.recv().await {
            Some(delivery) => delivery,
            // The endpoint holds the sender until we are dropped, or the runtime stops.
            None => std::future::pending().await,
        }
    }

    /// A delivery that has already arrived.
    pub fn try_next(&mut self) -> Option<Delivery> {
        self.deliveries.try_recv().ok()
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Control {
    Verification {
        challenge: String,
    },
    Gap {
        cursor: Option<String>,
    },
    Terminated {
        error: RpcError,
    },
    #[serde(other)]
    Unknown,
}

/// A body with a `type` is a control envelope, and any other is an event.
#[derive(Deserialize)]
struct Discriminator {
    r#type: Option<String>,
}

async fn receive(
    State(endpoint): State<Arc<Endpoint>>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if let Err(error) = endpoint.verifier.verify(&body, &headers) {
        return (StatusCode::UNAUTHORIZED, error.to_string()).into_response();
    }
    match endpoint.accept(&headers, &body).await {
        Ok(response) => response,
        Err(error) => (StatusCode::BAD_REQUEST, error.to_string()).into_response(),
    }
}

impl Endpoint {
    async fn accept(&self, headers: &HeaderMap, body: &[u8]) -> serde_json::Result<Response> {
        let Discriminator { r#type } = serde_json::from_slice(body)?;
        let delivery = match r#type {
            None => Delivery::Event(serde_json::from_slice(body)?),
            Some(_) => match serde_json::from_slice(body)? {
                Control::Verification { challenge } => {
                    return Ok(Json(json!({"challenge": challenge})).into_response());
                }
                Control::Gap { cursor } => Delivery::Gap { cursor },
                Control::Terminated { error } => Delivery::Terminated(error),
                Control::Unknown => return Ok(StatusCode::OK.into_response()),
            },
        };
        // Room comes first: if the sender gives up waiting, its retry must not look like a repeat.
        let Ok(room) = self.deliveries.reserve().await else {
            return Ok(StatusCode::SERVICE_UNAVAILABLE.into_response());
        };
        let id = headers.get(HEADER_WEBHOOK_ID);
        if id.is_some_and(|id| self.seen.lock().insert(id)) {
            room.send(delivery);
        }
        Ok(StatusCode::OK.into_response())
    }
}

#[cfg(test)]
mod tests;

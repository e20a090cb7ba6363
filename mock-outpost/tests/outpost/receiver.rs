use std::sync::Arc;

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri},
};
use parking_lot::Mutex;
use standardwebhooks::Webhook;
use tokio::{net::TcpListener, sync::watch};

#[derive(Clone)]
pub struct Received {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Received {
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    pub fn is_signed_by(&self, secret: &str) -> bool {
        Webhook::new(secret)
            .unwrap()
            .verify(self.body.as_bytes(), &self.headers)
            .is_ok()
    }
}

/// A callback that records its requests and answers as the test says.
pub struct Receiver {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
    status: watch::Sender<Option<StatusCode>>,
}

impl Receiver {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let receiver = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            received: Arc::default(),
            status: watch::Sender::new(Some(StatusCode::OK)),
        };
        let (received, mut status) = (receiver.received.clone(), receiver.status.subscribe());
        let app = Router::new().fallback(
            move |uri: Uri, headers: HeaderMap, body: String| async move {
                received.lock().push(Received {
                    path: uri.path().into(),
                    headers,
                    body,
                });
                let status = status.wait_for(Option::is_some).await.unwrap().unwrap();
                (status, [("location", "/elsewhere")])
            },
        );
        tokio::spawn(axum::serve(listener, app).into_future());
        receiver
    }

    pub fn answer(&self, status: u16) {
        self.status.send_replace(Some(status.try_into().unwrap()));
    }

    /// Requests wait for the next `answer`.
    pub fn hang(&self) {
        self.status.send_replace(None);
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().clone()
    }
}

//! A proxy before Outpost that counts requests and notes when each was answered.

use std::time::Instant;

use axum::Router;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use bytes::Bytes;
use tokio::sync::watch;

use super::http::Listener;
use super::within_patience;

pub struct Tap {
    pub listener: Listener,
    answers: watch::Sender<Vec<Instant>>,
}

impl Tap {
    pub fn before(outpost_url: &str) -> anyhow::Result<Self> {
        let answers = watch::Sender::new(Vec::new());
        let http = reqwest::Client::builder().no_proxy().build()?;
        let (base, noted) = (outpost_url.to_owned(), answers.clone());
        let forward = move |method: Method, uri: Uri, mut headers: HeaderMap, body: Bytes| async move {
            headers.remove("host");
            let request = http.request(method, format!("{base}{uri}"));
            let answer = async {
                let response = request.headers(headers).body(body).send().await?;
                reqwest::Result::Ok((response.status(), response.bytes().await?))
            };
            let answer = answer.await.map_err(|_| StatusCode::BAD_GATEWAY);
            // Lookups serve many events at once, and are counted in a line of their own.
            if !uri.path().ends_with("/attempts") {
                noted.send_modify(|answers| answers.push(Instant::now()));
            }
            answer
        };
        Ok(Self {
            listener: Listener::start(Router::new().fallback(forward))?,
            answers,
        })
    }

    /// When Outpost gave its answer of this number, counted from 1.
    pub async fn answered(&self, number: usize) -> anyhow::Result<Instant> {
        let mut answers = self.answers.subscribe();
        let enough = answers.wait_for(|answers| answers.len() >= number);
        Ok(within_patience("requests to Outpost", enough).await??[number - 1])
    }

    /// How many requests there were. The count starts again.
    pub fn reset(&self) -> usize {
        self.answers.send_replace(Vec::new()).len()
    }
}

//! What `publish` says when it cannot know whether the server stored an event.

use axum::http::StatusCode;
use axum::{Json, Router};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};

use super::*;

type Answer = (StatusCode, Json<Value>);

/// An internal port whose every answer the test gives.
struct Scripted {
    url: String,
    requests: mpsc::UnboundedReceiver<oneshot::Sender<Answer>>,
    directory: tempfile::TempDir,
}

impl Scripted {
    /// Its folder has `events.json`, which makes two batches.
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (arrived, requests) = mpsc::unbounded_channel();
        let router = Router::new().fallback(async move |_body: String| {
            let (answer, answered) = oneshot::channel::<Answer>();
            arrived.send(answer).unwrap();
            answered.await.map_err(drop)
        });
        tokio::spawn(axum::serve(listener, router).into_future());
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("events.json"), "{}\n".repeat(1002)).unwrap();
        Self {
            url,
            requests,
            directory,
        }
    }

    fn publish(&self, flags: &[&str]) -> tokio::process::Child {
        command(self.directory.path())
            .args(["publish", "--server", &self.url])
            .args(flags)
            .stderr(std::process::Stdio::piped())
            .spawn()
            .unwrap()
    }

    async fn request(&mut self) -> oneshot::Sender<Answer> {
        within_patience("a request", self.requests.recv())
            .await
            .unwrap()
    }

    async fn answer(&mut self, status: u16) {
        let body = Json(json!({ "events": [], "detail": "as scripted" }));
        let status = StatusCode::from_u16(status).unwrap();
        self.request().await.send((status, body)).unwrap();
    }

    async fn fails(&mut self, flags: &[&str], statuses: &[u16]) -> Ran {
        let child = self.publish(flags);
        for status in statuses {
            self.answer(*status).await;
        }
        Ran::awaiting(child.wait_with_output()).await.exits(1)
    }
}

const FILE: &[&str] = &["--file", "events.json"];

#[tokio::test]
async fn only_a_4xx_is_sure_to_have_published_nothing() {
    let mut server = Scripted::start().await;
    server
        .fails(FILE, &[422])
        .await
        .says("Nothing was published");
    server
        .fails(FILE, &[503])
        .await
        .says("The first 1000 events may have been published")
        .says("safe if it has an id")
        .never_says("Nothing");
    server
        .fails(FILE, &[202, 503])
        .await
        .says("the next 2 events may have been")
        .says("--skip 1000");

    let one = ["tick", "--data", "{}", "--id", "t1"];
    server.fails(&one, &[422]).await.never_says("may have been");
    server
        .fails(&one, &[503])
        .await
        .says("the same --id is safe");
    server
        .fails(&one[..3], &[503])
        .await
        .says("could deliver it twice");
}

#[tokio::test]
async fn a_connection_that_closes_unanswered_may_have_published() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let directory = tempfile::tempdir().unwrap();
    let mut publish = command(directory.path());
    publish.args(["publish", "tick", "--data", "{}", "--server", &url]);
    let hang_up = async {
        let (socket, _) = listener.accept().await.unwrap();
        socket.readable().await.unwrap();
    };
    let (ran, ()) = tokio::join!(Ran::of(&mut publish), within_patience("a request", hang_up));
    ran.exits(1)
        .says("no answer")
        .says("may have been published");
}

#[cfg(unix)]
#[tokio::test]
async fn ctrl_c_says_how_to_go_on() {
    let mut server = Scripted::start().await;
    let child = server.publish(FILE);
    server.answer(202).await;
    let _unanswered = server.request().await;
    press_ctrl_c(&child).await;
    Ran::awaiting(child.wait_with_output())
        .await
        .exits(1)
        .says("the next 2 events may have been")
        .says("--skip 1000");
}

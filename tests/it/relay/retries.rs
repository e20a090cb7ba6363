//! `retries.mode = "by-status"`.

use std::net::SocketAddr;
use std::time::Duration;

use axum::serve::Listener;
use tokio::net::{TcpListener, TcpStream};

use crate::harness::*;

fn by_status() -> TestAppBuilder {
    TestApp::builder()
        .set("retries.mode", "by-status")
        .set("retries.schedule", "['200ms', '200ms']")
}

/// Waits until the relay has acted on all that failed so far: a later failure has had its retry.
async fn failures_are_handled(app: &TestApp) {
    let marker = Receiver::start().await;
    marker.answer_next([503, 503]);
    app.draft("carol")
        .subscribe("status.changed", json!({}), &marker)
        .await;
    app.publish(json!({ "name": "status.changed", "data": {} }))
        .await;
    marker.wait_for(3).await;
    app.settle_for_now().await;
}

fn kinds(receiver: &Receiver) -> Vec<String> {
    receiver
        .deliveries()
        .iter()
        .map(|one| one.body["type"].as_str().unwrap_or("event").into())
        .collect()
}

#[tokio::test]
async fn only_a_temporary_failure_is_retried() {
    let app = by_status().start().await;
    let mut cases = Vec::new();
    for (status, attempts) in [
        (408, 2),
        (425, 2),
        (429, 2),
        (500, 2),
        (503, 2),
        (400, 1),
        (401, 1),
        (404, 1),
        (410, 1),
        (413, 1),
    ] {
        let receiver = Receiver::start().await;
        receiver.answer_next([status]);
        app.draft("alice").follow_orders(&receiver).await;
        cases.push((status, attempts, receiver));
    }
    app.publish(order("o1", 1, "USD")).await;
    for (_, attempts, receiver) in &cases {
        receiver.wait_for(*attempts).await;
    }
    failures_are_handled(&app).await;

    for (status, attempts, receiver) in cases {
        assert_eq!(receiver.orders(), vec!["o1"; attempts], "after {status}");
        let deliveries = receiver.deliveries();
        assert!(
            deliveries
                .iter()
                .all(|one| one.header("webhook-id") == deliveries[0].header("webhook-id"))
        );
    }
}

#[tokio::test]
async fn a_network_failure_is_retried() {
    let app = by_status().start().await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let receiver = Receiver::serve(
        format!("http://{}/hook", listener.local_addr().unwrap()),
        BrokenOnce(listener, 0),
    );
    app.draft("alice").follow_orders(&receiver).await;
    app.publish(order("o1", 1, "USD")).await;

    receiver.wait_for(1).await;
    assert_eq!(receiver.orders(), ["o1"]);
}

/// Hangs up on its second connection, which is the first delivery, since the challenge comes from us.
struct BrokenOnce(TcpListener, usize);

impl Listener for BrokenOnce {
    type Io = TcpStream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (TcpStream, SocketAddr) {
        self.1 += 1;
        if self.1 == 2 {
            drop(self.0.accept().await);
        }
        self.0.accept().await.unwrap()
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

#[tokio::test]
async fn an_event_that_is_given_up_brings_a_final_subscriber_one_gap() {
    let app = by_status().start().await;
    let (refusing, too_large, unwanted, draft) = (
        Receiver::start().await,
        Receiver::start().await,
        Receiver::start().await,
        Receiver::start().await,
    );
    refusing.answer_next([500, 400]);
    too_large.answer_next([413]);
    unwanted.answer_always(410);
    draft.answer_always(400);
    for receiver in [&refusing, &too_large, &unwanted] {
        app.agent("alice").follow_orders(receiver).await;
    }
    app.draft("alice").follow_orders(&draft).await;
    app.publish(order("o1", 1, "USD")).await;
    let gap = refusing.wait_for(3).await.remove(2);
    too_large.wait_for(2).await;
    failures_are_handled(&app).await;

    assert!(
        gap.verified
            && gap.header("webhook-id").starts_with("msg_gap_")
            && gap.body["cursor"].is_string()
    );
    assert_eq!(kinds(&refusing), ["event", "event", "gap"]);
    assert_eq!(kinds(&too_large), ["event", "gap"]);
    assert_eq!([kinds(&unwanted), kinds(&draft)], [["event"]; 2]);
    assert_eq!(
        app.metric(r#"events_given_up_total{cause="rejected"}"#)
            .await,
        3.0
    );
}

#[tokio::test]
async fn a_retry_survives_the_logs_lag_a_restart_and_an_outage() {
    let mut app = by_status()
        .mock_with(|outpost| outpost.attempt_lag = Duration::from_secs(1))
        .start()
        .await;
    let receiver = Receiver::start().await;
    receiver.answer_next([503]);
    app.agent("alice").follow_orders(&receiver).await;
    app.fault(Rule::new(Fault::Outage).on("GET", "/attempts"));
    app.publish(order("o1", 1, "USD")).await;
    receiver.wait_for(1).await;
    app.restart().await;
    app.fault(Rule::new(Fault::Outage).on("POST", "/retry").times(2));

    receiver.wait_for(2).await;
    // A retry that is cut off before it is noted as done is rightly asked for again.
    app.settle_for_now().await;
    app.restart().await;
    failures_are_handled(&app).await;
    assert_eq!(receiver.orders(), ["o1", "o1"]);
}

#[tokio::test]
async fn a_retry_waits_for_its_delay_and_stops_with_the_subscription() {
    let app = by_status()
        .mock()
        .set("retries.schedule", "['200ms', '200ms', '10m']")
        .start()
        .await;
    let (kept, ended) = (Receiver::start().await, Receiver::start().await);
    for receiver in [&kept, &ended] {
        receiver.answer_next([503; 3]);
        app.draft("alice").follow_orders(receiver).await;
    }
    app.publish(order("o1", 1, "USD")).await;
    kept.wait_for(3).await;
    ended.wait_for(3).await;
    failures_are_handled(&app).await;
    assert_eq!(kept.deliveries().len(), 3);

    app.draft("alice")
        .unsubscribe("order.created", json!({}), &ended)
        .await
        .result();
    app.advance(10 * MINUTE);
    kept.wait_for(4).await;
    app.settle_for_now().await;
    assert_eq!(ended.deliveries().len(), 3);
}

#[tokio::test]
async fn a_terminated_envelope_is_retried_too() {
    let app = by_status().start().await;
    let receiver = Receiver::start().await;
    app.agent("alice").follow_orders(&receiver).await;
    receiver.answer_next([503]);
    app.post(
        "/v1/revocations",
        json!({ "principal": app.principal("alice") }),
    )
    .await
    .expect(200);

    receiver.wait_for(2).await;
    assert_eq!(kinds(&receiver), ["terminated"; 2]);
}

#[tokio::test]
async fn a_restart_does_not_bring_a_retry_forward() {
    let mut app = by_status()
        .mock()
        .set("retries.schedule", "['200ms', '200ms', '10m']")
        .start()
        .await;
    let receiver = Receiver::start().await;
    receiver.answer_next([503; 3]);
    app.draft("alice").follow_orders(&receiver).await;
    app.publish(order("o1", 1, "USD")).await;
    receiver.wait_for(3).await;
    failures_are_handled(&app).await;
    app.restart().await;
    // The relay has begun its term once it has handed an event over.
    app.publish(json!({ "name": "status.changed", "data": {} }))
        .await;
    app.settle_for_now().await;
    assert_eq!(receiver.deliveries().len(), 3);
}

#[tokio::test]
async fn a_receiver_that_fails_now_and_then_does_not_hold_its_cursor_for_ever() {
    let app = by_status().mock().start().await;
    let receiver = Receiver::start().await;
    let refresh = async || {
        app.agent("alice")
            .follow_orders_with(&receiver, json!({}))
            .await
            .result()["cursor"]
            .take()
    };
    let start = refresh().await;
    for round in 1..=5 {
        receiver.answer_next([503]);
        app.publish(order(&round.to_string(), 1, "USD")).await;
        receiver.wait_for(2 * round).await;
        app.settle_for_now().await;
        app.advance(10 * MINUTE);
        refresh().await;
    }
    assert_ne!(refresh().await, start);
}

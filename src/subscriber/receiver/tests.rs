use chrono::Utc;

use super::*;

const EVENT: &str = r#"{"eventId":"e1","name":"order.created","timestamp":"2026-12-25T09:30:00Z",
    "data":{"z":9007199254740993,"a":1.10,"type":"<😀&"}}"#;

async fn receiver() -> Receiver {
    Receiver::bind(([127, 0, 0, 1], 0).into()).await.unwrap()
}

async fn post_aged(to: &Callback, id: &str, body: &str, age: i64) -> reqwest::Response {
    let timestamp = Utc::now().timestamp() - age;
    let signer = Webhook::new(&to.secret).unwrap();
    let signature = signer.sign(id, timestamp, body.as_bytes()).unwrap();
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let request = client
        .post(to.url.clone())
        .header("webhook-id", id)
        .header("webhook-timestamp", timestamp)
        .header("webhook-signature", signature)
        .body(body.to_owned());
    request.send().await.unwrap()
}

async fn deliver(to: &Callback, id: &str, body: &str) -> StatusCode {
    post_aged(to, id, body, 0).await.status()
}

#[tokio::test]
async fn an_event_arrives_once_with_its_data_as_sent() {
    let mut receiver = receiver().await;
    for _ in 0..2 {
        assert_eq!(deliver(receiver.callback(), "m1", EVENT).await, 200);
    }
    let Delivery::Event(event) = receiver.next().await else {
        panic!("not an event");
    };
    let sent = r#"{"z":9007199254740993,"a":1.10,"type":"<😀&"}"#;
    assert_eq!(event.data.get(), sent);
    assert!(receiver.try_next().is_none());
}

#[tokio::test]
async fn a_challenge_is_echoed_every_time_and_not_passed_on() {
    let mut receiver = receiver().await;
    let body = r#"{"type":"verification","challenge":"n0nce"}"#;
    for _ in 0..2 {
        let answer = post_aged(receiver.callback(), "m1", body, 0).await;
        assert_eq!(answer.text().await.unwrap(), r#"{"challenge":"n0nce"}"#);
    }
    assert!(receiver.try_next().is_none());
}

#[tokio::test]
async fn a_refused_message_does_not_use_up_its_id() {
    let mut ours = receiver().await;
    let callback = ours.callback().clone();
    let forged = Callback {
        secret: receiver().await.callback().secret.clone(),
        ..callback.clone()
    };
    let challenge = r#"{"type":"verification","challenge":"n0nce"}"#;
    assert_eq!(deliver(&forged, "m1", challenge).await, 401);
    assert_eq!(deliver(&forged, "m1", EVENT).await, 401);
    assert_eq!(post_aged(&callback, "m1", EVENT, 600).await.status(), 401);
    assert_eq!(deliver(&callback, "m1", "{}").await, 400);
    assert!(ours.try_next().is_none());

    assert_eq!(deliver(&callback, "m1", EVENT).await, 200);
    assert!(matches!(ours.try_next(), Some(Delivery::Event(_))));
}

#[tokio::test]
async fn known_control_envelopes_are_passed_on() {
    let mut receiver = receiver().await;
    for (id, body) in [
        ("m1", r#"{"type":"from-the-future"}"#),
        ("m2", r#"{"type":"gap","cursor":"c9"}"#),
        ("m3", r#"{"type":"terminated","error":{"code":-32024}}"#),
    ] {
        assert_eq!(deliver(receiver.callback(), id, body).await, 200);
    }
    assert!(matches!(receiver.next().await, Delivery::Gap { cursor: Some(c) } if c == "c9"));
    assert!(matches!(receiver.next().await, Delivery::Terminated(e) if e.code == -32024));
}

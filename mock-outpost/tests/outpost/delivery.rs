use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpSocket},
};

use crate::rig::{Rig, SECRET, SUB_1, until};

#[tokio::test]
async fn a_delivery_is_signed_and_carries_custom_headers() {
    let rig = Rig::start().await;
    rig.api
        .ok(
            "PATCH",
            SUB_1,
            json!({"config": {"custom_headers": r#"{"X-Subscription":"sub_1"}"#}}),
        )
        .await;
    let received = rig.deliver("evt_1", json!({})).await;
    assert!(received.is_signed_by(SECRET));
    assert_eq!(received.header("webhook-id"), "evt_1");
    assert_eq!(received.header("webhook-topic"), "order.created");
    assert_eq!(received.header("x-subscription"), "sub_1");
}

#[tokio::test]
async fn the_body_keeps_its_spelling_but_for_whitespace_and_escapes() {
    let rig = Rig::start().await;
    let data = "{ \"z\": 1.50,\n \"a\": [\"<\\u0041 \\\" &>\u{2028}\u{2029}é\\\\\", 1E2] }";
    let body = format!(r#"{{"tenant_id":"alice","topic":"order.created","data":{data}}}"#);
    rig.api
        .request("POST", "/publish", json!(null))
        .body(body)
        .send()
        .await
        .unwrap();
    let expected =
        "{\"z\":1.50,\"a\":[\"\\u003c\\u0041 \\\" \\u0026\\u003e\\u2028\\u2029é\\\\\",1E2]}";
    assert_eq!(rig.settled().await[0].body, expected);
}

#[tokio::test]
async fn event_metadata_becomes_headers_even_signed_ones() {
    let rig = Rig::start().await;
    let received = rig
        .deliver(
            "evt_1",
            json!({"metadata": {"source": "shop", "id": "other"}}),
        )
        .await;
    assert_eq!(received.header("source"), "shop");
    assert_eq!(received.header("webhook-source"), "shop");
    assert_eq!(received.header("webhook-id"), "other");
    assert!(!received.is_signed_by(SECRET));
}

#[tokio::test]
async fn only_a_delete_or_a_disable_stops_what_is_queued() {
    let rig = Rig::start().await;
    rig.create("deleted", json!({})).await;
    rig.create("disabled", json!({})).await;
    rig.hold(true);
    rig.publish("evt_1", json!({})).await;
    rig.api
        .ok("PATCH", SUB_1, json!({"filter": {"id": "nothing"}}))
        .await;
    rig.api
        .ok("DELETE", "/tenants/alice/destinations/deleted", json!(null))
        .await;
    rig.api
        .ok(
            "PUT",
            "/tenants/alice/destinations/disabled/disable",
            json!(null),
        )
        .await;
    assert!(rig.receiver.received().is_empty());
    rig.hold(false);
    assert_eq!(rig.settled().await.len(), 1);
    assert_eq!(rig.attempts("", "destination_id").await, ["sub_1"]);
}

#[tokio::test]
async fn a_redirect_is_a_failure() {
    let rig = Rig::start().await;
    rig.receiver.answer(307);
    assert_eq!(
        rig.deliver("evt_1", json!({"eligible_for_retry": false}))
            .await
            .path,
        "/sub_1"
    );
    assert_eq!(rig.attempts("status=failed", "code").await, ["307"]);
}

#[tokio::test]
async fn a_slow_receiver_holds_its_slot() {
    let rig = Rig::with(|options| options.delivery_concurrency = 2).await;
    rig.receiver.hang();
    for id in ["evt_1", "evt_2", "evt_3"] {
        rig.publish(id, json!({})).await;
    }
    until(async || rig.receiver.received().len() >= 2).await;
    assert_eq!(rig.api.get("/mock/state").await["pending_deliveries"], 3);
    assert_eq!(rig.receiver.received().len(), 2);
    rig.receiver.answer(200);
    assert_eq!(rig.settled().await.len(), 3);
}

#[tokio::test]
async fn a_failure_without_a_status_has_a_code() {
    let rig = Rig::start().await;
    rig.receiver.hang();
    let not_listening = TcpSocket::new_v4().unwrap();
    not_listening.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", not_listening.local_addr().unwrap());
    rig.create("refused", json!({"config": {"url": url}})).await;

    let plain = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", plain.local_addr().unwrap());
    rig.create("plain", json!({"config": {"url": url}})).await;
    rig.publish("evt_1", json!({"eligible_for_retry": false}))
        .await;
    let (mut connection, _) = plain.accept().await.unwrap();
    connection.read_u8().await.unwrap();
    connection
        .write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n")
        .await
        .unwrap();

    rig.outpost.idle().await;
    for (id, code) in [
        ("sub_1", "timeout"),
        ("refused", "connection_refused"),
        ("plain", "tls_error"),
    ] {
        assert_eq!(
            rig.attempts(&format!("destination_id={id}"), "code").await,
            [code]
        );
    }
}

#[tokio::test]
async fn an_embedder_brings_its_own_client() {
    let marked = [("x-client".parse().unwrap(), "own".parse().unwrap())]
        .into_iter()
        .collect();
    let http = reqwest::Client::builder()
        .no_proxy()
        .default_headers(marked)
        .build()
        .unwrap();
    let rig = Rig::with(|options| options.http = Some(http)).await;
    assert_eq!(
        rig.deliver("evt_1", json!({})).await.header("x-client"),
        "own"
    );
}

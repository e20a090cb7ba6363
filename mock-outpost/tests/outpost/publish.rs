use std::time::Duration;

use mock_outpost::{Fault, Rule};
use serde_json::json;

use crate::rig::{Rig, SUB_1, event, overlay, until};

#[tokio::test]
async fn an_id_is_delivered_once_across_tenants() {
    let rig = Rig::start().await;
    rig.api.ok("PUT", "/tenants/bob", json!({})).await;
    rig.api
        .ok(
            "POST",
            "/tenants/bob/destinations",
            rig.destination("sub_2", json!({})),
        )
        .await;
    rig.publish("evt_1", json!({})).await;
    assert_eq!(
        rig.publish("evt_1", json!({"tenant_id": "bob"})).await["duplicate"],
        true
    );
    assert_eq!(rig.settled().await.len(), 1);
    assert_eq!(rig.outpost.publish_count(), 2);
}

#[tokio::test]
async fn another_topic_matches_nothing() {
    let rig = Rig::start().await;
    let reply = rig.publish("evt_1", json!({"topic": "invoice.paid"})).await;
    assert_eq!(reply["destination_ids"], json!([]));
}

#[tokio::test]
async fn time_is_filtered_as_text_in_whole_seconds() {
    let rig = Rig::start().await;
    rig.api
        .ok(
            "PATCH",
            SUB_1,
            json!({"filter": {"time": {"$lte": "2026-01-01T10:00:00Z"}}}),
        )
        .await;
    for (time, matched) in [
        ("2026-01-01T10:00:00.9Z", json!(["sub_1"])),
        ("2026-01-01T11:00:00+02:00", json!([])),
    ] {
        assert_eq!(
            rig.publish(time, json!({"time": time})).await["destination_ids"],
            matched
        );
    }
}

#[tokio::test]
async fn over_a_mebibyte_is_too_large() {
    let rig = Rig::start().await;
    let padded = |bytes| overlay(event("evt_1"), json!({"data": {"pad": "x".repeat(bytes)}}));
    let room = (1 << 20) - padded(0).to_string().len();
    for (bytes, status) in [(room + 1, 413), (room * 8, 413), (room, 202)] {
        assert_eq!(
            rig.api.call("POST", "/publish", padded(bytes)).await.0,
            status
        );
    }
}

#[tokio::test]
async fn a_malformed_publish_is_unprocessable() {
    let rig = Rig::start().await;
    for body in [
        "",
        "{",
        r#"{"data":{}}"#,
        r#"{"tenant_id":"alice"}"#,
        r#"{"tenant_id":"alice","data":{},"time":"noon"}"#,
    ] {
        let response = rig
            .api
            .request("POST", "/publish", json!(null))
            .body(body)
            .send()
            .await
            .unwrap();
        assert_eq!(response.status(), 422, "{body}");
    }
}

/// The answer to a second publish, while the first takes `first_takes`.
async fn publish_while_in_flight(first_takes: Duration) -> (u16, serde_json::Value) {
    let rig = Rig::start().await;
    let millis = first_takes.as_millis().try_into().unwrap();
    rig.outpost
        .set_faults(Rule::new(Fault::Slow { millis }).times(1).into());
    tokio::spawn(rig.api.request("POST", "/publish", event("evt_1")).send());
    until(async || rig.outpost.publish_count() == 1).await;
    rig.api.call("POST", "/publish", event("evt_1")).await
}

#[tokio::test]
async fn an_id_in_flight_waits_and_is_then_a_duplicate_or_a_conflict() {
    let (ended, stuck) = tokio::join!(
        publish_while_in_flight(Duration::from_secs(2)),
        publish_while_in_flight(crate::rig::NEVER),
    );
    assert_eq!(
        ended,
        (
            202,
            json!({"id": "evt_1", "duplicate": true, "destination_ids": ["sub_1"]})
        )
    );
    assert_eq!(stuck, (409, json!("")));
}

use serde_json::{Value, json};

use crate::rig::{Rig, SECRET, SUB_1};

const NEW_SECRET: &str = "whsec_YmJiYmJiYmJiYmJiYmJiYmJiYmJiYmJiYmJiYmJiYmI=";

fn rotation(until: &str) -> Value {
    json!({"credentials": {"secret": NEW_SECRET, "previous_secret": SECRET, "previous_secret_invalid_at": until}})
}

#[tokio::test]
async fn a_rotation_signs_twice_with_the_current_secret_first() {
    let rig = Rig::start().await;
    rig.api
        .ok("PATCH", SUB_1, rotation("2099-01-01T00:00:00Z"))
        .await;
    let mut received = rig.deliver("evt_1", json!({})).await;
    let signatures = received.header("webhook-signature").to_owned();
    let (first, second) = signatures.split_once(' ').unwrap();
    for (signature, secret) in [(first, NEW_SECRET), (second, SECRET)] {
        received
            .headers
            .insert("webhook-signature", signature.parse().unwrap());
        assert!(received.is_signed_by(secret));
    }
}

#[tokio::test]
async fn an_ended_rotation_signs_once() {
    let rig = Rig::start().await;
    let reply = rig
        .api
        .ok("PATCH", SUB_1, rotation("2020-01-01T00:00:00Z"))
        .await;
    assert_eq!(reply["credentials"], json!({"secret": NEW_SECRET}));
    let received = rig.deliver("evt_1", json!({})).await;
    assert!(received.is_signed_by(NEW_SECRET) && !received.is_signed_by(SECRET));
}

#[tokio::test]
async fn the_old_secret_signs_until_the_config_changes() {
    let rig = Rig::start().await;
    let credentials = json!({"credentials": {"secret": NEW_SECRET}});
    rig.deliver("evt_1", json!({})).await;

    rig.api.ok("PATCH", SUB_1, credentials.clone()).await;
    assert!(rig.deliver("evt_2", json!({})).await.is_signed_by(SECRET));

    rig.api.ok("DELETE", SUB_1, json!(null)).await;
    rig.create("sub_1", credentials).await;
    assert!(rig.deliver("evt_3", json!({})).await.is_signed_by(SECRET));

    rig.api
        .ok("PATCH", SUB_1, json!({"config": {"secret_version": "2"}}))
        .await;
    assert!(
        rig.deliver("evt_4", json!({}))
            .await
            .is_signed_by(NEW_SECRET)
    );
}

#[tokio::test]
async fn the_default_mode_has_its_own_headers() {
    let rig = Rig::with(|options| options.standard_mode = false).await;
    let received = rig.deliver("evt_1", json!({})).await;
    let signature = hex::encode(hmac_sha256::HMAC::mac(&received.body, SECRET));
    assert_eq!(
        received.header("x-outpost-signature"),
        format!("v0={signature}")
    );
    assert_eq!(received.header("x-outpost-event-id"), "evt_1");
    assert!(!received.headers.contains_key("webhook-id"));
}

use serde_json::json;

use crate::rig::{DESTINATIONS, Rig, event, overlay};

#[tokio::test]
async fn changed_settings_take_effect() {
    let rig = Rig::with(|options| options.managed = true).await;
    assert_eq!(rig.api.get("/topics").await, json!(null));
    let settings = json!({
        "TOPICS": "order.created,invoice.paid", "RETRY_SCHEDULE": "0", "OTHER": "kept",
        "DESTINATIONS_WEBHOOK_MODE": "default", "MAX_DESTINATIONS_PER_TENANT": "1",
    });
    rig.api.ok("PATCH", "/config", settings.clone()).await;
    assert_eq!(rig.api.get("/config").await, settings);

    assert_eq!(
        rig.api.get("/topics").await,
        json!(["order.created", "invoice.paid"])
    );
    assert_eq!(
        rig.api
            .call(
                "POST",
                "/publish",
                overlay(event("evt_0"), json!({"topic": "other"}))
            )
            .await
            .0,
        422
    );
    assert_eq!(
        rig.api
            .call("POST", DESTINATIONS, rig.destination("sub_2", json!({})))
            .await
            .0,
        400
    );
    rig.receiver.answer(500);
    assert_eq!(
        rig.deliver("evt_1", json!({}))
            .await
            .header("x-outpost-event-id"),
        "evt_1"
    );
    assert_eq!(rig.receiver.received().len(), 2);
}

#[tokio::test]
async fn one_bad_setting_changes_nothing() {
    let rig = Rig::with(|options| options.managed = true).await;
    let before = rig.api.get("/config").await;
    let settings = json!({"MAX_DESTINATIONS_PER_TENANT": "1", "RETRY_SCHEDULE": "-1"});
    assert_eq!(rig.api.call("PATCH", "/config", settings).await.0, 422);
    assert_eq!(rig.api.get("/config").await, before);
}

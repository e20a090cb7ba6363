//! `events/subscribe` for a subscription that is live.

use crate::harness::*;

async fn refresh(app: &TestApp, receiver: &Receiver) -> Value {
    app.draft("alice")
        .subscribe("order.created", json!({}), receiver)
        .await
}

#[tokio::test]
async fn a_refresh_keeps_the_id_and_the_dialect_and_grants_anew() {
    let app = TestApp::start().await;
    let receiver = Receiver::start().await;
    let first = refresh(&app, &receiver).await;
    app.advance(45 * MINUTE);
    let second = app
        .agent("alice")
        .subscribe("order.created", json!({}), &receiver)
        .await;
    assert_eq!(
        (&second["id"], &second["cursor"]),
        (&first["id"], &Value::Null)
    );
    assert_eq!(
        second["deliveryStatus"],
        json!({ "active": true, "lastError": null })
    );
    assert_eq!(
        app.outpost.destination(&app.tenant("alice")).await["metadata"]["mcp_expires_at"],
        second["refreshBefore"]
    );

    app.advance(45 * MINUTE);
    app.sweep().await;
    app.publish(order("o1", 1, "USD")).await;
    assert!(
        receiver.wait_for(1).await[0]
            .header("webhook-id")
            .starts_with("evt_")
    );
}

#[tokio::test]
async fn after_a_rotation_a_busy_destination_signs_with_both_secrets() {
    let app = TestApp::start().await;
    let receiver = Receiver::start().await;
    refresh(&app, &receiver).await;
    app.publish(order("before", 1, "USD")).await;
    receiver.wait_for(1).await;

    let old = receiver.rotate();
    refresh(&app, &receiver).await;
    refresh(&app, &receiver).await;
    app.publish(order("after", 1, "USD")).await;
    let delivery = &receiver.wait_for(2).await[1];
    assert!(delivery.verified && delivery.verifies_with(&old));
    assert_eq!(receiver.challenges().len(), 1);
}

#[tokio::test]
async fn after_the_grace_only_the_new_secret_signs() {
    let app = TestApp::builder()
        .set("subscriptions.rotation_grace", "0s")
        .start()
        .await;
    let receiver = Receiver::start().await;
    refresh(&app, &receiver).await;
    let old = receiver.rotate();
    refresh(&app, &receiver).await;
    app.publish(order("o1", 1, "USD")).await;
    let delivery = &receiver.wait_for(1).await[0];
    assert!(delivery.verified && !delivery.verifies_with(&old));
}

#[tokio::test]
async fn a_refresh_enables_a_disabled_destination_and_what_waited_arrives_once() {
    let app = TestApp::start().await;
    let (disabled, sibling) = (Receiver::start().await, Receiver::start().await);
    let id = app.draft("alice").follow_orders(&disabled).await;
    refresh(&app, &sibling).await;
    app.outpost.disable(&app.tenant("alice"), &id).await;
    app.publish_all([order("o1", 1, "USD"), order("o2", 1, "USD")])
        .await;
    app.settle_for_now().await;
    assert!(disabled.orders().is_empty());
    assert_eq!(app.metric("publishes_parked").await, 2.0);

    assert_eq!(
        refresh(&app, &disabled).await["deliveryStatus"]["active"],
        false
    );
    app.publish(order("o3", 1, "USD")).await;
    app.settle().await;
    assert_eq!(disabled.orders(), ["o1", "o2", "o3"]);
    assert_eq!(sibling.orders(), ["o1", "o2", "o3"]);
    assert_eq!(
        refresh(&app, &disabled).await["deliveryStatus"]["active"],
        true
    );
}

#[tokio::test]
async fn a_refresh_makes_a_deleted_destination_and_tenant_again() {
    let app = TestApp::start().await;
    let receiver = Receiver::start().await;
    let id = app.draft("alice").follow_orders(&receiver).await;
    app.outpost.delete(&app.tenant("alice"), &id).await;
    app.publish(order("meanwhile", 1, "USD")).await;
    app.settle().await;
    refresh(&app, &receiver).await;
    app.settle().await;
    assert_eq!(receiver.orders(), ["meanwhile"]);

    app.outpost
        .call(
            reqwest::Method::DELETE,
            &format!("/tenants/{}", app.tenant("alice")),
            None,
        )
        .await
        .expect(200);
    refresh(&app, &receiver).await;
    app.publish(order("next", 1, "USD")).await;
    app.settle().await;
    assert_eq!(receiver.orders(), ["meanwhile", "next"]);
}

#[tokio::test]
async fn a_destination_that_the_store_lacks_is_adopted() {
    let mut app = TestApp::start().await;
    let receiver = Receiver::start().await;
    let id = app.draft("alice").follow_orders(&receiver).await;
    app.lose_store().await;
    receiver.rotate();
    assert_eq!(app.agent("alice").follow_orders(&receiver).await, id);

    assert_eq!(
        app.outpost.destination(&app.tenant("alice")).await["id"],
        id
    );
    app.publish(order("o1", 1, "USD")).await;
    app.settle().await;
    assert_eq!(receiver.orders(), ["o1"]);
}

#[tokio::test]
async fn delivery_status_follows_the_latest_attempts() {
    let app = TestApp::builder()
        .set("limits.subscribes_per_minute", 100_000)
        .start()
        .await;
    let receiver = Receiver::start().await;
    refresh(&app, &receiver).await;
    let status_with = async |key: &str| {
        until(key, async || {
            Some(refresh(&app, &receiver).await["deliveryStatus"].take())
                .filter(|status| status[key].is_string())
        })
        .await
    };
    app.publish(order("good", 1, "USD")).await;
    let healthy = status_with("lastDeliveryAt").await;
    assert_eq!(
        (&healthy["lastError"], healthy.get("failedSince")),
        (&Value::Null, None)
    );

    receiver.answer_always(500);
    app.publish(order("bad", 1, "USD")).await;
    let failing = status_with("failedSince").await;
    assert_eq!(
        (&failing["lastError"], &failing["lastDeliveryAt"]),
        (&json!("http_5xx"), &healthy["lastDeliveryAt"])
    );
}

#[test]
fn every_code_of_outposts_falls_into_a_category_of_the_specification() {
    for (code, category) in [
        ("404", "http_4xx"),
        ("302", "http_4xx"),
        ("502", "http_5xx"),
        ("timeout", "timeout"),
        ("tls_error", "tls_error"),
        ("dns_error", "connection_refused"),
        ("something_new", "connection_refused"),
    ] {
        assert_eq!(
            json!(mcp_outpost::outpost::failure_category(code)),
            category
        );
    }
}

#[tokio::test]
async fn a_plain_refresh_succeeds_whatever_is_wrong_with_outpost() {
    let app = TestApp::with_mock().await;
    let receiver = Receiver::start().await;
    let id = app.draft("alice").follow_orders(&receiver).await;
    for fault in [
        Fault::Outage,
        Fault::Status(401),
        Fault::Status(500),
        Fault::Slow { millis: 4000 },
        Fault::RateLimited {
            retry_after_secs: 1,
        },
    ] {
        app.fault(fault);
        app.advance(45 * MINUTE);
        let refreshed = refresh(&app, &receiver).await;
        assert_eq!(
            (&refreshed["id"], &refreshed["deliveryStatus"]["active"]),
            (&json!(id), &json!(true))
        );
    }
    app.heal();
    app.publish(order("o1", 1, "USD")).await;
    receiver.wait_for(1).await;
}

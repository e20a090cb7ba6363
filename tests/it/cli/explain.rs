use super::*;

async fn explain(app: &TestApp, name: &str, id: &str, who: &str) -> Ran {
    ask(
        app,
        &["explain", name, id, "--principal", &app.principal(who)],
    )
    .await
    .exits(0)
}

#[tokio::test]
async fn each_subscription_gets_its_own_reason() {
    let app = TestApp::with_mock().await;
    let (receiver, broken, late) = (
        Receiver::start().await,
        Receiver::start().await,
        Receiver::start().await,
    );
    let alice = app.agent("alice");
    let id = |grant: Value| grant["id"].as_str().unwrap().to_owned();
    let shared = app.draft("alice").follow_orders(&receiver).await;
    let failing = alice.follow_orders(&broken).await;
    let choosy = id(alice
        .subscribe("order.created", json!({ "minTotal": 100 }), &receiver)
        .await);
    let gone = id(alice
        .subscribe("order.created", json!({ "minTotal": 1 }), &receiver)
        .await);
    alice
        .unsubscribe("order.created", json!({ "minTotal": 1 }), &receiver)
        .await
        .result();
    broken.answer_always(500);
    app.publish(order("o1", 20, "USD")).await;
    app.settle_for_now().await;
    let later = alice.follow_orders(&late).await;

    let told = ask(&app, &["explain", "order.created", "o1", "--json"])
        .await
        .exits(0)
        .json();
    for (id, outcome, detail) in [
        (shared, "delivered", "answered 2"),
        (failing, "failed", "the last with 500"),
        (
            choosy,
            "filtered_out",
            "minTotal requires that total >= 100, and the event has 20",
        ),
        (gone, "ended", "before the event (unsubscribed)"),
        (later, "began_later", "after the event"),
    ] {
        let fate = told["subscriptions"]
            .as_array()
            .unwrap()
            .iter()
            .find(|fate| fate["id"] == id)
            .unwrap();
        assert_eq!(fate["outcome"], outcome, "{fate}");
        assert!(fate["detail"].as_str().unwrap().contains(detail), "{fate}");
    }
    explain(&app, "order.created", "o1", "bob")
        .await
        .says("has no webhook subscription");
    ask(&app, &["explain", "order.created", "o2"])
        .await
        .exits(1)
        .says("never accepted");
}

#[tokio::test]
async fn the_audience_is_named_when_it_stops_an_event() {
    let (app, receiver) = (TestApp::start().await, Receiver::start().await);
    for name in ["invoice.paid", "mention.created"] {
        app.agent("alice")
            .subscribe(name, json!({}), &receiver)
            .await;
    }
    app.publish(json!({ "name": "invoice.paid", "id": "i1", "data": { "accountId": "globex" } }))
        .await;
    app.publish(
        json!({ "name": "mention.created", "id": "m1", "data": {}, "principals": ["zed"] }),
    )
    .await;
    let rule = r#"NOT IN AUDIENCE: it was not sent. It would not match today: the audience rule requires that accountId is "acme", and the event has "globex""#;
    explain(&app, "invoice.paid", "i1", "alice")
        .await
        .says(rule);
    explain(&app, "mention.created", "m1", "alice")
        .await
        .says("would not match today: the event's principals");
}

#[tokio::test]
async fn a_delivery_is_still_found_long_after_its_subscription_has_ended() {
    let (app, receiver) = (TestApp::with_mock().await, Receiver::start().await);
    let id = app.draft("alice").follow_orders(&receiver).await;
    app.publish(order("o1", 1, "USD")).await;
    app.settle().await;
    app.draft("alice")
        .unsubscribe("order.created", json!({}), &receiver)
        .await
        .result();
    explain(&app, "order.created", "o1", "alice")
        .await
        .says("DELIVERED");
    app.advance(HOUR);
    app.sweep().await;
    let told = explain(&app, "order.created", "o1", "alice").await;
    told.says(&id).says("DELIVERED");
}

#[tokio::test]
async fn an_outage_is_told_as_waiting_and_not_as_a_delivery() {
    let (app, receiver) = (TestApp::with_mock().await, Receiver::start().await);
    app.agent("alice").follow_orders(&receiver).await;
    app.fault(Rule::new(Fault::Outage));
    app.publish(order("o1", 1, "USD")).await;
    let store = &app.running().services.store;
    until("the outage to be noticed", async || {
        store.relay.relay_record().await.unwrap().outage
    })
    .await;
    explain(&app, "order.created", "o1", "alice")
        .await
        .says("WAITING")
        .says("Outpost cannot be reached");
}

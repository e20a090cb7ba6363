//! All replicas decide by one catalog.

use super::*;

const BY_CLAIM: &str = r#"{ field = "accountId", claim = "org_id" }"#;

fn open_to_all() -> String {
    TestApp::CATALOG.replace(BY_CLAIM, r#""authenticated""#)
}

fn invoice(id: &str, account: &str) -> Value {
    json!({ "name": "invoice.paid", "id": id, "data": { "orderId": id, "accountId": account } })
}

async fn reload(replica: &Served) -> Value {
    replica
        .send("/v1/catalog/reload", json!({}))
        .await
        .expect(200)
}

async fn revision(replica: &Served) -> Value {
    replica.fetch("/v1/catalog").await.expect(200)["revision"].take()
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn an_audience_tightened_on_a_follower_holds_on_every_replica_and_for_earlier_events() {
    let app = app_on(&fresh_url()).await;
    app.write_catalog(&open_to_all());
    let (leader, follower) = pair(&app).await;
    let receivers = [
        Receiver::start().await,
        Receiver::start().await,
        Receiver::start().await,
    ];
    let alice = leader.by_the_book("alice");
    alice
        .subscribe("invoice.paid", json!({}), &receivers[0])
        .await;
    leader
        .draft("alice")
        .subscribe("invoice.paid", json!({}), &receivers[1])
        .await;
    let cursor = alice.cursor_now().await;
    app.fault(Rule::new(Fault::Outage).on("POST", "/publish"));
    leader.publish(invoice("earlier", "globex")).await;
    let (mut stream, _) = alice.stream(json!({ "name": "invoice.paid" })).await;

    app.write_catalog(TestApp::CATALOG);
    assert_eq!(reload(&follower).await["subscriptions_ended"], 0);
    app.heal();
    alice
        .subscribe("invoice.paid", json!({}), &receivers[2])
        .await;
    for number in 0..10 {
        leader.publish(invoice(&number.to_string(), "globex")).await;
    }
    leader.publish(invoice("own", "acme")).await;

    assert_eq!(stream.event().await["eventId"], "own");
    let polled = alice
        .poll(json!({ "name": "invoice.paid", "cursor": cursor }))
        .await;
    assert_eq!(event_ids(&polled.result()["events"]), ["own"]);
    leader.until_relayed().await;
    app.outpost.drained().await;
    assert_eq!(receivers.map(|receiver| receiver.orders()), [["own"]; 3]);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_replica_with_an_earlier_file_adopts_the_stored_catalog_unless_it_is_alone() {
    let app = app_on(&fresh_url()).await;
    app.write_catalog(&open_to_all());
    let (mut leader, mut follower) = pair(&app).await;
    app.write_catalog(TestApp::CATALOG);
    assert_eq!(reload(&follower).await["revision"], 2);
    let cursor = follower.by_the_book("alice").cursor_now().await;
    follower.publish(invoice("another's", "globex")).await;
    let polled_on = async |replica: &Served| {
        let params = json!({ "name": "invoice.paid", "cursor": cursor });
        event_ids(&replica.by_the_book("alice").poll(params).await.result()["events"])
    };

    app.write_catalog(&open_to_all());
    leader.kill().await;
    let mut old = app.serve().await;
    assert!(old.log().contains("earlier catalog"), "{}", old.log());
    assert_eq!(revision(&old).await, 2);
    assert_eq!(polled_on(&old).await, [""; 0]);

    old.kill().await;
    follower.kill().await;
    let alone = app.serve().await;
    assert_eq!(revision(&alone).await, 3);
    assert_eq!(polled_on(&alone).await, ["another's"]);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_start_with_a_new_file_decides_every_replicas_publishes_and_ends_nothing() {
    let app = app_on(&fresh_url()).await;
    let old = app.serve().await;
    old.until_it_leads().await;
    let (receiver, arguments) = (Receiver::start().await, json!({ "minTotal": 10 }));
    let alice = old.by_the_book("alice");
    alice
        .subscribe("order.created", arguments.clone(), &receiver)
        .await;
    let (stream, _) = alice.stream(json!({ "arguments": arguments })).await;
    let newer = TestApp::CATALOG.replace("minTotal", "atLeast");
    app.write_catalog(&newer.replace("status.changed", "status.set"));
    let new = app.serve().await;

    old.publish(json!({ "name": "status.set", "data": {} }))
        .await;
    let gone = json!({ "name": "status.changed", "data": {} });
    old.send("/v1/events", gone).await.problem(422);
    stream.closed().await;
    let refresh = alice
        .try_subscribe("order.created", arguments, &receiver)
        .await;
    assert_eq!(refresh.error(-32603)["retryable"], true);
    new.publish(order("small", 1, "USD")).await;
    new.publish(order("big", 50, "USD")).await;

    // A rolling rollback ends with a reload.
    app.write_catalog(TestApp::CATALOG);
    assert_eq!(reload(&new).await["subscriptions_ended"], 0);
    until_it_has(&receiver, "big").await;
    assert_eq!(receiver.orders(), ["big"]);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn reloading_each_replica_in_turn_makes_one_revision() {
    let app = app_on(&fresh_url()).await;
    let ((first, second), receiver) = (pair(&app).await, Receiver::start().await);
    first.draft("alice").follow_orders(&receiver).await;
    app.write_catalog(&TestApp::CATALOG.replace("note = ", "remark = "));
    assert_eq!(reload(&first).await["subscriptions_ended"], 1);

    second.draft("alice").follow_orders(&receiver).await;
    let again = reload(&second).await;
    assert_eq!(
        (&again["revision"], &again["changes"]),
        (&json!(2), &json!([]))
    );
    second.publish(order("o1", 1, "USD")).await;
    until_it_has(&receiver, "o1").await;
}

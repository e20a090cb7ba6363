//! Lapses, tombstones and the sweeper.

use reqwest::Method;

use crate::harness::*;

#[tokio::test]
async fn the_schedule_sweeps_a_lapsed_destination() {
    let app = TestApp::builder()
        .set("subscriptions.sweep", "* * * * * *")
        .start()
        .await;
    let (lapsing, lasting) = (Receiver::start().await, Receiver::start().await);
    app.draft("alice").follow_orders(&lapsing).await;
    let kept = app
        .draft("alice")
        .follow_orders_with(&lasting, json!({ "ttlMs": null }))
        .await
        .result();
    app.advance(2 * HOUR);

    eventually("the sweep", async || {
        app.outpost.destinations(&app.tenant("alice")).await.len() == 1
    })
    .await;
    assert_eq!(
        app.outpost.destination(&app.tenant("alice")).await["id"],
        kept["id"]
    );
}

#[tokio::test]
async fn nothing_is_sent_after_the_grant_even_before_a_sweep() {
    let app = TestApp::start().await;
    let (shared, direct, sibling) = (
        Receiver::start().await,
        Receiver::start().await,
        Receiver::start().await,
    );
    app.draft("alice").follow_orders(&shared).await;
    app.agent("alice").follow_orders(&direct).await;
    app.draft("alice")
        .follow_orders_with(&sibling, json!({ "ttlMs": null }))
        .await
        .result();
    app.advance(HOUR);
    app.publish(order("o1", 1, "USD")).await;
    app.settle().await;

    assert_eq!(
        [shared, direct, sibling].map(|receiver| receiver.deliveries().len()),
        [0, 0, 1]
    );
}

#[tokio::test]
async fn a_new_life_keeps_the_id_and_inherits_nothing_from_the_old() {
    let app = TestApp::with_mock().await;
    let receiver = Receiver::start().await;
    let id = app.draft("alice").follow_orders(&receiver).await;
    app.fault(Faults {
        hold_deliveries: true,
        ..Faults::default()
    });
    app.publish(order("queued for the old life", 1, "USD"))
        .await;
    app.relayed().await;
    app.advance(HOUR);

    assert_eq!(app.draft("alice").follow_orders(&receiver).await, id);
    app.publish(order("new", 1, "USD")).await;
    app.relayed().await;
    app.sweep().await;
    app.heal();
    app.settle().await;
    assert_eq!(receiver.orders(), ["new"]);
    assert_eq!(receiver.deliveries()[0].header("x-mcp-subscription-id"), id);
    assert_ne!(
        app.outpost.destination(&app.tenant("alice")).await["id"],
        id
    );
}

#[tokio::test]
async fn a_lapse_and_an_immediate_resubscribe_give_each_event_once() {
    let app = TestApp::start().await;
    for agent in [app.draft("alice"), app.agent("bob")] {
        let receiver = Receiver::start().await;
        agent.follow_orders(&receiver).await;
        let ids = ["a", "b"].map(|id| format!("{id} {}", receiver.url));
        app.publish(order(&ids[0], 1, "USD")).await;
        app.settle().await;
        app.advance(HOUR);
        agent.follow_orders(&receiver).await;
        app.publish(order(&ids[1], 1, "USD")).await;
        app.settle().await;
        assert_eq!(receiver.orders(), ids);
        agent
            .unsubscribe("order.created", json!({}), &receiver)
            .await
            .result();
    }
}

#[tokio::test]
async fn a_sweep_that_meets_an_outage_is_finished_by_the_next() {
    let mut app = TestApp::with_mock().await;
    app.draft("alice")
        .follow_orders(&Receiver::start().await)
        .await;
    app.advance(HOUR);
    app.fault(Fault::Outage);
    app.running().sweeper.pass().await.unwrap_err();
    app.stop().await;

    app.heal();
    assert_eq!(
        app.outpost.destinations(&app.tenant("alice")).await.len(),
        1
    );
    app.start_again().await;
    assert!(
        app.outpost
            .destinations(&app.tenant("alice"))
            .await
            .is_empty()
    );
}

#[tokio::test]
async fn a_tombstone_deletes_a_revived_destination_and_then_frees_the_id() {
    let app = TestApp::start().await;
    let (receiver, tenant) = (Receiver::start().await, app.tenant("alice"));
    let id = app.draft("alice").follow_orders(&receiver).await;
    let held = app.outpost.destination(&tenant).await;
    app.draft("alice")
        .unsubscribe("order.created", json!({}), &receiver)
        .await
        .result();
    let revived = json!({ "id": id, "type": "webhook", "topics": held["topics"], "config": held["config"], "credentials": held["credentials"] });
    app.outpost
        .call(
            Method::POST,
            &format!("/tenants/{tenant}/destinations"),
            Some(revived),
        )
        .await
        .expect(201);

    app.advance(15 * MINUTE);
    app.sweep().await;
    assert!(app.outpost.destinations(&tenant).await.is_empty());
    app.draft("alice").follow_orders(&receiver).await;
    assert_eq!(app.outpost.destination(&tenant).await["id"], id);
}

#[tokio::test]
async fn a_tenant_that_a_lost_store_left_full_heals_but_keeps_what_is_not_ours() {
    let mut app = TestApp::builder()
        .mock_with(|outpost| outpost.max_destinations = 2)
        .start()
        .await;
    let (forgotten, newcomer, tenant) = (
        Receiver::start().await,
        Receiver::start().await,
        app.tenant("alice"),
    );
    app.draft("alice").follow_orders(&forgotten).await;
    let foreign = json!({ "id": "by_hand", "type": "webhook", "topics": ["other"], "config": { "url": forgotten.url }, "credentials": { "secret": new_secret() } });
    app.outpost
        .call(
            Method::POST,
            &format!("/tenants/{tenant}/destinations"),
            Some(foreign),
        )
        .await
        .expect(201);
    app.lose_store().await;
    app.draft("alice")
        .try_subscribe("order.created", json!({}), &newcomer)
        .await
        .error(-32013);

    app.advance(HOUR);
    app.draft("alice").follow_orders(&newcomer).await;
    assert_eq!(app.outpost.destinations(&tenant).await[0]["id"], "by_hand");
}

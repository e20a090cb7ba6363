//! Webhook replay, and the watermark that makes it safe.

use crate::harness::*;
use mcp_outpost::protocol::Position;

/// Past the default `retries.window`.
const WINDOW: std::time::Duration = std::time::Duration::from_mins(16);

async fn subscribe(app: &TestApp, receiver: &Receiver, cursor: &Value) -> Value {
    let alice = app.agent("alice");
    let reply = alice.follow_orders_with(receiver, json!({ "cursor": cursor }));
    reply.await.result()
}

#[tokio::test]
async fn the_watermark_passes_an_event_once_its_callback_has_accepted_it() {
    let app = TestApp::with_mock().await;
    let receiver = Receiver::start().await;
    app.publish(order("earlier", 1, "USD")).await;
    let start = subscribe(&app, &receiver, &Value::Null).await["cursor"].take();
    assert_eq!(start, app.newest_cursor().await);
    app.fault(Faults {
        hold_deliveries: true,
        ..Faults::default()
    });
    app.publish(order("o1", 1, "USD")).await;
    let after_o1 = app.newest_cursor().await;
    app.relayed().await;
    app.advance(2 * WINDOW);
    app.looked_up().await;
    assert_eq!(subscribe(&app, &receiver, &start).await["cursor"], start);

    app.heal();
    eventually("the cursor to move", async || {
        app.looked_up().await;
        subscribe(&app, &receiver, &start).await["cursor"] == after_o1
    })
    .await;
    app.publish(order("o2", 1, "USD")).await;
    let deliveries = receiver.wait_for(2).await;
    assert_eq!(deliveries[0].body["cursor"], start);
    assert_eq!(deliveries[1].body["cursor"], after_o1);
}

#[tokio::test]
async fn the_watermark_advances_when_nothing_matches() {
    let app = TestApp::start().await;
    let receiver = Receiver::start().await;
    let start = subscribe(&app, &receiver, &Value::Null).await["cursor"].take();
    app.publish(json!({ "name": "status.changed", "data": {} }))
        .await;
    app.relayed().await;
    app.advance(WINDOW);
    let refreshed = subscribe(&app, &receiver, &start).await;
    assert_eq!(refreshed["cursor"], app.newest_cursor().await);
}

#[tokio::test]
async fn the_watermark_stays_before_an_event_that_outpost_has_not_taken() {
    let app = TestApp::with_mock().await;
    let receiver = Receiver::start().await;
    let start = subscribe(&app, &receiver, &Value::Null).await["cursor"].take();
    // One makes the relay wait, and the other makes it park the event and go on.
    for status in [503, 422] {
        app.fault(Rule::new(Fault::Status(status)).on("POST", "/publish"));
        app.publish(order(&status.to_string(), 1, "USD")).await;
        if status == 422 {
            app.relayed().await;
        }
        app.advance(WINDOW);
        assert_eq!(subscribe(&app, &receiver, &start).await["cursor"], start);
    }
}

#[tokio::test]
async fn a_refresh_of_a_healthy_subscription_replays_nothing() {
    let mut app = TestApp::start().await;
    let receiver = Receiver::start().await;
    let before_its_start = app.newest_cursor().await;
    app.publish(order("earlier", 1, "USD")).await;
    let start = subscribe(&app, &receiver, &Value::Null).await["cursor"].take();
    app.publish(order("o1", 1, "USD")).await;
    app.settle().await;
    app.restart().await;
    for cursor in [&start, &before_its_start] {
        assert_eq!(subscribe(&app, &receiver, cursor).await["truncated"], false);
    }
    receiver.rotate();
    subscribe(&app, &receiver, &start).await;
    app.settle().await;
    assert_eq!(receiver.orders(), ["o1"]);
}

#[tokio::test]
async fn a_resubscribe_after_a_lapse_delivers_what_was_missed() {
    for is_swept in [false, true] {
        let app = TestApp::start().await;
        let receiver = Receiver::start().await;
        let first = subscribe(&app, &receiver, &Value::Null).await;
        app.publish_numbered(0..1).await;
        app.settle().await;
        app.advance(WINDOW);
        let cursor = subscribe(&app, &receiver, &first["cursor"]).await["cursor"].take();
        app.advance(2 * HOUR);
        if is_swept {
            app.sweep().await;
        }
        app.publish_numbered(1..3).await;
        app.settle().await;
        assert_eq!(receiver.orders(), numbered(0..1));

        let second = subscribe(&app, &receiver, &cursor).await;
        assert_eq!(
            (&second["id"], &second["cursor"], &second["truncated"]),
            (&first["id"], &cursor, &json!(false))
        );
        app.publish_numbered(3..4).await;
        app.settle().await;
        assert_eq!(receiver.orders(), numbered(0..4));
    }
}

#[tokio::test]
async fn a_refresh_replays_what_a_disabled_or_lost_destination_dropped() {
    for is_lost in [false, true] {
        let app = TestApp::start().await;
        let (receiver, tenant) = (Receiver::start().await, app.tenant("alice"));
        let first = subscribe(&app, &receiver, &Value::Null).await;
        app.publish(order("delivered", 1, "USD")).await;
        app.settle_for_now().await;
        app.advance(WINDOW);
        let cursor = subscribe(&app, &receiver, &first["cursor"]).await["cursor"].take();

        receiver.answer_always(500);
        app.publish(order("dropped", 1, "USD")).await;
        let failed = receiver.wait_for(2).await.remove(1);
        let id = first["id"].as_str().unwrap();
        match is_lost {
            true => app.outpost.delete(&tenant, id).await,
            false => app.outpost.disable(&tenant, id).await,
        }
        app.publish(order("parked", 1, "USD")).await;
        app.settle_for_now().await;
        app.advance(WINDOW);

        receiver.answer_always(200);
        let refreshed = subscribe(&app, &receiver, &cursor).await;
        assert_eq!(
            (&refreshed["cursor"], &refreshed["truncated"]),
            (&cursor, &json!(false))
        );
        app.settle_for_now().await;
        let mut replayed = receiver.deliveries().split_off(1);
        replayed.retain(|one| one.header("webhook-id") != failed.header("webhook-id"));
        let mut ids = event_ids(&replayed.into_iter().map(|one| one.body).collect());
        ids.sort();
        assert_eq!(ids, ["dropped", "parked"]);
    }
}

#[tokio::test]
async fn a_replay_covers_what_was_dropped_while_the_relay_stood_at_an_earlier_event() {
    let app = TestApp::with_mock().await;
    let (receiver, other) = (Receiver::start().await, Receiver::start().await);
    let first = subscribe(&app, &receiver, &Value::Null).await;
    app.agent("bob")
        .subscribe("status.changed", json!({}), &other)
        .await;
    let stuck = Rule::new(Fault::Slow { millis: 60_000 }).on("POST", "/publish");
    app.fault(stuck.times(1));
    app.publish(json!({ "name": "status.changed", "data": {} }))
        .await;
    eventually("the publish that sticks", async || {
        app.mock().publish_count() == 1
    })
    .await;
    receiver.answer_always(500);
    app.publish(order("dropped", 1, "USD")).await;
    let attempts = receiver.wait_for(4).await.len();
    let id = first["id"].as_str().unwrap();
    app.outpost.delete(&app.tenant("alice"), id).await;

    receiver.answer_always(200);
    subscribe(&app, &receiver, &first["cursor"]).await;
    let replayed = receiver.wait_for(attempts + 1).await.remove(attempts);
    assert_eq!(replayed.body["eventId"], "dropped");
}

#[tokio::test]
async fn a_long_replay_delays_no_other_subscription_and_outlasts_a_restart() {
    let mut app = TestApp::builder()
        .mock()
        .set("outpost.concurrency", 1)
        .start()
        .await;
    let (receiver, sibling) = (Receiver::start().await, Receiver::start().await);
    let cursor = app.newest_cursor().await;
    app.publish_numbered(0..300).await;
    app.agent("alice").follow_orders(&sibling).await;
    // At this pace the replay would outlast the test's patience.
    app.fault(Rule::new(Fault::Slow { millis: 250 }).on("POST", "/publish"));
    subscribe(&app, &receiver, &cursor).await;
    receiver.wait_for(1).await;
    app.publish_numbered(300..301).await;
    sibling.wait_for(1).await;
    app.relayed().await;
    app.advance(WINDOW);
    let midway = subscribe(&app, &receiver, &cursor).await["cursor"].take();
    let rest = app
        .agent("alice")
        .poll(json!({ "cursor": midway, "maxEvents": 1000 }))
        .await
        .result();
    app.outpost.drained().await;
    assert!(receiver.orders().len() < 300);
    assert!(event_ids(&rest["events"]).len() + receiver.orders().len() >= 301);

    app.stop().await;
    app.heal();
    app.start_again().await;
    app.settle().await;
    assert_eq!(receiver.orders(), numbered(0..301));
    app.advance(WINDOW);
    let refreshed = subscribe(&app, &receiver, &cursor).await;
    assert_eq!(refreshed["cursor"], app.newest_cursor().await);
}

#[tokio::test]
async fn a_replay_that_retention_overtook_sends_a_gap_and_then_what_is_left() {
    let app = TestApp::start().await;
    app.publish(order("trimmed", 1, "USD")).await;
    let floor = app.newest_cursor().await;
    app.outlive_retention().await;
    app.publish(order("kept", 1, "USD")).await;
    let receiver = Receiver::start().await;
    let id = app.agent("alice").follow_orders(&receiver).await;

    // The row that a subscribe leaves when a sweep comes between reading its cursor and confirming it.
    let store = &app.running().services.store;
    let row = app.lives_of(&id).await.remove(0);
    let replay = |row: &mut mcp_outpost::store::Subscription| {
        row.floor_position = Position::START;
        row.ask_for_replay(Position::START, Position(2));
    };
    store.subscriptions.update(row.life, replay).await.unwrap();

    let deliveries = receiver.wait_for(2).await;
    let gap = deliveries
        .iter()
        .find(|one| one.body["type"] == "gap")
        .unwrap();
    assert!([floor, app.newest_cursor().await].contains(&gap.body["cursor"]));
    assert!(gap.header("webhook-id").starts_with("msg_gap_"));
    assert_eq!(gap.header("x-mcp-subscription-id"), id);
    assert_eq!(receiver.orders(), ["kept"]);
}

#[tokio::test]
async fn a_draft_subscription_has_no_cursor_and_ignores_one() {
    let app = TestApp::start().await;
    let receiver = Receiver::start().await;
    let params = json!({ "cursor": app.newest_cursor().await });
    app.publish(order("earlier", 1, "USD")).await;
    let subscribed = app
        .draft("alice")
        .follow_orders_with(&receiver, params)
        .await
        .result();
    assert_eq!(
        (&subscribed["cursor"], &subscribed["truncated"]),
        (&Value::Null, &json!(false))
    );
    app.settle().await;
    assert!(receiver.orders().is_empty());
}

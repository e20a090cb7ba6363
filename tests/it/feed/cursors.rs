//! What a cursor and `maxAgeMs` mean. Each case is put to a poll, a stream and a new webhook.

use crate::harness::*;
use mcp_outpost::protocol::Position;

/// Asserts that every mode resumes with these events, and says so much of a gap.
async fn assert_resumes(app: &TestApp, params: Value, ids: &[&str], truncated: bool) {
    let alice = app.agent("alice");
    let page = alice.poll(params.clone()).await.result();
    assert_eq!(event_ids(&page["events"]), ids, "{params}");
    assert_eq!(page["truncated"], truncated, "{params}");

    let mut quick = params.clone();
    quick["heartbeatMs"] = 250.into();
    let (mut stream, active) = alice.stream(quick).await;
    assert_eq!(active["truncated"], truncated, "{params}");
    assert_eq!(event_ids(&stream.events(ids.len()).await), ids, "{params}");
    assert_eq!(stream.heartbeat().await["cursor"], page["cursor"]);

    let receiver = Receiver::start().await;
    let subscribed = alice
        .follow_orders_with(&receiver, params.clone())
        .await
        .result();
    assert_eq!(subscribed["truncated"], truncated, "{params}");
    assert_eq!(subscribed["cursor"], active["cursor"], "{params}");
    app.settle().await;
    assert_eq!(receiver.orders(), ids, "{params}");
    alice
        .unsubscribe("order.created", json!({}), &receiver)
        .await
        .result();

    // The fresh cursor is one that can be served.
    let again = alice
        .poll(json!({ "cursor": active["cursor"] }))
        .await
        .result();
    assert_eq!(
        (&again["events"], &again["truncated"]),
        (&page["events"], &json!(false))
    );
}

#[tokio::test]
async fn a_null_or_absent_cursor_means_now_whatever_max_age_says() {
    let app = TestApp::start().await;
    app.publish(order("o1", 1, "USD")).await;
    assert_resumes(&app, json!({ "maxAgeMs": 3_600_000 }), &[], false).await;
    assert_resumes(&app, json!({ "cursor": null }), &[], false).await;
}

#[tokio::test]
async fn a_cursor_survives_a_restart() {
    let mut app = TestApp::start().await;
    app.publish(order("o1", 1, "USD")).await;
    let cursor = app.newest_cursor().await;
    app.publish(order("o2", 1, "USD")).await;
    app.restart().await;
    assert_resumes(&app, json!({ "cursor": cursor }), &["o2"], false).await;
}

#[tokio::test]
async fn max_age_bounds_a_replay_and_says_when_it_skipped() {
    let app = TestApp::start().await;
    let cursor = app.newest_cursor().await;
    for id in ["o1", "o2", "o3"] {
        app.publish(order(id, 1, "USD")).await;
        app.advance(HOUR);
    }
    let all = &["o1", "o2", "o3"][..];
    for (max_age, ids) in [
        (json!(9_000_000), &all[1..]),
        (json!(5_400_000.5), &all[2..]),
        (json!(0), &[]),
        (json!(-1), &[]),
        (json!(i64::MAX), all),
        (json!(1e300), all),
        (json!(null), all),
    ] {
        let params = json!({ "cursor": cursor, "maxAgeMs": max_age });
        assert_resumes(&app, params, ids, ids != all).await;
    }
    let caught_up = json!({ "cursor": app.newest_cursor().await, "maxAgeMs": 0 });
    assert_resumes(&app, caught_up, &[], false).await;
}

#[tokio::test]
async fn a_cursor_older_than_retention_is_truncated_and_gets_what_is_left() {
    let app = TestApp::start().await;
    let too_old = app.newest_cursor().await;
    app.publish(order("trimmed", 1, "USD")).await;
    let missed_nothing = app.newest_cursor().await;
    assert_eq!(app.outlive_retention().await, 1);
    app.publish(order("kept", 1, "USD")).await;
    assert_resumes(&app, json!({ "cursor": too_old }), &["kept"], true).await;
    assert_resumes(&app, json!({ "cursor": missed_nothing }), &["kept"], false).await;
}

#[tokio::test]
async fn a_cursor_from_another_store_is_truncated_and_resumes_by_its_time() {
    let (app, other) = (TestApp::start().await, TestApp::start().await);
    app.publish(order("earlier", 1, "USD")).await;
    other.advance(HOUR);
    other.publish_numbered(0..2).await;
    let at_a_position_that_exists = other.newest_cursor().await;
    other.publish_numbered(2..9).await;
    let past_the_end = other.newest_cursor().await;
    app.advance(2 * HOUR);
    app.publish(order("later", 1, "USD")).await;
    for cursor in [at_a_position_that_exists, past_the_end] {
        assert_resumes(&app, json!({ "cursor": cursor }), &["later"], true).await;
    }
}

#[tokio::test]
async fn a_cursor_with_extreme_fields_is_only_truncated() {
    use mcp_outpost::{clock::Timestamp, protocol::Cursor};
    let app = TestApp::start().await;
    app.publish_all([order("o1", 1, "USD"), order("o2", 1, "USD")])
        .await;
    for (position, time, ids) in [
        (i64::MAX, i64::MIN, &["o1", "o2"][..]),
        (i64::MIN, i64::MAX, &[]),
    ] {
        let cursor = Cursor {
            position: Position(position),
            tag: 0,
            accepted_at: Timestamp(time),
        };
        assert_resumes(&app, json!({ "cursor": cursor }), ids, true).await;
    }
}

#[tokio::test]
async fn a_malformed_cursor_is_invalid_params_in_every_mode() {
    let app = TestApp::start().await;
    let (alice, receiver) = (app.agent("alice"), Receiver::start().await);
    let good = app.newest_cursor().await.as_str().unwrap().to_owned();
    for cursor in [
        json!("42"),
        json!(42),
        json!("c1_é"),
        json!(good[..31]),
        json!(good + "AAAA"),
    ] {
        let params = json!({ "name": "order.created", "cursor": cursor });
        for reply in [
            alice.call("events/poll", params.clone()).await,
            alice.call("events/stream", params.clone()).await,
            alice.follow_orders_with(&receiver, params).await,
        ] {
            assert_eq!(reply.error(-32602)["field"], "cursor");
        }
    }
    assert!(receiver.challenges().is_empty());
}

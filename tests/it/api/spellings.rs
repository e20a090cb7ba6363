//! Ids, times, params and text as standard libraries and models write them.

use crate::harness::*;

#[tokio::test]
async fn a_whole_number_is_the_id_of_its_digits() {
    let app = TestApp::start().await;
    let event = |id| format!(r#"{{"name":"status.changed","id":{id},"data":{{}}}}"#);
    let huge = "340282366920938463463374607431768211457";
    for (id, digits, duplicate) in [
        ("1001", "1001", false),
        (r#""1001""#, "1001", true),
        ("1001.0", "1001", true),
        ("-7", "-7", false),
        (huge, huge, false),
    ] {
        let accepted = app.post("/v1/events", event(id)).await.expect(202);
        assert_eq!(accepted, json!({ "id": digits, "duplicate": duplicate }));
    }
    for id in ["1.5", "1e21", "1.0e3", "true", "[1]"] {
        let problem = app.post("/v1/events", event(id)).await.problem(422);
        assert_eq!(problem["pointer"], "/id", "{id}");
    }
}

#[tokio::test]
async fn a_whole_number_is_one_principal_in_a_publish_a_hook_and_a_revocation() {
    let hook = Hook::start().await;
    hook.answer(200, json!({ "principal": 42 }));
    let builder = TestApp::builder().set("auth.authenticate_url", &hook.url);
    let app = builder.mock().start().await;
    let agent = Agent::new(app.mcp_url()).by_the_book().token("key");
    let (mut stream, _) = agent.stream(json!({ "name": "mention.created" })).await;
    for (id, principals) in [("a", json!([43])), ("b", json!([7, 42])), ("c", json!(42))] {
        app.publish(
            json!({ "name": "mention.created", "id": id, "principals": principals, "data": {} }),
        )
        .await;
    }
    assert_eq!(event_ids(&stream.events(2).await), ["b", "c"]);
    let revoked = app.post("/v1/revocations", json!({ "principal": 42 }));
    revoked.await.expect(200);
    assert_eq!(stream.terminated().await["code"], -32024);
}

#[tokio::test]
async fn a_time_with_a_zone_is_taken_however_a_library_writes_it() {
    let app = TestApp::start().await;
    let alice = app.agent("alice");
    let event = |time: &&str| json!({ "name": "status.changed", "timestamp": time, "data": {} });
    let spellings = [
        "2026-03-01T10:15Z",
        "2026-03-01T11:15+01:00",
        "2026-03-01T11:15+01:00[Europe/Paris]",
        "2026-03-01T10:15:00Z[UTC]",
        "2026-03-01 10:15:00+00",
        "2026-03-01 10:15:00 UTC",
        "2026-03-01 05:15:00 -0500",
        "2026-03-01T10:15:00,000000000+00:00",
        "2026-03-01T10:15:00.0000000Z",
        "20260301T101500Z",
        "Sun, 01 Mar 2026 10:15:00 GMT",
        "Sun, 1 Mar 2026 11:15:00 +0100",
    ];
    let cursor = alice.cursor_now().await;
    app.publish_all(spellings.iter().map(event)).await;
    let events = read_since(&alice, "status.changed", &cursor).await;
    for (index, spelling) in spellings.iter().enumerate() {
        assert_eq!(
            events[index]["timestamp"], "2026-03-01T10:15:00Z",
            "{spelling}"
        );
    }
    for time in [
        "2026-03-01T10:15",
        "2026-03-01",
        "2026-02-30T10:15Z",
        "-000001-01-01T00:00Z",
    ] {
        let problem = app.post("/v1/events", event(&time)).await.problem(422);
        assert_eq!(problem["pointer"], "/timestamp", "{time}");
    }
}

#[tokio::test]
async fn a_count_may_have_a_point_or_quotes_and_an_empty_param_is_absent() {
    let app = TestApp::start().await;
    let alice = app.agent("alice");
    let cursor = alice.cursor_now().await;
    app.publish_all(["a", "b", "c"].map(|id| order(id, 1, "USD")))
        .await;
    for (max_events, count) in [
        (json!(2.0), 2),
        (json!("2"), 2),
        (json!(""), 3),
        (json!(1e30), 3),
    ] {
        let params =
            json!({ "cursor": cursor, "maxEvents": max_events, "maxAgeMs": "", "arguments": "" });
        let events = alice.poll(params).await.result()["events"].take();
        assert_eq!(event_ids(&events).len(), count, "{max_events}");
    }
    for max_events in [json!(2.5), json!(-1), json!(0.0), json!("many")] {
        let refused = alice.poll(json!({ "maxEvents": max_events })).await;
        assert!(refused.text.contains("maxEvents"), "{}", refused.text);
        refused.error(-32602);
    }

    let empty = json!({ "cursor": "", "arguments": "", "heartbeatMs": "", "ttlMs": "" });
    let polled = alice.poll(empty.clone()).await.result();
    assert_eq!(polled["cursor"], alice.cursor_now().await);
    assert_eq!(alice.stream(empty.clone()).await.1["heartbeatMs"], 30_000);
    let receiver = Receiver::start().await;
    let subscribed = alice.follow_orders_with(&receiver, empty).await.result();
    let ends = mcp_outpost::clock::Timestamp::parse(subscribed["refreshBefore"].as_str().unwrap());
    assert!(ends.unwrap().since(app.clock.now()) <= HOUR);
    assert_eq!(subscribed["id"], alice.follow_orders(&receiver).await);
}

#[tokio::test]
async fn a_stream_escapes_what_readers_take_for_a_line_end() {
    let app = TestApp::start().await;
    let (mut stream, _) = app
        .agent("alice")
        .stream(json!({ "name": "status.changed" }))
        .await;
    let (id, data) = (
        "a\u{2028}",
        json!({ "k\u{2029}": "é\u{85}…\\\u{2028}\u{2028}\u{a0}" }),
    );
    app.publish(json!({ "name": "status.changed", "id": id, "data": data }))
        .await;
    let frame = stream.next_text().await.unwrap();
    assert!(
        !frame.contains(['\u{85}', '\u{2028}', '\u{2029}']),
        "{frame}"
    );
    let params = frame.parse::<Value>().unwrap()["params"].take();
    assert_eq!((&params["eventId"], &params["data"]), (&json!(id), &data));
}

//! The `get_events` tool.

use crate::harness::*;

fn sized(number: usize, bytes: usize) -> Value {
    let mut event = order(&number.to_string(), 1, "USD");
    event["data"]["note"] = "x".repeat(bytes).into();
    event
}

fn ids(numbers: std::ops::Range<usize>) -> Vec<String> {
    numbers.map(|number| number.to_string()).collect()
}

fn note(result: &Value) -> &str {
    result["note"].as_str().unwrap_or_default()
}

async fn until_waiting(app: &TestApp) {
    eventually("the call to wait", async || {
        app.metric("streams").await == 1.0
    })
    .await;
}

#[tokio::test]
async fn the_tool_is_read_only_and_describes_only_what_the_caller_may_read() {
    let app = TestApp::start().await;
    for (name, sees_invoices) in [("alice", true), ("carol", false)] {
        let listed = app.draft(name).call("tools/list", json!({})).await.result();
        let [tool, _] = &listed["tools"].as_array().unwrap()[..] else {
            panic!("{listed}");
        };
        assert_eq!(tool["name"], "get_events");
        assert_eq!(tool["annotations"]["readOnlyHint"], true);
        assert!(tool["description"].as_str().unwrap().contains("minTotal"));
        assert_eq!(tool.to_string().contains("invoice.paid"), sees_invoices);
    }
}

#[tokio::test]
async fn without_a_cursor_the_tool_gives_the_newest_and_with_one_what_followed() {
    let app = TestApp::start().await;
    app.publish_numbered(0..30).await;
    app.publish(order("unwanted", 1, "EUR")).await;
    let agent = app.draft("alice").era(Era::Legacy);
    let newest = agent
        .get_events(json!({ "arguments": { "currency": "USD" } }))
        .await;
    assert_eq!(event_ids(&newest["events"]), numbered(10..30));
    assert_eq!(
        (&newest["hasMore"], &newest["truncated"]),
        (&json!(false), &json!(false))
    );

    app.publish_numbered(30..33).await;
    let next = agent
        .get_events(json!({ "cursor": newest["cursor"], "maxEvents": 2 }))
        .await;
    assert_eq!(event_ids(&next["events"]), numbered(30..32));
    assert_eq!(next["hasMore"], true);
}

#[tokio::test]
async fn a_search_that_stops_early_says_so_and_goes_on_in_either_direction() {
    let app = TestApp::with_mock().await;
    let (alice, start) = (app.draft("alice"), app.newest_cursor().await);
    let others = async |first: usize| {
        for first in [first, first + 35] {
            app.publish_all((first..first + 35).map(|n| sized(n, 250_000)))
                .await;
        }
    };
    others(0).await;
    app.publish(order("rare", 1, "EUR")).await;
    others(70).await;
    for (way, from) in [("before", Value::Null), ("cursor", start)] {
        let call = |from: &Value| json!({ "arguments": { "currency": "EUR" }, way: from, "waitSeconds": 50 });
        let first = alice.get_events(call(&from)).await;
        assert_eq!(
            [&first["events"], &first["stoppedEarly"]],
            [&json!([]), &json!(true)]
        );
        assert!(
            note(&first).contains("stopped early") && note(&first).contains(way),
            "{first}"
        );
        let second = alice.get_events(call(&first[way])).await;
        assert_eq!(event_ids(&second["events"]), ["rare"]);
    }
}

#[tokio::test]
async fn by_default_a_result_is_about_32_kib_but_never_empty_and_says_that_there_is_more() {
    let app = TestApp::start().await;
    let (alice, start) = (app.draft("alice"), app.newest_cursor().await);
    app.publish(sized(0, 100_000)).await;
    app.publish_all((1..6).map(|n| sized(n, 10_000))).await;
    let newest = alice.get_events(json!({})).await;
    assert_eq!(event_ids(&newest["events"]), ids(3..6));
    assert!(note(&newest).contains("more events, older"), "{newest}");
    let oldest = alice.get_events(json!({ "cursor": start })).await;
    assert_eq!(event_ids(&oldest["events"]), ["0"]);
    assert_eq!(oldest["hasMore"], true);
    assert!(note(&oldest).contains("more events after"));
    let two = alice.get_events(json!({ "maxEvents": 2.0 })).await;
    assert_eq!(event_ids(&two["events"]), ids(4..6));
}

#[tokio::test]
async fn paging_backwards_keeps_the_first_pages_cursor() {
    let app = TestApp::start().await;
    let alice = app.draft("alice");
    app.publish_numbered(0..30).await;
    let first = alice
        .get_events(json!({ "cursor": "", "since": "", "before": "" }))
        .await;
    app.publish_numbered(30..32).await;
    let last = alice.get_events(json!({ "before": first["before"] })).await;
    assert_eq!(event_ids(&last["events"]), numbered(0..10));
    assert_eq!((last.get("before"), last.get("note")), (None, None));
    let next = alice.get_events(json!({ "cursor": last["cursor"] })).await;
    assert_eq!(event_ids(&next["events"]), numbered(30..32));
}

#[tokio::test]
async fn since_goes_by_the_time_of_acceptance_and_says_when_that_is_no_longer_kept() {
    let app = TestApp::start().await;
    let (alice, long_ago) = (app.draft("alice"), "2001-01-01 00:00:00+01:00");
    app.publish_numbered(0..3).await;
    app.relayed().await;
    app.advance(24 * 8 * HOUR);
    let since = app.clock.now().to_string();
    app.publish_numbered(3..6).await;
    let first = alice
        .get_events(json!({ "since": since, "maxEvents": 2 }))
        .await;
    assert_eq!(event_ids(&first["events"]), numbered(3..5));
    let rest = alice
        .get_events(json!({ "since": since, "cursor": first["cursor"] }))
        .await;
    assert_eq!(event_ids(&rest["events"]), numbered(5..6));
    let newest = alice.get_events(json!({ "maxEvents": 1 })).await;
    let older = alice
        .get_events(json!({ "since": since, "before": newest["before"] }))
        .await;
    assert_eq!(
        (event_ids(&older["events"]), note(&older)),
        (numbered(3..5), "")
    );

    let all = alice.get_events(json!({ "since": long_ago })).await;
    assert_eq!(
        (event_ids(&all["events"]), note(&all)),
        (numbered(0..6), "")
    );
    app.sweep().await;
    let kept = alice.get_events(json!({ "since": long_ago })).await;
    assert_eq!(event_ids(&kept["events"]), numbered(3..6));
    assert!(kept["truncated"] == true && note(&kept).contains("no longer"));
}

#[tokio::test]
async fn what_a_revocation_hides_is_reached_neither_by_since_nor_by_before() {
    let app = TestApp::start().await;
    let alice = app.draft("alice");
    app.publish_numbered(0..3).await;
    let newest = alice.get_events(json!({ "maxEvents": 1 })).await;
    let revocation = json!({ "principal": app.principal("alice") });
    app.post("/v1/revocations", revocation).await.expect(200);
    for call in [
        json!({ "before": newest["before"] }),
        json!({ "since": "2001-01-01T00:00:00Z" }),
    ] {
        let page = alice.get_events(call).await;
        assert_eq!(
            [&page["events"], &page["truncated"]],
            [&json!([]), &json!(true)]
        );
    }
}

#[tokio::test]
async fn a_wait_ends_with_the_first_event_that_matches() {
    let app = TestApp::start().await;
    let alice = app.draft("alice");
    let waiting =
        alice.get_events(json!({ "arguments": { "currency": "EUR" }, "waitSeconds": 1e300 }));
    let publish = async {
        until_waiting(&app).await;
        app.publish(order("unwanted", 1, "USD")).await;
        app.publish(order("wanted", 1, "EUR")).await;
    };
    let (page, ()) = tokio::join!(waiting, publish);
    assert_eq!(event_ids(&page["events"]), ["wanted"]);
}

#[tokio::test]
async fn a_wait_ends_empty_when_its_time_is_up_or_the_server_stops() {
    let app = TestApp::start().await;
    let alice = app.draft("alice");
    for seconds in [0.05, -1.0] {
        let page = alice.get_events(json!({ "waitSeconds": seconds })).await;
        assert_eq!(
            (&page["events"], &page["cursor"]),
            (&json!([]), &app.newest_cursor().await)
        );
    }
    let mut app = app;
    let stop = async {
        until_waiting(&app).await;
        app.stop().await;
    };
    let (page, ()) = tokio::join!(alice.get_events(json!({ "waitSeconds": 50 })), stop);
    assert_eq!(page["events"], json!([]));
}

#[tokio::test]
async fn a_caller_that_hangs_up_stops_waiting() {
    let app = TestApp::start().await;
    let alice = app.draft("alice");
    tokio::select! {
        page = alice.get_events( json!({ "waitSeconds": 50 })) => panic!("{page}"),
        () = until_waiting(&app) => {}
    }
    let released = eventually("the wait to end", async || {
        app.metric("streams").await == 0.0
    });
    let before_its_time_is_up = std::time::Duration::from_secs(45);
    tokio::time::timeout(before_its_time_is_up, released)
        .await
        .unwrap();
}

#[tokio::test]
async fn a_mistake_in_a_call_is_a_result_that_names_it() {
    let app = TestApp::start().await;
    for (arguments, cause) in [
        (json!({ "cursor": "yesterday" }), "cursor"),
        (json!({ "before": "2026-01-01T00:00:00Z" }), "use `since`"),
        (json!({ "before": "a", "cursor": "b" }), "only one"),
        (json!({ "since": "2026-01-01T09:00:00" }), "its zone"),
        (json!({ "minTotal": 5 }), "minTotal"),
        (
            json!({ "arguments": { "minTotal": "5" } }),
            "arguments.minTotal",
        ),
    ] {
        let result = app.draft("alice").try_get_events(arguments).await;
        assert_eq!(result["isError"], true);
        assert!(
            result["content"][0]["text"]
                .as_str()
                .unwrap()
                .contains(cause),
            "{result}"
        );
    }
}

#[tokio::test]
async fn the_tool_declares_the_oauth_scopes() {
    let issuer = Issuer::start().await;
    let app = TestApp::builder()
        .trusting(&issuer)
        .set("auth.oauth.scopes", "['events:read']")
        .start()
        .await;
    let listed = app
        .draft("alice")
        .call("tools/list", json!({}))
        .await
        .result();
    let schemes = json!([{ "type": "oauth2", "scopes": ["events:read"] }]);
    assert_eq!(listed["tools"][0]["securitySchemes"], schemes);
    assert_eq!(listed["tools"][0]["_meta"]["securitySchemes"], schemes);
}

#[tokio::test]
async fn even_with_max_events_a_result_is_bounded_in_bytes() {
    let app = TestApp::start().await;
    app.publish_all((0..4).map(|n| sized(n, 19_000))).await;
    let newest = app
        .agent("alice")
        .get_events(json!({ "maxEvents": 1000 }))
        .await;
    assert_eq!(event_ids(&newest["events"]), ids(2..4));
    assert!(newest["before"].is_string());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn fifty_calls_at_once_over_large_events_stay_within_bounded_memory() {
    let app = TestApp::builder().mock().prepare().await;
    let served = app.serve().await;
    let events = Value::from_iter((0..20).map(|n| sized(n, 240 * 1024)));
    served.send("/v1/events/batch", events).await.expect(202);
    let alice = served.draft("alice");
    let calls = (0..50).map(|_| alice.try_get_events(json!({ "maxEvents": 1000 })));
    for result in futures_util::future::join_all(calls).await {
        assert_eq!(
            event_ids(&result["structuredContent"]["events"]),
            ids(19..20)
        );
    }
    println!("{} MiB at the peak", served.peak_memory() / MIB);
    assert!(served.peak_memory() < 256 * MIB);
}

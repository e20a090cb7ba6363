//! The `get_events` tool.

use crate::support::*;

async fn call(agent: &Agent, mut arguments: Value) -> Value {
    arguments["name"] = "order.created".into();
    let params = json!({ "name": "get_events", "arguments": arguments });
    agent.call("tools/call", params).await.result()
}

async fn get_events(agent: &Agent, arguments: Value) -> Value {
    let mut result = call(agent, arguments).await;
    assert_ne!(result["isError"], true, "{result}");
    let text: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
    assert_eq!(text, result["structuredContent"]);
    result["structuredContent"].take()
}

async fn until_waiting(app: &TestApp) {
    eventually("the call to wait", async || {
        app.metric("streams").await == 1.0
    })
    .await;
}

#[tokio::test]
async fn the_one_tool_is_read_only_and_describes_only_what_the_caller_may_read() {
    let app = TestApp::start().await;
    for (name, sees_invoices) in [("alice", true), ("carol", false)] {
        let listed = app.draft(name).call("tools/list", json!({})).await.result();
        let [tool] = &listed["tools"].as_array().unwrap()[..] else {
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
    let newest = get_events(&agent, json!({ "arguments": { "currency": "USD" } })).await;
    assert_eq!(event_ids(&newest["events"]), numbered(10..30));
    assert_eq!(
        (&newest["hasMore"], &newest["truncated"]),
        (&json!(false), &json!(false))
    );

    app.publish_numbered(30..33).await;
    let next = get_events(
        &agent,
        json!({ "cursor": newest["cursor"], "maxEvents": 2 }),
    )
    .await;
    assert_eq!(event_ids(&next["events"]), numbered(30..32));
    assert_eq!(next["hasMore"], true);
}

#[tokio::test]
async fn the_tool_looks_back_a_thousand_events_of_its_type() {
    let app = TestApp::start().await;
    app.publish_all([order("too far", 1, "EUR"), order("found", 1, "EUR")])
        .await;
    app.publish_numbered(0..999).await;
    let newest = get_events(
        &app.draft("alice"),
        json!({ "arguments": { "currency": "EUR" } }),
    )
    .await;
    assert_eq!(event_ids(&newest["events"]), ["found"]);
}

#[tokio::test]
async fn a_wait_ends_with_the_first_event_that_matches() {
    let app = TestApp::start().await;
    let alice = app.draft("alice");
    let waiting = get_events(
        &alice,
        json!({ "arguments": { "currency": "EUR" }, "waitSeconds": 1e300 }),
    );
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
        let page = get_events(&alice, json!({ "waitSeconds": seconds })).await;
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
    let (page, ()) = tokio::join!(get_events(&alice, json!({ "waitSeconds": 50 })), stop);
    assert_eq!(page["events"], json!([]));
}

#[tokio::test]
async fn a_caller_that_hangs_up_stops_waiting() {
    let app = TestApp::start().await;
    let alice = app.draft("alice");
    tokio::select! {
        page = get_events(&alice, json!({ "waitSeconds": 50 })) => panic!("{page}"),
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
        (json!({ "minTotal": 5 }), "minTotal"),
        (
            json!({ "arguments": { "minTotal": "5" } }),
            "arguments.minTotal",
        ),
    ] {
        let result = call(&app.draft("alice"), arguments).await;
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
async fn looking_back_is_bounded_in_bytes_too() {
    let app = TestApp::start().await;
    let large = |n: usize| {
        let mut event = order(&n.to_string(), 1, "USD");
        event["data"]["note"] = "x".repeat(250_000).into();
        event
    };
    app.publish_all((0..12).map(large)).await;
    let newest = get_events(&app.agent("alice"), json!({ "maxEvents": 1000 })).await;
    assert_eq!(
        event_ids(&newest["events"]),
        Vec::from_iter((3..12).map(|n| n.to_string()))
    );
}

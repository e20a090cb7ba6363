//! What `/metrics` says of requests, deliveries and the process.

use crate::harness::*;

/// Unlike `metric`, it fails where the series is absent.
async fn shown(app: &TestApp, series: &str) -> f64 {
    let text = app.get("/metrics").await.text;
    let value = text
        .lines()
        .find_map(|line| line.strip_prefix(&format!("{series} ")));
    value.expect(series).parse().unwrap()
}

#[tokio::test]
async fn each_counter_starts_at_zero_and_counts_its_own_outcome() {
    let hook = Hook::start().await;
    let builder = TestApp::builder()
        .mock()
        .set("auth.authorize_url", &hook.url);
    let (app, receiver) = (builder.start().await, Receiver::start().await);
    let expected = [
        (
            r#"mcp_requests_total{method="events/subscribe",outcome="ok"}"#,
            1.0,
        ),
        (
            r#"mcp_requests_total{method="events/poll",outcome="refused"}"#,
            1.0,
        ),
        (
            r#"mcp_requests_total{method="events/poll",outcome="unavailable"}"#,
            1.0,
        ),
        (
            r#"mcp_requests_total{method="other",outcome="refused"}"#,
            1.0,
        ),
        (r#"mcp_request_seconds_count{method="events/poll"}"#, 2.0),
        (r#"sign_ins_total{outcome="accepted"}"#, 4.0),
        (r#"sign_ins_total{outcome="refused"}"#, 1.0),
        (
            r#"hook_requests_total{hook="authorize",outcome="answered"}"#,
            1.0,
        ),
        (
            r#"hook_requests_total{hook="authorize",outcome="failed"}"#,
            1.0,
        ),
        (
            r#"hook_requests_total{hook="claims",outcome="failed"}"#,
            0.0,
        ),
        (r#"upstream_requests_total{outcome="failed"}"#, 0.0),
        (r#"deliveries_total{outcome="delivered"}"#, 1.0),
        (r#"deliveries_total{outcome="given_up"}"#, 0.0),
        (
            r#"events_refused_total{event="order.created",cause="invalid"}"#,
            1.0,
        ),
        (
            r#"events_refused_total{event="",cause="unknown_type"}"#,
            0.0,
        ),
        (r#"events_warned_total{event="order.created"}"#, 0.0),
    ]
    .map(|(series, count)| (format!("mcp_outpost_{series}"), count));
    for (series, _) in &expected {
        assert_eq!(shown(&app, series).await, 0.0, "{series}");
    }

    app.agent("alice").follow_orders(&receiver).await;
    hook.answer(500, json!({}));
    let bob = app.agent("bob");
    bob.poll(json!({})).await.error(-32603);
    bob.poll(json!({ "name": "no.such.type" })).await;
    bob.call("events/what a client made up", json!({})).await;
    app.agent("nobody").poll(json!({})).await;
    app.post("/v1/events", json!({ "name": "order.created", "data": {} }))
        .await
        .problem(422);
    app.publish(order("o1", 1, "USD")).await;
    for (series, count) in &expected {
        eventually(series, async || shown(&app, series).await == *count).await;
    }
    assert!(!app.get("/metrics").await.text.contains("made up"));
}

#[tokio::test]
async fn a_tool_that_fails_is_counted_so_though_its_answer_is_a_result() {
    let hook = Hook::start().await;
    let builder = TestApp::builder().mock();
    let app = builder.set("auth.authorize_url", &hook.url).start().await;
    let (alice, bob) = (app.agent("alice"), app.agent("bob"));
    alice.get_events(json!({ "name": "order.created" })).await;
    alice
        .try_get_events(json!({ "name": "no.such.type" }))
        .await;
    alice
        .call("tools/call", json!({ "name": "no_such_tool" }))
        .await;
    hook.answer(500, json!({}));
    let failed = bob.try_get_events(json!({ "name": "order.created" })).await;
    assert_eq!(failed["isError"], true);
    for (outcome, count) in [("ok", 1.0), ("refused", 2.0), ("unavailable", 1.0)] {
        let labels = format!(r#"method="tools/call",outcome="{outcome}""#);
        let series = format!("mcp_outpost_mcp_requests_total{{{labels}}}");
        assert_eq!(shown(&app, &series).await, count, "{outcome}");
    }
}

#[tokio::test]
async fn publishing_a_derived_type_counts_in_a_series_that_began_at_zero() {
    let catalog = r#"
        [[events]]
        name = "order.created"
        description = "An order was placed."
        audience = "authenticated"
        payload_schema = { type = "object" }

        [[events]]
        name = "order.calm"
        from = "order.created"
        debounce = "1h"
    "#;
    let app = TestApp::builder().mock().catalog(catalog).start().await;
    let series = r#"mcp_outpost_events_refused_total{event="",cause="unknown_type"}"#;
    assert_eq!(shown(&app, series).await, 0.0);
    let event = json!({ "name": "order.calm", "data": {} });
    app.post("/v1/events", event).await.problem(422);
    assert_eq!(shown(&app, series).await, 1.0);
}

#[tokio::test]
async fn an_upstream_counts_as_failed_only_when_it_is_down() {
    let mut upstream = TestUpstream::start().await;
    let app = upstream.fronted().start().await;
    let alice = app.agent("alice");
    for status in [200, 404, 502] {
        let answer = async { upstream.next().await.reply(status, &[], "") };
        tokio::join!(alice.call("resources/list", json!({})), answer);
    }
    for (outcome, count) in [("answered", 2.0), ("failed", 1.0)] {
        let series = format!(r#"mcp_outpost_upstream_requests_total{{outcome="{outcome}"}}"#);
        assert_eq!(shown(&app, &series).await, count);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_build_and_the_process_are_shown() {
    let app = TestApp::start().await;
    let (version, commit) = (mcp_outpost::VERSION, mcp_outpost::COMMIT);
    let build = format!(r#"mcp_outpost_build_info{{version="{version}",commit="{commit}"}}"#);
    assert_eq!(shown(&app, &build).await, 1.0);
    assert!(shown(&app, "process_resident_memory_bytes").await > MIB as f64);
    assert!(shown(&app, "process_cpu_seconds_total").await > 0.0);
    assert!(
        (3.0..shown(&app, "process_max_fds").await)
            .contains(&shown(&app, "process_open_fds").await)
    );
    let now = mcp_outpost::host::now() as f64 / 1000.0;
    assert!((now - 86_400.0..now + 2.0).contains(&shown(&app, "process_start_time_seconds").await));
}

//! Metrics, logs, the API's description and CloudEvents.

use super::*;

#[tokio::test]
async fn metrics_follow_an_event_through_an_outage_and_name_no_caller() {
    let (app, receiver) = (TestApp::with_mock().await, Receiver::start().await);
    app.agent("alice").follow_orders(&receiver).await;
    app.fault(Rule::new(Fault::Status(503)));
    app.publish_all([order("o1", 1, "USD"), order("o1", 1, "USD")])
        .await;
    app.post("/v1/events", json!({ "name": "made.up", "data": {} }))
        .await
        .problem(422);
    let errors = r#"outpost_errors_total{operation="publish",kind="unreachable"}"#;
    eventually("a failed publish", async || app.metric(errors).await > 0.0).await;
    app.advance(MINUTE);
    assert_eq!(app.metric("relay_lag_events").await, 1.0);
    assert!(app.metric("relay_lag_seconds").await >= 60.0);

    app.heal();
    app.settle().await;
    for (name, value) in [
        (r#"events_accepted_total{event="order.created"}"#, 1.0),
        ("events_duplicate_total", 1.0),
        ("publishes_handed_over_total", 1.0),
        ("subscriptions", 1.0),
        ("store_up", 1.0),
    ] {
        assert_eq!(app.metric(name).await, value, "{name}");
    }
    assert!(
        app.metric(r#"outpost_request_seconds_count{operation="publish"}"#)
            .await
            >= 2.0
    );
    let text = app.get("/metrics").await.text;
    assert!(
        !text.contains("alice") && !text.contains("made.up"),
        "{text}"
    );
}

#[tokio::test]
async fn json_logs_are_one_object_a_line() {
    let app = TestApp::builder().set("log.format", "json").prepare().await;
    let mut served = app.serve().await;
    served.kill().await;
    let log = served.log();
    let lines: Vec<Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(lines[0]["level"], "WARN");
    assert!(
        lines[0]["timestamp"].is_string()
            && lines[0]["message"]
                .as_str()
                .unwrap()
                .contains("allow_local")
    );
}

#[tokio::test]
async fn the_openapi_document_is_as_reviewed() {
    let mut document = TestApp::start()
        .await
        .get("/openapi.json")
        .await
        .expect(200);
    document["info"]["version"] = "any".into();
    insta::assert_snapshot!("openapi", format!("{document:#}"));
}

#[tokio::test]
async fn a_structured_cloud_event_is_delivered_like_any_other() {
    let (app, receiver) = (TestApp::start().await, Receiver::start().await);
    app.agent("alice").follow_orders(&receiver).await;
    let mut event = json!({
        "specversion": "1.0", "type": "order.created", "source": "/shop", "id": "ce-1", "time": "2026-01-02T04:04:05+01:00",
        "datacontenttype": "application/json", "traceparent": "00-1", "data": order("o1", 1, "USD")["data"],
    });
    let request = http()
        .post(app.internal_url("/v1/events"))
        .header("content-type", "application/cloudevents+json");
    Reply::of(request.body(event.to_string())).await.expect(202);
    let body = &receiver.wait_for(1).await[0].body;
    assert_eq!(
        (&body["eventId"], &body["timestamp"]),
        (&json!("ce-1"), &json!("2026-01-02T03:04:05Z"))
    );
    assert_eq!(body["data"], event["data"]);
    event["type"] = "made.up".into();
    assert_eq!(
        app.post("/v1/events", event).await.problem(422)["pointer"],
        "/type"
    );
}

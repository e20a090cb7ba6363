//! `POST /v1/events` and `/v1/events/batch`.

use crate::harness::*;

async fn stored(app: &TestApp) -> i64 {
    app.head().await.newest.position.0
}

fn order_with(key: &str, value: Value) -> Value {
    let mut event = order("o1", 1, "USD");
    event[key] = value;
    event
}

#[tokio::test]
async fn the_same_id_again_is_a_duplicate_and_with_other_data_a_conflict() {
    let mut app = TestApp::start().await;
    let receiver = Receiver::start().await;
    app.draft("alice").follow_orders(&receiver).await;
    assert_eq!(
        app.post("/v1/events", order("o1", 1, "USD"))
            .await
            .expect(202),
        json!({ "id": "o1", "duplicate": false })
    );
    app.restart().await;

    let reordered = order_with(
        "data",
        json!({ "currency": "USD", "total": 1, "orderId": "o1" }),
    );
    assert_eq!(
        app.post("/v1/events", reordered).await.expect(202),
        json!({ "id": "o1", "duplicate": true })
    );
    assert_eq!(
        app.post("/v1/events", order("o1", 2, "USD"))
            .await
            .problem(409)["pointer"],
        "/id"
    );
    app.post("/v1/events", order_with("principals", json!(["someone"])))
        .await
        .problem(409);
    app.settle().await;
    assert_eq!(receiver.orders(), ["o1"]);
}

#[tokio::test]
async fn the_key_that_the_json_parser_reserves_is_refused_in_any_spelling() {
    let app = TestApp::start().await;
    let nested = json!({ "$serde_json::private::RawValue": 1 });
    let data = json!({ "orderId": "o1", "total": 1, "currency": "USD", "more": nested });
    let event = order_with("data", data).to_string();
    for body in [event.replace('$', "\\u0024"), event] {
        let batch = format!("[{body}]");
        app.post("/v1/events", body).await.problem(400);
        app.post("/v1/events/batch", batch).await.problem(400);
    }
    assert_eq!(stored(&app).await, 0);
}

#[tokio::test]
async fn events_without_an_id_are_never_duplicates() {
    let app = TestApp::start().await;
    let event = order_with("id", Value::Null);
    let accepted = app
        .post("/v1/events/batch", json!([event, event]))
        .await
        .expect(202);
    assert_ne!(accepted["events"][0]["id"], accepted["events"][1]["id"]);
    assert_eq!(stored(&app).await, 2);
}

#[tokio::test]
async fn a_bad_event_points_at_its_field_and_stores_nothing() {
    let app = TestApp::start().await;
    for (event, pointer) in [
        (json!([]), ""),
        (json!({ "data": {} }), "/name"),
        (order_with("name", json!("order.deleted")), "/name"),
        (order_with("id", json!(7.5)), "/id"),
        (order_with("id", json!("a\nb")), "/id"),
        (order_with("data", json!([])), "/data"),
        (
            order_with("data", json!({ "orderId": "o1", "currency": "USD" })),
            "/data/total",
        ),
        (
            order_with(
                "data",
                json!({ "orderId": "o1", "currency": "USD", "total": "private" }),
            ),
            "/data/total",
        ),
        (
            order_with("timestamp", json!("2026-12-25 09:30:00")),
            "/timestamp",
        ),
        (order_with("timestamp", json!("01/02/2026")), "/timestamp"),
        (order_with("timestamp", json!(1_798_000_000)), "/timestamp"),
        (
            order_with("principals", json!({ "alice": true })),
            "/principals",
        ),
        (
            order_with("principals", json!(["alice", ""])),
            "/principals/1",
        ),
        (order_with("principal", json!("alice")), "/principal"),
        (
            json!({ "name": "mention.created", "data": {} }),
            "/principals",
        ),
    ] {
        let problem = app.post("/v1/events", &event).await.problem(422);
        assert_eq!(problem["pointer"], pointer, "{event}");
        assert!(!problem.to_string().contains("private"));
    }
    for body in [
        "",
        "{",
        "name=order.created",
        r#"{"name":"status.changed","data":{}} trailing"#,
    ] {
        app.post("/v1/events", body).await.problem(400);
    }
    app.post(
        "/v1/events",
        r#"{"name":"status.changed","data":{"n":1e999}}"#,
    )
    .await
    .problem(422);
    assert_eq!(stored(&app).await, 0);
}

#[tokio::test]
async fn every_spelling_of_a_time_with_a_zone_means_the_same() {
    let app = TestApp::start().await;
    let spellings = [
        "2026-12-25T09:30:00Z",
        "2026-12-25t09:30:00.000z",
        "2026-12-25 10:30:00+01:00",
        "2026-12-25T04:30:00-0500",
        "2026-12-25 09:30:00 UTC",
    ];
    for (id, spelling) in spellings.iter().enumerate() {
        app.publish(json!({ "name": "status.changed", "id": id.to_string(), "timestamp": spelling, "data": {} })).await;
        let event = app
            .running()
            .services
            .store
            .log
            .event_by_id("status.changed", &id.to_string())
            .await
            .unwrap();
        assert_eq!(
            event.unwrap().timestamp,
            "2026-12-25T09:30:00Z",
            "{spelling}"
        );
    }
}

#[tokio::test]
async fn a_batch_reads_alike_as_an_array_and_as_lines_that_windows_saved() {
    let app = TestApp::start().await;
    let (one, two) = (order("o1", 1, "USD"), order("o2", 1, "USD"));
    let outcomes = |first| json!({ "events": [{ "id": "o1", "duplicate": first }, { "id": "o2", "duplicate": first }, { "id": "o1", "duplicate": true }] });
    assert_eq!(
        app.post(
            "/v1/events/batch",
            format!("\u{feff}\r\n{one}\r\n\r\n\u{feff}{two}\r\n{one}\r\n")
        )
        .await
        .expect(202),
        outcomes(false)
    );
    assert_eq!(
        app.post(
            "/v1/events/batch",
            format!("\u{feff} {:#}", json!([one, two, one]))
        )
        .await
        .expect(202),
        outcomes(true)
    );
    let utf16 = format!("\u{feff}{one}\r\n{two}\r\n{one}");
    let utf16 = Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes));
    let request = http()
        .post(app.internal_url("/v1/events/batch"))
        .body(utf16);
    assert_eq!(Reply::of(request).await.expect(202), outcomes(true));
    assert_eq!(
        app.post("/v1/events/batch", "[]").await.expect(202),
        json!({ "events": [] })
    );
}

#[tokio::test]
async fn a_batch_is_all_or_nothing_and_names_the_line() {
    let app = TestApp::start().await;
    let good = order("o1", 1, "USD");
    let invalid = app
        .post(
            "/v1/events/batch",
            format!("{good}\n\n{}", order_with("data", json!({}))),
        )
        .await
        .problem(422);
    assert_eq!(
        (&invalid["pointer"], &invalid["line"]),
        (&json!("/1/data/orderId"), &json!(3))
    );
    assert_eq!(
        app.post("/v1/events/batch", format!("{good}\n{{\"name\":\n{good}\n"))
            .await
            .problem(400)["line"],
        2
    );
    assert_eq!(
        app.post("/v1/events/batch", json!([good, order("o1", 2, "USD")]))
            .await
            .problem(409)["pointer"],
        "/1/id"
    );
    assert_eq!(stored(&app).await, 0);
}

#[tokio::test]
async fn publishers_that_share_a_commit_do_not_share_a_failure() {
    let app = TestApp::start().await;
    let batches = (0..40).map(|n| {
        app.post(
            "/v1/events/batch",
            json!([
                order(&n.to_string(), 1, "USD"),
                order("contested", n % 2, "USD")
            ]),
        )
    });
    let statuses: Vec<_> = futures_util::future::join_all(batches)
        .await
        .iter()
        .map(|reply| reply.status)
        .collect();
    let count = |wanted| statuses.iter().filter(|&&status| status == wanted).count();
    assert_eq!((count(202), count(409), stored(&app).await), (20, 20, 21));
}

#[tokio::test]
async fn the_largest_envelope_that_is_accepted_fits_the_limit_as_delivered() {
    let app = TestApp::start().await;
    let receiver = Receiver::start().await;
    app.agent("alice")
        .subscribe("status.changed", json!({}), &receiver)
        .await;
    let event = |count| json!({ "name": "status.changed", "timestamp": "2026-12-25T09:30:00.123456789Z", "data": { "text": "<".repeat(count) } });
    let mut count = 256 * 1024 / 6;
    assert_eq!(
        app.post("/v1/events", event(count)).await.problem(413)["pointer"],
        "/data"
    );
    while app.post("/v1/events", event(count)).await.status == 413 {
        count -= 1;
    }
    let delivered = receiver.wait_for(1).await[0].text.len();
    assert!(
        (256 * 1024 - 6..=256 * 1024).contains(&delivered),
        "{delivered}"
    );
}

#[tokio::test]
async fn the_token_guards_v1_and_not_the_probes() {
    let app = TestApp::builder()
        .set("internal.token", "0123")
        .start()
        .await;
    app.post("/v1/events", order("o1", 1, "USD"))
        .await
        .problem(401);
    app.get("/v1/subscriptions").await.problem(401);
    let publish = |token| {
        Reply::of(
            http()
                .post(app.internal_url("/v1/events"))
                .bearer_auth(token)
                .json(&order("o1", 1, "USD")),
        )
    };
    publish("123").await.problem(401);
    publish("0123").await.expect(202);
    assert_eq!(
        (
            app.get("/healthz").await.status,
            app.get("/readyz").await.status
        ),
        (200, 200)
    );
}

#[tokio::test]
async fn without_a_token_no_web_page_can_publish() {
    let app = TestApp::start().await;
    for (header, value) in [
        ("origin", "https://page.example"),
        ("host", "rebound.example"),
    ] {
        Reply::of(
            http()
                .post(app.internal_url("/v1/events"))
                .header(header, value)
                .json(&order("o1", 1, "USD")),
        )
        .await
        .problem(403);
    }
    app.get("/v1/events/batch").await.problem(405);
    app.get("/v2/events").await.problem(404);
}

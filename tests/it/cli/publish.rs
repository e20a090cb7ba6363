use super::*;

async fn publish_file(app: &TestApp, bytes: impl AsRef<[u8]>, flags: &[&str]) -> Ran {
    std::fs::write(app.directory.path().join("events.json"), bytes).unwrap();
    ask(
        app,
        &[&["publish", "--file", "events.json"], flags].concat(),
    )
    .await
}

#[tokio::test]
async fn one_event_keeps_its_spelling_and_is_a_duplicate_the_second_time() {
    let app = TestApp::start().await;
    let data = r#"{"total":1.50,"orderId":"o1","currency":"USD"}"#;
    let words = ["publish", "order.created", "--id", "o1", "--data", data];
    ask(&app, &words).await.exits(0).says("Published o1");
    ask(&app, &words).await.exits(0).says("published before");
    let stored = app
        .running()
        .services
        .store
        .log
        .event_by_id("order.created", "o1")
        .await;
    assert_eq!(stored.unwrap().unwrap().data.get(), data);
    ask(&app, &["publish", "order.made", "--data", "{}"])
        .await
        .exits(1)
        .says("order.created");
}

#[tokio::test]
async fn a_file_reads_alike_however_it_was_saved() {
    let app = TestApp::start().await;
    let (one, other) = (order("é1", 1, "USD"), order("o2", 2, "EUR"));
    publish_file(&app, format!("{one}\n{other}"), &[])
        .await
        .exits(0)
        .says("Published 2 events");
    let windows = format!("\u{feff}{one}\r\n\r\n{other}\r\n");
    let powershell: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [
        windows.into_bytes(),
        powershell,
        format!("{:#}", json!([one, other])).into_bytes(),
    ] {
        let totals = publish_file(&app, saved, &["--json"]).await.exits(0).json();
        assert_eq!(
            (&totals["accepted"], &totals["duplicates"]),
            (&json!(0), &json!(2))
        );
    }
    publish_file(&app, b"{}\n{\"id\":\"\xe9\"}", &[])
        .await
        .exits(1)
        .says("line 2 is not UTF-8");
}

#[tokio::test]
async fn an_empty_or_broken_file_is_refused_with_its_cause() {
    let app = TestApp::start().await;
    publish_file(&app, "\r\n", &[])
        .await
        .exits(1)
        .says("holds no event");
    let broken = format!("{}\n{{\"é\":NaN}}", order("o1", 1, "USD"));
    publish_file(&app, broken, &[])
        .await
        .exits(1)
        .says("line 2")
        .says(r#"near: {"é":NaN}"#);
    assert_eq!(
        app.metric(r#"events_accepted_total{event="order.created"}"#)
            .await,
        0.0
    );
}

#[tokio::test]
async fn an_error_names_the_line_and_how_to_go_on() {
    let app = TestApp::start().await;
    let mut events: Vec<_> = (0..1003)
        .map(|n| order(&format!("o{n}"), 1, "USD"))
        .collect();
    let as_lines = |events: &[Value]| {
        events
            .iter()
            .map(|event| format!("\n{event}"))
            .collect::<String>()
    };
    events[1001]["data"]["total"] = "lots".into();
    let refused = publish_file(&app, as_lines(&events), &[]).await.exits(1);
    refused
        .says("events.json, line 1003: /data/total: ")
        .says("--skip 1000");
    events[1001]["data"]["total"] = 1.into();
    let totals = publish_file(&app, as_lines(&events), &["--skip", "1000", "--json"])
        .await
        .exits(0)
        .json();
    assert_eq!(
        (&totals["accepted"], &totals["duplicates"]),
        (&json!(3), &json!(0))
    );

    let array = format!("[\n{},\n{{\"name\":\n\"nope\"}}]", order("new", 1, "USD"));
    publish_file(&app, array, &[])
        .await
        .exits(1)
        .says("line 3: /name")
        .says("Nothing was published");
}

#[tokio::test]
async fn a_missing_token_or_server_says_what_to_pass() {
    let mut app = TestApp::builder()
        .set("internal.token", "sesame")
        .start()
        .await;
    ask(&app, &["subscriptions"])
        .await
        .exits(1)
        .says("pass --token");
    ask(&app, &["subscriptions", "--token", "sesame"])
        .await
        .exits(0);
    app.stop().await;
    configured(&app, &["subscriptions"])
        .await
        .exits(1)
        .says("mcp-outpost serve");
}

#[tokio::test]
async fn files_that_were_joined_keep_their_line_numbers() {
    let app = TestApp::start().await;
    let joined = ["o1", "o2"]
        .map(|id| format!("\u{feff}{}\r\n", order(id, 1, "USD")))
        .concat();
    publish_file(&app, &joined, &[])
        .await
        .exits(0)
        .says("Published 2 events");
    publish_file(&app, format!("{joined}{{\"name\":\r\n{joined}"), &[])
        .await
        .exits(1)
        .says("events.json, line 3: ")
        .says("cut short");
}

#[tokio::test]
async fn a_whole_event_is_not_taken_for_a_payload() {
    let app = TestApp::start().await;
    let mut whole = order("o1", 1, "USD");
    whole["principals"] = json!(["alice"]);
    let payload = whole["data"].to_string();
    publish_file(&app, format!("{payload}\n{whole}"), &["order.created"])
        .await
        .exits(1)
        .says("line 2: this is a whole event");
    ask(
        &app,
        &["publish", "order.created", "--data", &whole.to_string()],
    )
    .await
    .exits(2)
    .says("a whole event");
    publish_file(&app, payload, &["order.created"])
        .await
        .exits(0);
    let accepted = r#"events_accepted_total{event="order.created"}"#;
    assert_eq!(app.metric(accepted).await, 1.0);
}

#[tokio::test]
async fn a_skip_that_leaves_nothing_is_a_mistake() {
    let app = TestApp::start().await;
    for skip in ["1", "2"] {
        publish_file(&app, order("o1", 1, "USD").to_string(), &["--skip", skip])
            .await
            .exits(2)
            .says("events.json holds 1 event");
    }
}

#[tokio::test]
async fn an_event_too_large_for_any_batch_says_how_to_go_on() {
    let app = TestApp::start().await;
    let huge = json!({ "data": "x".repeat(mcp_outpost::protocol::limits::BATCH_BYTES) });
    publish_file(&app, format!("{}\n{huge}", order("o1", 1, "USD")), &[])
        .await
        .exits(1)
        .says("events.json, line 2: an event has at most")
        .says("--skip 1.");
}

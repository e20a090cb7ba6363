//! What becomes of a webhook, shown with GitHub's.

use super::*;

#[tokio::test]
async fn a_webhook_reaches_a_subscriber_slimmed_and_a_repeat_does_not_whatever_its_data() {
    let (app, receiver) = (with_sources("").start().await, Receiver::start().await);
    let (alice, url) = (app.agent("alice"), app.mcp_url());
    alice.subscribe("issues.opened", json!({}), &receiver).await;
    let delivery = Delivery::of("issues", "d1");
    let accepted = delivery.send(&url, issue("Login fails")).await.expect(202);
    assert_eq!(accepted, json!({ "id": "d1", "duplicate": false }));
    for title in [json!("Login fails"), json!("Another"), json!(7)] {
        let repeat = delivery.send(&url, issue(title)).await.expect(202);
        assert_eq!(repeat["duplicate"], true);
    }

    app.settle().await;
    let [only] = &receiver.wait_for(1).await[..] else {
        panic!("a repeat was delivered");
    };
    assert_eq!(only.body["eventId"], "d1");
    assert_eq!(
        only.body["data"],
        json!({ "issue": { "title": "Login fails" } })
    );
    assert_eq!(app.source_count("github", "accepted").await, 1.0);
    assert_eq!(app.source_count("github", "duplicate").await, 3.0);
    let by_type = r#"events_accepted_total{event="issues.opened"}"#;
    assert_eq!(app.metric(by_type).await, 1.0);
}

#[tokio::test]
async fn a_ping_and_what_the_source_may_not_publish_succeed_and_are_not_stored() {
    let app = with_sources("").start().await;
    let before = app.newest_cursor().await;
    for (event, body, reason) in [
        (
            "ping",
            r#"{"zen":"Hello","hook_id":1}"#,
            "no event type ping",
        ),
        ("issues", r#"{"action":"closed"}"#, "issues.closed"),
        ("status", r#"{"action":"changed"}"#, "not among"),
    ] {
        let reply = Delivery::of(event, "d1").send(&app.mcp_url(), body).await;
        assert!(reply.text.contains(reason), "{}", reply.text);
        assert_eq!(reply.expect(200)["ignored"], true);
    }
    assert_eq!(app.newest_cursor().await, before);
    assert_eq!(app.source_count("github", "ignored").await, 3.0);

    let listed = app.get("/v1/refusals").await.expect(200);
    let listed = listed["refusals"].as_array().unwrap().iter();
    let listed = listed.map(|one| json!([one["outcome"], one["name"], one["cause"]]));
    let expected = json!([
        ["ignored", "status.changed", "not_permitted"],
        ["ignored", "issues.closed", "unknown_type"],
        ["ignored", "ping", "unknown_type"],
    ]);
    assert_eq!(Value::from_iter(listed), expected);
}

#[tokio::test]
async fn ignored_names_take_bounded_room_and_push_out_no_refusal() {
    let app = with_sources("").start().await;
    let invalid = json!({ "name": "order.created", "data": {} });
    app.post("/v1/events", invalid).await.problem(422);
    let url = app.mcp_url();
    for number in 0..510 {
        let event = format!("{number}{}", "x".repeat(1000));
        let reply = Delivery::of(&event, "d1").send(&url, "{}").await;
        reply.expect(200);
    }
    let listed = app.get("/v1/refusals").await.expect(200);
    let listed = listed["refusals"].as_array().unwrap();
    assert_eq!(listed.len(), 501);
    assert!(listed.iter().all(|one| one.to_string().len() < 1000));
    assert!(listed.iter().any(|one| one["cause"] == "invalid"));
}

#[tokio::test]
async fn an_event_is_named_without_its_action_where_the_catalog_has_only_that() {
    let app = with_sources("").start().await;
    let start = app.newest_cursor().await;
    for (id, body) in [
        ("d1", r#"{"ref":"main"}"#),
        ("d2", r#"{"action":"forced"}"#),
    ] {
        let reply = Delivery::of("push", id).send(&app.mcp_url(), body).await;
        reply.expect(202);
    }
    let pushes = app.agent("alice").events_after(&start, "push").await;
    assert_eq!(event_ids(&pushes), ["d1", "d2"]);
}

#[tokio::test]
async fn a_body_may_be_a_form_or_have_a_byte_order_mark_and_crlf() {
    const TITLE: &str = "1 + 1 & 100% = 🧾";
    let app = with_sources("").start().await;
    let start = app.newest_cursor().await;
    let form = url::form_urlencoded::Serializer::new(String::new())
        .append_pair("payload", &issue(TITLE))
        .finish();
    let marked = format!("\u{feff}\r\n{}\r\n", issue(TITLE));
    for (id, body) in [("form", form), ("marked", marked), ("curl", issue(TITLE))] {
        let request = Delivery::of("issues", id).request(&app.mcp_url(), body);
        let request = request.header("content-type", "application/x-www-form-urlencoded");
        Reply::of(request).await.expect(202);
    }
    let events = app
        .agent("alice")
        .events_after(&start, "issues.opened")
        .await;
    let titles = events.as_array().unwrap().iter();
    let titles = Vec::from_iter(titles.map(|event| &event["data"]["issue"]["title"]));
    assert_eq!(titles, [TITLE; 3]);
}

#[tokio::test]
async fn a_signed_body_that_will_not_do_is_refused_with_its_cause() {
    let app = with_sources("").start().await;
    let before = app.newest_cursor().await;
    let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(10_000), "]".repeat(10_000));
    let cases: [(_, _, Vec<u8>, _, _); _] = [
        ("issues", "d1", issue(7).into(), 422, "/data/issue/title"),
        ("issues", "d1", "{".into(), 422, "not JSON"),
        ("issues", "d1", "".into(), 422, "not JSON"),
        ("issues", "d1", "[{}]".into(), 422, "one event"),
        ("issues", "d1", b"{\"a\":\"\xe9\"}".into(), 422, "UTF-8"),
        ("issues", "", issue("A").into(), 422, "x-github-delivery"),
        ("", "d1", issue("A").into(), 422, "x-github-event"),
        ("issues", "d1", deep.into(), 413, "deep"),
        (
            "issues",
            "d1",
            issue("x".repeat(300_000)).into(),
            413,
            "envelope",
        ),
    ];
    for (event, id, body, status, cause) in &cases {
        let reply = Delivery::of(event, id).send(&app.mcp_url(), body).await;
        assert!(reply.text.contains(cause), "{cause}: {}", reply.text);
        reply.problem(*status);
    }
    assert_eq!(app.newest_cursor().await, before);
    assert_eq!(
        app.source_count("github", "refused").await,
        cases.len() as f64
    );
    assert!(
        app.get("/v1/refusals")
            .await
            .text
            .contains("/data/issue/title")
    );
}

#[tokio::test]
async fn a_reload_decides_the_next_webhook() {
    let app = with_sources("").start().await;
    let (delivery, body) = (Delivery::of("issues", "d1"), r#"{"action":"closed"}"#);
    delivery.send(&app.mcp_url(), body).await.expect(200);
    let file = std::fs::read_to_string(app.config_file()).unwrap();
    let closed =
        "name = 'issues.closed'\naudience = 'authenticated'\npayload_schema = { type = 'object' }";
    let reloaded = app
        .reload_with(&format!("{file}\n[[events]]\n{closed}"))
        .await;
    reloaded.expect(200);
    delivery.send(&app.mcp_url(), body).await.expect(202);
}

#[tokio::test]
async fn only_a_post_to_a_known_source_on_the_agents_port_is_taken_under_any_host_name() {
    let app = with_sources("").start().await;
    Reply::of(app.to_source("gitlab")).await.problem(404);
    let url = source_url(&app.mcp_url(), "github");
    Reply::of(http().get(url)).await.problem(405);
    assert_eq!(app.post("/sources/github", issue("A")).await.status, 404);
    let request = Delivery::of("issues", "d1").request(&app.mcp_url(), issue("A"));
    let proxied = request.header("host", "events.example.com");
    Reply::of(proxied).await.expect(202);
}

#[tokio::test]
async fn a_202_outlives_a_kill_and_no_secret_signature_or_body_reaches_the_log() {
    const PRIVATE: &str = "private-words";
    let app = with_sources("").set("log.level", "trace").prepare().await;
    let mut command = app.serve_command();
    command.env("RUST_LOG", "trace");
    let mut served = Served::start(command, app.directory.path()).await;
    let (url, mut private) = (
        served.mcp_url.clone(),
        vec![SECRET.to_owned(), PRIVATE.into()],
    );
    for (id, secret, body, status) in [
        ("d1", SECRET, issue(PRIVATE), 202),
        ("d1", SECRET, issue(PRIVATE.repeat(2)), 202),
        ("d2", "wrong", issue(PRIVATE), 401),
        ("d3", SECRET, issue([PRIVATE]), 422),
        ("d4", SECRET, format!("{PRIVATE:?}"), 422),
        (
            "d5",
            SECRET,
            json!({ "action": "unheard_of", "text": PRIVATE }).to_string(),
            200,
        ),
    ] {
        private.push(hex::encode(tag(secret, &body)));
        let event = "issues";
        Delivery { event, id, secret }
            .send(&url, body)
            .await
            .expect(status);
    }
    let shown = served.fetch("/metrics").await.text + &served.fetch("/v1/refusals").await.text;
    served.kill().await;
    let log = served.log();
    assert!(log.contains("fits no secret"), "{log}");
    // An ignored webhook's name is listed, but it is from the body, and so not for the log.
    assert!(shown.contains("unheard_of") && !log.contains("unheard_of"));
    for text in &private {
        assert!(!log.contains(text) && !shown.contains(text), "{text}");
    }

    let served = app.serve().await;
    let again = Delivery::of("issues", "d1")
        .send(&served.mcp_url, issue(PRIVATE))
        .await;
    assert_eq!(again.expect(202)["duplicate"], true);
}

use super::*;

#[tokio::test]
async fn each_change_is_listed_once_with_its_selector_and_without_values() {
    let (mut app, receiver) = (company().start().await, Receiver::start().await);
    let path = format!(
        "/v1/subscriptions/{}",
        app.agent("alice").follow_orders(&receiver).await
    );
    app.publish(order("o1", 1, "USD")).await;
    let block = app
        .block(json!({ "claims": { "org_id": "globex" }, "reason": "Unpaid" }))
        .await;
    app.lift(&block).await.expect(200);
    let mut expected = vec!["block", "lift"];
    for (route, body, action) in [
        (format!("{path}/test"), json!({}), "test"),
        (format!("{path}/resend"), json!({ "id": "o1" }), "resend"),
        (format!("{path}/resend"), json!({ "id": "unknown" }), ""),
        (format!("{path}/revoke"), json!({}), "revoke"),
        (
            "/v1/revocations".into(),
            json!({ "principal": "bob", "arguments": { "currency": "private" } }),
            "revoke",
        ),
        (
            "/v1/rechecks".into(),
            json!({ "principal": "bob" }),
            "recheck",
        ),
        (
            "/v1/erasures".into(),
            json!({ "where": { "customer.email": "private" } }),
            "erase",
        ),
        (
            "/v1/erasures".into(),
            json!({ "principal": "private" }),
            "erase",
        ),
        ("/v1/catalog/reload?dry_run=true".into(), json!({}), ""),
        ("/v1/catalog/reload".into(), json!({}), "reload"),
        ("/v1/parked/resend".into(), json!({}), "resend_parked"),
        ("/v1/parked/discard".into(), json!({}), "discard_parked"),
    ] {
        app.post(&route, body).await;
        expected.extend((!action.is_empty()).then_some(action));
    }
    app.restart().await;
    app.write_catalog(&TestApp::CATALOG.replace("was placed", "came"));
    app.restart().await;
    expected.push("reload");
    expected.reverse();

    let audit = app.audit().await;
    let entries = audit.as_array().unwrap();
    assert_eq!(
        Vec::from_iter(entries.iter().map(|one| one["action"].as_str().unwrap())),
        expected
    );
    assert!(
        entries.iter().all(|one| one["outcome"] == "done")
            && !audit.to_string().contains("private"),
        "{audit}"
    );
    let oldest = entries.last().unwrap();
    assert_eq!(
        (&audit[0]["actor"], &oldest["actor"]),
        (&json!("(start)"), &json!("(loopback)"))
    );
    assert_eq!(
        (&oldest["selector"], &oldest["result"]["id"]),
        (&json!({ "claims": { "org_id": "globex" } }), &json!(block))
    );
    assert!(
        audit
            .to_string()
            .contains(r#"{"principal":"bob","arguments":["currency"]}"#),
        "{audit}"
    );

    let first = app.get("/v1/audit?limit=10").await.expect(200);
    let rest = app
        .get(&format!(
            "/v1/audit?next={}",
            first["next"].as_str().unwrap()
        ))
        .await;
    assert_eq!(rest.expect(200), json!({ "audit": entries[10..] }));
    for (days, kept) in [(399, entries.len()), (2, 0)] {
        app.advance(days * 24 * HOUR);
        app.sweep().await;
        assert_eq!(app.audit().await.as_array().unwrap().len(), kept);
    }
}

#[tokio::test]
async fn the_log_has_each_change_and_a_bounded_number_of_readings_and_failed_sign_ins() {
    let tokens = "[{ name = 'ops', token = 'ops-token', may = ['read', 'manage'] }]";
    let app = company().set("internal.tokens", tokens).prepare().await;
    let served = app.serve().await;
    let url = |path| format!("{}{path}", served.internal_url);
    for _ in 0..20 {
        Reply::of(
            http()
                .get(url("/v1/events?where=a=private"))
                .bearer_auth("ops-token"),
        )
        .await
        .expect(200);
        Reply::of(http().get(url("/v1/events")).bearer_auth("private"))
            .await
            .problem(401);
    }
    let block = http().post(url("/v1/blocks")).bearer_auth("ops-token");
    Reply::of(block.json(&json!({ "principal": "alice" })))
        .await
        .expect(200);
    served.signal("HUP").await;
    eventually("the reload's line", async || {
        served.log().contains("(signal)")
    })
    .await;
    let log = served.log();
    let lines = |words: [&str; 2]| {
        log.lines()
            .filter(|line| words.iter().all(|word| line.contains(word)))
            .count()
    };
    let counts = [
        ["read_payloads", "ops"],
        ["failed_sign_in", "127.0.0.1"],
        ["block", "alice"],
    ]
    .map(lines);
    assert!(
        counts.iter().all(|count| (1..4).contains(count)) && !log.contains("private"),
        "{log}"
    );
}

use super::*;

/// Every route that could name a principal.
async fn all_that_is_shown(app: &TestApp) -> String {
    let mut shown = String::new();
    for route in [
        "subscriptions?state=all",
        "usage",
        "refusals",
        "audit",
        "events",
    ] {
        shown += &app
            .get(&format!("/v1/{route}"))
            .await
            .expect(200)
            .to_string();
    }
    shown
}

#[tokio::test]
async fn by_claims_it_erases_those_who_are_only_that_customers() {
    let hook = Hook::start().await;
    hook.decide(|header| {
        let name = header
            .as_str()
            .unwrap()
            .trim_start_matches("Bearer ")
            .trim_end_matches("-token");
        let org = match name {
            "bob" => json!("globex"),
            "erik" => json!(["acme", "globex"]),
            _ => json!("acme"),
        };
        (
            200,
            json!({ "principal": name, "claims": { "org_id": org } }),
        )
    });
    let builder = TestApp::builder().mock().set("auth.tokens", "[]");
    let mut app = builder
        .set("auth.authenticate_url", &hook.url)
        .start()
        .await;
    let receiver = Receiver::start().await;
    let mention = |id, to: &[&str]| json!({ "name": "mention.created", "id": id, "data": {}, "principals": to });
    app.publish_all([
        mention("m1", &["subscriber", "reader"]),
        mention("m2", &["streamer", "bob"]),
    ])
    .await;
    // After the restart only its usage tells of this one.
    app.agent("reader")
        .get_events(json!({ "name": "mention.created" }))
        .await;
    app.restart().await;
    for name in ["subscriber", "bob", "erik"] {
        app.draft(name).follow_orders(&receiver).await;
    }
    let (stream, _) = app
        .agent("streamer")
        .stream(json!({ "name": "invoice.paid" }))
        .await;
    app.agent("poller").cursor_now().await;
    app.agent("poller").poll(json!({ "name": "nothing" })).await;
    app.publish(order("o1", 1, "USD")).await;
    app.settle().await;
    for selector in [
        json!({ "principal": "poller", "reason": "poller left" }),
        json!({ "claims": { "sub": ["reader", "fay"] } }),
    ] {
        app.post("/v1/revocations", selector).await.expect(200);
    }
    let erased = ["subscriber", "reader", "streamer", "\"poller"];
    let before = all_that_is_shown(&app).await;
    assert!(
        erased
            .iter()
            .all(|name| before.contains(&format!("{name}\""))),
        "{before}"
    );

    app.fault(Fault::Outage);
    let erasure = json!({ "claims": { "org_id": "acme" } });
    app.post("/v1/erasures", &erasure).await.problem(503);
    stream.terminated().await;
    app.heal();
    let again = app.erase(erasure).await;
    assert_eq!(
        (&again["principals"], &again["skipped"]),
        (&json!(0), &json!(["erik"]))
    );
    for _ in 0..2 {
        let after = all_that_is_shown(&app).await;
        assert!(
            !erased
                .iter()
                .any(|name| after.contains(&format!("{name}\""))),
            "{after}"
        );
        assert!(
            !after.contains("poller left") && after.contains("fay") && !after.contains("m1"),
            "{after}"
        );
        assert_eq!(
            app.usage("by=claim:org_id").await,
            json!([["globex", 2], ["acme", 1]])
        );
        assert_eq!(app.metric("subscriptions").await, 2.0);
        app.restart().await;
    }
    app.advance(HOUR);
    app.sweep().await;
    assert!(
        !app.outpost
            .call(Method::GET, "/tenants", None)
            .await
            .text
            .contains("subscriber")
    );
}

#[tokio::test]
async fn one_who_has_had_another_value_under_another_token_is_skipped() {
    let (mut app, receiver) = (company().start().await, Receiver::start().await);
    app.draft("bob").follow_orders(&receiver).await;
    let tokens = app.settings["auth.tokens"].replacen("'globex'", "'acme'", 1);
    app.settings.insert("auth.tokens".into(), tokens);
    app.restart().await;
    let erased = app.erase(json!({ "claims": { "org_id": "acme" } })).await;
    assert_eq!(
        (&erased["principals"], &erased["skipped"]),
        (&json!(2), &json!(["bob", "erik"]))
    );
    let erased = app
        .erase(json!({ "claims": { "org_id": ["acme", "globex", "42"] } }))
        .await;
    assert_eq!(
        (&erased["principals"], &erased["subscriptions"]),
        (&json!(5), &json!(1))
    );
    for slip in [
        json!({ "claims": {} }),
        json!({ "claims": { "org_id": null } }),
        json!({ "claims": { "a": 1 }, "principal": "b" }),
    ] {
        app.post("/v1/erasures", slip).await.problem(422);
    }
}

#[tokio::test]
async fn the_sweeper_finishes_an_erasure_that_outpost_missed() {
    let (app, receiver) = (company().start().await, Receiver::start().await);
    let has_tenant = async || {
        app.outpost
            .call(Method::GET, "/tenants/mcp_alice", None)
            .await
            .status
            == 200
    };
    app.draft("alice").follow_orders(&receiver).await;
    app.draft("alice")
        .unsubscribe("order.created", json!({}), &receiver)
        .await
        .result();
    app.advance(HOUR);
    app.sweep().await;
    assert!(has_tenant().await);
    app.fault(Fault::Outage);
    app.post("/v1/erasures", json!({ "principal": "alice" }))
        .await
        .problem(503);
    app.heal();
    app.advance(HOUR);
    app.sweep().await;
    assert!(!has_tenant().await);
}

#[tokio::test]
async fn a_tenant_that_outpost_cannot_delete_holds_up_no_other_erasure() {
    let (app, receiver) = (company().start().await, Receiver::start().await);
    for name in ["alice", "bob"] {
        app.draft(name).follow_orders(&receiver).await;
    }
    app.fault(Rule::new(Fault::Status(500)).on("DELETE", "mcp_alice"));
    let erasure = json!({ "principal": "alice" });
    app.post("/v1/erasures", erasure).await.problem(503);
    app.erase(json!({ "principal": "bob" })).await;
    assert_eq!(app.outpost.destinations("mcp_alice").await.len(), 1);
    assert!(app.sweep().await.failed > 0);
    app.heal();
    app.advance(HOUR);
    assert_eq!(app.sweep().await.failed, 0);
}

#[tokio::test]
async fn lifting_the_block_of_one_who_was_erased_does_not_name_them_again() {
    let app = company().start().await;
    let block = app.block(json!({ "principal": "alice" })).await;
    app.erase(json!({ "principal": "alice" })).await;
    app.lift(&block).await.expect(200);
    let shown = all_that_is_shown(&app).await;
    assert!(
        shown.contains(&block) && !shown.contains("alice"),
        "{shown}"
    );
}

use super::*;

#[tokio::test]
async fn an_ended_subscription_is_remembered_with_why_and_its_client_for_the_retention() {
    let (app, receiver) = (TestApp::start().await, Receiver::start().await);
    let id = app.agent("alice").follow_orders(&receiver).await;
    let bob = app
        .draft("bob")
        .era(Era::Legacy)
        .header("user-agent", "openai-mcp/1.0");
    bob.follow_orders(&receiver).await;
    bob.unsubscribe("order.created", json!({}), &receiver)
        .await
        .result();
    app.advance(2 * HOUR);
    let of_alice = format!("principal={}&state=ended", app.principal("alice"));
    assert_eq!(
        column(&app.listed(&of_alice).await, "end_reason"),
        json!(["lapsed"]),
        "before any sweep"
    );
    for _ in 0..2 {
        app.sweep().await;
        app.advance(HOUR);
    }
    assert_eq!(app.lives_of(&id).await, []);

    assert_eq!(app.listed("").await, json!([]));
    let of_bob = app
        .listed(&format!("principal={}&state=all", app.principal("bob")))
        .await;
    assert_eq!(
        [
            &of_bob[0]["end_reason"],
            &of_bob[0]["client"],
            &of_bob[0]["status"]
        ],
        ["unsubscribed", "openai-mcp/1.0", "ended"]
    );
    assert_eq!(app.listed("state=ended&name=invoice.paid").await, json!([]));
    app.publish(order("o1", 1, "USD")).await;
    let explained = app
        .get("/v1/explanation?name=order.created&id=o1")
        .await
        .expect(200);
    assert_eq!(
        column(&explained["subscriptions"], "outcome"),
        json!(["ended", "ended"])
    );

    app.agent("alice").follow_orders(&receiver).await;
    let shown = app
        .get(&format!("/v1/subscriptions/{id}"))
        .await
        .expect(200);
    assert_eq!(
        [
            &shown["state"],
            &shown["client"],
            &shown["claims"]["org_id"],
            &shown["earlier"][0]["end_reason"]
        ],
        ["active", "test-agent", "acme", "lapsed"]
    );
    let (mut paged, mut next) = (Vec::new(), Some(String::new()));
    while let Some(from) = next {
        let page = app
            .get(&format!("/v1/subscriptions?state=all&limit=1&next={from}"))
            .await
            .expect(200);
        paged.extend(page["subscriptions"].as_array().unwrap().clone());
        next = page["next"].as_str().map(String::from);
    }
    assert_eq!(
        (paged.len(), json!(paged)),
        (3, app.listed("state=all").await)
    );

    app.outlive_retention().await;
    assert_eq!(column(&app.listed("state=all").await, "id"), json!([id]));
    app.get("/v1/subscriptions?state=sleepy").await.problem(400);
    app.get("/v1/subscriptions/sub_0").await.problem(404);
}

#[tokio::test]
async fn one_whose_deliveries_fail_is_failing_until_one_arrives() {
    for mode in ["outpost", "by-status"] {
        let app = TestApp::builder()
            .set("retries.mode", mode)
            .set("retries.schedule", "['200ms']")
            .set("retries.window", "12s");
        let (app, down, up) = (
            app.start().await,
            Receiver::start().await,
            Receiver::start().await,
        );
        let id = app.draft("alice").follow_orders(&down).await;
        let healthy = app.agent("bob").follow_orders(&up).await;
        down.answer_always(410);
        app.publish(order("o1", 1, "USD")).await;
        let failing = until("it to fail", async || {
            let failing = app.listed("state=failing").await;
            failing[0]["health"]["last_attempt"]
                .is_object()
                .then_some(failing)
        })
        .await;
        assert_eq!(column(&failing, "id"), json!([id]));
        assert_eq!(failing[0]["health"]["last_attempt"]["code"], "410");
        // Also once we have finished with that delivery.
        eventually("the delivery to be closed", async || {
            app.advance(MINUTE / 20);
            app.get(&format!("/v1/subscriptions/{id}")).await.json["health"]["failed"] == 0
        })
        .await;
        app.advance(30 * MINUTE);
        app.sweep().await;
        assert_eq!(
            column(&app.listed("state=failing").await, "id"),
            json!([id])
        );
        assert_eq!(
            column(&app.listed("state=active").await, "id"),
            json!([healthy])
        );

        down.answer_always(200);
        app.publish(order("o2", 1, "USD")).await;
        eventually("it to recover", async || {
            app.listed("state=failing").await == json!([])
        })
        .await;
    }
}

#[tokio::test]
async fn parked_events_show_as_behind_and_a_disabled_destination_as_suspended() {
    let (app, receiver) = (TestApp::with_mock().await, Receiver::start().await);
    let parked = app.draft("alice").follow_orders(&receiver).await;
    let disabled = app
        .agent("bob")
        .subscribe("status.changed", json!({}), &receiver)
        .await["id"]
        .take();
    app.outpost
        .disable(&app.tenant("bob"), disabled.as_str().unwrap())
        .await;
    app.fault(
        Rule::new(Fault::Status(422))
            .on("POST", "/publish")
            .containing("poison"),
    );
    app.publish_all([
        order("poison", 1, "USD"),
        json!({ "name": "status.changed", "data": {} }),
    ])
    .await;
    for (state, id) in [("behind", json!(parked)), ("suspended", disabled)] {
        eventually(state, async || {
            column(&app.listed(&format!("state={state}")).await, "id") == json!([id])
        })
        .await;
    }
    assert_eq!(app.listed("state=behind").await[0]["health"]["parked"], 1);
    assert_eq!(app.listed("state=active").await, json!([]));
}

#[tokio::test]
async fn open_streams_and_recent_pollers_are_shown() {
    let app = TestApp::start().await;
    let (stream, _) = app
        .agent("alice")
        .stream(json!({ "arguments": { "minTotal": 5 } }))
        .await;
    app.agent("bob").cursor_now().await;
    app.agent("carol").get_events(json!({})).await;
    let page = async |query: &str| {
        app.get(&format!("/v1/subscriptions?{query}"))
            .await
            .expect(200)
    };

    let all = page("").await;
    assert_eq!(
        column(&all["streams"], "arguments"),
        json!([{ "minTotal": 5 }])
    );
    assert_eq!(
        column(&all["pollers"], "client"),
        json!(["test-agent", "test-agent"])
    );
    let of_bob = page(&format!("principal={}", app.principal("bob"))).await;
    assert_eq!(
        (&of_bob["streams"], column(&of_bob["pollers"], "principal")),
        (&Value::Null, json!([app.principal("bob")]))
    );
    assert_eq!(
        page("name=invoice.paid").await,
        json!({ "subscriptions": [] })
    );

    drop(stream);
    app.advance(2 * HOUR);
    eventually("both to go", async || {
        page("").await == json!({ "subscriptions": [] })
    })
    .await;
}

#[tokio::test]
async fn revoking_one_spares_its_principals_others() {
    let (app, one, other) = (
        TestApp::start().await,
        Receiver::start().await,
        Receiver::start().await,
    );
    let id = app.agent("alice").follow_orders(&one).await;
    let spared = app.agent("alice").follow_orders(&other).await;
    for revoked in [1, 0] {
        let reply = app
            .post(&format!("/v1/subscriptions/{id}/revoke"), "")
            .await;
        assert_eq!(reply.expect(200)["revoked"], revoked);
    }
    assert_eq!(one.wait_for(1).await[0].body["type"], "terminated");
    assert_eq!(column(&app.listed("").await, "id"), json!([spared]));
    assert_eq!(
        column(&app.listed("state=ended").await, "end_reason"),
        json!(["revoked"])
    );
}

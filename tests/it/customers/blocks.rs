use super::*;

async fn assert_refused_everywhere(agent: &Agent, name: &str, reason: &str) {
    let (receiver, params) = (Receiver::start().await, json!({ "name": name }));
    for reply in [
        agent.try_subscribe(name, json!({}), &receiver).await,
        agent.poll(params.clone()).await,
        agent.call("events/stream", params.clone()).await,
    ] {
        assert_eq!(reply.error(FORBIDDEN)["reason"], reason);
    }
    let called = agent.try_get_events(params).await;
    assert!(
        called["isError"] == true && called.to_string().contains(reason),
        "{called}"
    );
    assert!(receiver.challenges().is_empty());
}

/// What a poll and a webhook's replay each give from `cursor` on.
async fn assert_reads_on_with(app: &TestApp, agent: &Agent, cursor: &Value, ids: &[&str]) {
    assert_eq!(
        event_ids(&read_since(agent, "order.created", cursor).await),
        ids
    );
    let receiver = Receiver::start().await;
    agent
        .follow_orders_with(&receiver, json!({ "cursor": cursor }))
        .await
        .result();
    app.settle().await;
    assert_eq!(receiver.orders(), ids);
}

#[tokio::test]
async fn a_block_refuses_one_customer_in_every_mode_until_it_is_lifted() {
    let mut app = company().start().await;
    let acme = Everywhere::follow(app.agent("alice"), "order.created", json!({})).await;
    let mut globex = Everywhere::follow(app.agent("bob"), "order.created", json!({})).await;
    let block = json!({ "claims": { "org_id": "acme" }, "reason": "Unpaid" });
    let blocked = app.post("/v1/blocks", block).await.expect(200);
    assert_eq!(blocked["revoked"], 1);
    assert!(
        acme.stream
            .terminated()
            .await
            .to_string()
            .contains("Unpaid")
    );
    assert_eq!(
        acme.receiver.wait_for(1).await[0].body["type"],
        "terminated"
    );
    app.publish(order("meanwhile", 1, "USD")).await;
    globex.assert_got(&app, &["meanwhile"]).await;

    app.erase(json!({ "principal": "alice" })).await;
    app.reload_with(&TestApp::CATALOG.replace("was placed", "came"))
        .await
        .expect(200);
    app.restart().await;
    for name in ["alice", "erik"] {
        assert_refused_everywhere(&app.agent(name), "order.created", "Unpaid").await;
    }
    let listed = &app.blocks().await[0];
    assert_eq!(
        (&listed["id"], &listed["claims"]),
        (&blocked["id"], &json!({ "org_id": "acme" }))
    );

    let id = blocked["id"].as_str().unwrap();
    app.lift(id).await.expect(200);
    app.lift(id).await.problem(404);
    app.publish(order("later", 1, "USD")).await;
    app.restart().await;
    assert_eq!(app.blocks().await, json!([]));
    assert_reads_on_with(
        &app,
        &app.agent("alice"),
        &acme.params["cursor"],
        &["later"],
    )
    .await;
}

#[tokio::test]
async fn a_block_outlasts_retention() {
    let mut app = company().start().await;
    app.block(json!({ "principal": "alice" })).await;
    app.publish(order("o1", 1, "USD")).await;
    assert_eq!(app.outlive_retention().await, 1);
    for _ in 0..2 {
        assert_refused_everywhere(&app.agent("alice"), "order.created", "Access revoked").await;
        app.restart().await;
    }
}

#[tokio::test]
async fn an_expiry_hides_what_came_before_it_and_nothing_after_whoever_notices_it() {
    for noticed_by in ["poll", "subscribe", "stream", "sweep"] {
        let app = company().start().await;
        let (alice, cursor) = (app.agent("alice"), app.newest_cursor().await);
        app.block(json!({ "principal": "alice", "until": "1h" }))
            .await;
        app.publish(order("meanwhile", 1, "USD")).await;
        app.advance(2 * HOUR);
        app.publish(order("later", 1, "USD")).await;
        assert_eq!(app.blocks().await, json!([]));
        match noticed_by {
            "subscribe" => drop(alice.follow_orders(&Receiver::start().await).await),
            "stream" => {
                let (mut stream, _) = alice.stream(json!({ "cursor": cursor })).await;
                assert_eq!(stream.event().await["eventId"], "later");
            }
            "sweep" => drop(app.sweep().await),
            _ => {}
        }
        assert_reads_on_with(&app, &alice, &cursor, &["later"]).await;
    }
}

#[tokio::test]
async fn an_expiry_that_is_noticed_late_shows_nothing_that_a_later_revocation_hid() {
    let app = company().start().await;
    let (alice, cursor) = (app.agent("alice"), app.newest_cursor().await);
    app.block(json!({ "principal": "alice", "until": "1h" }))
        .await;
    app.advance(2 * HOUR);
    app.publish(order("hidden", 1, "USD")).await;
    app.post("/v1/revocations", json!({ "principal": "alice" }))
        .await
        .expect(200);
    app.publish(order("later", 1, "USD")).await;
    assert_reads_on_with(&app, &alice, &cursor, &["later"]).await;
}

#[tokio::test]
async fn lifting_one_of_two_blocks_leaves_the_other() {
    let app = company().start().await;
    let by_name = app
        .block(json!({ "name": "order.created", "reason": "Paused" }))
        .await;
    app.block(json!({ "principal": "alice", "reason": "Left" }))
        .await;
    assert_refused_everywhere(&app.agent("bob"), "order.created", "Paused").await;
    app.agent("bob")
        .poll(json!({ "name": "invoice.paid" }))
        .await
        .result();
    app.lift(&by_name).await.expect(200);
    app.agent("bob").cursor_now().await;
    assert_refused_everywhere(&app.agent("alice"), "order.created", "Left").await;
}

#[tokio::test]
async fn a_recheck_into_a_blocked_claim_ends_the_webhook_and_the_stream() {
    let hook = Hook::start().await;
    hook.answer(200, json!({ "claims": {} }));
    let app = company().set("auth.claims_url", &hook.url).start().await;
    let bob = Everywhere::follow(app.agent("bob"), "order.created", json!({})).await;
    app.block(json!({ "claims": { "org_id": "acme" }, "reason": "Unpaid" }))
        .await;
    hook.answer(200, json!({ "claims": { "org_id": "acme" } }));
    let rechecked = app
        .post("/v1/rechecks", json!({ "principal": "bob" }))
        .await;
    assert_eq!(rechecked.expect(200)["ended"], 1);
    assert!(bob.stream.terminated().await.to_string().contains("Unpaid"));
}

#[tokio::test]
async fn a_type_that_comes_to_be_derived_from_a_blocked_one_is_blocked_too() {
    let source = |name| {
        format!(
            "[[events]]\nname = '{name}'\naudience = 'authenticated'\npayload_schema.type = 'object'\n"
        )
    };
    let catalog = |from| {
        format!(
            "{}{}[[events]]\nname = 'd'\nfrom = '{from}'\ncooldown = '1s'",
            source("a"),
            source("b")
        )
    };
    let app = company().catalog(catalog("a")).start().await;
    let alice = Everywhere::follow(app.agent("alice"), "d", json!({})).await;
    app.block(json!({ "name": "b", "reason": "Paused" })).await;
    app.reload_with(&catalog("b")).await.expect(200);
    assert_eq!(app.metric("subscriptions").await, 0.0);
    assert!(
        alice
            .stream
            .terminated()
            .await
            .to_string()
            .contains("Paused")
    );
    assert_refused_everywhere(&alice.agent, "d", "Paused").await;
}

#[tokio::test]
async fn a_revoked_draft_subscription_cannot_be_refreshed_back_and_nothing_else_is_touched() {
    let mut app = company().set("subscriptions.max_ttl", "2h").start().await;
    let (receiver, other, cursor) = (
        Receiver::start().await,
        Receiver::start().await,
        app.newest_cursor().await,
    );
    let id = app.draft("alice").follow_orders(&receiver).await;
    let told = app.agent("alice").follow_orders(&other).await;
    let (mut stream, _) = app.agent("alice").stream(json!({})).await;
    let revoke = async |id: &str| {
        app.post(&format!("/v1/subscriptions/{id}/revoke"), "")
            .await
            .expect(200)
    };
    assert_eq!(revoke(&told).await, json!({ "revoked": 1 }));
    let revoked = revoke(&id).await;
    assert_eq!(revoke(&id).await, json!({ "revoked": 0 }));
    let blocks = app.blocks().await;
    assert_eq!(
        (&blocks[0]["id"], &blocks[0]["subscription"], &blocks[1]),
        (&revoked["block"], &json!(id), &Value::Null)
    );
    app.publish(order("o1", 1, "USD")).await;
    assert_eq!(stream.event().await["eventId"], "o1");

    app.restart().await;
    let refreshed = app
        .draft("alice")
        .try_subscribe("order.created", json!({}), &receiver)
        .await;
    assert!(
        refreshed.json["error"]
            .to_string()
            .contains("Access revoked"),
        "{refreshed:?}"
    );
    assert_eq!(app.agent("alice").follow_orders(&other).await, told);
    app.advance(2 * HOUR);
    assert_eq!(app.draft("alice").follow_orders(&receiver).await, id);
    app.sweep().await;
    assert_reads_on_with(&app, &app.agent("alice"), &cursor, &["o1"]).await;
    assert_eq!(app.metric("subscriptions").await, 2.0);
}

#[tokio::test]
async fn a_block_or_a_revocation_of_its_id_overtakes_a_subscribe_that_is_under_way() {
    for by_id in [false, true] {
        let (hook, receiver) = (Hook::start().await, Receiver::start().await);
        hook.allow(true);
        let app = company().set("auth.authorize_url", &hook.url).start().await;
        let (alice, asked) = (app.draft("alice"), async |count| {
            eventually("the hook", async || hook.questions().len() == count).await
        });
        let id = alice.follow_orders(&receiver).await;
        hook.hold(true);
        let meanwhile = async {
            asked(2).await;
            match by_id {
                true => {
                    app.post(&format!("/v1/subscriptions/{id}/revoke"), "")
                        .await
                }
                false => {
                    app.post("/v1/blocks", json!({ "principal": "alice" }))
                        .await
                }
            }
            .expect(200);
            hook.hold(false);
        };
        let (refreshed, ()) = tokio::join!(
            alice.try_subscribe("order.created", json!({}), &receiver),
            meanwhile
        );
        assert!(
            refreshed.json["error"]
                .to_string()
                .contains("Access revoked"),
            "{refreshed:?}"
        );
        assert_eq!(app.metric("subscriptions").await, 0.0);
    }
}

#[tokio::test]
async fn a_slip_blocks_nobody() {
    let app = company().start().await;
    for (block, pointer) in [
        (json!({}), ""),
        (
            json!({ "principal": null, "name": "order.created" }),
            "/principal",
        ),
        (json!({ "claims": {} }), "/claims"),
        (json!({ "claims": { "org_id": "" } }), "/claims/org_id"),
        (
            json!({ "principal": "alice", "arguments": { "currency": "USD" } }),
            "/arguments",
        ),
        (
            json!({ "principal": "alice", "until": "2020-01-01T00:00:00Z" }),
            "/until",
        ),
        (
            json!({ "principal": "alice", "until": "tomorrow" }),
            "/until",
        ),
    ] {
        assert_eq!(
            app.post("/v1/blocks", block).await.problem(422)["pointer"],
            pointer
        );
    }
    assert_eq!(
        (app.blocks().await, app.audit().await),
        (json!([]), json!([]))
    );
}

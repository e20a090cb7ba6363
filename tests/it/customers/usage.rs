use super::*;

#[tokio::test]
async fn every_mode_counts_what_it_gave_under_each_key() {
    let mut app = company().start().await;
    let mut alice = Everywhere::follow(app.agent("alice"), "invoice.paid", json!({})).await;
    let (erik, down) = (Receiver::start().await, Receiver::start().await);
    app.draft("erik")
        .subscribe("invoice.paid", json!({}), &erik)
        .await;
    app.draft("dora")
        .subscribe("invoice.paid", json!({}), &down)
        .await;
    down.answer_always(410);
    app.publish_all([
        invoice("i1", "acme"),
        invoice("i2", "acme"),
        invoice("i3", "globex"),
    ])
    .await;
    app.publish(order("o1", 1, "USD")).await;
    app.agent("fay").get_events(json!({})).await;
    app.agent("bob").cursor_now().await;
    tokio::join!(erik.wait_for(3), down.wait_for(2));
    app.post("/v1/revocations", json!({ "principal": "dora" }))
        .await
        .expect(200);
    alice.assert_got(&app, &["i1", "i2"]).await;

    app.restart().await;
    let by_principal = app.usage("by=principal").await;
    assert_eq!(by_principal, json!([["alice", 8], ["erik", 3], ["fay", 1]]));
    assert_eq!(
        app.usage("by=name").await,
        json!([["invoice.paid", 11], ["order.created", 1]])
    );
    assert_eq!(
        app.usage("by=claim:org_id").await,
        json!([["acme", 11], ["globex", 3], ["42", 1]])
    );
    let top = app.get("/v1/usage?limit=1").await.expect(200)["usage"].take();
    let bytes = 8 * invoice("", "acme")["data"].to_string().len();
    assert_eq!(
        top,
        json!([{ "key": "alice", "events": 8, "bytes": bytes }])
    );
    for query in ["by=claim:role", "by=claim:", "by=tenant", "since=yesterday"] {
        app.get(&format!("/v1/usage?{query}")).await.problem(400);
    }
}

#[tokio::test]
async fn it_stays_with_the_customer_of_its_time_for_35_days() {
    let mut app = company().start().await;
    let read_one = async |app: &TestApp| {
        app.publish(json!({ "name": "status.changed", "data": {} }))
            .await;
        let newest = json!({ "name": "status.changed", "maxEvents": 1 });
        app.agent("alice").get_events(newest).await;
    };
    read_one(&app).await;
    app.advance(20 * 24 * HOUR);
    let tokens = app.settings["auth.tokens"].replacen("'acme'", "'globex'", 1);
    app.settings.insert("auth.tokens".into(), tokens);
    app.restart().await;
    read_one(&app).await;
    app.sweep().await;
    assert_eq!(app.usage("").await, json!([["alice", 2]]));
    assert_eq!(
        app.usage("by=claim:org_id").await,
        json!([["acme", 1], ["globex", 1]])
    );
    assert_eq!(
        app.usage("by=claim:org_id&since=24h").await,
        json!([["globex", 1]])
    );
    app.advance(16 * 24 * HOUR);
    app.sweep().await;
    let kept = app
        .running()
        .services
        .store
        .reports
        .usage_by_caller(Default::default())
        .await;
    assert_eq!(kept.unwrap().len(), 1);
    assert_eq!(app.usage("by=claim:org_id").await, json!([["globex", 1]]));
}

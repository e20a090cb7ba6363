//! What an operator does or asks on one replica is about them all.

use super::*;

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_block_holds_for_the_very_next_request_on_another_replica() {
    let app = app_on(&fresh_url()).await;
    let (one, other) = pair(&app).await;
    let (alice, block) = (
        other.by_the_book("alice"),
        json!({ "claims": { "org_id": "acme" } }),
    );
    let (stream, active) = alice.stream(json!({})).await;
    let from_start = json!({ "cursor": active["cursor"] });
    let mut stream = Some(stream);
    for round in 0..10 {
        let id = one.send("/v1/blocks", block.clone()).await.expect(200)["id"].take();
        alice.poll(from_start.clone()).await.error(-32024);
        other.publish(order(&format!("o{round}"), 1, "USD")).await;
        if let Some(stream) = stream.take() {
            stream.terminated().await;
        }
        let lift = http().delete(format!(
            "{}/v1/blocks/{}",
            one.internal_url,
            id.as_str().unwrap()
        ));
        Reply::of(lift).await.expect(200);
        assert_eq!(
            alice.poll(from_start.clone()).await.result()["events"],
            json!([])
        );
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn readers_refusals_and_usage_are_the_whole_deployments_until_an_erasure_or_a_kill() {
    let app = app_on(&fresh_url()).await;
    let (one, mut other) = pair(&app).await;
    one.publish(order("o1", 1, "USD")).await;
    let mut streams = Vec::new();
    for name in ["alice", "bob"] {
        streams.push(other.by_the_book(name).stream(json!({})).await);
        for replica in [&one, &other] {
            replica.by_the_book(name).get_events(json!({})).await;
            replica
                .by_the_book(name)
                .poll(json!({ "name": "nothing" }))
                .await;
        }
    }
    let shown = async |path| one.fetch(path).await.expect(200);
    let counts = |rows: &Value, key| {
        Value::from_iter(rows.as_array().unwrap().iter().map(|row| row[key].clone()))
    };
    eventually("the other's notes", async || {
        counts(&shown("/v1/refusals").await["refusals"], "count") == json!([2, 2])
            && counts(&shown("/v1/usage").await["usage"], "events") == json!([2, 2])
    })
    .await;
    let acme = shown("/v1/subscriptions?claim=org_id=acme").await;
    for part in ["streams", "pollers"] {
        assert_eq!(
            counts(&acme[part], "principal"),
            json!([app.principal("alice")])
        );
    }

    // This count is in the other's memory when the erasure comes.
    other.by_the_book("alice").get_events(json!({})).await;
    other.by_the_book("bob").get_events(json!({})).await;
    let erasure = json!({ "principal": app.principal("alice") });
    one.send("/v1/erasures", erasure).await.expect(200);
    eventually("the other's counts", async || {
        shown("/v1/usage").await["usage"][0]["events"] == 3
    })
    .await;
    for path in ["/v1/subscriptions", "/v1/refusals", "/v1/usage"] {
        let text = shown(path).await.to_string();
        assert!(!text.contains("alice") && text.contains("bob"), "{text}");
    }
    other.kill().await;
    eventually("its stream to go", async || {
        shown("/v1/subscriptions").await["streams"].is_null()
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn signing_out_on_one_replica_ends_the_session_on_the_other() {
    let mut app = app_on(&fresh_url()).await;
    app.settings.insert("internal.token".into(), "all".into());
    let (one, other) = pair(&app).await;
    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .redirect(reqwest::redirect::Policy::none());
    let client = client.build().unwrap();
    let send = async |replica: &Served, method: &str, path: &str, cookie: &str| {
        let request = client.request(
            method.parse().unwrap(),
            format!("{}/console{path}", replica.internal_url),
        );
        let request = request
            .header("host", "console.example")
            .header("cookie", cookie);
        Reply::of(
            request
                .header("content-type", "application/x-www-form-urlencoded")
                .body("token=all"),
        )
        .await
    };
    let signed_in = send(&one, "POST", "/sign-in", "").await;
    let cookie = signed_in.header("set-cookie").split(';').next().unwrap();
    assert_eq!(send(&other, "GET", "", cookie).await.status, 200);
    send(&one, "POST", "/sign-out", cookie).await;
    assert_eq!(send(&other, "GET", "", cookie).await.status, 401);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_replica_that_slept_through_a_lift_and_an_erasure_until_their_rows_went_knows_of_both() {
    let mut app = app_on(&fresh_url()).await;
    app.start_again().await;
    let store = &app.running().services.store;
    eventually("the lead", async || app.metric("leader").await == 1.0).await;
    let other = app.serve().await;
    let alice = other.by_the_book("alice");
    let block = json!({ "principal": app.principal("alice") });
    let id = app.post("/v1/blocks", block).await.expect(200)["id"].take();
    alice.poll(json!({})).await.error(-32024);
    other.by_the_book("bob").cursor_now().await;
    let names_bob = async || {
        let mut shown = other.fetch("/v1/subscriptions").await.text;
        shown += &app.get("/v1/subscriptions").await.text;
        shown.contains("bob")
    };
    assert!(names_bob().await);

    // It must not be stopped in a transaction, whose lock would hold up the other.
    let edit = store.subscriptions.edit().await.unwrap();
    other.signal("STOP").await;
    drop(edit);
    store
        .revocations
        .lift_block(id.as_str().unwrap())
        .await
        .unwrap();
    app.erase(json!({ "principal": app.principal("bob") }))
        .await;
    app.outlive_retention().await;
    other.signal("CONT").await;
    alice.cursor_now().await;
    eventually("it to forget", async || !names_bob().await).await;
}

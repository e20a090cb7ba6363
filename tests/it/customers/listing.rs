use super::*;

/// The principals of the webhooks, the streams and the pollers, each sorted.
async fn listeners(app: &TestApp, query: &str) -> Value {
    let page = app
        .get(&format!("/v1/subscriptions?{query}"))
        .await
        .expect(200);
    let principals = |part| {
        let all = page[part].as_array().into_iter().flatten();
        let mut names = Vec::from_iter(all.map(|one| one["principal"].as_str().unwrap()));
        names.sort_unstable();
        names.join(" ")
    };
    json!(["subscriptions", "streams", "pollers"].map(principals))
}

async fn until_claims_are_indexed(app: &TestApp, name: &str) {
    let store = &app.running().services.store;
    eventually("the index of claims", async || {
        let indexed = store.listing.indexed_claims().await.unwrap();
        indexed.names.contains(name) && indexed.through == store.log.head().await.unwrap().revision
    })
    .await;
}

#[tokio::test]
async fn a_claim_lists_one_customers_listeners_before_and_after_they_are_indexed() {
    let (mut app, receiver) = (company().start().await, Receiver::start().await);
    for (name, _) in STAFF {
        app.agent(name).follow_orders(&receiver).await;
    }
    let _streams = (
        app.agent("dora").stream(json!({})).await,
        app.agent("bob").stream(json!({})).await,
    );
    app.agent("alice").cursor_now().await;
    app.agent("fay").get_events(json!({})).await;
    for _ in 0..2 {
        for (query, expected) in [
            ("claim=org_id=acme", ["alice dora erik", "dora", "alice"]),
            ("claim=org_id%3Dglobex", ["bob erik", "bob", ""]),
            ("claim=org_id=42", ["fay", "", "fay"]),
            ("claim=org_id=042", ["", "", ""]),
            ("claim=org_id=acme&principal=bob", ["", "", ""]),
            ("claim=org_id=acme&name=invoice.paid", ["", "", ""]),
            ("claim=org_id=acme&state=ended", ["", "", ""]),
            ("claim=role=admin", ["alice", "", "alice"]),
        ] {
            assert_eq!(listeners(&app, query).await, json!(expected), "{query}");
        }
        until_claims_are_indexed(&app, "org_id").await;
    }
    for half in ["", "org_id", "org_id=", "=acme", "org_id=%22%22"] {
        app.get(&format!("/v1/subscriptions?claim={half}"))
            .await
            .problem(400);
    }

    let (mut pages, mut next) = (0, Some(String::new()));
    while let Some(place) = next {
        let path = format!("/v1/subscriptions?claim=org_id=acme&limit=1&next={place}");
        let page = app.get(&path).await.expect(200);
        assert_eq!(page["subscriptions"].as_array().unwrap().len(), 1);
        (pages, next) = (pages + 1, page["next"].as_str().map(Into::into));
    }
    assert_eq!(pages, 3);

    // Dora leaves, Alice moves to Globex, and an audience now reads another claim.
    app.agent("dora")
        .unsubscribe("order.created", json!({}), &receiver)
        .await
        .result();
    app.advance(16 * MINUTE);
    app.sweep().await;
    let tokens = app.settings["auth.tokens"].replacen("'acme'", "'globex'", 1);
    app.settings.insert("auth.tokens".into(), tokens);
    app.restart().await;
    app.agent("alice").follow_orders(&receiver).await;
    let by_role = "[[events]]\nname = 'x'\naudience = { claim = 'role', has = 'admin' }\npayload_schema.type = 'object'";
    app.reload_with(&format!("{}\n{by_role}", TestApp::CATALOG))
        .await
        .expect(200);
    for _ in 0..2 {
        assert_eq!(listeners(&app, "claim=org_id=acme").await[0], "erik");
        assert_eq!(
            listeners(&app, "claim=org_id=acme&state=all").await[0],
            "dora erik"
        );
        assert_eq!(listeners(&app, "claim=role=admin").await[0], "alice");
        until_claims_are_indexed(&app, "role").await;
    }
    let revoked = app.post(
        "/v1/revocations",
        json!({ "claims": { "org_id": "globex" } }),
    );
    assert_eq!(revoked.await.expect(200)["revoked"], 3);
}

#[tokio::test]
async fn one_who_polls_with_a_token_for_each_customer_is_listed_for_each() {
    let token =
        |org| format!("{{ principal = 'erik', token = '{org}-token', claims.org_id = '{org}' }}");
    let tokens = format!("[{}, {}]", token("acme"), token("globex"));
    let app = company().set("auth.tokens", tokens).start().await;
    for org in ["acme", "globex"] {
        app.agent(org).cursor_now().await;
    }
    for query in ["claim=org_id=acme", "claim=org_id=globex", ""] {
        assert_eq!(listeners(&app, query).await[2], "erik", "{query}");
    }
}

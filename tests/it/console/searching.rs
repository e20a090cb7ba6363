//! A search that finds nothing says why, and a list says how long it is.

use super::*;

async fn page(app: &TestApp, path: &str) -> String {
    let page = app.get(&format!("/console{path}")).await;
    assert_eq!(page.status, 200, "{path}");
    page.text
}

#[tokio::test]
async fn a_search_is_trimmed_or_says_what_is_wrong_with_it() {
    let (app, receiver) = (
        crate::customers::company().start().await,
        Receiver::start().await,
    );
    app.agent("alice").follow_orders(&receiver).await;
    app.publish(crate::support::order_of("o1", "ada@example.com"))
        .await;
    for (path, expected) in [
        ("/events?id=+o1+", "1 shown, of"),
        ("/events?name=order.craeted", "The nearest: order.created"),
        ("/events?where=total%3E%3D100", "only tests for equality"),
        ("/events?where=total%3D%3D150", "only tests for equality"),
        ("/events?where=total%3E100", "Only equality can be tested"),
        (
            "/events?where=data.customer.country%3DDE",
            "Write customer.country=DE",
        ),
        (
            "/events?where=customer.mail%3Dx",
            "No payload schema has the field customer.mail",
        ),
        ("/events?where=customer.country%3Dde", "letter case counts"),
        (
            "/events?where=customer.country%3Dde&ignore_case=true",
            "customer.country=&quot;DE&quot;",
        ),
        ("/subscriptions?principal=+alice+", ">alice</a>"),
        (
            "/subscriptions?principal=Alice&state=all",
            "There is one named alice",
        ),
        (
            "/subscriptions?principal=Acme&state=all",
            "as in org_id=Acme",
        ),
        ("/subscriptions?claim=org%3Dacme", "The nearest: org_id"),
        ("/subscriptions?claim=acme", "write PATH=VALUE"),
        ("/subscriptions?name=order", "The nearest: order.created"),
        ("/catalog?q=PLACED", "order.created</a>"),
    ] {
        let text = page(&app, path).await;
        assert!(
            text.contains(expected) && !text.contains("Nobody has subscribed"),
            "{path}: {text}"
        );
    }
    let found = app.get("/v1/events?where=data.total=150").await.expect(200);
    assert_eq!(
        found["notes"],
        json!(["A path starts inside data. Write total=150."])
    );
}

#[tokio::test]
async fn the_suggested_command_has_this_servers_address() {
    let app = TestApp::start().await;
    assert!(
        page(&app, "/subscriptions")
            .await
            .contains(&format!("--url {}", app.mcp_url()))
    );
}

#[tokio::test]
async fn each_cause_has_a_remedy_of_its_own() {
    let source = "{ verify = 'standard-webhooks', secret = 'whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3', events = ['*'] }";
    let app = TestApp::builder().set("sources.s", source).start().await;
    let now = (app.clock.now().0 / 1000).to_string();
    let signed_at = |time| {
        vec![
            ("webhook-id", "1"),
            ("webhook-timestamp", time),
            ("webhook-signature", "v1,AAAA"),
        ]
    };
    let compressed = [signed_at(&*now), vec![("content-encoding", "gzip")]].concat();
    for (headers, remedy) in [
        (vec![("x-hub-signature-256", "sha256=00")], "scheme"),
        (signed_at("1"), "clock"),
        (compressed, "compression"),
        (signed_at(&now), "same secret"),
    ] {
        let request = http()
            .post(app.mcp_url().replace("/mcp", "/sources/s"))
            .body("{}");
        Reply::of(headers.iter().fold(request, |request, &(name, value)| {
            request.header(name, value)
        }))
        .await;
        assert_latest_remedy(&app, remedy).await;
    }
    let mut event = order("o1", 1, "USD");
    event["timestamp"] = "yesterday".into();
    app.post("/v1/events", event).await.problem(422);
    assert_latest_remedy(&app, "a time with a zone").await;
    let receiver = Receiver::start().await;
    receiver.use_secret("short".into());
    app.agent("alice")
        .try_subscribe("order.created", json!({}), &receiver)
        .await;
    assert_latest_remedy(&app, "whsec_").await;
}

async fn assert_latest_remedy(app: &TestApp, words: &str) {
    let refusals = app.get("/v1/refusals").await.expect(200);
    assert!(
        refusals["refusals"][0]["remedy"]
            .as_str()
            .unwrap()
            .contains(words),
        "{refusals}"
    );
    app.advance(MINUTE / 60);
}

use super::*;
use crate::derive::{self as derived, edit};
use mcp_outpost::protocol::Position;

const ADA: &str = "ada@erased.example";

fn of_ada() -> Value {
    json!({ "where": { "customer.email": ADA } })
}

/// Whether any of the store's files holds `text`, while the server runs.
fn files_hold(app: &TestApp, text: &str) -> bool {
    let holds =
        |path| memchr::memmem::find(&std::fs::read(path).unwrap(), text.as_bytes()).is_some();
    let files = std::fs::read_dir(app.directory.path()).unwrap();
    files.map(|file| file.unwrap().path()).any(holds)
}

#[tokio::test]
async fn an_erased_event_is_handed_out_in_no_mode_while_cursors_hold_and_its_id_stays_a_duplicate()
{
    let (app, receiver) = (TestApp::start().await, Receiver::start().await);
    let (alice, start) = (app.agent("alice"), app.newest_cursor().await);
    app.publish(order_of("o1", ADA)).await;
    let at_erased = app.newest_cursor().await;
    app.publish_all([order_of("o2", "bo@b.example"), order_of("o3", ADA)])
        .await;
    assert_eq!(app.erase(of_ada()).await, json!({ "erased": 2 }));
    assert_eq!(app.erase(of_ada()).await, json!({ "erased": 0 }));

    for cursor in [&start, &at_erased] {
        let polled = alice.poll(json!({ "cursor": cursor })).await.result();
        assert_eq!(
            (event_ids(&polled["events"]), &polled["truncated"]),
            (vec!["o2".into()], &json!(false))
        );
    }
    assert_eq!(
        event_ids(&alice.get_events(json!({})).await["events"]),
        ["o2"]
    );
    assert_eq!(app.found("").await, json!(["o2"]));
    let (mut stream, _) = alice.stream(json!({ "cursor": start })).await;
    alice
        .follow_orders_with(&receiver, json!({ "cursor": start }))
        .await
        .result();
    for again in [order_of("o1", ADA), order("o1", 9, "EUR")] {
        assert_eq!(
            app.post("/v1/events", again).await.expect(202)["duplicate"],
            true
        );
    }
    app.publish(order("o4", 1, "USD")).await;
    assert_eq!(event_ids(&stream.events(2).await), ["o2", "o4"]);
    receiver.wait_for(2).await;
    app.settle().await;
    assert_eq!(receiver.orders(), ["o2", "o4"]);
    let explained = app
        .get("/v1/explanation?name=order.created&id=o1")
        .await
        .expect(200);
    assert_eq!(
        column(&explained["subscriptions"], "outcome"),
        json!(["erased"])
    );
}

#[tokio::test]
async fn sqlites_files_no_longer_hold_it_nor_a_copy_that_retention_had_taken() {
    let app = TestApp::builder()
        .set("store.url", "store.db")
        .start()
        .await;
    app.publish(order_of("trimmed", ADA)).await;
    assert_eq!(app.outlive_retention().await, 1);
    let mixed = (0..600).map(|number| {
        let mut event = order_of(&format!("o{number}"), [ADA, "kept@b.example"][number % 2]);
        event["data"]["note"] = format!("{} ", event["data"]["customer"])
            .repeat(number % 150)
            .into();
        event
    });
    app.publish_all(mixed).await;
    assert!(files_hold(&app, ADA));
    assert_eq!(app.erase(of_ada()).await["erased"], 300);
    assert!(!files_hold(&app, ADA) && files_hold(&app, "kept@b.example"));
    assert_eq!(app.found("limit=1000").await.as_array().unwrap().len(), 300);
}

#[tokio::test]
async fn what_waits_for_outpost_in_memory_or_parked_is_never_sent() {
    let (app, draft, by_the_book) = (
        TestApp::with_mock().await,
        Receiver::start().await,
        Receiver::start().await,
    );
    app.draft("alice").follow_orders(&draft).await;
    app.agent("bob").follow_orders(&by_the_book).await;
    app.fault(
        Rule::new(Fault::Status(422))
            .on("POST", "/publish")
            .containing(ADA),
    );
    app.publish(order_of("parked", ADA)).await;
    eventually("it to be parked", async || {
        app.metric("publishes_parked").await == 2.0
    })
    .await;
    app.fault(Fault::Status(503));
    let waiting = (0..100).map(|number| order_of(&format!("o{number}"), ADA));
    app.publish_all(waiting.chain([order("kept", 1, "USD")]))
        .await;
    let held = app
        .running()
        .services
        .store
        .log
        .event_at(Position(50))
        .await
        .unwrap()
        .unwrap();
    let held = std::sync::Arc::downgrade(&{ held });
    eventually("the tail and both lanes to hold it", async || {
        held.strong_count() == 3
    })
    .await;

    assert_eq!(app.erase(of_ada()).await["erased"], 101);
    eventually("its copy to leave memory", async || {
        held.strong_count() == 0
    })
    .await;
    assert_eq!(app.get("/v1/parked").await.expect(200)["total"], 0);
    app.heal();
    for receiver in [&draft, &by_the_book] {
        receiver.wait_for(1).await;
        app.settle().await;
        assert_eq!(
            (receiver.orders(), receiver.deliveries().len()),
            (vec!["kept".into()], 1)
        );
    }
}

#[tokio::test]
async fn a_retry_of_ours_asks_the_erasures_again() {
    let app = TestApp::builder()
        .mock()
        .set("retries.mode", "by-status")
        .set("retries.schedule", "['10m']");
    let (app, receiver) = (app.start().await, Receiver::start().await);
    let id = app.agent("alice").follow_orders(&receiver).await;
    receiver.answer_next([503, 503]);
    app.publish_all([order_of("o1", ADA), order("o2", 1, "USD")])
        .await;
    receiver.wait_for(2).await;
    let failed =
        async || app.get(&format!("/v1/subscriptions/{id}")).await.json["health"]["failed"].take();
    eventually("both failures to be seen", async || {
        app.advance(std::time::Duration::from_secs(1));
        failed().await == 2
    })
    .await;
    app.erase(of_ada()).await;
    app.advance(11 * MINUTE);
    receiver.wait_for(3).await;
    app.settle_for_now().await;
    assert_eq!(receiver.orders(), ["o1", "o2", "o2"]);
}

#[tokio::test]
async fn a_derived_event_that_holds_it_goes_too_and_an_open_window_gives_it_no_more() {
    for (rule, later) in [
        ("debounce = '1h'", json!([])),
        ("digest = '1h'", json!([["innocent"]])),
    ] {
        let catalog = derived::catalog(&format!("by = ['number']\n{rule}"));
        let app = TestApp::builder().catalog(catalog).start().await;
        let secret = |id: &str, number| {
            let mut event = edit(id, number);
            event["data"]["author"] = json!({ "email": ADA });
            event
        };
        app.publish_all([edit("beside", 1), secret("gone", 1), edit("other", 2)])
            .await;
        app.pass(2 * HOUR).await;
        app.publish_all([edit("innocent", 3), secret("waiting", 3)])
            .await;
        app.derived().await;

        let erased = app
            .erase(json!({ "name": "issue.updated", "where": { "author.email": ADA } }))
            .await;
        assert_eq!(erased, json!({ "erased": 2, "derived": 1 }), "{rule}");
        app.pass(2 * HOUR).await;
        let mut given = derived::poll_all(&app.agent("alice"), json!({})).await;
        assert!(!given.to_string().contains(ADA), "{given}");
        assert_eq!(given.as_array_mut().unwrap().remove(0)["eventId"], "other");
        assert_eq!(derived::bodies(&given), later);
    }
}

#[tokio::test]
async fn erasing_a_principal_ends_and_forgets_its_own_and_spares_the_rest() {
    let app = TestApp::builder()
        .set("store.url", "store.db")
        .start()
        .await;
    let (receiver, spared) = (Receiver::start().await, Receiver::start().await);
    let (alice, bob, start) = (
        app.principal("alice"),
        app.principal("bob"),
        app.newest_cursor().await,
    );
    app.agent("alice")
        .subscribe(
            "order.created",
            json!({ "currency": "long-ago" }),
            &receiver,
        )
        .await;
    for _ in 0..2 {
        app.advance(2 * HOUR);
        app.sweep().await;
    }
    let id = app.agent("alice").follow_orders(&receiver).await;
    let of_bob = app.agent("bob").follow_orders(&spared).await;
    let (stream, _) = app
        .agent("alice")
        .stream(json!({ "name": "status.changed" }))
        .await;
    app.agent("alice").cursor_now().await;
    app.agent("alice")
        .poll(json!({ "name": "no.such" }))
        .await
        .error(-32023);
    let shared = mention("shared", &[&alice, &bob]);
    app.publish_all([
        mention("alone", &[&alice]),
        shared.clone(),
        order("open", 1, "USD"),
    ])
    .await;
    receiver.wait_for(1).await;
    let traces = [
        "acme",
        "long-ago",
        "text of alone",
        &receiver.url,
        &format!("\"{alice}\""),
    ];
    assert!(traces.iter().all(|text| files_hold(&app, text)));

    let erased = app.erase(json!({ "principal": alice })).await;
    assert_eq!(erased, json!({ "erased": 1, "subscriptions": 1 }));
    assert_eq!(stream.terminated().await["code"], -32024);
    assert_eq!(receiver.wait_for(2).await[1].body["type"], "terminated");
    assert_eq!(traces.map(|text| files_hold(&app, text)), [false; 5]);
    let all = app.get("/v1/subscriptions?state=all").await;
    assert!(!all.text.contains(&alice), "{}", all.text);
    assert_eq!(column(&all.json["subscriptions"], "id"), json!([of_bob]));
    app.get(&format!("/v1/subscriptions/{id}"))
        .await
        .problem(404);
    assert_eq!(
        (app.refusals().await, app.found("").await),
        (json!([]), json!(["open", "shared"]))
    );
    assert_eq!(
        app.post("/v1/events", shared).await.expect(202)["duplicate"],
        true
    );
    for (name, mentions) in [("alice", 0), ("bob", 1)] {
        let polled = app
            .agent(name)
            .poll(json!({ "name": "mention.created", "cursor": start }))
            .await;
        assert_eq!(event_ids(&polled.result()["events"]).len(), mentions);
    }

    app.advance(20 * MINUTE);
    app.sweep().await;
    assert_eq!(app.lives_of(&id).await, []);
    let tenant = format!("/tenants/{}", app.tenant("alice"));
    app.outpost
        .call(reqwest::Method::GET, &tenant, None)
        .await
        .expect(404);
    app.agent("alice").follow_orders(&receiver).await;
    app.publish(order("back", 1, "USD")).await;
    eventually("the new subscription's event", async || {
        receiver.orders().contains(&"back".into())
    })
    .await;
}

#[tokio::test]
async fn a_slip_erases_nothing() {
    let app = TestApp::start().await;
    app.publish(order("o1", 1, "USD")).await;
    for (erasure, pointer) in [
        (json!({}), ""),
        (json!({ "name": "order.created" }), ""),
        (json!({ "where": {} }), "/where"),
        (json!({ "where": { "note": null } }), "/where/note"),
        (json!({ "where": { "orderId": ["o1"] } }), "/where/orderId"),
        (json!({ "where": { "total": 1.0 } }), "/where/total"),
        (json!({ "where": { "a..b": 1 } }), "/where/a..b"),
        (json!({ "where": { "total": 1 }, "name": null }), "/name"),
        (
            json!({ "where": { "total": 1 }, "name": "order.craeted" }),
            "/name",
        ),
        (json!({ "where": { "total": 1 }, "principal": "alice" }), ""),
        (json!({ "principal": "" }), "/principal"),
    ] {
        assert_eq!(
            app.post("/v1/erasures", &erasure).await.problem(422)["pointer"],
            pointer,
            "{erasure}"
        );
    }
    app.post(
        "/v1/erasures?dry_run=true",
        json!({ "where": { "total": 1 } }),
    )
    .await
    .problem(400);
    for spared_by in [
        json!({ "where": { "total": 1, "currency": "EUR" } }),
        json!({ "where": { "total": 1 }, "name": "invoice.paid" }),
    ] {
        assert_eq!(app.erase(spared_by).await["erased"], 0);
    }
    assert_eq!(app.found("").await, json!(["o1"]));
}

#[tokio::test]
async fn a_principal_who_left_long_ago_loses_its_tenant() {
    let (app, receiver) = (TestApp::start().await, Receiver::start().await);
    app.agent("alice").follow_orders(&receiver).await;
    for _ in 0..2 {
        app.advance(2 * HOUR);
        app.sweep().await;
    }
    let tenant = format!("/tenants/{}", app.tenant("alice"));
    let status = async || {
        app.outpost
            .call(reqwest::Method::GET, &tenant, None)
            .await
            .status
    };
    assert_eq!(status().await, 200);
    for _ in 0..2 {
        app.erase(json!({ "principal": app.principal("alice") }))
            .await;
        assert_eq!(status().await, 404);
    }
}

#[tokio::test]
async fn while_outpost_is_away_a_principals_erasure_says_that_it_is_not_finished() {
    let app = TestApp::builder()
        .mock()
        .set("store.url", "store.db")
        .start()
        .await;
    let receiver = Receiver::start().await;
    app.agent("alice").follow_orders(&receiver).await;
    app.publish(mention("alone", &[&app.principal("alice")]))
        .await;
    let erasure = json!({ "principal": app.principal("alice") });
    app.fault(Fault::Status(503));
    app.post("/v1/erasures", &erasure).await.problem(503);
    assert!(!files_hold(&app, "text of alone") && files_hold(&app, &receiver.url));
    app.heal();
    app.erase(erasure).await;
    assert!(!files_hold(&app, &receiver.url));
}

#[tokio::test]
async fn a_digest_whose_newest_events_are_all_erased_still_gives_the_others() {
    let catalog = derived::catalog("by = ['number']\ndigest = '1h'");
    let app = TestApp::builder().catalog(catalog).start().await;
    let secrets = (0..10).map(|number| {
        let mut event = edit(&format!("secret {number}"), 1);
        event["data"]["author"] = json!({ "email": ADA });
        event
    });
    app.publish_all(
        [edit("innocent", 1), edit("other", 2)]
            .into_iter()
            .chain(secrets),
    )
    .await;
    app.derived().await;
    app.erase(json!({ "where": { "author.email": ADA } })).await;
    app.pass(2 * HOUR).await;
    let given = derived::poll_all(&app.agent("alice"), json!({})).await;
    let mut bodies = derived::bodies(&given).as_array().unwrap().clone();
    bodies.sort_by_key(Value::to_string);
    assert_eq!(json!(bodies), json!([["innocent"], ["other"]]));
}

//! `events/subscribe` for a new subscription, and `events/unsubscribe`.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use mcp_outpost::clock::Timestamp;
use mcp_outpost::protocol::Tenant;
use reqwest::Method;

use crate::harness::*;

#[tokio::test]
async fn a_subscription_becomes_a_tenant_and_a_destination() {
    let app = TestApp::start().await;
    let receiver = Receiver::start().await;
    let result = app
        .draft("alice")
        .subscribe("order.created", json!({ "minTotal": 100 }), &receiver)
        .await;
    let expected = json!({ "resultType": "complete", "id": result["id"], "refreshBefore": result["refreshBefore"], "cursor": null, "truncated": false });
    assert_eq!(result, expected);

    let tenant = app
        .outpost
        .call(
            Method::GET,
            &format!("/tenants/{}", app.tenant("alice")),
            None,
        )
        .await
        .expect(200);
    assert_eq!(
        tenant["metadata"],
        json!({ "mcp_principal": app.principal("alice") })
    );
    let destination = app.outpost.destination(&app.tenant("alice")).await;
    assert_eq!(destination["id"], result["id"]);
    assert_eq!(destination["topics"], json!(["order.created"]));
    assert_eq!(
        destination["filter"]["$or"][1]["$and"][1],
        json!({ "data": { "data": { "total": { "$gte": 100 } } } })
    );
    assert_eq!(destination["metadata"]["mcp_event"], "order.created");
    assert_eq!(
        destination["metadata"]["mcp_arguments"],
        r#"{"minTotal":100}"#
    );
    assert!(
        Timestamp::parse(destination["metadata"]["mcp_expires_at"].as_str().unwrap()).unwrap()
            > app.clock.now()
    );

    let listed = &app.get("/v1/subscriptions").await.expect(200)["subscriptions"][0];
    assert_eq!(
        (&listed["id"], &listed["expires_at"]),
        (&result["id"], &result["refreshBefore"])
    );
    assert_eq!(listed["callback"], receiver.url.replace("/hook", ""));
}

#[tokio::test]
async fn bad_params_name_their_field_and_cause_nothing() {
    let app = TestApp::start().await;
    let receiver = Receiver::start().await;
    let secret_of = |bytes| Value::from(format!("whsec_{}", STANDARD.encode(vec![7; bytes])));
    for (pointer, value, field) in [
        ("/delivery/secret", json!("whsec_abc!"), "delivery.secret"),
        ("/delivery/secret", secret_of(23), "delivery.secret"),
        ("/delivery/secret", secret_of(65), "delivery.secret"),
        (
            "/delivery/secret",
            json!(STANDARD.encode([7; 32])),
            "delivery.secret",
        ),
        ("/delivery/secret", Value::Null, "delivery.secret"),
        ("/delivery/url", json!("not a url"), "delivery.url"),
        ("/delivery/url", json!(7), "delivery.url"),
        (
            "/delivery/url",
            json!(receiver.url.replace("//", "//user:pass@")),
            "delivery.url",
        ),
        (
            "/delivery/url",
            json!(format!("{}/{}", receiver.url, "x".repeat(2048))),
            "delivery.url",
        ),
        ("/delivery", json!("webhook"), "delivery"),
        ("/arguments", json!([]), "arguments"),
        (
            "/arguments",
            json!({ "currency": { "$exist": true } }),
            "arguments.currency",
        ),
        (
            "/arguments",
            json!({ "currencies": null }),
            "arguments.currencies",
        ),
        (
            "/arguments",
            json!({ "currencies": [["USD"]] }),
            "arguments.currencies.0",
        ),
        (
            "/arguments",
            json!({ "minTotal": -1 }),
            "arguments.minTotal",
        ),
        (
            "/arguments",
            json!({ "minTotal": 9_007_199_254_740_993_u64 }),
            "arguments.minTotal",
        ),
        ("/arguments", json!({ "mintotal": 1 }), "arguments.mintotal"),
        ("/arguments", json!({ "shop": "acme" }), "arguments.shop"),
        (
            "/arguments",
            json!({ "shop": "acme/pets/cats" }),
            "arguments.shop",
        ),
        (
            "/arguments",
            json!({ "tag": "x".repeat(4096) }),
            "arguments",
        ),
    ] {
        let mut params = receiver.params("order.created", json!({}));
        *params.pointer_mut(pointer).unwrap() = value.clone();
        assert_eq!(
            app.draft("alice")
                .call("events/subscribe", params)
                .await
                .error(-32602)["field"],
            field,
            "{value}"
        );
    }
    assert!(receiver.challenges().is_empty());
    assert!(
        app.outpost
            .destinations(&app.tenant("alice"))
            .await
            .is_empty()
    );
}

#[tokio::test]
async fn a_mode_that_is_not_offered_is_unsupported() {
    let app = TestApp::start().await;
    let receiver = Receiver::start().await;
    let refused = app
        .agent("alice")
        .try_subscribe("audit.logged", json!({}), &receiver)
        .await;
    assert_eq!(
        refused.error(-32026),
        json!({ "feature": "deliveryMode", "value": "webhook" })
    );
    let mut params = receiver.params("order.created", json!({}));
    params["delivery"]["mode"] = "push".into();
    assert_eq!(
        app.draft("alice")
            .call("events/subscribe", params)
            .await
            .error(-32014)["value"],
        "push"
    );
}

#[tokio::test]
async fn every_spelling_of_one_request_is_one_subscription() {
    let app = TestApp::start().await;
    let receiver = Receiver::start().await;
    let id = app.draft("alice").follow_orders(&receiver).await;
    let unpadded = format!(
        "whsec_{}",
        STANDARD_NO_PAD.encode(STANDARD.decode(&receiver.secret()[6..]).unwrap())
    );
    let delivery = json!({ "url": receiver.url.replace("http", "HTTP").replace("/hook", "/x/../hook"), "secret": unpadded });
    let respelt = json!({ "name": "order.created", "delivery": delivery, "cursor": null, "somethingNew": true });
    assert_eq!(
        app.draft("alice")
            .call("events/subscribe", respelt)
            .await
            .result()["id"],
        id
    );

    let one = app
        .draft("alice")
        .subscribe(
            "order.created",
            json!({ "minTotal": 100, "currency": "USD" }),
            &receiver,
        )
        .await;
    let other = app
        .draft("alice")
        .subscribe(
            "order.created",
            json!({ "currency": "USD", "minTotal": 100.0 }),
            &receiver,
        )
        .await;
    assert_eq!(one["id"], other["id"]);
    assert_ne!(app.draft("bob").follow_orders(&receiver).await, id);
}

#[tokio::test]
async fn any_ttl_is_clamped_and_none_refused() {
    let app = TestApp::start().await;
    let receiver = Receiver::start().await;
    for (more, granted) in [
        (json!({}), HOUR),
        (json!({ "ttlMs": null }), 24 * HOUR),
        (json!({ "ttlMs": 120_000 }), 2 * MINUTE),
        (json!({ "ttlMs": 0, "maxAgeMs": 0 }), MINUTE),
        (json!({ "ttlMs": -1, "maxAgeMs": -1 }), MINUTE),
        (
            json!({ "ttlMs": i64::MAX, "maxAgeMs": i64::MAX }),
            24 * HOUR,
        ),
        (json!({ "ttlMs": 1e300 }), 24 * HOUR),
    ] {
        let before = app.clock.now();
        let result = app
            .agent("alice")
            .follow_orders_with(&receiver, more.clone())
            .await
            .result();
        let expiry = Timestamp::parse(result["refreshBefore"].as_str().unwrap()).unwrap();
        assert!(
            (before + granted..=app.clock.now() + granted).contains(&expiry),
            "{more}"
        );
    }
}

#[tokio::test]
async fn our_limit_per_principal_is_met_before_any_challenge() {
    let app = TestApp::builder()
        .set("subscriptions.max_per_principal", 1)
        .start()
        .await;
    let (first, second) = (Receiver::start().await, Receiver::start().await);
    app.agent("alice").follow_orders(&first).await;
    let refused = app
        .agent("alice")
        .try_subscribe("order.created", json!({}), &second)
        .await;
    assert_eq!(
        refused.error(-32025),
        json!({ "limit": "subscriptions", "max": 1 })
    );
    assert!(second.challenges().is_empty());

    app.agent("alice").follow_orders(&first).await;
    app.agent("bob").follow_orders(&second).await;
    app.advance(2 * HOUR);
    app.agent("alice").follow_orders(&second).await;
}

#[tokio::test]
async fn outposts_limit_is_resource_exhausted_until_a_subscription_lapses() {
    let app = TestApp::builder()
        .mock_with(|outpost| outpost.max_destinations = 1)
        .start()
        .await;
    let (first, second) = (Receiver::start().await, Receiver::start().await);
    app.draft("alice").follow_orders(&first).await;
    let refused = app
        .draft("alice")
        .try_subscribe("order.created", json!({}), &second)
        .await;
    assert_eq!(refused.error(-32013), json!({ "limit": "subscriptions" }));
    assert_eq!(app.metric("subscriptions").await, 1.0);

    app.advance(2 * HOUR);
    app.draft("alice").follow_orders(&second).await;
}

#[tokio::test]
async fn a_subscribe_outlasts_a_lost_reply_and_fails_cleanly_in_an_outage() {
    let app = TestApp::with_mock().await;
    let (survivor, failed) = (Receiver::start().await, Receiver::start().await);
    app.draft("alice")
        .subscribe("status.changed", json!({}), &survivor)
        .await;
    app.fault(
        Rule::new(Fault::LostReply)
            .on("POST", "/destinations")
            .times(1),
    );
    app.draft("alice").follow_orders(&survivor).await;

    app.fault(Rule::new(Fault::LostReply).on("POST", "/destinations"));
    app.agent("alice")
        .try_subscribe("order.created", json!({}), &failed)
        .await
        .error(-32603);
    app.heal();
    app.publish(order("o1", 1, "USD")).await;
    app.settle().await;
    assert_eq!((survivor.orders().len(), failed.orders().len()), (1, 0));

    assert_eq!(
        app.outpost.destinations(&app.tenant("alice")).await.len(),
        3
    );
    app.sweep().await;
    assert_eq!(
        app.outpost.destinations(&app.tenant("alice")).await.len(),
        2
    );
}

#[tokio::test]
async fn unsubscribing_deletes_the_destination_and_may_be_repeated() {
    let app = TestApp::start().await;
    let receiver = Receiver::start().await;
    app.draft("alice").follow_orders(&receiver).await;
    let params =
        json!({ "name": "order.created", "delivery": { "mode": "webhook", "url": receiver.url } });
    for _ in 0..2 {
        assert_eq!(
            app.draft("alice")
                .call("events/unsubscribe", params.clone())
                .await
                .result(),
            json!({ "resultType": "complete" })
        );
    }
    assert!(
        app.outpost
            .destinations(&app.tenant("alice"))
            .await
            .is_empty()
    );
    assert_eq!(
        app.get("/v1/subscriptions").await.expect(200),
        json!({ "subscriptions": [] })
    );
}

#[tokio::test]
async fn under_strict_unsubscribing_from_nothing_is_not_found() {
    let app = TestApp::builder().set("server.strict", true).start().await;
    let receiver = Receiver::start().await;
    assert_eq!(
        app.agent("alice")
            .unsubscribe("order.created", json!({}), &receiver)
            .await
            .error(-32023)["kind"],
        "subscription"
    );
    assert_eq!(
        app.agent("alice")
            .unsubscribe("no.such.event", json!({}), &receiver)
            .await
            .error(-32023)["kind"],
        "event"
    );
}

#[tokio::test]
async fn the_list_of_subscriptions_is_filtered_and_paged() {
    let app = TestApp::start().await;
    let receiver = Receiver::start().await;
    for (name, event) in [
        ("alice", "order.created"),
        ("alice", "status.changed"),
        ("bob", "order.created"),
    ] {
        app.draft(name).subscribe(event, json!({}), &receiver).await;
    }
    let count = async |query: &str| {
        app.get(&format!("/v1/subscriptions?{query}"))
            .await
            .expect(200)["subscriptions"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(
        count(&format!("principal={}", app.principal("alice"))).await,
        2
    );
    assert_eq!(count("name=status.changed").await, 1);
    let first = app.get("/v1/subscriptions?limit=2").await.expect(200);
    assert_eq!(
        count(&format!("limit=2&next={}", first["next"].as_str().unwrap())).await,
        1
    );
    for query in ["limit=0", "limit=many", "principle=alice"] {
        app.get(&format!("/v1/subscriptions?{query}"))
            .await
            .problem(400);
    }
}

#[tokio::test]
async fn subscribes_that_fail_in_an_outage_leave_a_bounded_number_of_rows() {
    let app = TestApp::builder()
        .mock()
        .set("subscriptions.max_per_principal", 1)
        .start()
        .await;
    let receiver = Receiver::start().await;
    app.fault(Fault::Status(401));
    for total in 0..10 {
        app.draft("alice")
            .try_subscribe("order.created", json!({ "minTotal": total }), &receiver)
            .await
            .error(-32603);
    }
    let rows = app
        .running()
        .services
        .store
        .subscriptions
        .subscriptions_of(&Tenant::with_id(&*app.tenant("alice")))
        .await;
    assert_eq!(rows.unwrap().len(), 2);

    app.heal();
    app.draft("alice").follow_orders(&receiver).await;
}

#[tokio::test]
async fn a_line_of_subscribes_does_not_keep_the_relay_from_its_tenant() {
    let app = TestApp::with_mock().await;
    let (lapsing, lasting, queued) = (
        Receiver::start().await,
        Receiver::start().await,
        Receiver::start().await,
    );
    let alice = app.draft("alice");
    alice.follow_orders(&lapsing).await;
    alice
        .follow_orders_with(&lasting, json!({ "ttlMs": null }))
        .await
        .result();
    alice
        .try_subscribe("status.changed", json!({}), &queued)
        .await
        .result();
    app.advance(HOUR);
    app.fault(Rule::new(Fault::Slow { millis: 2000 }).on("POST", "/destinations"));

    let subscribes = (0..15).map(|total| {
        alice.try_subscribe("order.created", json!({ "minTotal": 100 + total }), &queued)
    });
    let deliver = async {
        eventually("the line to form", async || {
            app.metric("subscriptions").await >= 2.0
        })
        .await;
        app.publish(order("o1", 1, "USD")).await;
        lasting.wait_for(1).await;
        app.metric("subscriptions").await
    };
    tokio::select! {
        _ = futures_util::future::join_all(subscribes) => panic!("the event waited for the whole line"),
        live = deliver => assert!(live < 8.0, "{live}"),
    }
}

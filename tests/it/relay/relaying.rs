//! The relay, with an Outpost that misbehaves.

use reqwest::Method;

use crate::harness::*;

fn on_publish(fault: Fault) -> Rule {
    Rule::new(fault).on("POST", "/publish")
}

/// Waits until the relay has tried `more` publishes.
async fn tries(app: &TestApp, more: u64) {
    let before = app.mock().publish_count();
    eventually("the relay to try", async || {
        app.mock().publish_count() >= before + more
    })
    .await;
}

#[tokio::test]
async fn there_is_one_publish_per_tenant_that_matches_and_none_for_the_rest() {
    let app = TestApp::with_mock().await;
    let receivers = [
        Receiver::start().await,
        Receiver::start().await,
        Receiver::start().await,
    ];
    for (name, currency, receiver) in [
        ("alice", "USD", &receivers[0]),
        ("alice", "USD", &receivers[1]),
        ("bob", "EUR", &receivers[2]),
    ] {
        app.draft(name)
            .subscribe("order.created", json!({ "currency": currency }), receiver)
            .await;
    }
    app.publish_all([order("usd", 1, "USD"), order("gbp", 1, "GBP")])
        .await;
    app.settle().await;

    assert_eq!(app.mock().publish_count(), 1);
    assert_eq!(receivers.map(|receiver| receiver.orders().len()), [1, 1, 0]);
}

#[tokio::test]
async fn every_event_arrives_once_after_any_passing_fault() {
    let faults = [
        Fault::Outage,
        Fault::Status(401),
        Fault::Status(404),
        Fault::Status(409),
        Fault::Status(500),
        Fault::Status(503),
        Fault::RateLimited {
            retry_after_secs: 1,
        },
        Fault::Slow { millis: 200 },
        Fault::LostReply,
        Fault::NoMatch,
    ];
    let survive = async |fault: Fault| {
        let app = TestApp::with_mock().await;
        let (shared, direct) = (Receiver::start().await, Receiver::start().await);
        app.draft("alice").follow_orders(&shared).await;
        app.agent("alice").follow_orders(&direct).await;
        app.fault(on_publish(fault).times(5));
        app.publish_all([order("o1", 1, "USD"), order("o2", 1, "USD")])
            .await;
        app.relayed().await;
        app.advance(10 * MINUTE);
        app.settle().await;
        assert_eq!(
            [shared.orders(), direct.orders()],
            [["o1", "o2"]; 2],
            "{fault:?}"
        );
    };
    futures_util::future::join_all(faults.map(survive)).await;
}

#[tokio::test]
async fn an_outage_is_waited_out_and_parks_nothing() {
    let app = TestApp::with_mock().await;
    let receiver = Receiver::start().await;
    app.draft("alice").follow_orders(&receiver).await;
    app.fault(Fault::Status(503));
    app.publish(order("o1", 1, "USD")).await;
    eventually("many tries", async || app.mock().publish_count() >= 6).await;
    assert_eq!(
        (
            app.metric("relay_lag_events").await,
            app.metric("publishes_parked").await
        ),
        (1.0, 0.0)
    );
    assert_eq!(app.get("/readyz").await.status, 200);

    app.heal();
    receiver.wait_for(1).await;
}

#[tokio::test]
async fn a_publish_for_an_unknown_topic_is_parked_blocks_nothing_and_goes_once_it_can() {
    let mut app = TestApp::builder()
        .mock_with(|outpost| outpost.managed = true)
        .start()
        .await;
    let (orders, statuses) = (Receiver::start().await, Receiver::start().await);
    app.draft("alice").follow_orders(&orders).await;
    app.draft("alice")
        .subscribe("status.changed", json!({}), &statuses)
        .await;
    let set_topics = async |app: &TestApp, topics: &str| {
        app.outpost
            .call(Method::PATCH, "/config", Some(json!({ "TOPICS": topics })))
            .await
            .expect(200)
    };
    set_topics(&app, "status.changed").await;
    app.publish_all([
        order("o1", 1, "USD"),
        json!({ "name": "status.changed", "data": {} }),
    ])
    .await;
    statuses.wait_for(1).await;
    app.relayed().await;
    app.restart().await;
    assert_eq!(app.metric("publishes_parked").await, 1.0);

    set_topics(&app, "status.changed,order.created").await;
    eventually("the parked publish", async || {
        app.advance(std::time::Duration::from_secs(1));
        app.metric("publishes_parked").await == 0.0
    })
    .await;
    app.settle().await;
    assert_eq!(orders.orders(), ["o1"]);
}

#[tokio::test]
async fn a_filter_that_someone_changed_is_mended_and_its_event_delivered() {
    let app = TestApp::start().await;
    let (changed, sibling) = (Receiver::start().await, Receiver::start().await);
    let id = app.draft("alice").follow_orders(&changed).await;
    app.draft("alice").follow_orders(&sibling).await;
    let path = format!("/tenants/{}/destinations/{id}", app.tenant("alice"));
    app.outpost
        .call(
            Method::PATCH,
            &path,
            Some(json!({ "filter": { "id": "nothing" } })),
        )
        .await
        .expect(200);
    for id in ["o1", "o2"] {
        app.publish(order(id, 1, "USD")).await;
        app.settle().await;
    }
    assert_eq!([changed.orders(), sibling.orders()], [["o1", "o2"]; 2]);
    assert!(
        changed.deliveries()[1]
            .header("webhook-id")
            .starts_with("evt_"),
        "it is back in the shared lane"
    );
}

#[tokio::test]
async fn a_backlog_reaches_neither_a_later_sibling_nor_an_ended_one() {
    let app = TestApp::with_mock().await;
    let (steady, ended, later) = (
        Receiver::start().await,
        Receiver::start().await,
        Receiver::start().await,
    );
    app.draft("alice").follow_orders(&steady).await;
    app.draft("alice").follow_orders(&ended).await;
    app.fault(on_publish(Fault::Outage));
    app.publish(order("early", 1, "USD")).await;
    app.draft("alice").follow_orders(&later).await;
    app.publish(order("late", 1, "USD")).await;
    app.fault(Fault::Outage);
    app.draft("alice")
        .unsubscribe("order.created", json!({}), &ended)
        .await
        .result();
    app.heal();
    app.settle().await;

    assert_eq!(steady.orders(), ["early", "late"]);
    assert_eq!(later.orders(), ["late"]);
    assert!(ended.orders().is_empty());
}

#[tokio::test]
async fn a_crash_before_the_handover_loses_nothing_and_keeps_the_id() {
    let app = TestApp::builder().mock().prepare().await;
    let receiver = Receiver::start().await;
    let mut served = app.serve().await;
    served.draft("alice").follow_orders(&receiver).await;
    app.fault(on_publish(Fault::LostReply));
    served.publish(order("unconfirmed", 1, "USD")).await;
    receiver.wait_for(1).await;
    app.fault(on_publish(Fault::Outage));
    served.publish(order("waiting", 1, "USD")).await;
    served.kill().await;

    app.heal();
    let (_served, ()) = tokio::join!(biased; app.serve(), tries(&app, 2));
    receiver.wait_for(2).await;
    app.outpost.drained().await;
    // Under a new id, Outpost would not have known the first for a repeat.
    assert_eq!(receiver.orders(), ["unconfirmed", "waiting"]);
}

#[tokio::test]
async fn within_a_configured_limit_outpost_never_answers_429() {
    let app = TestApp::builder()
        .mock()
        .set("outpost.requests_per_minute", 600)
        .start()
        .await;
    app.fault(Faults {
        requests_per_minute: Some(600),
        ..Faults::default()
    });
    let receiver = Receiver::start().await;
    app.draft("alice").follow_orders(&receiver).await;
    app.publish_all((0..1000).map(|n| order(&n.to_string(), 1, "USD")))
        .await;
    receiver.wait_for(65).await;

    app.draft("bob")
        .subscribe("status.changed", json!({}), &receiver)
        .await;
    app.draft("alice").follow_orders(&receiver).await;
    let patches = app
        .requests()
        .into_iter()
        .filter(|one| one.method == "PATCH");
    assert_eq!(
        patches.count(),
        0,
        "nothing is left for what is only nice to have"
    );
    assert!(app.requests().iter().all(|request| request.status != 429));
}

#[tokio::test]
async fn a_parked_shared_publish_outlasts_a_start_with_the_wrong_file() {
    let mut app = TestApp::with_mock().await;
    let receiver = Receiver::start().await;
    app.draft("alice").follow_orders(&receiver).await;
    app.fault(on_publish(Fault::Status(422)));
    app.publish(order("o1", 1, "USD")).await;
    app.relayed().await;
    app.stop().await;
    app.heal();

    for catalog in [
        &TestApp::CATALOG.replace("order.created", "order.placed"),
        TestApp::CATALOG,
    ] {
        assert!(receiver.orders().is_empty());
        app.write_catalog(catalog);
        app.advance(10 * MINUTE);
        app.start_again().await;
        app.settle_for_now().await;
        app.stop().await;
    }
    assert_eq!(receiver.orders(), ["o1"]);
}

#[tokio::test]
async fn within_a_limit_one_principals_subscribes_leave_room_for_anothers() {
    let app = TestApp::builder()
        .mock()
        .set("outpost.requests_per_minute", 240)
        .start()
        .await;
    let (alice, receiver) = (app.draft("alice"), Receiver::start().await);
    let churn = |total: u32| {
        let (alice, receiver) = (&alice, &receiver);
        async move {
            loop {
                let arguments = json!({ "minTotal": total });
                alice
                    .try_subscribe("order.created", arguments.clone(), receiver)
                    .await;
                alice
                    .unsubscribe("order.created", arguments, receiver)
                    .await;
            }
        }
    };
    let bob = async {
        eventually("the burst to be used up", async || {
            app.requests().len() > 14
        })
        .await;
        app.draft("bob").follow_orders(&receiver).await
    };
    tokio::select! {
        _ = futures_util::future::join_all((0..20).map(churn)) => unreachable!(),
        id = bob => assert!(id.starts_with("sub_")),
    }
}

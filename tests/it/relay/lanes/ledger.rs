//! Each webhook is seen to arrive, or is a recorded loss.

use mcp_outpost::protocol::{Position, Tenant};
use mcp_outpost::store::Step;

use super::outage::{after_missing, come_back};
use super::*;

const UNCONFIRMED: &str = "deliveries_unconfirmed";

fn never_attempted() -> Rule {
    Rule::new(Fault::NeverAttempted)
}

async fn following(builder: TestAppBuilder) -> (TestApp, [Receiver; 2]) {
    let (app, both) = (builder.mock().start().await, receivers().await);
    follow_in_both_dialects(&app, &both).await;
    (app, both)
}

/// Until the repeats that are then due have been made.
async fn pass(app: &TestApp, time: Duration) {
    let store = &app.running().services.store;
    app.advance(time);
    app.looked_up().await;
    eventually("the repeats", async || {
        store
            .ledger
            .webhooks_due(Step::Repeat, 1)
            .await
            .unwrap()
            .is_empty()
    })
    .await;
}

async fn pass_outposts_hour(app: &TestApp) {
    app.mock().forget_ids();
    pass(app, HOUR).await;
}

#[tokio::test]
async fn a_publish_that_outpost_never_attempts_arrives_under_its_id() {
    in_both_modes(async |builder| {
        let (app, both) = following(builder).await;
        app.fault(never_attempted());
        app.publish_numbered(0..3).await;
        until_metric(&app, UNCONFIRMED, 6).await;
        assert_all_say(
            &explained(&app, "alice", "o0001").await,
            "handed_over",
            "no attempt",
        );
        app.heal();
        app.publish_numbered(3..4).await;
        app.settle().await;
        pass(&app, WINDOW).await;
        assert_eq!(
            app.mock().publish_count(),
            8 + 6,
            "each was repeated once, and ignored"
        );
        pass(&app, 30 * MINUTE).await;
        assert_eq!(app.mock().publish_count(), 8 + 6);

        pass_outposts_hour(&app).await;
        until_metric(&app, UNCONFIRMED, 0).await;
        assert_eq!(both.each_ref().map(taken), [0..4, 0..4].map(numbered));
        assert_all_say(&explained(&app, "alice", "o0001").await, "delivered", "200");
    })
    .await;
}

#[tokio::test]
async fn while_outpost_may_only_be_slow_the_oldest_alone_is_repeated_ever_more_rarely() {
    let (app, both) = following(retrying("outpost")).await;
    app.fault(Faults {
        hold_deliveries: true,
        ..Faults::default()
    });
    app.publish_numbered(0..50).await;
    until_metric(&app, UNCONFIRMED, 100).await;
    let mut repeats = Vec::new();
    for _ in 0..8 {
        pass(&app, HOUR).await;
        repeats.push(app.mock().publish_count() - 100);
    }
    assert_eq!(repeats, [1, 2, 2, 3, 3, 3, 3, 4]);
    app.heal();
    app.settle().await;
    assert_eq!(both.each_ref().map(taken), [0..50, 0..50].map(numbered));
}

#[tokio::test]
async fn what_is_never_attempted_is_given_up_at_retention_and_told() {
    let (app, both) = following(retrying("outpost").set("store.retention", "2h")).await;
    app.fault(never_attempted().containing("orderId"));
    app.publish_numbered(0..2).await;
    until_metric(&app, UNCONFIRMED, 4).await;
    pass(&app, 2 * HOUR).await;
    until_metric(&app, &given_up("unconfirmed"), 4).await;
    assert_all_say(
        &explained(&app, "alice", "o0001").await,
        "given_up",
        "logged no attempt",
    );
    advance_until(&app, SECOND, "the gap", async || !gaps(&both[1]).is_empty()).await;
}

#[tokio::test]
async fn what_retry_will_not_have_is_repeated_and_hides_no_other() {
    let (app, both) = after_missing(retrying("outpost").mock(), 25).await;
    app.fault(Rule::new(Fault::Status(400)).on("POST", "/retry"));
    come_back(&both);
    app.mock().forget_ids();
    follow_in_both_dialects(&app, &both).await;
    join_all(both.iter().map(|one| until_taken(one, 25))).await;
    until_metric(&app, "deliveries_missed", 0).await;
    assert!(
        both.iter()
            .all(|one| webhook_ids(&one.deliveries()).len() == 25)
    );
}

#[tokio::test]
async fn a_duplicate_does_not_count_as_delivered() {
    let (app, [edited, sibling]) = (retrying("outpost").mock().start().await, receivers().await);
    let id = app.draft("alice").follow_orders(&edited).await;
    app.draft("alice").follow_orders(&sibling).await;
    app.publish_numbered(0..1).await;
    app.settle().await;
    let path = format!("/tenants/{}/destinations/{id}", app.tenant("alice"));
    let filter = app
        .outpost
        .call(reqwest::Method::GET, &path, None)
        .await
        .expect(200)["filter"]
        .take();
    let set_filter = async |filter| {
        let body = Some(json!({ "filter": filter }));
        app.outpost
            .call(reqwest::Method::PATCH, &path, body)
            .await
            .expect(200);
    };
    // We never learn whom the first publish reached, and the filter is right again by the second.
    set_filter(json!({ "id": "nothing" })).await;
    let (lost, held) = (Rule::new(Fault::LostReply).times(1), Rule::new(Fault::Held));
    let rules = [lost, held].map(|rule| rule.on("POST", "/publish")).into();
    app.fault(Faults {
        rules,
        ..Faults::default()
    });
    app.publish_numbered(1..2).await;
    sibling.wait_for(2).await;
    set_filter(filter).await;
    app.heal();
    app.settle().await;
    assert_eq!(
        (edited.orders(), app.metric(UNCONFIRMED).await),
        (numbered(0..1), 1.0)
    );

    pass_outposts_hour(&app).await;
    app.settle().await;
    assert_eq!(
        [edited.orders(), sibling.orders()],
        [0..2, 0..2].map(numbered)
    );
}

#[tokio::test]
async fn jobs_run_again_after_an_outage_whose_only_event_was_erased() {
    let (app, both) = following(retrying("outpost")).await;
    app.fault(refusing("poison", 422));
    app.publish(order("poison", 1, "USD")).await;
    until_metric(&app, "publishes_parked", 2).await;
    app.fault(Fault::Outage);
    app.publish(order("erased", 1, "USD")).await;
    let store = &app.running().services.store;
    until("the outage", async || {
        store.relay.relay_record().await.unwrap().outage
    })
    .await;
    app.post(
        "/v1/erasures",
        json!({ "name": "order.created", "where": { "orderId": "erased" } }),
    )
    .await
    .expect(200);
    app.relayed().await;
    app.heal();
    app.advance(10 * MINUTE);
    app.settle().await;
    assert_eq!(both.each_ref().map(taken), [["poison"]; 2]);
    assert_eq!(store.relay.relay_record().await.unwrap().outage, None);
}

#[tokio::test]
async fn lookups_take_a_hundred_ids_each_and_stop_when_all_is_known() {
    let (app, both) = following(lasting()).await;
    app.publish_numbered(0..500).await;
    join_all(both.iter().map(|one| one.wait_for(500))).await;
    app.relayed().await;
    app.advance(30 * SECOND);
    until_metric(&app, UNCONFIRMED, 0).await;
    let lookups = requests_to(&app, "/attempts");
    assert!((10..=20).contains(&lookups), "{lookups}");
    app.advance(HOUR);
    app.settle().await;
    assert_eq!(requests_to(&app, "/attempts"), lookups);
}

#[tokio::test]
async fn what_is_open_at_a_lapse_is_a_recorded_loss_unless_it_had_arrived() {
    let (app, both) = following(retrying("outpost")).await;
    both.iter().for_each(|one| one.refuse("o0001", 503));
    app.fault(Rule::new(Fault::Status(500)).on("GET", "/attempts"));
    app.publish_numbered(0..2).await;
    join_all(both.iter().map(|one| one.wait_for(1 + ATTEMPTS))).await;
    app.advance(25 * HOUR);
    app.sweep().await;
    app.heal();
    let are_lost = async || app.metric("events_dropped_by_lapse_total").await == 2.0;
    advance_until(&app, SECOND, "the losses", are_lost).await;
    assert_all_say(&explained(&app, "alice", "o0000").await, "delivered", "200");
    assert_all_say(
        &explained(&app, "alice", "o0001").await,
        "given_up",
        "lapsed",
    );
}

#[tokio::test]
async fn erasing_a_principal_takes_its_rows_and_leaves_anothers() {
    let (app, _both) = after_missing(retrying("outpost").mock(), 1).await;
    let bob = Receiver::start().await;
    app.draft("bob").follow_orders(&bob).await;
    app.publish_numbered(1..2).await;
    app.settle_for_now().await;
    let store = &app.running().services.store;
    let [alices, bobs] = [app.tenant("alice"), app.tenant("bob")];
    let (alices, bobs) = (
        store
            .subscriptions
            .subscriptions_of(&Tenant::with_id(&*alices))
            .await
            .unwrap(),
        store
            .subscriptions
            .subscriptions_of(&Tenant::with_id(&*bobs))
            .await
            .unwrap(),
    );
    app.post(
        "/v1/erasures",
        json!({ "principal": app.principal("alice") }),
    )
    .await
    .expect(200);
    app.settle_for_now().await;
    for (rows, left) in [(alices, 0), (bobs, 1)] {
        for row in rows {
            let (first, second) = (
                store.ledger.webhooks_at(Position(1), row.life),
                store.ledger.webhooks_at(Position(2), row.life),
            );
            assert_eq!(
                first.await.unwrap().len() + second.await.unwrap().len(),
                left
            );
            assert_eq!(
                store.ledger.callbacks(&[row.life]).await.unwrap().len(),
                left
            );
        }
    }
}

#[tokio::test]
async fn the_server_fails_when_a_background_task_ends() {
    let app = TestApp::with_mock().await;
    let failure = app.running().failure();
    tokio::pin!(failure);
    app.publish_numbered(0..1).await;
    app.relayed().await;
    assert!(futures_util::poll!(&mut failure).is_pending());
    // Several tasks end at this, which only a shutdown may bring about.
    app.running().services.stopping.cancel();
    let failure = within_patience("the failure", failure).await;
    assert!(failure.to_string().contains("has stopped"), "{failure}");
}

#[tokio::test]
async fn a_lapse_with_a_parked_shared_publish_is_a_recorded_loss_also_after_a_restart() {
    let (mut app, _both) = following(retrying("outpost")).await;
    app.fault(refusing("orderId", 422));
    app.publish_numbered(0..1).await;
    until_metric(&app, "publishes_parked", 2).await;
    app.stop().await;
    app.advance(25 * HOUR);
    app.start_again().await;
    app.advance(HOUR);
    app.sweep().await;
    app.restart().await;
    app.settle().await;
    assert_all_say(
        &explained(&app, "alice", "o0000").await,
        "given_up",
        "lapsed",
    );
}

#[tokio::test]
async fn a_cursor_stays_before_an_open_webhook_that_retention_has_passed() {
    let (app, receiver) = (
        retrying("outpost")
            .mock()
            .set("store.retention", "1h")
            .start()
            .await,
        Receiver::start().await,
    );
    let refresh = async |cursor: &Value| {
        app.agent("alice")
            .follow_orders_with(&receiver, json!({ "cursor": cursor }))
            .await
            .result()
    };
    let start = app.newest_cursor().await;
    app.publish_numbered(0..1).await;
    app.advance(50 * MINUTE);
    receiver.answer_always(503);
    refresh(&start).await;
    until_missed(&app, 1).await;
    app.advance(20 * MINUTE);
    app.sweep().await;
    let cursor = refresh(&start).await["cursor"].take();
    assert_eq!(
        app.agent("alice")
            .poll(json!({ "cursor": cursor }))
            .await
            .result()["truncated"],
        true
    );
}

//! A receiver that is down for longer than the retries. Those without `mock()` run on a real Outpost too.

use super::*;

/// Alice's receivers, one in each dialect, have missed `count` orders each and are still down.
pub(super) async fn after_missing(
    builder: TestAppBuilder,
    count: usize,
) -> (TestApp, [Receiver; 2]) {
    let (app, both) = (builder.start().await, receivers().await);
    follow_in_both_dialects(&app, &both).await;
    both.iter().for_each(|one| one.answer_always(503));
    app.publish_numbered(0..count).await;
    join_all(both.iter().map(|one| one.wait_for(count * ATTEMPTS))).await;
    until_missed(&app, 2 * count).await;
    (app, both)
}

pub(super) async fn assert_each_comes_once(app: &TestApp, both: &[Receiver; 2], count: usize) {
    join_all(both.iter().map(|one| until_taken(one, count))).await;
    until_metric(app, "deliveries_missed", 0).await;
    app.settle_for_now().await;
    for receiver in both {
        assert_eq!(taken(receiver), numbered(0..count));
        assert_eq!(webhook_ids(&receiver.deliveries()).len(), count);
    }
}

pub(super) fn come_back(both: &[Receiver; 2]) {
    both.iter().for_each(|one| one.answer_always(200));
}

#[tokio::test]
async fn after_a_refresh_it_gets_each_missed_event_once_under_the_same_id() {
    in_both_modes(async |builder| {
        let (app, both) = after_missing(builder, 3).await;
        assert_all_say(
            &explained(&app, "alice", "o0001").await,
            "failed",
            "when the callback is back",
        );
        come_back(&both);
        follow_in_both_dialects(&app, &both).await;
        assert_each_comes_once(&app, &both, 3).await;
    })
    .await;
}

#[tokio::test]
async fn taking_a_new_event_brings_the_missed_ones() {
    in_both_modes(async |builder| {
        let (app, both) = after_missing(builder, 3).await;
        come_back(&both);
        app.publish_numbered(3..4).await;
        assert_each_comes_once(&app, &both, 4).await;
    })
    .await;
}

#[tokio::test]
async fn missed_deliveries_outlast_a_restart() {
    in_both_modes(async |builder| {
        let (mut app, both) = after_missing(builder, 3).await;
        app.stop().await;
        app.outpost.drained().await;
        come_back(&both);
        app.start_again().await;
        assert_each_comes_once(&app, &both, 3).await;
    })
    .await;
}

#[tokio::test]
async fn after_20_misses_events_wait_in_the_log_until_a_probe_succeeds() {
    in_both_modes(async |builder| {
        let (app, both) = after_missing(builder, 20).await;
        until_metric(&app, &behind("receiver_down"), 2).await;
        app.publish_numbered(20..30).await;
        app.settle_for_now().await;
        for receiver in &both {
            assert_eq!(webhook_ids(&receiver.deliveries()).len(), 20);
        }
        assert_all_say(
            &explained(&app, "alice", "o0025").await,
            "waiting",
            "its callback is down",
        );

        come_back(&both);
        app.advance(MINUTE);
        assert_each_comes_once(&app, &both, 30).await;
        assert_eq!(app.metric(&behind("receiver_down")).await, 0.0);
    })
    .await;
}

#[tokio::test]
async fn a_refresh_says_that_it_was_down_keeps_the_cursor_and_resumes_it() {
    let (app, both) = after_missing(retrying("outpost"), 20).await;
    until_metric(&app, &behind("receiver_down"), 2).await;
    app.publish_numbered(20..21).await;
    app.settle_for_now().await;
    let refreshed = follow_in_both_dialects(&app, &both).await;
    for result in &refreshed {
        assert_eq!(result["deliveryStatus"]["active"], false, "{result}");
    }
    let from_cursor = json!({ "name": "order.created", "cursor": refreshed[1]["cursor"] });
    let polled = app.agent("alice").poll(from_cursor).await.result();
    assert_eq!(event_ids(&polled["events"]), numbered(0..21));
    for receiver in &both {
        eventually("the waiting event", async || {
            receiver.orders().contains(&"o0020".into())
        })
        .await;
    }
}

#[tokio::test]
async fn failures_from_while_we_were_stopped_are_found() {
    in_both_modes(async |builder| {
        let (mut app, both) = (builder.mock().start().await, receivers().await);
        follow_in_both_dialects(&app, &both).await;
        both.iter().for_each(|one| one.answer_always(503));
        app.fault(Faults {
            hold_deliveries: true,
            ..Faults::default()
        });
        app.publish_numbered(0..3).await;
        app.relayed().await;
        app.stop().await;
        app.heal();
        app.outpost.drained().await;
        app.start_again().await;
        until_missed(&app, 6).await;
        come_back(&both);
        app.advance(MINUTE);
        assert_each_comes_once(&app, &both, 3).await;
    })
    .await;
}

#[tokio::test]
async fn a_refresh_brings_a_probe_though_the_outcome_of_the_last_is_not_yet_known() {
    in_both_modes(async |builder| {
        let (app, both) = after_missing(builder.mock(), 1).await;
        app.fault(Rule::new(Fault::Status(503)).on("GET", "/attempts"));
        follow_in_both_dialects(&app, &both).await;
        join_all(both.iter().map(|one| one.wait_for(ATTEMPTS + 1))).await;
        come_back(&both);
        follow_in_both_dialects(&app, &both).await;
        let ledger = &app.running().services.store.ledger;
        let is_taken_up = async || ledger.next_probe().await.unwrap().is_none();
        eventually("the refresh's probe", is_taken_up).await;
        app.heal();
        let refreshed_at = app.clock.now();
        let have_it = async || both.iter().all(|one| !taken(one).is_empty());
        advance_until(&app, SECOND, "the missed order", have_it).await;
        assert!(app.clock.now().since(refreshed_at) < MINUTE);
    })
    .await;
}

#[tokio::test]
async fn what_a_tightened_audience_excludes_is_not_retried_and_delays_nothing() {
    in_both_modes(async |builder| {
        let by_claim = r#"{ field = "accountId", claim = "org_id" }"#;
        let open = TestApp::CATALOG.replace(by_claim, r#""authenticated""#);
        let (app, both) = (builder.mock().catalog(open).start().await, receivers::<2>().await);
        let agents = [app.draft("alice"), app.agent("alice")];
        for (agent, receiver) in agents.iter().zip(&both) {
            agent.subscribe("invoice.paid", json!({}), receiver).await;
            receiver.answer_always(503);
        }
        let invoice = |account| json!({ "name": "invoice.paid", "data": { "orderId": account, "accountId": account } });
        app.publish_all(["globex"; 5].map(invoice)).await;
        until_missed(&app, 10).await;
        app.publish(invoice("acme")).await;
        until_missed(&app, 12).await;
        app.reload_with(TestApp::CATALOG).await.expect(200);
        app.settle_for_now().await;

        come_back(&both);
        for (agent, receiver) in agents.iter().zip(&both) {
            agent.subscribe("invoice.paid", json!({}), receiver).await;
        }
        let refreshed_at = app.clock.now();
        join_all(both.iter().map(|one| until_taken(one, 1))).await;
        assert!(app.clock.now().since(refreshed_at) < MINUTE, "the refresh's own probe brought it");
        until_metric(&app, "deliveries_missed", 0).await;
        app.settle_for_now().await;
        assert_eq!(both.each_ref().map(taken), [["acme"]; 2]);
    })
    .await;
}

#[tokio::test]
async fn a_payload_that_the_receiver_always_refuses_holds_back_nothing_and_is_given_up() {
    in_both_modes(async |builder| {
        let (app, both) = (builder.mock().start().await, receivers().await);
        follow_in_both_dialects(&app, &both).await;
        both.iter().for_each(|one| one.refuse("poison", 500));
        app.publish(order("poison", 1, "USD")).await;
        until_missed(&app, 2).await;
        let (mut sent, missed_at) = (0, app.clock.now());
        eventually("it to be given up", async || {
            app.publish_numbered(sent..sent + 1).await;
            sent += 1;
            join_all(both.iter().map(|one| until_taken(one, sent))).await;
            app.advance(10 * WINDOW);
            app.settle_for_now().await;
            app.metric(&given_up("rejected")).await == 2.0
        })
        .await;
        assert!(app.clock.now().since(missed_at) >= 100 * WINDOW);

        assert_all_say(
            &explained(&app, "alice", "poison").await,
            "given_up",
            "refused it for good",
        );
        advance_until(&app, SECOND, "the gap", async || !gaps(&both[1]).is_empty()).await;
        assert_eq!(
            both.each_ref().map(taken),
            [numbered(0..sent), numbered(0..sent)]
        );
        assert_eq!(app.metric("deliveries_missed").await, 0.0);
    })
    .await;
}

#[tokio::test]
async fn neither_410_nor_413_counts_as_a_miss() {
    in_both_modes(async |builder| {
        let (app, both) = (builder.mock().start().await, receivers().await);
        follow_in_both_dialects(&app, &both).await;
        both[0].answer_always(410);
        both[1].refuse("orderId", 413);
        app.publish_numbered(0..25).await;
        let is_over = async || app.metric(&given_up("rejected")).await == 25.0;
        advance_until(&app, SECOND / 4, "the large ones to be given up", is_over).await;
        app.advance(WINDOW);
        app.settle_for_now().await;
        assert_eq!(
            app.metric("deliveries_missed").await + app.metric(&behind("receiver_down")).await,
            0.0
        );
    })
    .await;
}

#[tokio::test]
async fn what_is_missed_for_the_whole_retention_is_given_up_and_the_rest_comes() {
    let builder = retrying("outpost").mock().set("store.retention", "1h");
    let (app, both) = after_missing(builder, 20).await;
    until_metric(&app, &behind("receiver_down"), 2).await;
    app.advance(40 * MINUTE);
    app.publish_numbered(20..22).await;
    let other = Receiver::start().await;
    app.draft("bob")
        .subscribe("status.changed", json!({}), &other)
        .await;
    app.publish(json!({ "name": "status.changed", "data": {} }))
        .await;
    app.settle_for_now().await;
    app.advance(21 * MINUTE);
    app.sweep().await;
    let are_lost = async || app.metric(&given_up("missed")).await == 40.0;
    advance_until(&app, SECOND, "them to be given up", are_lost).await;

    come_back(&both);
    let have_come =
        async || both.iter().all(|one| taken(one).len() >= 2) && !gaps(&both[1]).is_empty();
    advance_until(&app, SECOND, "the rest and the gap", have_come).await;
    assert_eq!(both.each_ref().map(taken), [20..22, 20..22].map(numbered));
    assert_all_say(
        &explained(&app, "alice", "o0003").await,
        "given_up",
        "could not be tried any longer",
    );
}

#[tokio::test]
async fn a_hundred_missed_all_arrive_at_a_receiver_that_returns_behind_a_limit() {
    let (app, both) = after_missing(retrying("outpost"), 100).await;
    come_back(&both);
    both.iter().for_each(|one| one.limit(10, &app.clock));
    let before = both[0].deliveries().len();
    follow_in_both_dialects(&app, &both).await;
    assert_each_comes_once(&app, &both, 100).await;
    let tries = both[0].deliveries().len() - before;
    assert!(tries < 200, "{tries}");
}

#[tokio::test]
async fn a_receiver_that_takes_one_and_fails_again_loses_none() {
    in_both_modes(async |builder| {
        let (app, both) = after_missing(builder, 15).await;
        for round in 1..=3 {
            both.iter().for_each(|one| one.answer_next([200]));
            let tried = both.each_ref().map(|one| one.deliveries().len());
            follow_in_both_dialects(&app, &both).await;
            join_all(
                both.iter()
                    .zip(tried)
                    .map(|(one, tried)| one.wait_for(tried + 2)),
            )
            .await;
            app.settle_for_now().await;
            assert_eq!(
                app.metric("deliveries_missed").await,
                2.0 * f64::from(15 - round)
            );
        }
        come_back(&both);
        follow_in_both_dialects(&app, &both).await;
        assert_each_comes_once(&app, &both, 15).await;
    })
    .await;
}

#[tokio::test]
async fn probes_back_off_to_a_quarter_of_an_hour() {
    let (app, [receiver, _]) = after_missing(retrying("by-status").mock(), 1).await;
    let mut minutes = Vec::new();
    for minute in 1..=46 {
        let before = receiver.deliveries().len();
        app.advance(MINUTE);
        app.settle_for_now().await;
        minutes.extend((receiver.deliveries().len() > before).then_some(minute));
    }
    let pauses = Vec::from_iter(minutes.windows(2).map(|pair| pair[1] - pair[0]));
    assert_eq!((minutes[0], &pauses[..]), (1, &[2, 4, 8, 15, 15][..]));
}

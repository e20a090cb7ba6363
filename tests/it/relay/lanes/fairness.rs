//! Under a request limit, tenants take turns. These count requests, and time nothing.

use super::*;
use mcp_outpost::protocol::Position;

/// A turn each for the other tenant and the background, those under way, and room for a starved machine.
const FEW: usize = 15;
const LIMIT: &str = "outpost.requests_per_minute";

async fn with_room_for_100() -> TestApp {
    let builder = lasting().set("subscriptions.max_per_principal", 100);
    builder
        .mock_with(|outpost| outpost.max_destinations = 100)
        .start()
        .await
}

/// How many requests Outpost gets between the 202 of an event for Bob and its arrival.
async fn requests_before_bobs(app: &TestApp, bob: &Receiver) -> usize {
    let count = bob.deliveries().len();
    app.publish(order(&format!("bob{count}"), 1, "EUR")).await;
    let before = app.requests().len();
    bob.wait_for(count + 1).await;
    app.requests().len() - before
}

#[tokio::test]
async fn a_greedy_principal_falls_behind_alone_and_loses_nothing() {
    let mut app = with_room_for_100().await;
    let (greedy, bob): ([_; 20], _) = (receivers().await, Receiver::start().await);
    for receiver in &greedy {
        app.agent("alice")
            .subscribe("order.created", json!({ "currency": "USD" }), receiver)
            .await;
    }
    app.draft("bob")
        .subscribe("order.created", json!({ "currency": "EUR" }), &bob)
        .await;
    impose_limit(&mut app, 240).await;
    app.publish_numbered(0..20).await;
    eventually("the burst to be used up", async || {
        app.mock().publish_count() > 24
    })
    .await;
    assert!(requests_before_bobs(&app, &bob).await <= FEW);

    until_metric(&app, &behind("over_share"), 20).await;
    app.relayed().await;
    assert!(requests_before_bobs(&app, &bob).await <= FEW);
    assert_all_say(
        &explained(&app, "alice", "o0019").await[..1],
        "waiting",
        "its share",
    );

    app.settings.remove(LIMIT);
    app.restart().await;
    app.settle().await;
    assert!(greedy.iter().all(|one| one.orders() == numbered(0..20)));
}

#[tokio::test]
async fn a_live_event_does_not_wait_for_100_grants_that_lapse_together() {
    let mut app = with_room_for_100().await;
    let [lapsing, bob] = receivers().await;
    for number in 0..100 {
        let agent = [
            app.draft("alice"),
            app.agent("alice"),
            app.draft("bob"),
            app.draft("carol"),
        ];
        let mut params = lapsing.params(
            "order.created",
            json!({ "minTotal": f64::from(number) / 100.0 }),
        );
        params["delivery"]["url"] = format!("{}/{number}", lapsing.url).into();
        params["ttlMs"] = 600_000.into();
        agent[number as usize % 4]
            .call("events/subscribe", params)
            .await
            .result();
    }
    app.draft("bob").follow_orders(&bob).await;
    impose_limit(&mut app, 240).await;
    app.advance(11 * MINUTE);

    let live = async {
        let deletes = || {
            app.requests()
                .iter()
                .filter(|one| one.method == "DELETE")
                .count()
        };
        eventually("the burst to be used up", async || deletes() > 24).await;
        requests_before_bobs(&app, &bob).await
    };
    tokio::select! {
        _ = app.sweep() => panic!("the event waited for the whole sweep"),
        requests = live => assert!(requests <= FEW, "{requests}"),
    }
    assert!(lapsing.deliveries().is_empty());
}

#[tokio::test]
async fn a_burst_of_140_tenants_keeps_another_waiting_two_rounds_at_most() {
    let ((mut app, _hook), [crowd, bob]) =
        (with_many_tenants(lasting().mock()).await, receivers().await);
    for number in 0..140 {
        let agent = app.draft(&format!("tenant{number}"));
        agent
            .subscribe("order.created", json!({ "currency": "USD" }), &crowd)
            .await;
    }
    app.draft("bob")
        .subscribe("order.created", json!({ "currency": "EUR" }), &bob)
        .await;
    impose_limit(&mut app, 1200).await;
    app.publish_numbered(0..50).await;
    crowd.wait_for(120).await;
    let requests = requests_before_bobs(&app, &bob).await;
    assert!(requests <= 2 * 140, "{requests}");
}

#[tokio::test]
async fn a_hundred_callbacks_that_are_down_keep_to_a_tenth_and_delay_no_retry() {
    let builder = retrying("by-status")
        .mock()
        .set("retries.schedule", "['200ms']");
    let ((mut app, _hook), [down, bob]) = (with_many_tenants(builder).await, receivers().await);
    for number in 0..100 {
        let agent = app.draft(&format!("tenant{number}"));
        agent
            .subscribe("order.created", json!({ "currency": "USD" }), &down)
            .await;
    }
    app.draft("bob")
        .subscribe("order.created", json!({ "currency": "EUR" }), &bob)
        .await;
    down.answer_always(503);
    app.publish_numbered(0..1).await;
    until_metric(&app, "deliveries_missed", 100).await;
    app.stop().await;
    let (earlier, began) = (down.deliveries().len(), std::time::Instant::now());
    app.settings.insert(LIMIT.into(), "240".into());
    app.start_again().await;
    app.advance(2 * MINUTE);
    down.wait_for(earlier + 3).await;

    bob.answer_next([503]);
    app.publish(order("bob", 1, "EUR")).await;
    let before = app.requests().len();
    until_taken(&bob, 1).await;
    assert!(app.requests().len() - before <= FEW);
    let probes = down.deliveries().len() - earlier;
    assert!(
        probes as f64 <= 3.0 + began.elapsed().as_secs_f64() * 0.4,
        "{probes}"
    );
}

#[tokio::test]
async fn trimming_does_not_wait_for_100_lapses() {
    let ((mut app, _hook), lapsing) = (
        with_many_tenants(lasting().mock()).await,
        Receiver::start().await,
    );
    for number in 0..100 {
        app.draft(&format!("tenant{number}"))
            .follow_orders(&lapsing)
            .await;
    }
    app.publish(json!({ "name": "status.changed", "data": {} }))
        .await;
    impose_limit(&mut app, 240).await;
    app.advance(8 * 24 * HOUR);
    let store = &app.running().services.store;
    tokio::select! {
        _ = app.sweep() => panic!("trimming waited for the whole sweep"),
        () = eventually("the trim", async || store.log.head().await.unwrap().floor.position == Position(1)) => {}
    }
    let deletes = app
        .requests()
        .into_iter()
        .filter(|one| one.method == "DELETE");
    assert!(deletes.count() < 50);
}

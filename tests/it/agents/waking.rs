use super::*;

const THREE_AN_HOUR: &str = "budget = { events = 3, per = '1h' }";

fn builder(more: &str) -> TestAppBuilder {
    TestApp::builder()
        .mock()
        .catalog(issues(more))
        .set("subscriptions.default_ttl", "24h")
}

async fn publish(app: &TestApp, numbers: std::ops::Range<u64>) {
    app.publish_all(numbers.map(|n| issue(n, json!({ "n": n }))))
        .await;
}

fn taken(receiver: &Receiver) -> Vec<u64> {
    let accepted = receiver
        .deliveries()
        .into_iter()
        .filter(|one| one.status == 200);
    let mut numbers = Vec::from_iter(accepted.filter_map(|one| one.body["data"]["n"].as_u64()));
    numbers.sort_unstable();
    numbers
}

fn gaps(receiver: &Receiver) -> usize {
    receiver
        .deliveries()
        .iter()
        .filter(|one| one.body["type"] == "gap")
        .count()
}

async fn skipped(app: &TestApp, cause: &str) -> f64 {
    app.metric(&format!("events_given_up_total{{cause=\"{cause}\"}}"))
        .await
}

#[tokio::test]
async fn a_budget_ends_a_loop_in_both_dialects_and_a_poll_still_has_it_all() {
    let app = builder("")
        .set("subscriptions.budget", "{ events = 3, per = '1h' }")
        .start()
        .await;
    let (told, draft, other) = (
        Receiver::start().await,
        Receiver::start().await,
        Receiver::start().await,
    );
    let cursor = app.newest_cursor().await;
    app.agent("alice").subscribe(OPENED, json!({}), &told).await;
    app.draft("alice")
        .subscribe(OPENED, json!({}), &draft)
        .await;
    app.draft("bob").subscribe(OPENED, json!({}), &other).await;
    for (round, first) in [(1, 0), (2, 10)] {
        for batch in [first..first + 5, first + 5..first + 10] {
            publish(&app, batch).await;
            app.settle().await;
        }
        assert_eq!(gaps(&told), round);
        app.advance(HOUR);
    }
    assert_eq!([taken(&told), taken(&draft)], [[0, 1, 2, 10, 11, 12]; 2]);
    app.publish(issue("theirs", json!({ "org": "globex", "n": 99 })))
        .await;
    app.settle().await;
    assert_eq!(
        (taken(&other), skipped(&app, "over_budget").await),
        (vec![99], 28.0)
    );
    assert_eq!(
        event_ids(&read_since(&app.agent("alice"), OPENED, &cursor).await).len(),
        20
    );
    let explained = app.get("/v1/explanation?name=issue.opened&id=7").await.text;
    assert!(explained.contains("used up its budget"), "{explained}");
}

#[tokio::test]
async fn only_an_erasure_resets_a_webhooks_budget() {
    let mut app = builder(THREE_AN_HOUR)
        .set("subscriptions.budget", "{ events = 1, per = '1h' }")
        .start()
        .await;
    let (first, second) = (Receiver::start().await, Receiver::start().await);
    app.draft("alice")
        .subscribe(OPENED, json!({}), &first)
        .await;
    publish(&app, 0..2).await;
    app.settle().await;
    app.draft("alice")
        .unsubscribe(OPENED, json!({}), &first)
        .await
        .result();
    app.sweep().await;
    app.restart().await;
    app.reload_with(&issues(THREE_AN_HOUR).replace("a draft", "new"))
        .await
        .expect(200);
    app.draft("alice")
        .subscribe(OPENED, json!({}), &second)
        .await;
    publish(&app, 2..5).await;
    app.settle().await;
    assert_eq!((taken(&first), taken(&second)), (vec![0, 1], vec![2]));

    for (round, restarts) in [(1, false), (2, true)] {
        app.erase(json!({ "principal": app.principal("alice") }))
            .await;
        if restarts {
            app.restart().await;
        }
        let receiver = Receiver::start().await;
        app.draft("alice")
            .subscribe(OPENED, json!({}), &receiver)
            .await;
        publish(&app, round * 10..round * 10 + 5).await;
        app.settle().await;
        assert_eq!(taken(&receiver).len(), 3);
    }
}

#[tokio::test]
async fn a_backlog_is_not_held_against_a_budget() {
    let (mut app, receiver) = (
        builder(THREE_AN_HOUR).start().await,
        Receiver::start().await,
    );
    let cursor = app.newest_cursor().await;
    app.draft("alice")
        .subscribe(OPENED, json!({}), &receiver)
        .await;
    app.fault(Fault::Outage);
    for first in [0, 10, 20] {
        publish(&app, first..first + 4).await;
        app.advance(HOUR);
    }
    app.restart().await;
    app.heal();
    app.settle().await;
    assert_eq!(taken(&receiver), [0, 1, 2, 10, 11, 12, 20, 21, 22]);

    let (mut stream, _) = app
        .agent("alice")
        .stream(json!({ "name": OPENED, "cursor": cursor }))
        .await;
    for first in [0, 10, 20] {
        assert_eq!(
            event_ids(&stream.events(3).await),
            [0, 1, 2].map(|n| (first + n).to_string())
        );
        assert_eq!(
            stream.expect("notifications/events/active").await["truncated"],
            true
        );
    }
}

#[tokio::test]
async fn a_stream_is_told_once_of_a_run_and_a_reconnect_resets_nothing() {
    let app = builder(THREE_AN_HOUR).start().await;
    let params = |cursor: &Value| json!({ "name": OPENED, "cursor": cursor, "heartbeatMs": 250 });
    let (mut stream, _) = app.agent("alice").stream(params(&Value::Null)).await;
    publish(&app, 0..4).await;
    let second = stream.events(3).await[1]["cursor"].take();
    assert_eq!(
        stream.expect("notifications/events/active").await["truncated"],
        true
    );
    publish(&app, 4..100).await;
    let end = app.newest_cursor().await;
    while stream.heartbeat().await["cursor"] != end {}
    assert_eq!(skipped(&app, "over_budget").await, 97.0);

    let (mut stream, _) = app.agent("alice").stream(params(&second)).await;
    assert_eq!(stream.event().await["eventId"], "2");
    assert_eq!(
        stream.expect("notifications/events/active").await["truncated"],
        true
    );
    app.advance(HOUR);
    publish(&app, 100..101).await;
    assert_eq!(stream.event().await["eventId"], "100");
}

#[tokio::test]
async fn after_an_outage_old_events_wake_nobody() {
    let (mut app, receiver) = (
        builder("max_age = '15m'").start().await,
        Receiver::start().await,
    );
    let cursor = app.newest_cursor().await;
    app.agent("alice")
        .subscribe(OPENED, json!({}), &receiver)
        .await;
    app.fault(Fault::Outage);
    publish(&app, 0..50).await;
    app.stop().await;
    app.advance(HOUR);
    app.heal();
    app.start_again().await;
    publish(&app, 50..51).await;
    app.settle().await;
    assert_eq!(
        (
            taken(&receiver),
            gaps(&receiver),
            skipped(&app, "too_old").await
        ),
        (vec![50], 1, 50.0)
    );

    let (mut stream, _) = app
        .agent("alice")
        .stream(json!({ "name": OPENED, "cursor": cursor }))
        .await;
    assert_eq!(
        stream.expect("notifications/events/active").await["truncated"],
        true
    );
    assert_eq!(stream.event().await["eventId"], "50");
    assert_eq!(
        event_ids(&read_since(&app.agent("alice"), OPENED, &cursor).await).len(),
        51
    );
}

#[tokio::test]
async fn a_callback_that_was_down_gets_none_of_the_old_and_all_of_the_new_without_a_refresh() {
    let quick = builder("max_age = '1h'")
        .set("retries.schedule", "['200ms']")
        .set("retries.window", "12s");
    let (app, receiver) = (quick.start().await, Receiver::start().await);
    app.draft("alice")
        .subscribe(OPENED, json!({}), &receiver)
        .await;
    receiver.answer_always(503);
    publish(&app, 0..25).await;
    eventually("its lane to wait", async || {
        app.advance_at_most(std::time::Duration::from_millis(250));
        app.metric("lanes_behind{reason=\"receiver_down\"}").await == 1.0
            && app.metric("deliveries_missed").await == 25.0
    })
    .await;
    app.outpost.drained().await;
    app.advance(2 * HOUR);
    eventually("them to be given up", async || {
        skipped(&app, "too_old").await >= 24.0
    })
    .await;
    receiver.answer_always(200);
    publish(&app, 25..26).await;
    eventually("the new event", async || {
        app.advance_at_most(std::time::Duration::from_millis(250));
        !taken(&receiver).is_empty() && skipped(&app, "too_old").await == 25.0
    })
    .await;
    assert_eq!(taken(&receiver), [25]);
}

#[tokio::test]
async fn a_limit_that_lets_nothing_through_is_a_mistake() {
    let app = app_with("").await;
    for (line, remedy) in [
        ("budget = { events = 0, per = '1h' }", "from 1 to"),
        ("budget = { events = 1, per = '0s' }", "or longer"),
        ("budget = 100", "a table such as"),
        ("max_age = '0s'", "or longer"),
    ] {
        let refused = app.reload_with(&issues(line)).await;
        assert!(
            refused.status == 422 && refused.text.contains(remedy),
            "{refused:?}"
        );
    }
}

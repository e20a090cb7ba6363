//! Trimming the log.

use crate::harness::*;

#[tokio::test]
async fn a_sweep_trims_all_that_is_past_retention_and_nothing_newer() {
    let mut app = TestApp::builder()
        .set("store.retention", "2h")
        .start()
        .await;
    let cursor = app.newest_cursor().await;
    // More than two steps of deleting.
    app.publish_numbered(0..2100).await;
    app.relayed().await;
    app.advance(HOUR);
    app.publish(order("newer", 1, "USD")).await;
    app.relayed().await;
    assert_eq!(app.sweep().await.events_trimmed, 0);
    app.advance(90 * MINUTE);
    assert_eq!(app.sweep().await.events_trimmed, 2100);

    app.restart().await;
    let page = app
        .agent("alice")
        .poll(json!({ "cursor": cursor }))
        .await
        .result();
    assert_eq!(event_ids(&page["events"]), ["newer"]);
    assert_eq!(page["truncated"], true);
    let again = app.post("/v1/events", order("o0000", 1, "USD")).await;
    assert_eq!(again.expect(202)["duplicate"], false);
}

#[tokio::test]
async fn an_event_that_is_still_owed_outlives_retention() {
    // One makes the relay wait, and the other makes it park the event and go on.
    for status in [503, 422] {
        let app = TestApp::builder()
            .mock()
            .set("store.retention", "1m")
            .start()
            .await;
        let receiver = Receiver::start().await;
        app.publish(order("for nobody", 1, "USD")).await;
        app.relayed().await;
        app.agent("alice").follow_orders(&receiver).await;
        app.fault(Rule::new(Fault::Status(status)).on("POST", "/publish"));
        app.publish(order("owed", 1, "USD")).await;
        if status == 422 {
            app.relayed().await;
        }
        app.advance(20 * MINUTE);
        assert_eq!(app.sweep().await.events_trimmed, 1);

        app.heal();
        eventually("the owed event", async || {
            app.post("/v1/parked/resend", "").await.expect(200);
            receiver.orders() == ["owed"]
        })
        .await;
        app.settle().await;
        assert_eq!(app.sweep().await.events_trimmed, 1);
    }
}

#[tokio::test]
async fn sweeps_that_keep_failing_show_in_doctor_and_a_metric_until_one_works() {
    let builder = TestApp::builder().mock().set("store.url", "store.db");
    let mut app = builder.start().await;
    app.publish(order("o1", 1, "USD")).await;
    app.relayed().await;
    app.stop().await;
    let sql = rusqlite::Connection::open(app.directory.path().join("store.db")).unwrap();
    let fault =
        "CREATE TRIGGER fault BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'no deletes'); END";
    sql.execute_batch(fault).unwrap();
    app.start_again().await;
    assert_eq!(app.doctor_on("sweep").await, [""; 0]);

    app.advance(8 * 24 * HOUR);
    for (failures, status) in [(1.0, "warning"), (2.0, "warning"), (3.0, "failed")] {
        app.running().sweeper.pass().await.unwrap_err();
        assert_eq!(app.metric("sweeps_failed_total").await, failures);
        let found = &app.doctor_on("sweep").await[0];
        assert!(
            found.starts_with(status) && found.contains("no deletes"),
            "{found}"
        );
    }
    sql.execute_batch("DROP TRIGGER fault").unwrap();
    assert_eq!(app.sweep().await.events_trimmed, 1);
    assert_eq!(app.doctor_on("sweep").await, [""; 0]);
}

#[tokio::test]
async fn a_destination_that_cannot_be_deleted_fails_the_sweep() {
    let (app, receiver) = (TestApp::with_mock().await, Receiver::start().await);
    app.agent("alice").follow_orders(&receiver).await;
    app.fault(Rule::new(Fault::Status(422)).on("DELETE", "/tenants"));
    app.advance(2 * HOUR);
    assert_eq!(app.sweep().await.failed, 1);
    assert_eq!(app.metric("sweeps_failed_total").await, 1.0);
    let found = &app.doctor_on("sweep").await[0];
    assert!(
        found.contains("1 sweep in a row") && found.contains("422"),
        "{found}"
    );
}

#[tokio::test]
async fn the_index_keeps_no_row_of_trimmed_events_and_all_of_the_others() {
    let builder = TestApp::builder().mock().set("store.url", "store.db");
    let app = builder.start().await;
    let index = rusqlite::Connection::open(app.directory.path().join("store.db")).unwrap();
    let rows = || index.query_row("SELECT COUNT(*) FROM log_index", [], |row| row.get(0));
    for (id, principals, then) in [("old", 1500, 24 * 6 * HOUR), ("new", 3, 24 * 2 * HOUR)] {
        let mut event = order(id, 1, "USD");
        event["principals"] = numbered(0..principals).into();
        app.publish(event).await;
        app.indexed().await;
        app.relayed().await;
        app.advance(then);
    }
    assert_eq!(rows(), Ok(1503));
    assert_eq!(app.sweep().await.events_trimmed, 1);
    assert_eq!(rows(), Ok(3));
}

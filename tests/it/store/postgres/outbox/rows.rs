//! Which rows become events, and in which order.

use super::*;

const ORDER: &str = r#"'{"orderId":"o1","total":1.50,"currency":"USD"}'"#;

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_row_gives_each_part_of_its_event_on_either_store() {
    for store in ["store.db".to_owned(), fresh_url()] {
        let application = Application::start().await;
        let app = application.server().set("store.url", store).start().await;
        let (start, receiver) = (app.newest_cursor().await, Receiver::start().await);
        app.agent("alice").follow_orders(&receiver).await;
        let alice = app.principal("alice");
        application
            .run(&format!(
                "INSERT INTO mcp_outbox (name, data, id, timestamp, principals) \
                 VALUES ('order.created', {ORDER}, 'it''s 1', '2026-03-01 11:15+01', ARRAY['{alice}'])"
            ))
            .await;
        let delivered = &receiver.wait_for(1).await[0];
        assert_eq!(delivered.body["eventId"], "it's 1");
        assert_eq!(delivered.body["timestamp"], "2026-03-01T10:15:00Z");
        assert_eq!(delivered.body["data"]["total"], 1.5);
        assert_eq!(orders_after(&start, &app.agent("bob")).await, [""; 0]);
        application.until_drained().await;
        assert_eq!(app.source_count("app", "accepted").await, 1.0);
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_late_commit_is_found_a_rollback_is_not_and_a_transaction_keeps_its_order() {
    let application = Application::start().await;
    let app = application.server().start().await;
    let start = app.newest_cursor().await;
    let late = application.begin(&insert(0..1500)).await;
    let doomed = application.begin(&insert(5000..5010)).await;
    application.run(&insert(4000..4003)).await;
    application.until_drained().await;
    // Postgres now has it last in the table.
    let rest = format!(
        "UPDATE mcp_outbox SET id = 'first' WHERE seq = 1; {}",
        insert(1500..3000)
    );
    late.batch_execute(&format!("{rest}; COMMIT"))
        .await
        .unwrap();
    doomed.batch_execute("ROLLBACK").await.unwrap();
    application.until_drained().await;
    let expected = [numbered(4000..4003), numbered(0..3000)].concat();
    assert_eq!(orders_after(&start, &app.agent("alice")).await, expected);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_refused_row_stays_with_its_reason_and_blocks_nothing() {
    let application = Application::start().await;
    let builder = application
        .server()
        .set("sources.app.events", "['order.*']");
    let app = builder.start().await;
    let used = insert(0..1).replace("data) SELECT", "id, data) SELECT");
    application
        .run(&used.replace("'order.created',", "'order.created', 'used',"))
        .await;
    application.until_drained().await;
    let start = app.newest_cursor().await;
    let order = |rest: &str| format!("'order.created', {ORDER}, {rest}");
    let with_data = |data: &str| format!("'order.created', ({data})::json, NULL, NULL, NULL");
    let refused = [
        (
            with_data(r#"'{"orderId":"o1","total":"1","currency":"USD"}'"#),
            "/data/total",
        ),
        (with_data("'[]'"), "must be an object"),
        (with_data(r#"'{"orderId":"\ud800","\u0000":1}'"#), "/data"),
        (with_data("repeat('[', 100) || repeat(']', 100)"), "deep"),
        (
            with_data("to_json(repeat('x', 26 << 20))"),
            "a row has at most",
        ),
        (order("'used', NULL, NULL"), "already accepted"),
        (order("repeat('x', 1000), NULL, NULL"), "/id"),
        (order("NULL, 'infinity', NULL"), "/timestamp"),
        (order("NULL, NULL, ARRAY[NULL]"), "/principals/0"),
        (
            "'order.lost', '{}', NULL, NULL, NULL".into(),
            "no event type",
        ),
        (
            "'status.changed', '{}', NULL, NULL, NULL".into(),
            "not among",
        ),
    ];
    let rows = refused.iter().enumerate().map(|(number, (row, _))| {
        let columns = "name, data, id, timestamp, principals";
        format!(
            "INSERT INTO mcp_outbox ({columns}) VALUES ({row}); {};",
            insert(number..number + 1)
        )
    });
    application.run(&String::from_iter(rows)).await;
    application.until_drained().await;

    let reasons = application
        .texts("SELECT error FROM mcp_outbox ORDER BY seq")
        .await;
    assert_eq!(reasons.len(), refused.len(), "{reasons:?}");
    for (reason, (_, cause)) in reasons.iter().zip(&refused) {
        assert!(reason.contains(cause), "{cause}: {reason}");
    }
    let alice = app.agent("alice");
    assert_eq!(
        orders_after(&start, &alice).await,
        numbered(0..refused.len())
    );
    assert_eq!(
        app.source_count("app", "refused").await,
        refused.len() as f64
    );

    let mended_at = app.newest_cursor().await;
    application
        .run(&format!(
            "UPDATE mcp_outbox SET data = {ORDER}, error = NULL WHERE seq = 2"
        ))
        .await;
    application.until_drained().await;
    assert_eq!(orders_after(&mended_at, &alice).await, ["o1"]);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn more_refused_rows_than_a_batch_holds_block_nothing() {
    let application = Application::start().await;
    let app = application.server().start().await;
    let start = app.newest_cursor().await;
    let unknown = insert(0..2500).replace("order.created", "order.lost");
    application
        .run(&format!("{unknown}; {}", insert(0..1)))
        .await;
    application.until_drained().await;
    assert_eq!(
        orders_after(&start, &app.agent("alice")).await,
        numbered(0..1)
    );
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn refused_rows_are_counted_and_tried_again_at_a_new_catalog() {
    let application = Application::start().await;
    let app = application.server().start().await;
    let start = app.newest_cursor().await;
    let early = insert(0..100).replace("order.created", "order.held");
    let never = insert(0..1).replace("order.created", "order.lost");
    application.run(&format!("{never}; {early}")).await;
    let refused = async || app.metric(r#"outbox_refused_rows{source="app"}"#).await;
    eventually("the count", async || refused().await == 101.0).await;

    let held = "[[events]]\nname = 'order.held'\naudience = 'authenticated'\npayload_schema = { type = 'object' }";
    app.reload_with(&format!("{}\n{held}", TestApp::CATALOG))
        .await
        .expect(200);
    eventually("the retry", async || refused().await == 1.0).await;
    let events = app.agent("alice").events_after(&start, "order.held").await;
    assert_eq!(events.as_array().unwrap().len(), 100);
    assert_eq!(app.source_count("app", "refused").await, 102.0);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_table_that_is_made_again_repeats_no_id() {
    let application = Application::start().await;
    let app = application.server().start().await;
    let start = app.newest_cursor().await;
    for _ in 0..2 {
        application.run("DROP TABLE mcp_outbox").await;
        application.make_table().await;
        application.run(&insert(0..1)).await;
        application.until_drained().await;
    }
    assert_eq!(
        orders_after(&start, &app.agent("alice")).await,
        ["o0000"; 2]
    );
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn the_metrics_give_the_age_of_a_row_that_waits() {
    let application = Application::start().await;
    application.fail_deletes().await;
    application.run(&insert(0..2)).await;
    application
        .run("UPDATE mcp_outbox SET created_at = now() - interval '1 hour' WHERE seq = 1")
        .await;
    let app = application.server().start().await;
    let age = async || {
        app.metric(r#"outbox_oldest_row_seconds{source="app"}"#)
            .await
    };
    let is_up = async || app.metric(r#"outbox_up{source="app"}"#).await == 1.0;
    eventually("an old row", async || age().await >= 3600.0).await;
    assert!(!is_up().await);
    application.allow_deletes().await;
    eventually("no row", async || age().await == 0.0 && is_up().await).await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_row_whose_id_was_posted_is_a_duplicate_only_with_the_same_data() {
    let application = Application::start().await;
    let app = application.server().start().await;
    let start = app.newest_cursor().await;
    app.publish_all([order("o0000", 1, "USD"), order("1", 2, "EUR")])
        .await;
    application
        .run(&format!(
            "{}; UPDATE mcp_outbox SET id = (ARRAY['o0000', '1'])[seq]",
            insert(0..2)
        ))
        .await;
    application.until_drained().await;
    let orders = orders_after(&start, &app.agent("alice")).await;
    assert_eq!(orders, ["o0000", "1", "o0001"]);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_rows_trace_is_kept_and_a_table_needs_no_column_for_it() {
    use crate::traces::TRACE;
    let application = Application::start().await;
    let app = application.server().start().await;
    let start = json!({ "cursor": app.newest_cursor().await });
    let traced = format!(
        "INSERT INTO mcp_outbox (name, data, traceparent) VALUES ('order.created', {ORDER}, '{TRACE}')"
    );
    application.run(&traced).await;
    application.until_drained().await;
    application
        .run("ALTER TABLE mcp_outbox DROP COLUMN traceparent")
        .await;
    application.run(&insert(0..1)).await;
    application.until_drained().await;
    let events = &app.agent("alice").poll(start).await.result()["events"];
    assert_eq!(events[0]["_meta"]["traceparent"], TRACE);
    assert_eq!(
        (&events[1]["name"], events[1].get("_meta")),
        (&json!("order.created"), None)
    );
}

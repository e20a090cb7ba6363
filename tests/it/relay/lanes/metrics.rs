//! What `/metrics` shows of lanes.

use mcp_outpost::store::{LossCause, Reason};

use super::*;

#[tokio::test]
async fn labelled_series_are_zero_before_their_first_count() {
    let app = TestApp::with_mock().await;
    let text = app.get("/metrics").await.text;
    let others = [
        r#"events_accepted_total{event="order.created"}"#,
        r#"outpost_errors_total{operation="publish",kind="refused"}"#,
        "events_dropped_by_lapse_total",
        "deliveries_missed",
        "lane_lag_seconds",
    ];
    let names = (Reason::ALL.map(|reason| behind(reason.label())).into_iter())
        .chain(LossCause::GIVEN_UP.map(|cause| given_up(cause.label())))
        .chain(others.map(String::from));
    for name in names {
        assert!(
            text.contains(&format!("\nmcp_outpost_{name} 0\n")),
            "{name} in {text}"
        );
    }
}

#[tokio::test]
async fn what_waits_shows_its_age_and_is_counted_when_the_grant_lapses() {
    let app = TestApp::builder()
        .mock()
        .set("subscriptions.max_per_minute", 1)
        .start()
        .await;
    let both = receivers().await;
    follow_in_both_dialects(&app, &both).await;
    app.publish_numbered(0..6).await;
    until_metric(&app, &behind("throttled"), 2).await;
    app.advance(30 * SECOND);
    assert!(app.metric("lane_lag_seconds").await >= 30.0);
    assert_eq!(app.metric("relay_lag_seconds").await, 0.0);

    app.advance(HOUR);
    app.sweep().await;
    app.settle().await;
    assert_eq!(app.metric("events_dropped_by_lapse_total").await, 10.0);
    assert_eq!(app.metric("lane_lag_seconds").await, 0.0);
    assert_eq!(both.map(|one| one.orders()), [["o0000"]; 2]);
}

//! A store that is lost, or put back from a backup, while Outpost remembers everything.

use crate::harness::*;

#[tokio::test]
async fn after_a_lost_store_a_refresh_heals_and_what_nobody_refreshes_goes() {
    let mut app = TestApp::start().await;
    let (returning, gone) = (Receiver::start().await, Receiver::start().await);
    let resuming = Receiver::start().await;
    app.draft("alice").follow_orders(&returning).await;
    app.draft("alice").follow_orders(&gone).await;
    let granted = app
        .agent("bob")
        .follow_orders_with(&resuming, json!({}))
        .await;
    let cursor = json!({ "cursor": granted.result()["cursor"] });
    app.publish(order("1 before", 1, "USD")).await;
    app.settle().await;

    app.lose_store().await;
    app.publish(order("2 meanwhile", 1, "USD")).await;
    app.advance(HOUR);
    app.draft("alice").follow_orders(&returning).await;
    let resumed = app.agent("bob").follow_orders_with(&resuming, cursor).await;
    assert_eq!(resumed.result()["truncated"], true);
    app.publish(order("3 after", 1, "USD")).await;
    app.settle().await;

    assert_eq!(returning.orders(), ["1 before", "3 after"]);
    assert_eq!(resuming.orders(), ["1 before", "2 meanwhile", "3 after"]);
    // Adopting its sibling is what gave it away.
    let kept = app.outpost.destination(&app.tenant("alice")).await;
    assert_eq!(kept["config"]["url"], returning.url);
}

#[tokio::test]
async fn a_restored_backup_repeats_no_event_reuses_no_id_and_revives_no_subscription() {
    let builder = TestApp::builder().mock().set("store.url", "store.db");
    let mut app = builder.start().await;
    let [store, backup] = ["store.db", "backup.db"].map(|name| app.directory.path().join(name));
    let (steady, left) = (Receiver::start().await, Receiver::start().await);
    let joined = Receiver::start().await;
    app.draft("alice").follow_orders(&steady).await;
    app.draft("alice").follow_orders(&left).await;
    app.fault(Fault::Outage);
    app.publish(order("1 waiting in the backup", 1, "USD"))
        .await;
    app.stop().await;
    std::fs::copy(&store, &backup).unwrap();

    app.heal();
    app.start_again().await;
    app.settle().await;
    let alice = app.draft("alice");
    alice
        .unsubscribe("order.created", json!({}), &left)
        .await
        .result();
    app.agent("bob").follow_orders(&joined).await;
    steady.rotate();
    alice.follow_orders(&steady).await;
    app.publish(order("2 not in the backup", 1, "USD")).await;
    app.settle().await;
    let from_the_lost_future = json!({ "cursor": alice.cursor_now().await });
    app.stop().await;

    std::fs::copy(&backup, &store).unwrap();
    app.start_again().await;
    app.advance(MINUTE);
    app.agent("bob").follow_orders(&joined).await;
    app.publish(order("3 in the same position", 1, "USD")).await;
    app.settle_for_now().await;

    let all = [
        "1 waiting in the backup",
        "2 not in the backup",
        "3 in the same position",
    ];
    assert_eq!(steady.orders(), all);
    assert_eq!(left.orders(), all[..1]);
    assert_eq!(joined.orders(), all[1..]);
    let polled = app.draft("alice").poll(from_the_lost_future).await.result();
    assert_eq!(polled["truncated"], true);
    assert_eq!(event_ids(&polled["events"]), all[2..]);
}

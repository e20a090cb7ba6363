//! When the leader dies or freezes. Each test prints how long the takeover took.

use std::time::Instant;

use super::*;
use crate::store::sql::event;

async fn take_over(signal: &str, leader: &Served, heir: &Served, receiver: &Receiver) {
    let began = Instant::now();
    leader.signal(signal).await;
    heir.until_accepted(order("after", 1, "USD")).await;
    until_it_has(receiver, "after").await;
    println!(
        "after SIG{signal} the next event arrived in {:.2?}",
        began.elapsed()
    );
    assert!(heir.shows("leader 1").await);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn another_replica_relays_what_a_dead_leader_left() {
    let app = app_on(&fresh_url()).await;
    let ((leader, heir), receiver) = (pair(&app).await, Receiver::start().await);
    leader.draft("alice").follow_orders(&receiver).await;
    app.fault(
        Rule::new(Fault::Slow { millis: 500 })
            .on("POST", "/publish")
            .times(1),
    );
    leader.publish(order("before", 1, "USD")).await;
    take_over("KILL", &leader, &heir, &receiver).await;
    until_it_has(&receiver, "before").await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_frozen_leader_is_replaced_and_repeats_nothing_when_it_wakes() {
    let app = app_on(&fresh_url()).await;
    let ((leader, heir), receiver) = (pair(&app).await, Receiver::start().await);
    leader.draft("alice").follow_orders(&receiver).await;
    take_over("STOP", &leader, &heir, &receiver).await;
    heir.until_relayed().await;

    leader.signal("CONT").await;
    eventually("it to step down", async || leader.shows("leader 0").await).await;
    leader.until_accepted(order("woken", 1, "USD")).await;
    until_it_has(&receiver, "woken").await;
    heir.until_relayed().await;
    assert_eq!(app.mock().publish_count(), 2);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_subscribe_that_froze_half_way_does_not_undo_the_one_that_followed() {
    let app = app_on(&fresh_url()).await;
    let ((other, sleeper), receiver) = (pair(&app).await, Receiver::start().await);
    app.fault(
        Rule::new(Fault::Slow { millis: 2000 })
            .on("PUT", "/tenants")
            .times(1),
    );
    let agent = sleeper.draft("alice");
    let meanwhile = async {
        let store = open(&app.settings["store.url"]).await.unwrap();
        eventually("the pending row", async || {
            store.log.head().await.unwrap().revision > 0
        })
        .await;
        sleeper.signal("STOP").await;
        receiver.rotate();
        other.draft("alice").follow_orders(&receiver).await;
        let so_far = app.requests().len();
        sleeper.signal("CONT").await;
        so_far
    };
    let (late, so_far) = tokio::join!(
        agent.try_subscribe("order.created", json!({}), &receiver),
        meanwhile
    );
    assert_eq!(late.error(-32603)["retryable"], true);
    assert_eq!(app.requests()[so_far..], []);
    other.publish(order("o1", 1, "USD")).await;
    until_it_has(&receiver, "o1").await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_replica_that_stalls_in_a_transaction_loses_it_and_the_others_go_on() {
    let url = fresh_url();
    let (stalled, other) = (open(&url).await.unwrap(), open(&url).await.unwrap());
    let mut edit = stalled.subscriptions.edit().await.unwrap();
    edit.revoke(&Default::default(), "too late");
    other.append(vec![event("a", 0)], 0).await.unwrap();
    assert!(edit.commit().await.is_err());
    stalled.append(vec![event("b", 0)], 0).await.unwrap();
    let head = other.log.head().await.unwrap();
    assert_eq!((head.newest.position.0, head.revocation), (2, 0));
}

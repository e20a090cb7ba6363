use serde_json::json;

use crate::rig::{NEVER, Rig, SUB_1, until};

async fn retry(rig: &Rig) -> u16 {
    rig.api
        .call(
            "POST",
            "/retry",
            json!({"event_id": "evt_1", "destination_id": "sub_1"}),
        )
        .await
        .0
}

#[tokio::test]
async fn every_failure_is_retried_until_the_schedule_ends() {
    let rig = Rig::start().await;
    rig.receiver.answer(410);
    assert_eq!(
        rig.deliver("evt_1", json!({})).await.header("webhook-id"),
        "evt_1"
    );
    assert_eq!(
        rig.attempts("dir=asc&status=failed", "attempt_number")
            .await,
        [1, 2, 3]
    );
}

#[tokio::test]
async fn a_recreated_destination_inherits_pending_retries() {
    let rig = Rig::start().await;
    rig.receiver.hang();
    rig.publish("evt_1", json!({})).await;
    until(async || rig.receiver.received().len() == 1).await;
    rig.api.ok("DELETE", SUB_1, json!(null)).await;
    let url = format!("{}/new", rig.receiver.url);
    rig.create(
        "sub_1",
        json!({"config": {"url": url}, "filter": {"id": "nothing"}}),
    )
    .await;
    rig.receiver.answer(500);
    let paths: Vec<_> = rig
        .settled()
        .await
        .into_iter()
        .map(|received| received.path)
        .collect();
    assert_eq!(paths, ["/sub_1", "/new", "/new"]);
}

#[tokio::test]
async fn an_ineligible_event_is_retried_only_on_request() {
    let rig = Rig::start().await;
    rig.receiver.answer(500);
    rig.deliver("evt_1", json!({"eligible_for_retry": false}))
        .await;
    assert_eq!(retry(&rig).await, 202);
    let received = rig.settled().await;
    assert_eq!(received[1].body, received[0].body);
    assert_eq!(received[1].header("webhook-id"), "evt_1");
    assert_eq!(rig.attempts("dir=asc", "manual").await, [false, true]);
}

#[tokio::test]
async fn two_requests_before_the_next_attempt_is_listed_give_one() {
    let rig = Rig::start().await;
    rig.deliver("evt_1", json!({})).await;
    rig.hold(true);
    assert_eq!([retry(&rig).await, retry(&rig).await], [202, 202]);
    rig.hold(false);
    assert_eq!(rig.settled().await.len(), 2);
    retry(&rig).await;
    assert_eq!(rig.settled().await.len(), 3);
}

#[tokio::test]
async fn two_such_requests_give_two_attempts_if_the_first_fails() {
    let rig = Rig::start().await;
    rig.receiver.answer(500);
    rig.deliver("evt_1", json!({"eligible_for_retry": false}))
        .await;
    rig.hold(true);
    assert_eq!([retry(&rig).await, retry(&rig).await], [202, 202]);
    rig.hold(false);
    rig.outpost.idle().await;
    assert_eq!(rig.attempts("dir=asc", "attempt_number").await, [1, 2, 2]);
}

#[tokio::test]
async fn a_successful_request_cancels_the_automatic_retry() {
    let rig = Rig::with(|options| options.retry_schedule = vec![NEVER]).await;
    rig.receiver.answer(500);
    rig.publish("evt_1", json!({})).await;
    until(async || rig.attempts("", "code").await == ["500"]).await;
    rig.receiver.answer(200);
    retry(&rig).await;
    assert_eq!(rig.settled().await.len(), 2);
}

#[tokio::test]
async fn an_unlisted_attempt_cannot_be_retried() {
    let rig = Rig::with(|options| options.attempt_lag = NEVER).await;
    rig.deliver("evt_1", json!({})).await;
    assert!(rig.attempts("", "id").await.is_empty());
    assert_eq!(retry(&rig).await, 404);
}

#[tokio::test]
async fn a_request_needs_a_destination_that_still_takes_the_event() {
    let rig = Rig::start().await;
    rig.deliver("evt_1", json!({})).await;
    rig.api
        .ok("PUT", &format!("{SUB_1}/disable"), json!(null))
        .await;
    assert_eq!(retry(&rig).await, 400);
    rig.api
        .ok(
            "PATCH",
            SUB_1,
            json!({"disabled_at": null, "filter": {"id": "nothing"}}),
        )
        .await;
    assert_eq!(retry(&rig).await, 400);
    rig.api.ok("DELETE", SUB_1, json!(null)).await;
    assert_eq!(retry(&rig).await, 500);
}

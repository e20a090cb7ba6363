//! When Postgres itself dies, hangs or comes back from a backup.

use futures_util::future::join_all;
use mcp_outpost::protocol::Position;
use mcp_outpost::store::Checkpoint;

use super::*;
use crate::store::sql::event;

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_crash_gives_503s_then_recovery_and_every_202_holds() {
    let mut postgres = OwnPostgres::prepare().await;
    // The server must ask for durability itself.
    postgres.write(
        "data/postgresql.auto.conf",
        "synchronous_commit = off\nwal_writer_delay = 10s",
    );
    postgres.start_again().await;
    let app = app_on(&postgres.url()).await;
    let (one, other) = pair(&app).await;
    let cursor = one.by_the_book("alice").cursor_now().await;
    let publish_until_refused = async |(name, replica): (&str, &Served)| {
        let mut accepted = Vec::new();
        loop {
            let id = format!("{name}{}", accepted.len());
            let reply = replica.send("/v1/events", order(&id, 1, "USD")).await;
            if reply.status != 202 {
                reply.problem(503);
                return accepted;
            }
            accepted.push(id);
        }
    };
    let crash = async {
        let store = open(&postgres.url()).await.unwrap();
        eventually("events", async || {
            store.log.head().await.unwrap().newest.position > Position(20)
        })
        .await;
        postgres.kill();
    };
    let publishers = [("a", &one), ("b", &other), ("c", &one)].map(publish_until_refused);
    let (accepted, ()) = tokio::join!(join_all(publishers), crash);

    let receiver = Receiver::start().await;
    one.fetch("/readyz").await.problem(503);
    one.fetch("/healthz").await.expect(200);
    let refused = other
        .draft("alice")
        .try_subscribe("order.created", json!({}), &receiver)
        .await;
    assert_eq!(refused.error(-32603)["retryable"], true);

    postgres.start_again().await;
    let polled = one
        .by_the_book("alice")
        .poll(json!({ "cursor": cursor, "maxEvents": 1000 }))
        .await;
    let stored = event_ids(&polled.result()["events"]);
    assert!(
        accepted.concat().iter().all(|id| stored.contains(id)),
        "{accepted:?} {stored:?}"
    );
    other.draft("alice").follow_orders(&receiver).await;
    one.publish(order("after", 1, "USD")).await;
    until_it_has(&receiver, "after").await;
    assert!(!(one.log() + &other.log()).contains(&postgres.password));
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_postgres_that_hangs_gives_503s_to_a_whole_queue() {
    let mut postgres = OwnPostgres::start().await;
    let app = app_on(&postgres.url()).await;
    let served = app.serve().await;
    postgres.freeze();
    // If each waited out a timeout of its own in turn, this would outlast the tests' patience.
    let revocations =
        (0..30).map(|_| served.send("/v1/revocations", json!({ "principal": "nobody" })));
    let publishes = (0..30).map(|_| served.send("/v1/events", order("o1", 1, "USD")));
    let (revocations, publishes) = tokio::join!(join_all(revocations), join_all(publishes));
    for reply in revocations.into_iter().chain(publishes) {
        reply.problem(503);
    }
    postgres.thaw();
    served.until_accepted(order("o1", 1, "USD")).await;
    served.until_it_leads().await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn running_replicas_start_over_from_a_restored_backup() {
    let mut postgres = OwnPostgres::start().await;
    let app = app_on(&postgres.url()).await;
    let ((one, other), receiver) = (pair(&app).await, Receiver::start().await);
    one.draft("alice").follow_orders(&receiver).await;
    let cursor = one.by_the_book("alice").cursor_now().await;
    postgres.back_up().await;
    let revoke = async |name| {
        one.send(
            "/v1/revocations",
            json!({ "principal": app.principal(name) }),
        )
        .await
        .expect(200);
    };
    let seen_by = async |name| {
        let polled = other
            .by_the_book(name)
            .poll(json!({ "cursor": cursor }))
            .await;
        event_ids(&polled.result()["events"])
    };
    let (mut stream, _) = other.by_the_book("alice").stream(json!({})).await;
    for id in ["lost1", "lost2"] {
        one.publish(order(id, 1, "USD")).await;
        stream.event().await;
    }
    revoke("bob").await;
    assert_eq!(seen_by("bob").await, [""; 0]);

    postgres.kill();
    postgres.restore();
    postgres.start_again().await;
    stream.closed().await;
    one.until_accepted(order("new", 1, "USD")).await;
    until_it_has(&receiver, "new").await;
    revoke("carol").await;
    assert_eq!(seen_by("bob").await, ["new"]);
    assert_eq!(seen_by("carol").await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_replica_that_slept_through_a_restore_serves_none_of_the_lost_events() {
    let mut postgres = OwnPostgres::start().await;
    let app = app_on(&postgres.url()).await;
    let (awake, asleep) = pair(&app).await;
    let cursor = awake.by_the_book("alice").cursor_now().await;
    postgres.back_up().await;
    let (mut stream, _) = asleep.by_the_book("alice").stream(json!({})).await;
    asleep.publish(order("lost", 1, "USD")).await;
    stream.event().await;

    asleep.signal("STOP").await;
    postgres.kill();
    postgres.restore();
    postgres.start_again().await;
    for id in ["new1", "new2"] {
        awake.until_accepted(order(id, 1, "USD")).await;
    }
    asleep.signal("CONT").await;
    stream.closed().await;
    let polled = asleep
        .by_the_book("alice")
        .poll(json!({ "cursor": cursor }))
        .await;
    assert_eq!(event_ids(&polled.result()["events"]), ["new1", "new2"]);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_replica_whose_first_act_after_a_restore_is_a_write_notices_it() {
    let url = fresh_url();
    let store = open(&url).await.unwrap();
    store.append(vec![event("lost", 0)], 0).await.unwrap();
    let history = store.log.rollback_token();
    // As if another replica had appended twice to a restored log. Nothing announces it.
    let rewritten = "UPDATE events SET id = 'new1', nonce = decode(repeat('00', 24), 'hex'); \
        INSERT INTO events SELECT 2, accepted_at, nonce, name, 'new2', occurred_at, NULL, data FROM events; \
        UPDATE log_head SET position = 2, tag = 0";
    behind_its_back(&url, rewritten).await;

    store.append(vec![event("new3", 0)], 0).await.unwrap();
    assert!(history.is_cancelled());
    let newest = store.log.head().await.unwrap().newest;
    let page = store
        .log
        .read(None, Position::START, newest, 9)
        .await
        .unwrap()
        .unwrap();
    let ids: Vec<_> = page.events.iter().map(|event| &event.id).collect();
    assert_eq!(ids, ["new1", "new2", "new3"]);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_write_that_postgres_refuses_fails_the_commit_that_was_sent_behind_it() {
    let url = fresh_url();
    let store = open(&url).await.unwrap();
    behind_its_back(&url, "ALTER TABLE log_head ADD CHECK (position < 2)").await;
    let both = store.append(vec![event("a", 0), event("b", 0)], 0).await;
    assert!(both.is_err());
    assert!(store.log.event_by_id("e", "a").await.unwrap().is_none());
    assert!(!store.append(vec![event("a", 0)], 0).await.unwrap()[0].duplicate);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_checkpoint_from_before_a_restore_does_not_pass_the_new_events() {
    let url = fresh_url();
    let store = open(&url).await.unwrap();
    let claim = store.relay.claim_relay().await.unwrap();
    store.append(vec![event("lost", 0)], 0).await.unwrap();
    let restored =
        "DELETE FROM events; UPDATE log_head SET position = 0, tag = floor_tag, accepted_at = 0";
    behind_its_back(&url, restored).await;

    let late = Checkpoint {
        position: Position(1),
        ..Checkpoint::default()
    };
    assert!(!store.relay.checkpoint(&claim, &late).await.unwrap());
    assert_eq!(store.relay.relay_position().await.unwrap(), Position::START);
}

async fn behind_its_back(url: &str, sql: &str) {
    let (database, schema) = url.split_once("schema=").unwrap();
    let client = connect(database.trim_end_matches(['?', '&']))
        .await
        .unwrap();
    let sql = format!("SET search_path = {schema}; {sql}");
    client.batch_execute(&sql).await.unwrap();
}

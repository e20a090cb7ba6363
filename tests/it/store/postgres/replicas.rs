//! Replicas act as one server.

use futures_util::future::{join, join_all};

use super::*;
use crate::store::sql::event;
use mcp_outpost::protocol::Position;

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_subscription_made_on_one_is_matched_refreshed_and_ended_through_another() {
    let app = app_on(&fresh_url()).await;
    let ((leader, other), receiver) = (pair(&app).await, Receiver::start().await);
    let id = other.draft("alice").follow_orders(&receiver).await;
    leader.publish(order("o1", 1, "USD")).await;
    assert!(receiver.wait_for(1).await[0].verified);

    receiver.rotate();
    assert_eq!(leader.draft("alice").follow_orders(&receiver).await, id);
    other.publish(order("o2", 1, "USD")).await;
    assert!(receiver.wait_for(2).await[1].verified);
    assert_eq!(receiver.challenges().len(), 1);

    other
        .draft("alice")
        .unsubscribe("order.created", json!({}), &receiver)
        .await
        .result();
    leader.publish(order("o3", 1, "USD")).await;
    leader.until_relayed().await;
    app.outpost.drained().await;
    assert_eq!(receiver.orders(), ["o1", "o2"]);
    assert!(other.shows("leader 0").await);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_revocation_on_one_ends_a_webhook_and_a_stream_of_another() {
    let app = app_on(&fresh_url()).await;
    let ((one, other), receiver) = (pair(&app).await, Receiver::start().await);
    one.by_the_book("alice").follow_orders(&receiver).await;
    let (stream, _) = one.by_the_book("alice").stream(json!({})).await;
    let revocation = json!({ "principal": app.principal("alice") });
    assert_eq!(
        other.send("/v1/revocations", revocation).await.expect(200)["revoked"],
        1
    );
    assert_eq!(stream.terminated().await["code"], -32024);
    assert_eq!(receiver.wait_for(1).await[0].body["type"], "terminated");
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_cursor_from_one_works_on_another_at_once() {
    let app = app_on(&fresh_url()).await;
    let (mut one, mut other) = pair(&app).await;
    let mut cursor = one.by_the_book("alice").cursor_now().await;
    for id in ["o1", "o2", "o3", "o4"] {
        one.publish(order(id, 1, "USD")).await;
        let polled = other
            .by_the_book("alice")
            .poll(json!({ "cursor": cursor }))
            .await
            .result();
        assert_eq!(event_ids(&polled["events"]), [id]);
        assert_ne!(polled["truncated"], true);
        (cursor, one, other) = (polled["cursor"].clone(), other, one);
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_stream_hears_of_another_replicas_events_also_after_a_restart_of_postgres() {
    let mut postgres = OwnPostgres::start().await;
    let app = app_on(&postgres.url()).await;
    let (one, other) = pair(&app).await;
    postgres.kill();
    postgres.start_again().await;
    other.until_accepted(order("first", 1, "USD")).await;
    let (mut stream, _) = one.by_the_book("alice").stream(json!({})).await;
    // The periodic check alone would take a second a round, and so more than the tests' patience.
    let rounds = async {
        for round in 0..100 {
            other.publish(order(&round.to_string(), 1, "USD")).await;
            assert_eq!(stream.event().await["eventId"], round.to_string());
        }
    };
    within_patience("announcements", rounds).await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_change_that_was_never_announced_is_found_all_the_same() {
    let postgres = OwnPostgres::start().await;
    let store = open(&postgres.url()).await.unwrap();
    let sql = connect(&postgres.url()).await.unwrap();
    // Twice, since the first may be found by the look that follows LISTEN.
    for revision in 1..=2 {
        sql.batch_execute(
            "UPDATE mcp_outpost.log_head SET subscription_revision = subscription_revision + 1",
        )
        .await
        .unwrap();
        eventually("the check", async || {
            store.log.watch_head().borrow().revision == revision
        })
        .await;
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_reader_skips_nothing_while_replicas_append_at_once() {
    let url = fresh_url();
    let stores = join_all([(); 4].map(|()| async { open(&url).await.unwrap() })).await;
    let (reader, writers) = stores.split_first().unwrap();
    // Of unequal sizes, so that later ones would overtake if they could. Every id is sent by all three.
    let write = async |store: &Store| {
        for round in 0..40 {
            let own = (0..rand::random_range(1..30)).map(|_| event(rand::random::<u64>(), 0));
            store
                .append(own.chain([event(format!("all-{round}"), 0)]).collect(), 0)
                .await
                .unwrap();
        }
    };
    let writing = async {
        join_all(writers.iter().map(write)).await;
        reader.append(vec![event("last", 0)], 0).await.unwrap();
    };
    let reading = async {
        let mut seen = Vec::<String>::new();
        while seen.last().is_none_or(|id| id != "last") {
            let (after, until) = (
                Position(seen.len() as i64),
                reader.log.head().await.unwrap().newest,
            );
            for event in reader
                .log
                .read(None, after, until, 50)
                .await
                .unwrap()
                .unwrap()
                .events
            {
                assert_eq!(event.position.0, seen.len() as i64 + 1);
                seen.push(event.id.clone());
            }
        }
        seen
    };
    let ((), seen) = within_patience("the log", join(writing, reading)).await;
    assert_eq!(seen.iter().filter(|id| id.starts_with("all-")).count(), 40);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn one_subscribe_sent_to_both_makes_one_destination() {
    let app = app_on(&fresh_url()).await;
    let ((one, other), receiver) = (pair(&app).await, Receiver::start().await);
    app.fault(Rule::new(Fault::Slow { millis: 300 }).on("POST", "/destinations"));
    let agents = [&one, &other, &one, &other].map(|replica| replica.draft("alice"));
    join_all(agents.iter().map(|agent| agent.follow_orders(&receiver))).await;
    let requests = app.requests();
    let creations = requests
        .iter()
        .filter(|one| one.method == "POST" && one.status == 201);
    assert_eq!(creations.count(), 1, "{requests:?}");
    assert!(
        requests.iter().all(|one| one.method != "DELETE"),
        "{requests:?}"
    );
    one.publish(order("o1", 1, "USD")).await;
    until_it_has(&receiver, "o1").await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn leases_keep_others_out_starve_nobody_and_outlive_no_caller() {
    let url = fresh_url();
    let (one, other) = (open(&url).await.unwrap(), open(&url).await.unwrap());
    let names: Vec<String> = (0..100).map(|number| number.to_string()).collect();
    let take_all = async |store: &Store| {
        let leases = within_patience(
            "leases",
            join_all(names.iter().map(|name| store.lease(name))),
        )
        .await;
        leases.into_iter().map(Result::unwrap).collect::<Vec<_>>()
    };
    let held = take_all(&one).await;
    one.append(vec![event("a", 0)], 0).await.unwrap();
    assert!(
        tokio::time::timeout(MINUTE / 120, other.lease("7"))
            .await
            .is_err()
    );
    drop(held);
    for name in &names {
        drop(futures_util::FutureExt::now_or_never(one.lease(name)));
    }
    take_all(&other).await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn after_a_recheck_on_one_no_other_hands_out_what_was_lost() {
    let hook = Hook::start().await;
    let orgs = |list: &[&str]| hook.answer(200, json!({ "claims": { "org_id": list } }));
    orgs(&["acme", "globex"]);
    let mut app = app_on(&fresh_url()).await;
    app.settings
        .insert("auth.claims_url".into(), hook.url.clone());
    let ((leader, other), receiver) = (pair(&app).await, Receiver::start().await);
    let (alice, name) = (leader.by_the_book("alice"), "invoice.paid");
    alice.subscribe(name, json!({}), &receiver).await;
    let (mut stream, mut active) = alice.stream(json!({ "name": name })).await;

    orgs(&["acme"]);
    let request = json!({ "principal": app.principal("alice") });
    assert_eq!(
        other.send("/v1/rechecks", request).await.expect(200)["changed"],
        1
    );
    for org in ["globex", "acme"] {
        let invoice = json!({ "name": name, "id": org, "data": { "accountId": org } });
        leader.publish(invoice).await;
    }
    let polled = alice
        .poll(json!({ "name": name, "cursor": active["cursor"].take() }))
        .await;
    assert_eq!(event_ids(&polled.result()["events"]), ["acme"]);
    assert_eq!(stream.event().await["eventId"], "acme");
    receiver.wait_for(1).await;
    leader.until_relayed().await;
    app.outpost.drained().await;
    let [only] = receiver.deliveries().try_into().unwrap();
    assert_eq!(only.body["eventId"], "acme");
}

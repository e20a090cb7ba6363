//! Requests, the sweeper and the relay at the same moment, and writes to Outpost that go wrong halfway.

use mcp_outpost::protocol::Tenant;
use std::pin::pin;

use futures_util::future::{join_all, maybe_done};
use futures_util::poll;

use crate::harness::*;

/// Outpost holds the first's write until the second has ended, or waits for Alice's tenant. Fails if they do not meet.
async fn race<A, B>(
    app: &TestApp,
    (method, path): (&str, &str),
    first: impl Future<Output = A>,
    second: impl Future<Output = B>,
) -> (A, B) {
    app.fault(Rule::new(Fault::Held).on(method, path).times(1));
    let (mut first, mut second) = (pin!(maybe_done(first)), pin!(maybe_done(second)));
    eventually("the first's write", async || {
        let _ = poll!(&mut first);
        app.mock().held() == 1
    })
    .await;
    let (subscriptions, tenant) = (&app.running().subscriptions, app.tenant("alice"));
    eventually("the second", async || {
        poll!(&mut second).is_ready() || subscriptions.waiting_for(&Tenant::with_id(&*tenant)) > 0
    })
    .await;
    assert_eq!(app.mock().held(), 1, "the first's write ended too soon");
    app.heal();
    tokio::join!(&mut first, &mut second);
    (first.take_output().unwrap(), second.take_output().unwrap())
}

const CREATE: (&str, &str) = ("POST", "/destinations");
const UPDATE: (&str, &str) = ("PATCH", "/destinations");
const DELETE: (&str, &str) = ("DELETE", "/destinations");

async fn destinations(app: &TestApp) -> usize {
    app.outpost.destinations(&app.tenant("alice")).await.len()
}

/// Publishes an event, and gives what arrives of it.
async fn probe(app: &TestApp, receiver: &Receiver) -> Vec<Received> {
    let before = receiver.deliveries().len();
    let id = rand::random::<u64>().to_string();
    app.publish(order(&id, 1, "USD")).await;
    app.settle().await;
    receiver.deliveries().split_off(before)
}

async fn signs_with(app: &TestApp, receiver: &Receiver, secrets: &[&String]) -> Vec<bool> {
    let [delivery] = probe(app, receiver).await.try_into().unwrap();
    let verifies = |secret: &&String| delivery.verifies_with(secret);
    secrets.iter().map(verifies).collect()
}

/// The list, Outpost and the deliveries must all say so.
async fn assert_live(app: &TestApp, receiver: &Receiver, count: usize) {
    assert_eq!(app.metric("subscriptions").await as usize, count);
    assert_eq!(probe(app, receiver).await.len(), count);
    assert_eq!(destinations(app).await, count);
}

#[tokio::test]
async fn a_refresh_that_comes_while_the_sweep_deletes_gets_a_new_destination() {
    let (app, receiver) = (TestApp::with_mock().await, Receiver::start().await);
    let alice = app.draft("alice");
    alice.follow_orders(&receiver).await;
    app.advance(HOUR);
    race(&app, DELETE, app.sweep(), alice.follow_orders(&receiver)).await;
    app.sweep().await;
    assert_live(&app, &receiver, 1).await;
}

#[tokio::test]
async fn a_sweep_that_comes_while_a_last_moment_refresh_writes_leaves_it_its_destination() {
    let (app, receiver) = (TestApp::with_mock().await, Receiver::start().await);
    let alice = app.draft("alice");
    alice.follow_orders(&receiver).await;
    app.advance(59 * MINUTE);
    receiver.rotate();
    let sweep = async {
        app.advance(MINUTE);
        app.sweep().await
    };
    race(&app, UPDATE, alice.follow_orders(&receiver), sweep).await;
    app.sweep().await;
    assert_live(&app, &receiver, 1).await;
}

#[tokio::test]
async fn a_subscribe_that_comes_while_an_unsubscribe_deletes_is_live() {
    let (app, receiver) = (TestApp::with_mock().await, Receiver::start().await);
    let alice = app.draft("alice");
    alice.follow_orders(&receiver).await;
    let unsubscribe = alice.unsubscribe("order.created", json!({}), &receiver);
    let (left, _) = race(&app, DELETE, unsubscribe, alice.follow_orders(&receiver)).await;
    left.result();
    assert_live(&app, &receiver, 1).await;
}

#[tokio::test]
async fn after_an_unsubscribe_meets_a_subscribes_write_the_list_outpost_and_deliveries_agree() {
    for write in [CREATE, UPDATE] {
        let (app, receiver) = (TestApp::with_mock().await, Receiver::start().await);
        let alice = app.draft("alice");
        if write == UPDATE {
            alice.follow_orders(&receiver).await;
            receiver.rotate();
        }
        let unsubscribe = alice.unsubscribe("order.created", json!({}), &receiver);
        let (_, left) = race(&app, write, alice.follow_orders(&receiver), unsubscribe).await;
        left.result();
        // They overlap, so either may count as the later one.
        let live = app.metric("subscriptions").await as usize;
        assert_live(&app, &receiver, live).await;
    }
}

#[tokio::test]
async fn fifty_identical_subscribes_make_one_challenge_and_one_destination() {
    let (app, receiver) = (TestApp::start().await, Receiver::start().await);
    let alice = app.draft("alice");
    let mut ids = join_all((0..50).map(|_| alice.follow_orders(&receiver))).await;
    ids.dedup();
    assert_eq!((ids.len(), receiver.challenges().len()), (1, 1));
    assert_eq!(destinations(&app).await, 1);
    assert_eq!(probe(&app, &receiver).await.len(), 1);
}

#[tokio::test]
async fn after_two_quick_rotations_the_last_two_secrets_sign() {
    let (app, receiver) = (TestApp::with_mock().await, Receiver::start().await);
    let alice = app.draft("alice");
    let [first, second, third, fourth, fifth] = [(); 5].map(|()| new_secret());
    let rotate = async |secret: &String| {
        let delivery = json!({ "delivery": { "url": receiver.url, "secret": secret } });
        alice.follow_orders_with(&receiver, delivery).await.result()
    };
    for secret in [&first, &second, &third] {
        rotate(secret).await;
    }
    let signing = signs_with(&app, &receiver, &[&first, &second, &third]).await;
    assert_eq!(signing, [false, true, true]);

    race(&app, UPDATE, rotate(&fourth), rotate(&fifth)).await;
    let signing = signs_with(&app, &receiver, &[&third, &fourth, &fifth]).await;
    assert_eq!(signing, [false, true, true]);
}

#[tokio::test]
async fn a_rotation_whose_write_fails_says_so_and_the_next_refresh_decides() {
    for fault in [Fault::Status(500), Fault::Outage, Fault::LostReply] {
        for keeps_the_new in [true, false] {
            let builder = TestApp::builder().set("subscriptions.rotation_grace", "0s");
            let (app, receiver) = (builder.mock().start().await, Receiver::start().await);
            let alice = app.draft("alice");
            alice.follow_orders(&receiver).await;
            let (old, new) = (receiver.rotate(), receiver.secret());
            app.fault(Rule::new(fault).on("PATCH", "/destinations"));
            let failed = alice.follow_orders_with(&receiver, json!({})).await;
            assert_eq!(failed.error(-32603)["retryable"], true);

            app.heal();
            if !keeps_the_new {
                receiver.use_secret(old.clone());
            }
            alice.follow_orders(&receiver).await;
            let signing = signs_with(&app, &receiver, &[&new, &old]).await;
            assert_eq!(signing, [keeps_the_new, !keeps_the_new], "{fault:?}");
        }
    }
}

#[tokio::test]
async fn behind_a_backlog_a_newcomer_gets_nothing_older_and_the_revoked_nothing_more() {
    let in_the_relay = Rule::new(Fault::Outage).on("POST", "/publish").into();
    let in_outpost = Faults {
        hold_deliveries: true,
        ..Faults::default()
    };
    for backlog in [in_the_relay, in_outpost] {
        let app = TestApp::with_mock().await;
        let [steady, revoked, newcomer] = [(); 3].map(|()| Receiver::start());
        let (steady, revoked, newcomer) = tokio::join!(steady, revoked, newcomer);
        let in_both_lanes = async |name, receiver| {
            app.draft(name).follow_orders(receiver).await;
            let any = json!({ "minTotal": 0 });
            app.agent(name)
                .subscribe("order.created", any, receiver)
                .await;
        };
        app.draft("alice").follow_orders(&steady).await;
        in_both_lanes("bob", &revoked).await;
        app.fault(backlog);
        app.publish_numbered(0..50).await;
        eventually("the relay", async || app.mock().publish_count() > 0).await;

        in_both_lanes("alice", &newcomer).await;
        let bob = json!({ "principal": app.principal("bob") });
        assert_eq!(
            app.post("/v1/revocations", bob).await.expect(200)["revoked"],
            2
        );
        app.publish_numbered(50..51).await;
        // This waits for the deletes, and fails where the envelope cannot be published yet.
        app.running().sweeper.pass().await.ok();
        app.heal();
        app.sweep().await;
        app.settle().await;

        assert_eq!(steady.orders(), numbered(0..51));
        assert_eq!(newcomer.orders(), ["o0050"; 2]);
        let [envelope] = revoked.deliveries().try_into().unwrap();
        assert_eq!(envelope.body["type"], "terminated");
    }
}

#[tokio::test]
async fn a_slow_publish_for_subscriptions_that_have_ended_does_not_reach_their_successor() {
    let app = TestApp::with_mock().await;
    let alice = app.draft("alice");
    // Each pushes the time that the tenant's publishes carry a second further ahead.
    let earlier = join_all((0..5).map(|_| Receiver::start())).await;
    for receiver in &earlier {
        alice.follow_orders(receiver).await;
    }
    app.fault(Rule::new(Fault::Held).on("POST", "/publish"));
    app.publish(order("before", 1, "USD")).await;
    eventually("the publish", async || app.mock().held() == 1).await;
    for receiver in &earlier {
        let left = alice.unsubscribe("order.created", json!({}), receiver);
        left.await.result();
    }
    let successor = Receiver::start().await;
    alice.follow_orders(&successor).await;
    assert_eq!(app.mock().held(), 1);
    app.heal();
    app.settle().await;
    assert!(successor.deliveries().is_empty());
}

#[tokio::test]
async fn a_subscribe_that_failed_halfway_gets_nothing_after_an_unsubscribe_or_its_grant() {
    for unsubscribes in [true, false] {
        let app = TestApp::with_mock().await;
        let (failed, sibling) = (Receiver::start().await, Receiver::start().await);
        let (alice, lasting) = (app.draft("alice"), json!({ "ttlMs": null }));
        alice.follow_orders_with(&sibling, lasting).await.result();
        app.fault(Fault::LostReply);
        alice
            .follow_orders_with(&failed, json!({}))
            .await
            .error(-32603);
        app.heal();
        assert_eq!(destinations(&app).await, 2);

        if unsubscribes {
            let left = alice.unsubscribe("order.created", json!({}), &failed);
            left.await.result();
        }
        app.advance(if unsubscribes { MINUTE } else { HOUR });
        assert_eq!(probe(&app, &sibling).await.len(), 1);
        assert!(failed.deliveries().is_empty(), "{unsubscribes}");
    }
}

//! Outpost loses its data.

use super::outage::{after_missing, assert_each_comes_once, come_back};
use super::*;
use mcp_outpost::protocol::Tenant;

#[tokio::test]
async fn what_was_missed_arrives_under_the_same_ids() {
    in_both_modes(async |builder| {
        let (app, both) = after_missing(builder.mock(), 5).await;
        app.mock().lose_data().unwrap();
        app.advance(2 * MINUTE);
        until_metric(&app, "subscriptions_suspended", 2).await;
        come_back(&both);
        follow_in_both_dialects(&app, &both).await;
        assert_each_comes_once(&app, &both, 5).await;
    })
    .await;
}

#[tokio::test]
async fn one_repeat_names_all_who_shared_the_publish() {
    let (app, both) = (
        retrying("by-status").mock().start().await,
        receivers::<2>().await,
    );
    let follow = async || {
        for receiver in &both {
            app.draft("alice").follow_orders(receiver).await;
        }
    };
    follow().await;
    both.iter().for_each(|one| one.answer_always(503));
    app.publish_numbered(0..3).await;
    until_missed(&app, 6).await;
    app.mock().lose_data().unwrap();
    app.fault(Rule::new(Fault::Held).on("POST", "/retry"));
    come_back(&both);
    follow().await;
    app.heal();
    assert_each_comes_once(&app, &both, 3).await;
}

#[tokio::test]
async fn doctor_says_so_before_any_event_or_refresh() {
    let (app, both) = (TestApp::with_mock().await, receivers().await);
    follow_in_both_dialects(&app, &both).await;
    assert_all_say(&app.doctor_on("destinations").await, "ok", "each of the 2");
    app.mock().lose_data().unwrap();
    assert_eq!(
        app.doctor_on("destinations").await,
        ["failed Outpost has lost or disabled 2 of 2 that we took to be working"]
    );
    app.publish_numbered(0..1).await;
    until_metric(&app, "subscriptions_suspended", 2).await;
    assert_eq!(
        app.doctor_on("destinations").await,
        ["failed Outpost has lost or disabled those of 2 subscriptions, which we know of"]
    );
}

#[tokio::test]
async fn under_a_limit_a_refresh_that_succeeds_has_restored_its_destination() {
    tokio::join!(sixty_refresh_at_once(true), sixty_refresh_at_once(false));
}

async fn sixty_refresh_at_once(after_an_event: bool) {
    let ((mut app, _hook), receiver) = (
        with_many_tenants(lasting().mock()).await,
        Receiver::start().await,
    );
    let names = Vec::from_iter((0..60).map(|number| format!("tenant{number}")));
    // Only half of them are found out by the event.
    let refresh = async |app: &TestApp, index: usize| {
        let arguments = json!({ "currency": if index.is_multiple_of(2) { "USD" } else { "EUR" } });
        app.draft(&names[index])
            .try_subscribe("order.created", arguments, &receiver)
            .await
    };
    for index in 0..60 {
        refresh(&app, index).await.result();
    }
    app.mock().lose_data().unwrap();
    if after_an_event {
        app.publish_numbered(0..1).await;
        until_metric(&app, "subscriptions_suspended", 30).await;
    }
    impose_limit(&mut app, 240).await;
    app.advance(MINUTE);

    let (store, asked_at) = (&app.running().services.store, app.clock.now());
    let replies = join_all((0..60).map(|index| refresh(&app, index))).await;
    let mut refused = 0;
    for (name, reply) in names.iter().zip(replies) {
        if reply.text.contains("refreshBefore") {
            app.outpost.destination(&app.tenant(name)).await;
        } else {
            reply.error(-32603);
            refused += 1;
        }
        let row = store
            .subscriptions
            .subscriptions_of(&Tenant::with_id(&*app.tenant(name)))
            .await
            .unwrap()
            .remove(0);
        assert!(row.expires_at >= asked_at + 24 * HOUR);
    }
    assert!(refused > 0, "the limit was never reached");
}

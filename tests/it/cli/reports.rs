//! `subscriptions` and `deliveries`.

use reqwest::Method;

use super::*;

#[tokio::test]
async fn subscriptions_are_listed_harmlessly_and_revoked() {
    let (app, receiver) = (TestApp::start().await, Receiver::start().await);
    app.draft("alice")
        .subscribe(
            "order.created",
            json!({ "currency": "\u{9b}2J" }),
            &receiver,
        )
        .await;
    let bobs = app.draft("bob").follow_orders(&receiver).await;
    ask(&app, &["subscriptions"])
        .await
        .exits(0)
        .says(&bobs)
        .says(r#"{"currency":"\u009b2J"}"#);

    ask(&app, &["subscriptions", "revoke"])
        .await
        .exits(2)
        .says("--principal");
    let revoked = ask(
        &app,
        &[
            "subscriptions",
            "revoke",
            "--principal",
            &app.principal("alice"),
        ],
    )
    .await;
    revoked.exits(0).says("Revoked 1 webhook subscription\n");
    let left = ask(&app, &["subscriptions", "--json"]).await.json();
    assert_eq!(left["subscriptions"].as_array().unwrap().len(), 1);
    assert_eq!(left["subscriptions"][0]["id"], bobs);
}

#[tokio::test]
async fn deliveries_shows_each_attempt_newest_first() {
    let (app, receiver) = (TestApp::with_mock().await, Receiver::start().await);
    let id = app.agent("alice").follow_orders(&receiver).await;
    receiver.answer_next([503]);
    app.publish(order("o1", 1, "USD")).await;
    app.settle_for_now().await;
    let listed = ask(&app, &["deliveries", &id, "--json"])
        .await
        .exits(0)
        .json();
    assert_eq!(listed["attempts"][0]["succeeded"], true);
    assert_eq!(listed["attempts"][1]["code"], "503");
    assert_eq!(
        listed["attempts"][1]["webhook_id"],
        receiver.deliveries()[0].header("webhook-id")
    );
    ask(&app, &["deliveries", "sub_0"])
        .await
        .exits(1)
        .says("No subscription has this id");
}

#[tokio::test]
async fn a_parked_publish_is_listed_explained_and_sent_again() {
    let app = TestApp::builder()
        .mock_with(|mock| mock.managed = true)
        .start()
        .await;
    let receiver = Receiver::start().await;
    app.draft("alice").follow_orders(&receiver).await;
    let set_topics = async |topics| {
        app.outpost
            .call(Method::PATCH, "/config", Some(json!({ "TOPICS": topics })))
            .await
            .expect(200)
    };
    set_topics("other").await;
    app.publish(order("o1", 1, "USD")).await;
    app.settle_for_now().await;
    ask(&app, &["deliveries", "--parked"])
        .await
        .exits(0)
        .says("order.created  o1")
        .says("1 parked publish in all");
    ask(&app, &["explain", "order.created", "o1"])
        .await
        .exits(0)
        .says("PARKED: it has not been sent. It would match today. Outpost answered 422");

    // So that only the command can bring the next try about.
    let store = &app.running().services.store;
    let put_off = async || {
        let mut row = store.jobs.parked(1).await.unwrap().remove(0);
        (row.tries, row.due_at) = (16, app.clock.now() + HOUR);
        store.jobs.reschedule_parked(&row).await.unwrap();
    };
    put_off().await;
    ask(&app, &["deliveries", "--resend"])
        .await
        .exits(0)
        .says("Trying 1 parked publish again");
    eventually("the next try", async || {
        store.jobs.parked(1).await.unwrap()[0].tries < 16
    })
    .await;
    set_topics("order.created").await;
    receiver.wait_for(1).await;
    app.settle().await;
    ask(&app, &["deliveries", "--parked"])
        .await
        .says("Nothing is parked");
}

//! From "my agent did not fire" to its cause, and what follows.

use super::*;
use crate::support::order_of;

#[tokio::test]
async fn each_support_route_has_its_command() {
    let (app, receiver) = (TestApp::start().await, Receiver::start().await);
    let id = app.agent("alice").follow_orders(&receiver).await;
    app.agent("bob").cursor_now().await;
    app.draft("bob")
        .poll(json!({ "name": "no\u{1b}[2J" }))
        .await;
    app.publish_all([order_of("o1", " a=\"b\" "), order("o2", 1, "USD")])
        .await;
    receiver.wait_for(2).await;
    let run = async |words: &[&str]| ask(&app, words).await.exits(0);

    let by_email = r#"customer.email=" a=\"b\" ""#;
    run(&[
        "events",
        "order.created",
        "--where",
        by_email,
        "--since",
        "1h",
    ])
    .await
    .says("o1")
    .never_says("o2");
    assert_eq!(
        run(&["events", "--limit", "1", "--json"]).await.json()["events"][0]["id"],
        "o2"
    );
    run(&["refusals"])
        .await
        .says("poll refused, 1 time")
        .says("events/list")
        .never_says("\u{1b}");
    run(&["subscriptions"])
        .await
        .says("LAST POLLED")
        .says(&app.principal("bob"));
    run(&["subscriptions", "show", &id])
        .await
        .says("is active")
        .says("test-agent")
        .never_says("/hook");
    run(&["subscriptions", "test", &id]).await.says("msg_test_");
    run(&["subscriptions", "resend", &id, "o1"])
        .await
        .says("msg_resend_");
    receiver.wait_for(4).await;

    ask(&app, &["erase"]).await.exits(2);
    ask(
        &app,
        &["erase", "--where", "total=1", "--where", "total=150"],
    )
    .await
    .exits(2);
    run(&["erase", "--where", by_email])
        .await
        .says("Erased 1 event\n");
    ask(&app, &["subscriptions", "resend", &id, "o1"])
        .await
        .exits(1)
        .says("erased");
    ask(
        &app,
        &[
            "subscriptions",
            "revoke",
            "--name",
            "order.created",
            "--state",
            "failing",
        ],
    )
    .await
    .exits(2);
    run(&["subscriptions", "revoke", &id])
        .await
        .says("Revoked 1");
    run(&["subscriptions", "--state", "ended"])
        .await
        .says("revoked");
    run(&["erase", "--principal", &app.principal("alice")]).await;
    run(&["subscriptions", "--state", "all"])
        .await
        .never_says(&id);
}

#[tokio::test]
async fn erase_says_what_it_left_and_which_path_nothing_keeps() {
    let app = TestApp::start().await;
    let emails = ["ada@example.com", "Ada@Example.com"];
    app.publish_all(emails.map(|email| crate::support::order_of(email, email)))
        .await;
    let run = async |line: &str| ask(&app, &Vec::from_iter(line.split(' '))).await.exits(0);
    run("erase --where email=ada@example.com")
        .await
        .says("No event type keeps email,")
        .says("Left 2 events with the value at customer.email");
    run("erase --where customer.email=ada@example.com")
        .await
        .says("Erased 1 event\nLeft 1 event")
        .says("--ignore-case");
    run("events --where customer.email=ada@example.com --ignore-case")
        .await
        .says("Ada@Example.com");
    run("erase --where customer.email=ada@example.com --ignore-case")
        .await
        .says("Erased 1 event\n")
        .never_says("Left");
}

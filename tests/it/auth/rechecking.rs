//! How long a poller or an open stream keeps the access that it was given.

use crate::harness::*;

async fn with_hook() -> (Hook, TestApp) {
    let hook = Hook::start().await;
    let app = TestApp::builder().set("auth.authorize_url", &hook.url);
    (hook, app.start().await)
}

#[tokio::test]
async fn polls_share_the_hooks_answer_for_a_minute_or_until_a_revocation() {
    let (hook, app) = with_hook().await;
    let (alice, asked) = (app.agent("alice"), || hook.questions().len());
    alice.cursor_now().await;
    alice.cursor_now().await;
    assert_eq!(asked(), 1);
    app.advance(MINUTE);
    alice.cursor_now().await;
    assert_eq!(asked(), 2);

    hook.allow(false);
    alice.cursor_now().await;
    let revocation = json!({ "principal": app.principal("alice") });
    app.post("/v1/revocations", revocation).await.expect(200);
    alice.poll(json!({})).await.error(-32024);
}

#[tokio::test]
async fn a_stream_does_not_open_on_an_answer_that_a_poll_left() {
    let (hook, app) = with_hook().await;
    let alice = app.agent("alice");
    alice.cursor_now().await;
    hook.allow(false);
    let refused = alice
        .call("events/stream", json!({ "name": "order.created" }))
        .await;
    refused.error(-32024);
}

#[tokio::test]
async fn an_open_stream_asks_the_hook_again_every_minute() {
    let (hook, app) = with_hook().await;
    let (mut stream, _) = app
        .agent("alice")
        .stream(json!({ "heartbeatMs": 250 }))
        .await;
    for (number, (passes, asked)) in [(MINUTE / 6, 1), (MINUTE, 2), (MINUTE / 6, 2)]
        .into_iter()
        .enumerate()
    {
        app.advance(passes);
        app.publish_numbered(number..number + 1).await;
        stream.event().await;
        assert_eq!(hook.questions().len(), asked);
    }
    hook.allow(false);
    app.advance(MINUTE);
    assert_eq!(stream.terminated().await["code"], -32024);
}

#[tokio::test]
async fn a_clock_that_steps_back_makes_no_answer_of_the_hook_last_longer() {
    let (hook, app) = with_hook().await;
    let alice = app.agent("alice");
    let (stream, _) = alice.stream(json!({ "heartbeatMs": 250 })).await;
    alice.cursor_now().await;
    hook.allow(false);
    app.clock.set_back(HOUR);
    alice.poll(json!({})).await.error(-32024);
    assert_eq!(stream.terminated().await["code"], -32024);
}

#[tokio::test]
async fn a_stream_that_gets_no_answer_from_the_hook_closes_and_can_resume() {
    let (hook, app) = with_hook().await;
    let (stream, active) = app.agent("alice").stream(json!({})).await;
    hook.answer(500, json!({}));
    app.advance(MINUTE);
    app.publish(order("o1", 1, "USD")).await;
    stream.closed().await;

    hook.allow(true);
    let (mut stream, _) = app
        .agent("alice")
        .stream(json!({ "cursor": active["cursor"] }))
        .await;
    assert_eq!(stream.event().await["eventId"], "o1");
}

#[tokio::test]
async fn a_stream_closes_with_its_token_and_resumes_with_a_fresh_one() {
    let issuer = Issuer::start().await;
    let app = TestApp::builder().trusting(&issuer).start().await;
    let signed_in = || issuer.agent(&app, "dana", json!({}));
    let (busy, active) = signed_in().stream(json!({})).await;
    let params = json!({ "name": "status.changed", "heartbeatMs": 250 });
    let (idle, _) = signed_in().stream(params).await;
    app.advance(HOUR);
    idle.closed().await;
    app.publish(order("o1", 1, "USD")).await;
    busy.closed().await;

    let (mut stream, _) = signed_in()
        .stream(json!({ "cursor": active["cursor"] }))
        .await;
    assert_eq!(stream.event().await["eventId"], "o1");
}

#[tokio::test]
async fn a_stream_closes_when_its_opaque_token_no_longer_means_the_same() {
    let hook = Hook::start().await;
    hook.answer(200, json!({ "principal": "erin" }));
    let app = TestApp::builder()
        .set("auth.authenticate_url", &hook.url)
        .start()
        .await;
    let (stream, _) = app
        .agent("erin")
        .stream(json!({ "heartbeatMs": 250 }))
        .await;
    hook.answer(
        200,
        json!({ "principal": "erin", "claims": { "role": "guest" } }),
    );
    app.advance(MINUTE);
    stream.closed().await;
}

//! An Outpost that would deliver into its own network is given no subscriber's callback.

use crate::harness::*;

/// Public, and so past our own check. The refusal comes before any challenge.
const CALLBACK: &str = "https://agent.invalid/hook";

fn guarded(adjust: impl FnOnce(&mut mock_outpost::Options)) -> TestAppBuilder {
    let builder = TestApp::builder().mock_with(adjust);
    builder.set("callbacks.allow_local", false)
}

/// The developer's, whose callback may be on loopback, so that nothing leaves this machine.
async fn reaches_the_challenge(builder: TestAppBuilder) -> TestApp {
    let app = builder.set("auth.dev_token", "dev-token").start().await;
    let receiver = Receiver::start().await;
    app.agent("dev")
        .follow_orders_with(&receiver, json!({}))
        .await;
    assert_eq!(receiver.challenges().len(), 1);
    app
}

fn trial_requests(app: &TestApp) -> usize {
    let requests = app.requests().into_iter();
    requests
        .filter(|one| one.path.contains("mcptrial_"))
        .count()
}

#[tokio::test]
async fn a_subscribe_is_refused_with_the_cause_while_outpost_takes_private_addresses() {
    let app = guarded(|_| {}).start().await;
    let params =
        json!({ "name": "order.created", "delivery": { "url": CALLBACK, "secret": new_secret() } });
    let subscribe = async || {
        app.agent("alice")
            .call("events/subscribe", params.clone())
            .await
    };
    assert_eq!(
        subscribe().await.error(-32602)["reason"],
        "egress_not_filtered"
    );
    let asked = trial_requests(&app);
    subscribe().await.error(-32602);
    assert_eq!(trial_requests(&app), asked);

    let refusals = app.get("/v1/refusals").await.expect(200);
    assert_eq!(refusals["refusals"][0]["cause"], "egress_not_filtered");
    assert_eq!(app.mock().publish_count(), 0);
    let mut requests = app.requests().into_iter();
    let last = requests.rfind(|one| one.path.contains("mcptrial_"));
    assert_eq!(last.unwrap().method, "DELETE");
    app.agent("alice").cursor_now().await;

    app.advance(MINUTE);
    app.fault(Fault::Status(500));
    assert_eq!(subscribe().await.error(-32603)["retryable"], true);
}

#[tokio::test]
async fn an_outpost_that_refuses_them_passes() {
    let app = reaches_the_challenge(guarded(|mock| mock.block_private_addresses = true)).await;
    assert!(trial_requests(&app) > 0);
}

#[tokio::test]
async fn a_managed_or_filtered_outpost_is_not_tried_out() {
    let managed = guarded(|mock| mock.managed = true);
    let filtered = guarded(|_| {}).set("outpost.egress_is_filtered", true);
    for builder in [managed, filtered] {
        assert_eq!(trial_requests(&reaches_the_challenge(builder).await), 0);
    }
}

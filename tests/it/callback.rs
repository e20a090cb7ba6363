//! Which callbacks are accepted, and how they prove their intent.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use mcp_outpost::protocol::SigningSecret;
use tokio::net::TcpListener;

use crate::harness::*;

#[test]
fn our_signature_matches_the_published_vector() {
    let vector: Value =
        serde_json::from_str(include_str!("../data/signature-vector.json")).unwrap();
    let text = |key: &str| vector[key].as_str().unwrap();
    let secret = SigningSecret::parse(text("secret")).unwrap();
    let signature = secret.sign(
        text("webhook-id"),
        text("webhook-timestamp").parse().unwrap(),
        text("body").as_bytes(),
    );
    assert_eq!(signature.unwrap(), text("webhook-signature"));
}

#[tokio::test]
async fn the_challenge_is_signed_and_carries_the_real_subscription_id() {
    let app = TestApp::start().await;
    let receiver = Receiver::start().await;
    let id = app.agent("alice").follow_orders(&receiver).await;

    let [challenge] = receiver.challenges().try_into().unwrap();
    assert!(
        challenge.verified
            && challenge
                .header("webhook-id")
                .starts_with("msg_verification_")
    );
    assert_eq!(challenge.header("x-mcp-subscription-id"), id);
    assert_eq!(challenge.header("content-type"), "application/json");
}

#[tokio::test]
async fn a_failed_challenge_gives_its_category_is_not_retried_and_leaves_nothing() {
    let app = TestApp::start().await;
    for (answer, reason) in [
        (
            Challenge::Answer(|| axum::Json(json!({ "challenge": "another" })).into_response()),
            "challenge_failed",
        ),
        (
            Challenge::Answer(|| "OK".into_response()),
            "challenge_failed",
        ),
        (
            Challenge::Answer(|| Redirect::temporary("/elsewhere").into_response()),
            "challenge_failed",
        ),
        (
            Challenge::Answer(|| (StatusCode::NOT_FOUND, "internal detail").into_response()),
            "http_4xx",
        ),
        (
            Challenge::Answer(|| StatusCode::SERVICE_UNAVAILABLE.into_response()),
            "http_5xx",
        ),
    ] {
        let receiver = Receiver::start().await;
        receiver.on_challenge(answer);
        assert_eq!(
            app.agent("alice")
                .try_subscribe("order.created", json!({}), &receiver)
                .await
                .error(-32027),
            json!({ "reason": reason })
        );
        assert_eq!(receiver.challenges().len(), 1);
    }
    assert!(
        all_subscriptions(&app.running().services.store)
            .await
            .is_empty()
    );
    assert!(
        app.outpost
            .destinations(&app.tenant("alice"))
            .await
            .is_empty()
    );
}

#[tokio::test]
async fn a_silent_callback_is_a_timeout() {
    let app = TestApp::builder()
        .set("callbacks.timeout", "200ms")
        .start()
        .await;
    let receiver = Receiver::start().await;
    receiver.on_challenge(Challenge::EchoAfter(Arc::default()));
    assert_eq!(
        app.draft("alice")
            .try_subscribe("order.created", json!({}), &receiver)
            .await
            .error(-32015)["reason"],
        "timeout"
    );
}

#[tokio::test]
async fn a_closed_port_is_connection_refused() {
    let app = TestApp::start().await;
    // Bound but not listening, so no other test can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let mut receiver = Receiver::start().await;
    receiver.url = format!("http://{}/hook", socket.local_addr().unwrap());
    assert_eq!(
        app.draft("alice")
            .try_subscribe("order.created", json!({}), &receiver)
            .await
            .error(-32015)["reason"],
        "connection_refused"
    );
}

#[tokio::test]
async fn by_default_a_callback_must_be_https_and_public() {
    let app = TestApp::builder()
        .set("callbacks.allow_local", false)
        .start()
        .await;
    let mut receiver = Receiver::start().await;
    let plain = receiver.url.clone();
    for (url, reason) in [
        (plain.clone(), "https_required"),
        (
            plain.replace("http", "https"),
            "callback_address_not_allowed",
        ),
        (
            plain.replace("http://127.0.0.1", "https://localhost"),
            "callback_address_not_allowed",
        ),
    ] {
        receiver.url = url;
        assert_eq!(
            app.agent("alice")
                .try_subscribe("order.created", json!({}), &receiver)
                .await
                .error(-32602)["reason"],
            reason
        );
    }
    assert!(receiver.challenges().is_empty());
}

#[tokio::test]
async fn a_challenge_counts_for_one_principal_and_url_until_it_is_old() {
    let mut app = TestApp::builder()
        .set("callbacks.verified_for", "30m")
        .start()
        .await;
    let receiver = Receiver::start().await;
    app.agent("alice").follow_orders(&receiver).await;
    app.agent("alice")
        .subscribe("status.changed", json!({}), &receiver)
        .await;
    app.restart().await;
    app.advance(20 * MINUTE);
    app.agent("alice").follow_orders(&receiver).await;
    assert_eq!(receiver.challenges().len(), 1);

    app.agent("bob").follow_orders(&receiver).await;
    assert_eq!(receiver.challenges().len(), 2);
    app.advance(20 * MINUTE);
    app.agent("alice").follow_orders(&receiver).await;
    assert_eq!(receiver.challenges().len(), 3);
    assert_ne!(
        receiver.challenges()[0].body["challenge"],
        receiver.challenges()[2].body["challenge"]
    );
}

#[tokio::test]
async fn challenges_are_limited_per_host() {
    let app = TestApp::builder()
        .set("callbacks.challenges_per_minute", 1)
        .start()
        .await;
    let (first, second) = (Receiver::start().await, Receiver::start().await);
    app.agent("alice").follow_orders(&first).await;
    let refused = app
        .agent("bob")
        .try_subscribe("order.created", json!({}), &second)
        .await
        .error(-32025);
    assert_eq!(refused["limit"], "verification");
    assert!(refused["retryAfterMs"].as_u64().unwrap() > 0);
    assert!(second.challenges().is_empty());
}

#[tokio::test]
async fn a_proxy_in_the_environment_is_not_used_for_callbacks() {
    let app = TestApp::builder().prepare().await;
    let (receiver, proxy) = (Receiver::start().await, Receiver::start().await);
    let mut command = app.serve_command();
    command
        .env("http_proxy", &proxy.url)
        .env("all_proxy", &proxy.url)
        .env_remove("no_proxy")
        .env_remove("NO_PROXY");
    let served = Served::start(command, app.directory.path()).await;
    served.draft("alice").follow_orders(&receiver).await;
    assert_eq!(
        (receiver.challenges().len(), proxy.challenges().len()),
        (1, 0)
    );
}

#[tokio::test]
async fn the_challenge_and_a_delivery_go_over_tls_to_a_trusted_certificate() {
    let certified = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!(
        "https://localhost:{}/hook",
        listener.local_addr().unwrap().port()
    );
    let receiver = Receiver::serve(url, TlsListener::new(listener, &certified));

    let mut app = TestApp::start().await;
    assert_eq!(
        app.agent("alice")
            .try_subscribe("order.created", json!({}), &receiver)
            .await
            .error(-32027)["reason"],
        "tls_error"
    );

    // The stand-in inside the server trusts what the server trusts.
    std::fs::write(app.directory.path().join("ca.pem"), certified.cert.pem()).unwrap();
    app.settings
        .insert("callbacks.ca_file".into(), "ca.pem".into());
    app.settings.retain(|key, _| !key.starts_with("outpost."));
    app.settings.remove("store.url");
    app.restart().await;
    app.agent("alice").follow_orders(&receiver).await;
    app.publish(order("o1", 1, "USD")).await;
    assert!(receiver.wait_for(1).await[0].verified);
}

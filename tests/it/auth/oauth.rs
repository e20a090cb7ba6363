//! The server as an OAuth resource: metadata, tokens and the issuer's keys.

use std::time::Duration;

use aws_lc_rs::hmac;

use crate::harness::*;

const METADATA: &str = "/.well-known/oauth-protected-resource";
const FETCH_PAUSE: Duration = Duration::from_secs(11);

async fn start() -> (TestApp, Issuer) {
    let issuer = Issuer::start().await;
    (TestApp::builder().trusting(&issuer).start().await, issuer)
}

async fn list_with(app: &TestApp, token: &str) -> Reply {
    let agent = Agent::new(app.mcp_url()).token(token);
    agent.call("events/list", json!({})).await
}

async fn status_under(key: &SigningKey, app: &TestApp, issuer: &Issuer) -> u16 {
    let token = key.sign(&issuer.claims(app, "alice", json!({})));
    list_with(app, &token).await.status
}

#[tokio::test]
async fn a_401_points_to_metadata_that_is_at_both_paths() {
    let (app, issuer) = start().await;
    let refused = Agent::new(app.mcp_url())
        .call("events/list", json!({}))
        .await;
    assert_eq!(refused.status, 401);
    assert_eq!(
        refused.header("www-authenticate"),
        format!(r#"Bearer realm="mcp", resource_metadata="https://mcp.example.com{METADATA}/mcp""#)
    );
    for path in [METADATA.to_owned(), format!("{METADATA}/mcp")] {
        let reply = Reply::of(http().get(app.mcp_url().replace("/mcp", &path))).await;
        assert_eq!(
            reply.expect(200),
            json!({ "resource": RESOURCE, "authorization_servers": [issuer.url], "bearer_methods_supported": ["header"] })
        );
    }
}

#[tokio::test]
async fn each_wrong_claim_is_refused_and_never_falls_back_to_anonymous() {
    let issuer = Issuer::start().await;
    let app = TestApp::builder()
        .trusting(&issuer)
        .set("auth.anonymous", true)
        .start()
        .await;
    let now = app.clock.now().0 / 1000;
    for (claims, cause) in [
        (
            json!({ "aud": "https://other.example.com/mcp" }),
            "another audience",
        ),
        (json!({ "aud": [] }), "another audience"),
        (json!({ "aud": null }), "lacks iss, aud or exp"),
        (json!({ "aud": 7 }), ""),
        (json!({ "iss": "https://id.example.com" }), "another issuer"),
        (json!({ "iss": null }), "lacks iss, aud or exp"),
        (json!({ "exp": now - 1 }), "expired"),
        (json!({ "exp": null }), "lacks iss, aud or exp"),
        (json!({ "exp": "never" }), ""),
        (json!({ "nbf": now + 500 }), "not valid yet"),
        (json!({ "sub": null }), "no usable sub"),
        (json!({ "sub": "a\nb" }), "no usable sub"),
        (json!({ "sub": 4.5 }), "no usable sub"),
    ] {
        let reply = list_with(&app, &issuer.token(&app, "alice", claims.clone())).await;
        let challenge = reply.header("www-authenticate");
        assert_eq!(reply.status, 401, "{claims}");
        assert!(
            challenge.contains(r#"error="invalid_token""#) && challenge.contains(cause),
            "{claims}: {challenge}"
        );
    }
    for claims in [
        json!({ "aud": ["other", RESOURCE] }),
        json!({ "nbf": now + 30 }),
        json!({ "sub": 42 }),
    ] {
        list_with(&app, &issuer.token(&app, "alice", claims))
            .await
            .result();
    }
}

#[tokio::test]
async fn only_the_issuers_asymmetric_signature_counts() {
    let (app, issuer) = start().await;
    let (key, claims) = (&issuer.key, issuer.claims(&app, "alice", json!({})));
    let rsa = SigningKey::rsa();
    let shared = json!({ "kty": "oct", "kid": "shared", "k": base64url("published by mistake") });
    issuer.provider().keys.extend([rsa.jwk(), shared]);
    let with_hmac = |id: &str, secret: &[u8]| {
        jwt(&json!({ "alg": "HS256", "kid": id }), &claims, |message| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), message)
                .as_ref()
                .into()
        })
    };
    let stranger = SigningKey::ec();
    let bobs = issuer.token(&app, "bob", json!({}));
    for token in [
        jwt(&json!({ "alg": "none", "kid": key.id }), &claims, |_| {
            Vec::new()
        }),
        jwt(&json!({ "alg": "ES256", "kid": key.id }), &claims, |_| {
            Vec::new()
        }),
        with_hmac(&key.id, key.public_bytes()),
        with_hmac(&rsa.id, rsa.public_bytes()),
        with_hmac("shared", b"published by mistake"),
        stranger.sign_under(&json!({ "alg": "ES256", "kid": key.id }), &claims),
        stranger.sign_under(&json!({ "alg": "ES256", "jwk": stranger.jwk() }), &claims),
        bobs.replace(
            bobs.split('.').nth(1).unwrap(),
            &base64url(claims.to_string()),
        ),
        "not.a.token".into(),
    ] {
        assert_eq!(list_with(&app, &token).await.status, 401, "{token}");
    }
    assert_eq!(status_under(key, &app, &issuer).await, 200);
}

#[tokio::test]
async fn rsa_ec_and_eddsa_keys_work_beside_ones_that_do_not_sign() {
    let (app, issuer) = start().await;
    let keys = [SigningKey::rsa(), SigningKey::ec(), SigningKey::ed25519()];
    let for_encryption = SigningKey::ec();
    let mut listed = vec![json!({ "kty": "unheard-of" }), for_encryption.jwk()];
    listed[1]["use"] = json!("enc");
    listed.extend(keys.iter().map(SigningKey::jwk));
    issuer.provider().keys = listed;
    for key in &keys {
        assert_eq!(status_under(key, &app, &issuer).await, 200, "{}", key.jwk());
    }
    assert_eq!(status_under(&for_encryption, &app, &issuer).await, 401);
    assert_eq!(issuer.provider().key_fetches, 1);
}

#[tokio::test]
async fn keys_are_found_by_rfc_8414_too_but_not_under_another_issuers_name() {
    let (app, issuer) = start().await;
    issuer.provider().discovery_path = "/.well-known/oauth-authorization-server/realm";
    issuer.provider().discovery["issuer"] = json!("https://id.example.com");
    assert_eq!(status_under(&issuer.key, &app, &issuer).await, 503);
    issuer.provider().discovery["issuer"] = json!(issuer.url);
    app.advance(FETCH_PAUSE);
    assert_eq!(status_under(&issuer.key, &app, &issuer).await, 200);
}

#[tokio::test]
async fn the_audience_and_the_keys_url_can_be_set() {
    let issuer = Issuer::start().await;
    issuer.provider().discovery_path = "/nowhere";
    let app = TestApp::builder()
        .trusting(&issuer)
        .set("auth.oauth.audience", "api://events")
        .set("auth.oauth.jwks_url", format!("{}/keys", issuer.url))
        .start()
        .await;
    let token = issuer.token(&app, "alice", json!({ "aud": "api://events" }));
    list_with(&app, &token).await.result();
    assert_eq!(status_under(&issuer.key, &app, &issuer).await, 401);
}

#[tokio::test]
async fn a_missing_scope_is_a_403_that_names_the_scopes() {
    let issuer = Issuer::start().await;
    let app = TestApp::builder()
        .trusting(&issuer)
        .set("auth.oauth.scopes", "['events', 'orders']")
        .start()
        .await;
    for claims in [json!({}), json!({ "scope": "events orders:read" })] {
        let reply = list_with(&app, &issuer.token(&app, "alice", claims)).await;
        let challenge = reply.header("www-authenticate");
        assert_eq!(reply.status, 403);
        assert!(
            challenge.contains(r#"error="insufficient_scope""#)
                && challenge.contains(r#"scope="events orders""#),
            "{challenge}"
        );
    }
    for claims in [
        json!({ "scope": "orders x events" }),
        json!({ "scp": ["events", "orders"] }),
    ] {
        list_with(&app, &issuer.token(&app, "alice", claims))
            .await
            .result();
    }
    let metadata = Reply::of(http().get(app.mcp_url().replace("/mcp", METADATA))).await;
    assert_eq!(
        metadata.json["scopes_supported"],
        json!(["events", "orders"])
    );
}

#[tokio::test]
async fn a_rotation_is_followed_even_when_tokens_name_no_new_key() {
    let (app, issuer) = start().await;
    assert_eq!(status_under(&issuer.key, &app, &issuer).await, 200);
    for names_its_key in [true, false] {
        let next = SigningKey::ec();
        issuer.provider().keys = vec![next.jwk()];
        app.advance(FETCH_PAUSE);
        let header = json!({ "alg": "ES256", "kid": names_its_key.then_some(&next.id) });
        let token = next.sign_under(&header, &issuer.claims(&app, "alice", json!({})));
        list_with(&app, &token).await.result();
    }
    assert_eq!(status_under(&issuer.key, &app, &issuer).await, 401);
}

#[tokio::test]
async fn a_withdrawn_key_does_not_work_once_more_after_a_quiet_spell() {
    let (app, issuer) = start().await;
    assert_eq!(status_under(&issuer.key, &app, &issuer).await, 200);
    issuer.provider().keys = vec![SigningKey::ec().jwk()];
    app.advance(11 * MINUTE);
    assert_eq!(status_under(&issuer.key, &app, &issuer).await, 401);
}

#[tokio::test]
async fn unknown_keys_cause_one_fetch_in_ten_seconds() {
    let (app, issuer) = start().await;
    let (strangers, began) = (
        [(); 30].map(|()| SigningKey::ec()),
        std::time::Instant::now(),
    );
    let asking = strangers.iter().map(|key| status_under(key, &app, &issuer));
    assert_eq!(futures_util::future::join_all(asking).await, [401; 30]);
    let allowed = 1 + began.elapsed().as_secs() as usize / 10;
    assert!((1..=allowed).contains(&issuer.provider().key_fetches));
}

#[tokio::test]
async fn known_keys_serve_through_an_outage_and_unknown_ones_wait_for_its_end() {
    let (app, issuer) = start().await;
    assert_eq!(status_under(&issuer.key, &app, &issuer).await, 200);
    let next = SigningKey::ec();
    issuer.provider().keys.push(next.jwk());
    issuer.provider().is_down = true;
    for _ in 0..2 {
        app.advance(24 * HOUR);
        assert_eq!(status_under(&issuer.key, &app, &issuer).await, 200);
        assert_eq!(status_under(&next, &app, &issuer).await, 503);
    }
    issuer.provider().is_down = false;
    app.advance(FETCH_PAUSE);
    assert_eq!(status_under(&next, &app, &issuer).await, 200);
}

#[tokio::test]
async fn a_subscription_outlives_its_token() {
    let (app, issuer) = start().await;
    let (agent, receiver) = (
        issuer.agent(&app, "alice", json!({})),
        Receiver::start().await,
    );
    let id = agent.follow_orders(&receiver).await;
    app.advance(30 * MINUTE);
    assert_eq!(
        agent.follow_orders_with(&receiver, json!({})).await.status,
        401
    );
    app.sweep().await;
    app.publish(order("o1", 1, "USD")).await;
    receiver.wait_for(1).await;
    assert_eq!(receiver.orders(), ["o1"]);
    assert_eq!(
        issuer
            .agent(&app, "alice", json!({}))
            .follow_orders(&receiver)
            .await,
        id
    );
}

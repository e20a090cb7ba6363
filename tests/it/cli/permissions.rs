//! `doctor --token`, and the commands that follow a change of permission.

use std::process::Stdio;

use tokio::io::AsyncWriteExt;

use super::*;

fn trusting(issuer: &Issuer) -> TestAppBuilder {
    TestApp::builder()
        .mock()
        .set("store.url", "store.db")
        .trusting(issuer)
}

#[tokio::test]
async fn doctor_tells_a_tokens_principal_its_claims_and_what_it_opens() {
    let issuer = Issuer::start().await;
    let app = trusting(&issuer).prepare().await;
    let member = issuer.token(&app, "alice", json!({ "org_id": "acme" }));
    configured(&app, &["doctor", "--token", &member])
        .await
        .exits(0)
        .says(&format!("principal \"{}\"", app.principal("alice")))
        .says(r#"org_id is "acme""#)
        .says("invoice.paid")
        .never_says("closed")
        .never_says(&member);

    let stranger = issuer.token(&app, "bob", json!({ "orgId": "acme" }));
    configured(&app, &["doctor", "--token", &stranger])
        .await
        .exits(0)
        .says("org_id is missing")
        .says("orgId")
        .says("invoice.paid. This event needs the claim org_id");
}

#[tokio::test]
async fn doctor_says_exactly_why_a_token_is_refused() {
    let issuer = Issuer::start().await;
    let app = trusting(&issuer).prepare().await;
    let token = |claims| issuer.token(&app, "alice", claims);
    let unknown_key = SigningKey::ec();
    for (token, cause) in [
        (
            token(json!({ "aud": "https://api" })),
            r#"its aud is "https://api""#,
        ),
        (token(json!({ "aud": null })), "auth.oauth.audience_claim"),
        (
            token(json!({ "iss": format!("{}/", issuer.url) })),
            "auth.oauth.issuer asks for",
        ),
        (token(json!({ "exp": 0 })), "ran out at 1970-01-01"),
        (
            unknown_key.sign(&issuer.claims(&app, "alice", json!({}))),
            &unknown_key.id,
        ),
        ("opaque".into(), "introspection"),
    ] {
        let ran = configured(&app, &["doctor", "--token", &token]).await;
        ran.exits(1).says(cause);
    }
}

#[tokio::test]
async fn doctor_reads_a_pasted_header_from_stdin_and_asks_the_application() {
    let hook = Hook::start().await;
    hook.answer(
        200,
        json!({ "claims": { "org_id": "from\u{1b}[2J the hook" } }),
    );
    let app = TestApp::builder().mock().set("auth.claims_url", &hook.url);
    let app = app.prepare().await;
    let mut child = command(app.directory.path())
        .args(["doctor", "--token", "-"])
        .envs(app.environment())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let pasted = "\u{feff}Authorization: Bearer carol-token\r\n";
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(pasted.as_bytes()).await.unwrap();
    drop(stdin);
    Ran::awaiting(child.wait_with_output())
        .await
        .exits(0)
        .says(&app.principal("carol"))
        .says("the hook")
        .never_says("\u{1b}");
}

#[tokio::test]
async fn doctor_names_a_key_that_we_cannot_use_and_tries_introspection() {
    let (issuer, endpoint) = (Issuer::start().await, Hook::start().await);
    let key =
        json!({ "kty": "EC", "crv": "P-521", "alg": "ES512", "kid": "big", "x": "AA", "y": "AA" });
    issuer.provider().keys.push(key);
    let introspection = format!(
        "{{ url = '{}', client_id = 'mcp', client_secret = 'hush' }}",
        endpoint.url
    );
    let app = trusting(&issuer).set("auth.oauth.introspection", introspection);
    let app = app.set("auth.tokens", "[]").prepare().await;
    endpoint.answer(200, json!({ "active": false }));
    let ran = configured(&app, &["doctor"]).await.exits(0);
    ran.says("big")
        .says("ES512")
        .says("takes our client's credentials");
    endpoint.answer(401, json!({}));
    let ran = configured(&app, &["doctor"]).await.exits(1);
    ran.says("client_secret").never_says("hush");
}

#[tokio::test]
async fn a_principal_is_rechecked_and_an_organisation_revoked() {
    let (hook, receiver) = (Hook::start().await, Receiver::start().await);
    hook.answer(200, json!({ "claims": {} }));
    let app = TestApp::builder().set("auth.claims_url", &hook.url);
    let app = app.start().await;
    let bob = app.draft("bob");
    bob.subscribe("invoice.paid", json!({}), &receiver).await;
    hook.answer(200, json!({ "claims": { "org_id": "globex" } }));
    ask(
        &app,
        &[
            "subscriptions",
            "recheck",
            "--principal",
            &app.principal("bob"),
        ],
    )
    .await
    .exits(0)
    .says("Changed 1 webhook subscription, and ended 0");

    for (org, revoked) in [("initech", 0), ("globex", 1)] {
        let claims = json!({ "org_id": org }).to_string();
        let ran = ask(
            &app,
            &["subscriptions", "revoke", "--claims", &claims, "--json"],
        )
        .await;
        assert_eq!(ran.exits(0).json()["revoked"], revoked);
    }
}

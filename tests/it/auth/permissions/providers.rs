//! Tokens in the shapes that the providers document.

use super::*;

const ES512_KEY: &str = "p521-2026";

async fn list_with(app: &TestApp, token: &str) -> Reply {
    let agent = Agent::new(app.mcp_url()).token(token);
    agent.call("events/list", json!({})).await
}

#[track_caller]
pub fn assert_refused(reply: &Reply, status: u16, cause: &str) {
    let challenge = reply.header("www-authenticate");
    assert_eq!(reply.status, status, "{challenge}");
    assert!(challenge.contains(cause), "{challenge}");
}

async fn metadata(app: &TestApp) -> Value {
    let path = "/.well-known/oauth-protected-resource";
    Reply::of(http().get(app.mcp_url().replace("/mcp", path)))
        .await
        .expect(200)
}

/// The issuer serves as Entra's `common` endpoint.
async fn entra(issuer: &Issuer, tenants: &str) -> TestApp {
    let template = issuer.url.replace("realm", "{tenantid}/v2.0");
    issuer.provider().discovery["issuer"] = json!(template);
    issuer.provider().discovery_path = "/common/v2.0/.well-known/openid-configuration";
    let settings = format!(
        "{{ issuer = '{template}', tenants = {tenants}, audience = ['app-id', 'api://app'], \
        scopes = ['api://app/events'], required_scopes = ['events'], principal_claim = 'oid' }}"
    );
    let app = TestApp::builder().set("server.public_url", RESOURCE);
    app.set("auth.oauth", settings).start().await
}

fn entra_token(app: &TestApp, issuer: &Issuer, tenant: &str, more: Value) -> String {
    let iss = issuer.url.replace("realm", &format!("{tenant}/v2.0"));
    let mut claims = json!({ "iss": iss, "tid": tenant, "aud": "app-id", "scp": "events", "oid": app.principal("oid") });
    claims
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    issuer.token(app, "pairwise", claims)
}

#[tokio::test]
async fn entra_has_one_scope_to_ask_for_another_in_the_token_and_a_principal_for_each_tenant() {
    let issuer = Issuer::start().await;
    let app = entra(&issuer, "['t1', 't2']").await;
    let advertised = metadata(&app).await;
    assert_eq!(advertised["scopes_supported"], json!(["api://app/events"]));
    let real = ["t1/v2.0", "t2/v2.0"].map(|tenant| issuer.url.replace("realm", tenant));
    assert_eq!(advertised["authorization_servers"], json!(real));

    let agent =
        |tenant, more| Agent::new(app.mcp_url()).token(&entra_token(&app, &issuer, tenant, more));
    let follow = |agent| Everywhere::follow(agent, "mention.created", json!({}));
    let mut first = follow(agent("t1", json!({}))).await;
    let mut namesake = follow(agent("t2", json!({ "aud": "api://app" }))).await;
    let principal = format!("t1:{}", app.principal("oid"));
    app.publish(
        json!({ "name": "mention.created", "id": "m", "data": {}, "principals": principal }),
    )
    .await;
    first.assert_got(&app, &["m"]).await;
    namesake.assert_got(&app, &[]).await;

    for (tenant, claims, status, cause) in [
        ("t3", json!({}), 401, "tenant that is not let in"),
        ("t3", json!({ "tid": "t1" }), 401, "another issuer"),
        (
            "{tenantid}",
            json!({ "tid": null }),
            401,
            "tenant that is not let in",
        ),
        (
            "t1",
            json!({ "oid": null }),
            401,
            "does not name its holder",
        ),
        ("t1", json!({ "oid": "" }), 401, "does not name its holder"),
        ("t1", json!({ "aud": RESOURCE }), 401, "another audience"),
        ("t1", json!({ "acct": 1 }), 401, "a guest's"),
        (
            "t1",
            json!({ "idp": "https://sts.windows.net/t3/" }),
            401,
            "a guest's",
        ),
        (
            "t1",
            json!({ "scp": "profile" }),
            403,
            r#"scope="api://app/events""#,
        ),
    ] {
        let token = entra_token(&app, &issuer, tenant, claims);
        assert_refused(&list_with(&app, &token).await, status, cause);
    }
}

#[tokio::test]
async fn entras_guests_count_as_members_once_that_is_set() {
    let issuer = Issuer::start().await;
    let mut app = entra(&issuer, "['t1', 't2'], allow_guests = true").await;
    let guest = entra_token(&app, &issuer, "t1", json!({ "acct": 1 }));
    list_with(&app, &guest).await.result();
    app = entra(&issuer, "['t1', 't2']").await;
    for acct in [json!(0), json!(null)] {
        let member = json!({ "acct": acct, "idp": "https://sts.windows.net/t1/" });
        let member = entra_token(&app, &issuer, "t1", member);
        list_with(&app, &member).await.result();
    }
}

#[tokio::test]
async fn a_token_that_is_bound_anonymous_or_of_another_kind_is_refused() {
    let issuer = Issuer::start().await;
    let app = TestApp::builder().trusting(&issuer).start().await;
    let (other_kind, anonymous) = ("not an access token", "anonymous visitor");
    for (claims, cause) in [
        (json!({ "cnf": { "jkt": "0ZcOCORZ" } }), "bound to a key"),
        (
            json!({ "cnf": { "x5t#S256": "bwcK0esc" } }),
            "bound to a key",
        ),
        (json!({ "is_anonymous": true }), anonymous),
        (json!({ "is_anonymous": "true" }), anonymous),
        (
            json!({ "firebase": { "sign_in_provider": "anonymous" } }),
            anonymous,
        ),
        (json!({ "amr": ["unauthenticated"] }), anonymous),
        (json!({ "typ": "ID" }), other_kind),
        (json!({ "typ": "Refresh", "scope": "openid" }), other_kind),
        (json!({ "at_hash": "77QmUPtj" }), other_kind),
        (json!({ "nonce": "n-0S6" }), other_kind),
        (json!({ "azp": RESOURCE }), other_kind),
    ] {
        let token = issuer.token(&app, "alice", claims);
        assert_refused(&list_with(&app, &token).await, 401, cause);
    }
    let claims = issuer.claims(
        &app,
        "alice",
        json!({ "is_anonymous": false, "nonce": "n", "scope": "a" }),
    );
    for (typ, status) in [("at+jwt", 200), ("JWT", 200), ("logout+jwt", 401)] {
        let header = json!({ "alg": "ES256", "kid": issuer.key.id, "typ": typ });
        let token = issuer.key.sign_under(&header, &claims);
        assert_eq!(list_with(&app, &token).await.status, status, "{typ}");
    }
}

#[tokio::test]
async fn an_okta_login_that_changes_hands_does_not_take_the_events_with_it() {
    let issuer = Issuer::start().await;
    let app = TestApp::builder().trusting(&issuer).start().await;
    let [first, second] = ["00u1", "00u2"].map(|uid| app.principal(uid));
    let follow = |uid| {
        let agent = issuer.agent(&app, "sam@example.com", json!({ "uid": uid }));
        Everywhere::follow(agent, "mention.created", json!({}))
    };
    let (mut hers, mut namesake) = (follow(&first).await, follow(&second).await);
    let event = json!({ "name": "mention.created", "id": "m", "data": {}, "principals": first });
    app.publish(event).await;
    hers.assert_got(&app, &["m"]).await;
    namesake.assert_got(&app, &[]).await;
}

#[tokio::test]
async fn an_aud_must_be_ours_even_where_the_client_decides() {
    let issuer = Issuer::start().await;
    for claim in ["client_id", "['aud', 'client_id']"] {
        let app = TestApp::builder().trusting(&issuer);
        let app = app.set("auth.oauth.audience", "client1");
        let app = app.set("auth.oauth.audience_claim", claim).start().await;
        for (aud, client, status) in [
            (json!(null), json!("client1"), 200),
            (json!([]), json!("client1"), 200),
            (json!(RESOURCE), json!("client1"), 200),
            (
                json!("https://other.example.com/mcp"),
                json!("client1"),
                401,
            ),
            (
                json!(["https://other.example.com/mcp"]),
                json!("client1"),
                401,
            ),
            (json!("client1"), json!(null), 401),
            (json!(null), json!("client2"), 401),
            (json!(null), json!(null), 401),
            (
                json!(RESOURCE),
                json!(null),
                if claim == "client_id" { 401 } else { 200 },
            ),
        ] {
            let token = issuer.token(&app, "alice", json!({ "aud": aud, "client_id": client }));
            let reply = list_with(&app, &token).await;
            assert_eq!(reply.status, status, "{claim}: {aud} {client}");
            if client.is_null() && aud.is_null() {
                assert_refused(&reply, 401, "lacks iss, aud or exp");
            }
        }
    }
}

#[tokio::test]
async fn what_a_user_could_have_typed_opens_nothing() {
    let issuer = Issuer::start().await;
    let audience = "{ any = [{ field = 'org', claim = 'user_metadata.org' }, { field = 'org', claim = 'email' }] }";
    let app = TestApp::builder().catalog(tasks_for(audience));
    let app = app.trusting(&issuer).start().await;
    for (claims, is_open) in [
        (json!({ "user_metadata": { "org": "acme" } }), false),
        (
            json!({ "email": "a@acme.example", "email_verified": false }),
            false,
        ),
        (
            json!({ "email": "a@acme.example", "email_verified": true }),
            true,
        ),
    ] {
        let agent = issuer.agent(&app, "alice", claims.clone());
        assert_eq!(is_listed(&agent, TASK).await, is_open, "{claims}");
    }
}

#[tokio::test]
async fn an_rsa_key_works_with_a_leading_zero_with_padding_and_in_either_alphabet() {
    use base64::Engine;
    use base64::engine::general_purpose::{STANDARD, URL_SAFE, URL_SAFE_NO_PAD};

    let (issuer, key) = (Issuer::start().await, SigningKey::rsa());
    let modulus = URL_SAFE_NO_PAD.decode(key.jwk()["n"].as_str().unwrap());
    let modulus = modulus.unwrap();
    let signed = [&[0], &modulus[..]].concat();
    let spellings = [
        base64url(&signed),
        URL_SAFE.encode(&modulus),
        STANDARD.encode(&signed),
    ];
    for n in spellings {
        let mut jwk = key.jwk();
        jwk["n"] = json!(n);
        issuer.provider().keys = vec![jwk];
        let app = TestApp::builder().trusting(&issuer).start().await;
        let token = key.sign(&issuer.claims(&app, "alice", json!({})));
        assert_eq!(list_with(&app, &token).await.status, 200, "{n}");
    }
}

#[tokio::test]
async fn any_tenant_is_let_in_unless_its_id_could_pass_for_anothers_principal() {
    let issuer = Issuer::start().await;
    let app = entra(&issuer, "'any'").await;
    for (tenant, status) in [("t9", 200), ("t9:x", 401), ("", 401)] {
        let token = entra_token(&app, &issuer, tenant, json!({}));
        assert_eq!(list_with(&app, &token).await.status, status, "{tenant}");
    }
}

#[tokio::test]
async fn cognitos_access_token_needs_audience_claim_and_its_id_token_never_passes() {
    let issuer = Issuer::start().await;
    let app = TestApp::builder().trusting(&issuer);
    let mut app = app.set("auth.oauth.audience", "client1").start().await;
    let token = |app: &TestApp, claims| issuer.token(app, "alice", claims);
    let access = token(
        &app,
        json!({ "aud": null, "client_id": "client1", "token_use": "access" }),
    );
    let id = token(&app, json!({ "aud": "client1", "token_use": "id" }));
    let foreign = token(&app, json!({ "aud": null, "client_id": "client2" }));
    assert_refused(
        &list_with(&app, &access).await,
        401,
        "lacks iss, aud or exp",
    );
    assert_refused(&list_with(&app, &id).await, 401, "not an access token");

    app.settings
        .insert("auth.oauth.audience_claim".into(), "client_id".into());
    app.restart().await;
    list_with(&app, &access).await.result();
    assert_refused(&list_with(&app, &id).await, 401, "not an access token");
    assert_refused(&list_with(&app, &foreign).await, 401, "another audience");
}

#[tokio::test]
async fn a_key_that_we_cannot_use_is_named_and_the_others_work() {
    let issuer = Issuer::start().await;
    let point = base64url([1; 66]);
    let key = json!({ "kty": "EC", "crv": "P-521", "alg": "ES512", "kid": ES512_KEY, "x": point, "y": point });
    issuer.provider().keys.push(key);
    let app = TestApp::builder().trusting(&issuer).prepare().await;
    let served = app.serve().await;
    let list = async |token: String| {
        let agent = Agent::new(served.mcp_url.clone()).token(&token);
        agent.call("events/list", json!({})).await
    };
    list(issuer.token(&app, "alice", json!({}))).await.result();

    let header = json!({ "alg": "ES512", "kid": ES512_KEY });
    let token = jwt(&header, &issuer.claims(&app, "alice", json!({})), |_| {
        vec![1; 132]
    });
    assert_refused(&list(token).await, 401, "does not support");
    eventually("the log to name the key", async || {
        let log = served.log();
        log.lines()
            .any(|line| line.contains(ES512_KEY) && line.contains("ES512"))
    })
    .await;
}

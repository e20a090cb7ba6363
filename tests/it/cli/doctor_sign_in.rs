//! `doctor` on settings that would let a stranger in, and on an upstream.

use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::{Json, Router};
use tokio_util::task::AbortOnDropHandle;

use super::*;

const BY_ORG: &str = "{ field = 'org', claim = 'org_id' }";

fn trusting(issuer: &Issuer, audience: &str) -> TestAppBuilder {
    let catalog = format!(
        "[[events]]
        name = 'ticket.created'
        audience = {audience}
        payload_schema = {{ type = 'object', properties.org.type = 'string' }}"
    );
    let app = TestApp::builder().mock().set("store.url", "store.db");
    app.catalog(catalog).trusting(issuer)
}

/// The names of the checks that failed.
async fn failures(app: TestAppBuilder) -> Vec<String> {
    let app = app.set("auth.tokens", "[]");
    let ran = configured(&app.prepare().await, &["doctor", "--json"]).await;
    let (code, report) = (ran.code, ran.json());
    let checks = report["checks"].as_array().unwrap().iter();
    let failed = Vec::from_iter(checks.filter(|one| one["status"] == "failed"));
    assert_eq!(code, Some(i32::from(!failed.is_empty())), "{report}");
    assert!(
        failed.iter().all(|one| one["remedy"].is_string()),
        "{report}"
    );
    failed
        .iter()
        .map(|one| one["check"].as_str().unwrap().into())
        .collect()
}

#[tokio::test]
async fn it_fails_on_a_claim_that_anyone_can_come_by() {
    let issuer = Issuer::start().await;
    for claim in ["email", "preferred_username", "user_metadata.id"] {
        let app = trusting(&issuer, BY_ORG).set("auth.oauth.principal_claim", claim);
        assert_eq!(failures(app).await, ["principal"], "{claim}");
    }
    for claim in ["user_metadata.org", "nickname"] {
        let app = trusting(&issuer, &BY_ORG.replace("org_id", claim));
        assert_eq!(failures(app).await, ["claims"], "{claim}");
    }
    let by_client = || trusting(&issuer, BY_ORG).set("auth.oauth.audience", "client1");
    assert_eq!(failures(by_client()).await, ["audience"]);
    assert!(
        failures(by_client().set("auth.oauth.scopes", "['events']"))
            .await
            .is_empty()
    );
}

#[tokio::test]
async fn it_fails_where_one_entra_tenant_could_read_anothers_events_or_nobody_could_sign_in() {
    let issuer = Issuer::start().await;
    let of = |tenant| format!("{}/{tenant}/v2.0", issuer.origin());
    for (tenant, name) in [("common", "{tenantid}"), ("t1", "t1"), ("t2", "t2")] {
        issuer.describe(&of(tenant), &of(name));
    }
    let entra = |tenants, audience| {
        let app = trusting(&issuer, audience).set("auth.oauth.issuer", of("{tenantid}"));
        app.set("auth.oauth.tenants", tenants)
    };
    let (two, by_tid) = ("['t1', 't2']", "{ field = 'org', claim = 'tid' }");
    let either = format!("{{ any = [{by_tid}, {{ claim = 'roles', has = 'admin' }}] }}");
    for (app, expected) in [
        (entra(two, by_tid), &[][..]),
        (entra("['t1']", BY_ORG), &[]),
        (entra(two, BY_ORG), &["tenants"]),
        (entra(two, &either), &["tenants"]),
        (entra("['t1', 'mistyped']", by_tid), &["sign-in"]),
        (entra("any", "'authenticated'"), &["sign-in", "strangers"]),
        (
            entra(two, by_tid).set("auth.oauth.scopes", "['api://app/events']"),
            &["scopes"],
        ),
    ] {
        assert_eq!(failures(app).await, expected);
    }
}

#[derive(Clone, Copy)]
enum Guard {
    None,
    AnyToken,
    /// Takes what has the form of a JWT.
    Jwt,
}

/// An MCP server of the 2025 revisions, and its URL.
async fn upstream(guard: Guard, metadata: Value) -> (String, AbortOnDropHandle<()>) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    let router = Router::new().fallback(async move |request: Request| {
        let token = request.headers().get("authorization");
        let is_let_in = match guard {
            Guard::None => true,
            Guard::AnyToken => token.is_some(),
            Guard::Jwt => token.is_some_and(|token| token.as_bytes().contains(&b'.')),
        };
        match request.uri().path() {
            "/.well-known/oauth-protected-resource/mcp" => return Json(metadata).into_response(),
            "/mcp" if is_let_in => {}
            "/mcp" => return StatusCode::UNAUTHORIZED.into_response(),
            _ => return StatusCode::NOT_FOUND.into_response(),
        }
        let body = axum::body::to_bytes(request.into_body(), usize::MAX).await;
        let call: Value = serde_json::from_slice(&body.unwrap()).unwrap();
        let result = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": { "name": "desk", "version": "1" } });
        let reply = match call["method"].as_str().unwrap() {
            "initialize" => json!({ "jsonrpc": "2.0", "id": call["id"], "result": result }),
            "notifications/initialized" => return StatusCode::ACCEPTED.into_response(),
            _ => json!({ "jsonrpc": "2.0", "id": call["id"], "error": { "code": -32601, "message": "no" } }),
        };
        Json(reply).into_response()
    });
    let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
    (url, AbortOnDropHandle::new(server))
}

#[tokio::test]
async fn it_fails_on_an_upstream_that_is_open_elsewhere_or_of_another_issuer() {
    let issuer = Issuer::start().await;
    let fronting = |url: &str| trusting(&issuer, BY_ORG).set("server.upstream", url);
    let metadata =
        |resource, server: &str| json!({ "resource": resource, "authorization_servers": [server] });
    let fitting = metadata(RESOURCE, &issuer.url);
    for (guard, metadata, expected) in [
        (Guard::None, fitting.clone(), "upstream"),
        (Guard::AnyToken, fitting.clone(), "upstream"),
        (
            Guard::Jwt,
            metadata("http://127.0.0.1:3000/mcp", &issuer.url),
            "upstream's metadata",
        ),
        (
            Guard::Jwt,
            metadata(RESOURCE, "https://id.example.com"),
            "upstream's metadata",
        ),
    ] {
        let (url, _server) = upstream(guard, metadata).await;
        assert_eq!(failures(fronting(&url)).await, [expected]);
    }

    let (url, _server) = upstream(Guard::Jwt, fitting).await;
    assert!(failures(fronting(&url)).await.is_empty());
    assert_eq!(
        failures(fronting(&url.replace("/mcp", "/"))).await,
        ["upstream"]
    );
    let app = fronting(&url).prepare().await;
    let token = issuer.token(&app, "alice", json!({ "org_id": "acme" }));
    configured(&app, &["doctor", "--token", &token])
        .await
        .exits(0)
        .says("takes this token");
    configured(&app, &["doctor", "--token", "alice-token"])
        .await
        .exits(1)
        .says("it refuses this token");
}

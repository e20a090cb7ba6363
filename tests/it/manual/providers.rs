//! Each provider's block in `docs/security.md`, tried with tokens in the shapes that the provider documents.

use std::collections::BTreeSet;

use super::{Page, root};
use crate::harness::*;

const OTHER_RESOURCE: &str = "https://other.example.com/mcp";
const ENTRA_TENANTS: [&str; 2] = ["tenant-id", "other-tenant-id"];

struct Shapes {
    provider: &'static str,
    /// A claim that the block's comment names. In `access` it holds `acme`.
    claim: &'static str,
    access: Value,
    id: Value,
}

fn shapes() -> Vec<Shapes> {
    let of = |provider, claim, access, id| Shapes {
        provider,
        claim,
        access,
        id,
    };
    vec![
        of(
            "Auth0",
            "org_id",
            json!({ "aud": [RESOURCE, "https://tenant.auth0.com/userinfo"], "azp": "client", "scope": "openid events", "org_id": "acme" }),
            json!({ "aud": "client", "sid": "s", "org_id": "acme" }),
        ),
        of(
            "Okta",
            "groups",
            json!({ "aud": "api://default", "cid": "client", "uid": "00u1", "scp": ["events"], "groups": ["acme"] }),
            json!({ "aud": "client", "idp": "00o1", "at_hash": "h", "groups": ["acme"] }),
        ),
        of(
            "Entra",
            "groups",
            json!({ "aud": "APPLICATION-ID", "azp": "client", "azpacr": "0", "tid": "tenant-id", "oid": "o1", "scp": "events", "groups": ["acme"] }),
            json!({ "aud": "APPLICATION-ID", "tid": "tenant-id", "oid": "o1", "groups": ["acme"] }),
        ),
        of(
            "Cognito",
            "cognito:groups",
            json!({ "aud": null, "client_id": "APP-CLIENT-ID", "token_use": "access", "scope": "openid", "cognito:groups": ["acme"] }),
            json!({ "aud": "APP-CLIENT-ID", "token_use": "id", "cognito:groups": ["acme"] }),
        ),
        of(
            "Keycloak",
            "organization",
            json!({ "aud": [RESOURCE, "account"], "typ": "Bearer", "azp": "client", "scope": "openid organization", "organization": { "acme": { "id": "1" } } }),
            json!({ "aud": ["client", RESOURCE], "typ": "ID", "azp": "client", "organization": ["acme"] }),
        ),
        of(
            "WorkOS",
            "org_id",
            json!({ "client_id": "client", "sid": "s", "scope": "openid", "org_id": "acme" }),
            json!({ "aud": "client", "org_id": "acme" }),
        ),
        of(
            "Clerk",
            "org_id",
            json!({ "client_id": "one-that-registered-itself", "scope": "profile user:org:read", "org_id": "acme" }),
            json!({ "aud": "CLIENT-ID", "org_id": "acme" }),
        ),
        of(
            "Supabase",
            "app_metadata.org_id",
            json!({ "aud": "authenticated", "role": "authenticated", "is_anonymous": false, "app_metadata": { "org_id": "acme" } }),
            json!({ "aud": "client", "auth_time": 1, "app_metadata": { "org_id": "acme" } }),
        ),
        of(
            "Stytch",
            r#""https://stytch.com/organization".organization_id"#,
            json!({ "aud": ["PROJECT-ID"], "client_id": "client", "scope": "openid events", "https://stytch.com/organization": { "organization_id": "acme" } }),
            json!({ "aud": ["client"], "https://stytch.com/organization": { "organization_id": "acme" } }),
        ),
    ]
}

fn blocks() -> Vec<String> {
    let page = Page::read(root().join("docs/security.md"));
    let blocks = page.blocks("toml").into_iter();
    let of_providers =
        blocks.filter(|block| block.starts_with("# ") && block.contains("\nissuer = "));
    of_providers.map(String::from).collect()
}

/// Moves the block's issuer to the stand-in's origin, and changes nothing else. Gives the block and its tokens' `iss`.
fn on_loopback(block: &str, issuer: &Issuer) -> (String, String) {
    let written = block
        .split("\nissuer = \"")
        .nth(1)
        .unwrap()
        .split('"')
        .next()
        .unwrap();
    let host = written.split('/').nth(2).unwrap();
    let moved = written.replace(&format!("https://{host}"), issuer.origin());
    let of_tenant = |tenant| moved.replace("{tenantid}", tenant);
    issuer.describe(&of_tenant("common"), &moved);
    for server in ENTRA_TENANTS.map(of_tenant) {
        issuer.describe(&server, &server);
    }
    (block.replace(written, &moved), of_tenant(ENTRA_TENANTS[0]))
}

fn with(claims: &Value, name: &str, value: impl Into<Value>) -> Value {
    let mut claims = claims.clone();
    claims[name] = value.into();
    claims
}

async fn try_block(block: &str, shapes: &Shapes) {
    let Shapes {
        provider,
        claim,
        access,
        id,
    } = shapes;
    assert!(block.lines().next().unwrap().contains(claim), "{block}");
    let issuer = Issuer::start().await;
    let (block, iss) = on_loopback(block, &issuer);
    let file = format!(
        "[auth.oauth]\n{block}
        [[events]]
        name = 'ticket.created'
        audience = {{ field = 'org', claim = '{claim}' }}
        payload_schema = {{ type = 'object', properties.org.type = 'string' }}"
    );
    let app = TestApp::builder()
        .mock()
        .catalog(file)
        .set("auth.tokens", "[]");
    let app = app.set("server.public_url", RESOURCE).start().await;
    let agent = |claims: &Value| issuer.agent(&app, "alice", with(claims, "iss", &*iss));

    let mut member = Everywhere::follow(agent(access), "ticket.created", json!({})).await;
    let ticket =
        |org| json!({ "name": "ticket.created", "id": org, "data": { "id": org, "org": org } });
    app.publish_all([ticket("globex"), ticket("acme")]).await;
    member.assert_got(&app, &["acme"]).await;

    for (kind, agent) in [
        ("an ID token", agent(id)),
        (
            "another resource's token",
            agent(&with(access, "aud", OTHER_RESOURCE)),
        ),
        (
            "an anonymous token",
            agent(&with(access, "is_anonymous", true)),
        ),
        ("no token", Agent::new(app.mcp_url())),
    ] {
        let status = agent.call("events/list", json!({})).await.status;
        assert!(matches!(status, 401 | 403), "{provider}, {kind}: {status}");
    }

    let mut doctor = command(app.directory.path());
    let doctor = doctor.arg("doctor").envs(app.environment()).output();
    let doctor = within_patience("doctor", doctor).await.unwrap();
    assert!(
        doctor.status.success(),
        "{provider}: {}",
        String::from_utf8_lossy(&doctor.stdout)
    );
}

#[tokio::test]
async fn each_block_lets_in_its_providers_access_token_and_nothing_else() {
    let (shapes, mut tried) = (shapes(), BTreeSet::new());
    for block in blocks() {
        let is_named = |one: &&Shapes| block.starts_with(&format!("# {}:", one.provider));
        let shapes = shapes.iter().find(is_named).expect(&block);
        try_block(&block, shapes).await;
        tried.insert(shapes.provider);
    }
    assert_eq!(tried.len(), shapes.len());
}

#[tokio::test]
async fn an_issuer_that_is_no_url_is_compared_and_never_advertised() {
    let (issuer, bare) = (Issuer::start().await, "stytch.com/PROJECT-ID");
    let app = TestApp::builder()
        .trusting(&issuer)
        .set("auth.oauth.issuer", bare);
    let app = app
        .set("auth.oauth.authorization_server", &issuer.url)
        .start()
        .await;
    let agent = issuer.agent(&app, "alice", json!({ "iss": bare }));
    agent.call("events/list", json!({})).await.result();
    let metadata = app
        .mcp_url()
        .replace("/mcp", "/.well-known/oauth-protected-resource");
    let metadata = Reply::of(http().get(metadata)).await.expect(200);
    assert_eq!(metadata["authorization_servers"], json!([issuer.url]));
}

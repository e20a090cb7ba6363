//! Clients learn of our scopes from an upstream that does not know them.

use super::*;

async fn start() -> (TestApp, TestUpstream, Issuer) {
    let (upstream, issuer) = (TestUpstream::start().await, Issuer::start().await);
    let app = upstream.fronted().trusting(&issuer);
    let app = app.set("auth.oauth.scopes", "['events']");
    let app = app.set("server.upstream_get_events", true).start().await;
    (app, upstream, issuer)
}

#[tokio::test]
async fn its_metadata_gains_our_scopes_and_keeps_the_rest() {
    let (app, mut upstream, _issuer) = start().await;
    for (theirs, expected) in [
        (json!(["read"]), json!(["read", "events"])),
        (json!(["events", "read"]), json!(["events", "read"])),
        (json!(null), json!(["events"])),
    ] {
        let reply = ask(at(&app, METADATA).header("if-none-match", "\"old\""));
        let exchange = upstream.next().await;
        assert_eq!(exchange.header("if-none-match"), "");
        let document = json!({ "resource_name": "Desk", "scopes_supported": theirs });
        exchange.reply(200, &JSON, document.to_string());
        let document = reply.await.unwrap().expect(200);
        assert_eq!(
            document,
            json!({ "resource_name": "Desk", "scopes_supported": expected })
        );
    }
}

#[tokio::test]
async fn a_challenge_that_names_scopes_gains_ours() {
    let (app, mut upstream, _issuer) = start().await;
    for (theirs, expected) in [
        (
            r#"Bearer scope="read", realm="x""#,
            r#"Bearer scope="read events", realm="x""#,
        ),
        (r#"Bearer realm="x""#, r#"Bearer realm="x""#),
    ] {
        for method in ["server/discover", "tools/list", "resources/list"] {
            let reply = ask(Agent::new(app.mcp_url()).request(method, json!({})));
            upstream
                .next()
                .await
                .reply(401, &[("www-authenticate", theirs)], "");
            assert_eq!(
                reply.await.unwrap().header("www-authenticate"),
                expected,
                "{method}"
            );
        }
    }
}

#[tokio::test]
async fn a_token_without_our_scope_sees_the_tool_that_declares_it_and_no_event_type() {
    let (app, mut upstream, issuer) = start().await;
    let agent = issuer.agent(&app, "alice", json!({ "scope": "read" }));
    let reply = ask(agent.request("tools/list", json!({})));
    upstream
        .next()
        .await
        .reply(200, &JSON, result(json!({ "tools": [] })));
    let tool = reply.await.unwrap().result()["tools"][0].take();
    assert_eq!(tool["name"], "get_events");
    assert_eq!(tool["securitySchemes"][0]["scopes"], json!(["events"]));
    assert!(!tool.to_string().contains("order.created"), "{tool}");
}

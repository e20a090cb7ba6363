//! What a claim equals, in an audience, a switch and a selector.

use crate::harness::*;

const CATALOG: &str = r#"
[[events]]
name = "ticket.opened"
audience = { field = "org", claim = "org_id" }
[events.payload_schema]
type = "object"
[events.payload_schema.properties]
org = { type = ["string", "number"] }
author = { type = ["string", "number"] }
[events.arguments]
includeOwn = { field = "author", when = false, claim = "sub", negate = true, schema = { type = "boolean", default = false } }

[[events]]
name = "ticket.shared"
audience = { field = "org", claim = "org_id" }
payload_schema = { type = "object", properties = { org = { type = "array", items = { type = ["string", "number"] } } } }

[[events]]
name = "ticket.moved"
audience = { field = "org", claim = "org_id" }
payload_schema = { type = "object", properties = { org = { type = ["string", "number"] } } }

[[events]]
name = "admin.alerted"
audience = { claim = "roles", has = "admin" }
payload_schema = { type = "object" }
"#;

async fn start() -> (TestApp, Issuer) {
    let issuer = Issuer::start().await;
    let app = TestApp::builder().trusting(&issuer).catalog(CATALOG);
    (app.start().await, issuer)
}

/// As text, since a `Value` would round the longest numbers.
async fn publish(app: &TestApp, name: &str, id: &str, data: &str) {
    let event = format!(r#"{{"name":"{name}","id":"{id}","data":{data}}}"#);
    app.post("/v1/events", event).await.expect(202);
}

#[tokio::test]
async fn an_integer_equals_its_plain_text_and_never_its_neighbour() {
    let values = [
        ("a", "42"),
        ("b", r#""42""#),
        ("c", r#""042""#),
        ("d", "43"),
        ("e", "1234567890123456789"),
        ("f", r#""1234567890123456789""#),
        ("g", "1234567890123456788"),
        ("h", "123456789012345678901234"),
        ("i", "123456789012345678901235"),
        ("j", r#""""#),
    ];
    let claims: [(Value, &[&str]); _] = [
        (json!(42), &["a", "b"]),
        (json!("42"), &["a", "b"]),
        (json!("042"), &["c"]),
        (json!(["", 43, "acme"]), &["d"]),
        (json!(1234567890123456789_u64), &["e", "f"]),
        (json!("1234567890123456789"), &["e", "f"]),
        (json!("123456789012345678901234"), &["h"]),
    ];
    for (name, around) in [("ticket.moved", "@"), ("ticket.shared", "[7,@]")] {
        let ((app, issuer), mut followed) = (start().await, Vec::new());
        for (number, (claim, _)) in claims.iter().enumerate() {
            let agent = issuer.agent(&app, &format!("user{number}"), json!({ "org_id": claim }));
            // Outpost's filter picks for a `draft` subscription.
            let picked = Receiver::start().await;
            let token = issuer.token(&app, &format!("user{number}"), json!({ "org_id": claim }));
            let draft = Agent::new(app.mcp_url()).token(&token);
            draft.subscribe(name, json!({}), &picked).await;
            followed.push((Everywhere::follow(agent, name, json!({})).await, picked));
        }
        for (id, value) in values {
            let data = format!(r#"{{"org":{}}}"#, around.replace('@', value));
            publish(&app, name, id, &data).await;
        }
        app.indexed().await;
        for ((interest, picked), (claim, expected)) in followed.iter_mut().zip(&claims) {
            interest.assert_got(&app, expected).await;
            assert_eq!(picked.deliveries().len(), expected.len(), "{claim}");
        }
    }
}

#[tokio::test]
async fn a_switch_on_sub_knows_a_numeric_author() {
    let tokens = "[{ principal = '7', token = 'seven-token', claims = { org_id = 1 } }]";
    let app = TestApp::builder()
        .mock()
        .catalog(CATALOG)
        .set("auth.tokens", tokens);
    let app = app.start().await;
    let mut interest = Everywhere::follow(app.agent("seven"), "ticket.opened", json!({})).await;
    publish(&app, "ticket.opened", "own", r#"{"org":1,"author":7}"#).await;
    publish(&app, "ticket.opened", "other", r#"{"org":1,"author":8}"#).await;
    interest.assert_got(&app, &["other"]).await;
}

#[tokio::test]
async fn a_revocation_finds_either_spelling_and_refuses_an_empty_text() {
    let (app, issuer) = start().await;
    let receiver = Receiver::start().await;
    for (name, org) in [("ann", json!(2)), ("ben", json!("2")), ("cy", json!(20))] {
        let agent = issuer.agent(&app, name, json!({ "org_id": org }));
        agent.subscribe("ticket.moved", json!({}), &receiver).await;
    }
    let revoke = |org: Value| app.post("/v1/revocations", json!({ "claims": { "org_id": org } }));
    revoke(json!("")).await.problem(422);
    assert_eq!(revoke(json!("2")).await.expect(200)["revoked"], 2);
}

#[tokio::test]
async fn an_empty_claim_and_a_role_that_is_switched_off_admit_nobody() {
    let (app, issuer) = start().await;
    let poll = async |name: &str, claims: Value| {
        let agent = issuer.agent(&app, "ann", claims).by_the_book();
        agent.poll(json!({ "name": name })).await
    };
    for empty in [json!(""), json!([""]), json!({ "": true })] {
        poll("ticket.moved", json!({ "org_id": empty }))
            .await
            .error(-32024);
    }
    let off = json!([false, null, 0, 0.0, [], "", "0", "false", "FALSE", "No"]);
    for flag in off.as_array().unwrap() {
        let refused = poll("admin.alerted", json!({ "roles": { "admin": flag } }));
        refused.await.error(-32024);
    }
    for flag in json!([true, 1, {}, ["x"], "yes"]).as_array().unwrap() {
        let admitted = poll("admin.alerted", json!({ "roles": { "admin": flag } }));
        assert_eq!(admitted.await.result()["events"], json!([]), "{flag}");
    }
}

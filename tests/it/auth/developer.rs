//! The developer, whom alone an undecided audience admits.

use mcp_outpost::config::{Document, Settings};

use crate::harness::*;

const DRAFT: &str = r#"
[[events]]
name = "ticket.opened"
audience = "undecided"
payload_schema = { type = "object", properties = { organizationId = { type = "number" } } }

[[events]]
name = "ticket.latest"
from = "ticket.opened"
debounce = "1h"
"#;

fn alone(key: &str, value: &str) -> TestAppBuilder {
    TestApp::builder()
        .mock()
        .catalog(DRAFT)
        .set("auth.tokens", "[]")
        .set("callbacks.allow_local", false)
        .set(key, value)
}

fn ticket(id: &str) -> Value {
    json!({ "name": "ticket.opened", "id": id, "data": { "organizationId": 1 } })
}

fn settings(text: &str) -> Settings {
    let document = Document::parse(text, "".as_ref()).unwrap();
    document.settings([]).unwrap()
}

#[tokio::test]
async fn the_developer_gets_an_undecided_type_on_loopback_across_a_reload_and_a_restart() {
    let mut app = alone("auth.dev_token", "dev-token").start().await;
    let mut interest = Everywhere::follow(app.agent("dev"), "ticket.opened", json!({})).await;
    app.publish(ticket("1")).await;
    interest.assert_got(&app, &["1"]).await;

    app.reload_with(&DRAFT.replace("1h", "2h"))
        .await
        .expect(200);
    app.restart().await;
    app.publish(ticket("2")).await;
    assert_eq!(interest.receiver.wait_for(2).await[1].body["eventId"], "2");
    let stranger = Agent::new(app.mcp_url());
    assert_eq!(stranger.call("events/list", json!({})).await.status, 401);
}

#[tokio::test]
async fn a_user_called_dev_is_not_the_developer() {
    let decided = DRAFT.replace("undecided", "authenticated");
    let user = "[{ principal = 'dev', token = 'user-token' }]";
    let builder = alone("auth.tokens", user).set("callbacks.allow_local", true);
    let mut app = builder.catalog(decided).start().await;
    let receiver = Receiver::start().await;
    (app.agent("user")
        .subscribe("ticket.opened", json!({}), &receiver))
    .await;

    app.write_catalog(DRAFT);
    app.settings.insert("auth.tokens".into(), "[]".into());
    app.restart().await;
    app.publish(ticket("1")).await;
    app.settle_for_now().await;
    assert!(receiver.deliveries().is_empty());
}

#[tokio::test]
async fn a_subscription_made_with_no_token_ends_when_that_door_is_closed() {
    let public = DRAFT.replace("undecided", "public");
    for (key, value, flags) in [
        ("auth.dev_principal", "dev", &["--open"][..]),
        ("auth.dev_principal", "dev", &[]),
        ("auth.anonymous", "true", &[]),
    ] {
        let builder = alone(key, value).set("callbacks.allow_local", true);
        let mut app = builder.catalog(&public).prepare().await;
        let receiver = Receiver::start().await;
        for has_subscribed in [false, true] {
            let mut serve = app.serve_command();
            serve.args(flags);
            let mut served = Served::start(serve, app.directory.path()).await;
            if has_subscribed {
                served.publish(ticket("before")).await;
                receiver.wait_for(1).await;
            } else {
                let stranger = Agent::new(served.mcp_url.clone());
                stranger
                    .subscribe("ticket.opened", json!({}), &receiver)
                    .await;
            }
            served.kill().await;
        }

        app.settings.remove(key);
        app.start_again().await;
        app.publish(ticket("after")).await;
        app.settle().await;
        assert_eq!(receiver.deliveries().len(), 1, "{key} {flags:?}");
    }
}

#[tokio::test]
async fn nobody_else_may_have_a_callback_on_loopback() {
    let app = TestApp::builder()
        .mock()
        .set("auth.dev_token", "dev-token")
        .set("callbacks.allow_local", false)
        .set("outpost.egress_is_filtered", true);
    let (app, receiver) = (app.start().await, Receiver::start().await);
    let alice = app.agent("alice");
    let refused = alice.follow_orders_with(&receiver, json!({}));
    assert_eq!(refused.await.error(-32602)["reason"], "https_required");
    assert!(receiver.challenges().is_empty());
    app.agent("dev").follow_orders(&receiver).await;
}

#[tokio::test]
async fn the_dev_principal_signs_in_nobody_who_came_through_a_proxy() {
    let app = alone("auth.dev_principal", "dev").start().await;
    let direct = Agent::new(app.mcp_url());
    let listed = direct.call("events/list", json!({})).await.result();
    assert_eq!(listed["events"].as_array().unwrap().len(), 2);
    for header in [
        "forwarded",
        "via",
        "x-forwarded-for",
        "x-forwarded-proto",
        "x-real-ip",
    ] {
        let proxied = direct.clone().header(header, "127.0.0.1");
        assert_eq!(proxied.call("events/list", json!({})).await.status, 401);
    }
}

#[test]
fn the_dev_principal_is_refused_beside_each_sign_of_production() {
    let oauth =
        "server.public_url = 'https://m.example/mcp'\nauth.oauth.issuer = 'https://i.example'";
    for (sign, named) in [
        (oauth, "auth.oauth"),
        (
            "auth.authenticate_url = 'http://127.0.0.1:1'",
            "auth.authenticate_url",
        ),
        (
            "server.public_url = 'https://m.example/mcp'",
            "server.public_url",
        ),
        (
            "server.allowed_hosts = ['m.example']",
            "server.allowed_hosts",
        ),
        ("server.listen = '0.0.0.0:1'", "server.listen"),
        (
            "outpost = { url = 'http://outpost:3333', api_key = 'k' }",
            "outpost.url",
        ),
    ] {
        let mut settings = settings(&format!("auth.dev_principal = 'dev'\n{sign}"));
        let refusal = settings.check_dev_principal().unwrap_err().0;
        assert!(refusal.starts_with("auth.dev_principal"), "{refusal}");
        assert!(
            refusal.contains(named) && refusal.contains("--open"),
            "{refusal}"
        );
        settings.auth.is_open = true;
        settings.check_dev_principal().unwrap();
    }
}

#[test]
fn an_undecided_type_is_refused_beside_each_real_sign_in() {
    let catalog = Document::parse(DRAFT, "".as_ref())
        .unwrap()
        .catalog()
        .unwrap();
    for sign_in in [
        "server.public_url = 'https://m.example/mcp'\nauth.oauth.issuer = 'https://i.example'",
        "auth.authenticate_url = 'http://127.0.0.1:1'",
        "auth.tokens = [{ principal = 'alice', token = 't' }]",
        "auth.anonymous = true",
    ] {
        let refusal = settings(sign_in).check_catalog(&catalog).unwrap_err().0;
        let named = "ticket.opened: the likely field is organizationId";
        assert!(refusal.contains(named), "{refusal}");
    }
}

#[tokio::test]
async fn a_reload_refuses_an_undecided_type_beside_real_sign_in() {
    let app = TestApp::start().await;
    let both = [TestApp::CATALOG, DRAFT].concat();
    let refused = app.reload_with(&both).await.problem(422);
    assert!(
        refused["detail"]
            .as_str()
            .unwrap()
            .contains("ticket.opened")
    );
    app.post("/v1/events", ticket("1")).await.problem(422);
}

#[tokio::test]
async fn the_dev_token_is_ignored_beside_oauth_and_its_file_is_not_read() {
    let issuer = Issuer::start().await;
    for (key, value) in [
        ("auth.dev_token", "dev-token"),
        ("auth.dev_token_file", "gone"),
    ] {
        let app = TestApp::builder().trusting(&issuer).set(key, value);
        let app = app.start().await;
        assert!(app.running().services.settings.auth.ignores_dev_token);
        assert_eq!(
            app.agent("dev").call("events/list", json!({})).await.status,
            401
        );
    }
}

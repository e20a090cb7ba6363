//! A catalog that changes, while the server runs or between two runs.

use std::sync::Arc;

use mcp_outpost::protocol::ids::Life;
use mcp_outpost::store::Subscription;

use crate::harness::*;

const LIST_CHANGED: &str = "notifications/events/list_changed";
const CURRENCY: &str = r#"currency = { field = "currency", schema = { type = "string" } }"#;
const NOTE: &str = r#"note = { type = "string" }"#;

fn changed(from: &str, to: &str) -> String {
    assert!(TestApp::CATALOG.contains(from), "{from}");
    TestApp::CATALOG.replacen(from, to, 1)
}

fn without_orders() -> String {
    changed("order.created", "order.placed")
}

/// `currency` then selects by the payload's `note`.
fn remapped() -> String {
    changed(
        r#"currency = { field = "currency""#,
        r#"currency = { field = "note""#,
    )
}

fn noted(id: &str, currency: &str, note: &str) -> Value {
    let mut event = order(id, 1, currency);
    event["data"]["note"] = note.into();
    event
}

async fn listen(agent: Agent, filter: Value) -> (Stream, Value) {
    let params = json!({ "notifications": filter });
    let mut stream = agent.open("subscriptions/listen", params).await;
    let mut acknowledged = stream
        .expect("notifications/subscriptions/acknowledged")
        .await;
    (stream, acknowledged["notifications"].take())
}

/// A `final` and a `draft` webhook with these arguments.
async fn webhooks(app: &TestApp, arguments: &Value) -> [Receiver; 2] {
    let receivers = [Receiver::start().await, Receiver::start().await];
    for (agent, receiver) in [app.agent("alice"), app.draft("alice")]
        .iter()
        .zip(&receivers)
    {
        agent
            .subscribe("order.created", arguments.clone(), receiver)
            .await;
    }
    receivers
}

async fn assert_each_got(app: &TestApp, receivers: &[Receiver], orders: &[&str]) {
    for receiver in receivers {
        receiver.wait_for(orders.len()).await;
        app.settle().await;
        assert_eq!(receiver.orders(), orders);
        assert_eq!(receiver.deliveries().len(), orders.len());
    }
}

#[tokio::test]
async fn list_changed_goes_only_to_those_who_opted_in_and_whose_list_changed() {
    let mut app = TestApp::start().await;
    let opt_in = json!({ "eventsListChanged": true });
    let (mut alice, honoured) = listen(app.agent("alice"), opt_in.clone()).await;
    assert_eq!(honoured, opt_in);
    let (silent, honoured) = listen(app.agent("alice"), json!({ "toolsListChanged": true })).await;
    assert_eq!(honoured, json!({}));
    let (cannot_see_invoices, _) = listen(app.agent("carol"), opt_in).await;

    app.reload_with(TestApp::CATALOG).await.expect(200);
    let reloaded = app
        .reload_with(&changed("invoice.paid", "invoice.settled"))
        .await;
    assert_eq!(
        reloaded.expect(200),
        json!({ "event_types": 5, "subscriptions_ended": 0, "revision": 2, "dry_run": false, "changes": [
            { "name": "invoice.paid", "changed": ["removed"], "ends": ["the type was removed"], "subscriptions_ended": 0 },
            { "name": "invoice.settled", "changed": ["added"], "subscriptions_ended": 0 },
        ] })
    );
    assert_eq!(
        alice.expect(LIST_CHANGED).await,
        json!({ "_meta": { "io.modelcontextprotocol/subscriptionId": 1 } })
    );
    let listed = app.agent("alice").call("events/list", json!({})).await;
    assert!(listed.text.contains("invoice.settled"));
    app.stop().await;
    for stream in [alice, silent, cannot_see_invoices] {
        stream.closed().await;
    }
}

#[cfg(unix)]
#[tokio::test]
async fn sighup_reloads_and_survives_a_bad_file() {
    let app = TestApp::builder().prepare().await;
    let served = app.serve().await;
    let alice = served.draft("alice");
    let (mut changes, _) = listen(alice.clone(), json!({ "eventsListChanged": true })).await;
    app.write_catalog("[[events]");
    served.signal("HUP").await;
    eventually("the refusal", async || {
        served.log().contains("not reloaded")
    })
    .await;
    alice.cursor_now().await;

    app.write_catalog(&without_orders());
    served.signal("HUP").await;
    changes.expect(LIST_CHANGED).await;
    alice.poll(json!({})).await.error(-32023);
    alice.poll(json!({ "name": "order.placed" })).await.result();
}

#[tokio::test]
async fn a_bad_file_is_refused_and_the_old_catalog_stays() {
    let app = TestApp::start().await;
    let receivers = webhooks(&app, &json!({})).await;
    for (catalog, cause) in [
        ("[[events]".into(), "mcp-outpost.toml"),
        (String::new(), "no event types"),
        (
            changed(r#"field = "total""#, r#"field = "totl""#),
            "arguments.minTotal.field",
        ),
    ] {
        let problem = app.reload_with(&catalog).await.problem(422);
        assert!(problem.to_string().contains(cause), "{problem}");
    }
    std::fs::remove_file(app.config_file()).unwrap();
    app.post("/v1/catalog/reload", "").await.problem(422);
    app.publish(order("o1", 1, "USD")).await;
    assert_each_got(&app, &receivers, &["o1"]).await;
}

#[tokio::test]
async fn a_breaking_change_ends_webhooks_and_streams_with_the_specifications_error() {
    let schema = |feature| {
        (
            -32026,
            json!({ "feature": feature, "reason": "schema_changed" }),
        )
    };
    let required = "tag = { required = true, field";
    for (catalog, (code, data)) in [
        (without_orders(), (-32023, json!({ "kind": "event" }))),
        (changed(NOTE, ""), schema("payloadSchema")),
        (
            changed(NOTE, r#"note = { type = "number" }"#),
            schema("payloadSchema"),
        ),
        (
            changed(r#", country = { type = "string" }"#, ""),
            schema("payloadSchema"),
        ),
        (changed(CURRENCY, ""), schema("inputSchema")),
        (
            changed("minimum = 0", "minimum = 10"),
            schema("inputSchema"),
        ),
        (changed("tag = { field", required), schema("inputSchema")),
        (
            changed(r#"separator = "/""#, r#"separator = ":""#),
            schema("inputSchema"),
        ),
        (
            changed(
                r#""authenticated""#,
                r#"{ field = "note", claim = "team" }"#,
            ),
            (
                -32024,
                json!({ "reason": "This event needs the claim team" }),
            ),
        ),
    ] {
        let app = TestApp::start().await;
        let arguments = json!({ "currency": "USD", "minTotal": 5, "shop": "acme/tools" });
        let [told, untold] = webhooks(&app, &arguments).await;
        let (stream, _) = app
            .agent("alice")
            .stream(json!({ "arguments": arguments }))
            .await;

        let reloaded = app.reload_with(&catalog).await.expect(200);
        assert_eq!(reloaded["subscriptions_ended"], 2, "{catalog}");
        let error = stream.terminated().await;
        assert_eq!((&error["code"], &error["data"]), (&json!(code), &data));
        let envelope = told.wait_for(1).await.remove(0);
        assert_eq!(
            envelope.body,
            json!({ "type": "terminated", "error": error })
        );
        assert!(envelope.verified && untold.deliveries().is_empty());
        let listed = app.get("/v1/subscriptions").await.expect(200);
        assert_eq!(listed["subscriptions"], json!([]));
    }
}

#[tokio::test]
async fn a_change_ends_only_the_subscriptions_that_it_breaks() {
    let app = TestApp::start().await;
    let _broken = webhooks(&app, &json!({ "currency": "USD" })).await;
    let spared = webhooks(&app, &json!({ "minTotal": 1 })).await;
    let (stream, _) = app.agent("alice").stream(json!({})).await;
    let no_push =
        changed(CURRENCY, "").replacen("audience", "delivery = ['webhook', 'poll']\naudience", 1);
    assert_eq!(
        app.reload_with(&no_push).await.expect(200)["subscriptions_ended"],
        2
    );
    assert_eq!(
        stream.terminated().await["data"],
        json!({ "feature": "deliveryMode", "value": "push" })
    );
    app.publish(order("o1", 1, "USD")).await;
    assert_each_got(&app, &spared, &["o1"]).await;
}

#[tokio::test]
async fn an_additive_change_ends_nothing() {
    let app = TestApp::start().await;
    let arguments = json!({ "currency": "USD", "minTotal": 1 });
    let receivers = webhooks(&app, &arguments).await;
    let (mut stream, _) = app
        .agent("alice")
        .stream(json!({ "arguments": arguments }))
        .await;
    let (mut changes, _) = listen(app.agent("alice"), json!({ "eventsListChanged": true })).await;
    let mut catalog = TestApp::CATALOG.to_owned();
    for (from, to) in [
        (NOTE, format!("{NOTE}\ncoupon = {{ type = 'string' }}")),
        (
            CURRENCY,
            format!("{CURRENCY}\ncoupon = {{ field = 'coupon', schema = {{ type = 'string' }} }}"),
        ),
        (NOTE, "note = { type = ['string', 'null'] }".into()),
        (
            r#"total = { type = "number" }"#,
            "total = { anyOf = [{ type = 'number' }, { type = 'null' }] }".into(),
        ),
        (
            r#"tags = { type = "array""#,
            "tags = { type = ['array', 'null']".into(),
        ),
        (
            r#"shop = { type = "object""#,
            "shop = { type = ['null', 'object']".into(),
        ),
        (
            r#"country = { type = "string" }"#,
            "country = { enum = ['de'] }".into(),
        ),
        ("['de']", "['de', 'fr', 0]".into()),
        (
            "{ enum = ['de', 'fr', 0] }",
            "{ type = ['string', 'number'] }".into(),
        ),
        ("{ type = ['string', 'number'] }", "{}".into()),
        (", minimum = 0", String::new()),
        ("was placed", "came in".into()),
        (
            "[[events]]",
            "[[events]]\nname = 'new'\naudience = 'public'\npayload_schema = {}\n[[events]]".into(),
        ),
    ] {
        assert!(catalog.contains(from), "{from}");
        catalog = catalog.replacen(from, &to, 1);
        assert_eq!(
            app.reload_with(&catalog).await.expect(200)["subscriptions_ended"],
            0
        );
        changes.expect(LIST_CHANGED).await;
    }
    app.publish(order("o1", 1, "USD")).await;
    assert_eq!(stream.event().await["eventId"], "o1");
    assert_each_got(&app, &receivers, &["o1"]).await;
}

#[tokio::test]
async fn a_changed_mapping_applies_to_the_next_event_in_every_mode() {
    let app = TestApp::start().await;
    let arguments = json!({ "currency": "USD" });
    let receivers = webhooks(&app, &arguments).await;
    let (mut stream, active) = app
        .agent("alice")
        .stream(json!({ "arguments": arguments }))
        .await;
    assert_eq!(
        app.reload_with(&remapped()).await.expect(200)["subscriptions_ended"],
        0
    );
    app.publish_all([noted("old", "USD", "EUR"), noted("new", "EUR", "USD")])
        .await;
    assert_eq!(stream.event().await["eventId"], "new");
    let params = json!({ "arguments": arguments, "cursor": active["cursor"] });
    let page = app.agent("alice").poll(params).await.result();
    assert_eq!(event_ids(&page["events"]), ["new"]);
    assert_each_got(&app, &receivers, &["new"]).await;
}

#[tokio::test]
async fn a_subscribe_that_a_reload_overtakes_is_refused() {
    let app = TestApp::start().await;
    let (alice, receiver) = (app.agent("alice"), Receiver::start().await);
    let release = Arc::new(tokio::sync::Notify::new());
    receiver.on_challenge(Challenge::EchoAfter(release.clone()));
    let reload = async {
        eventually("the challenge", async || receiver.challenges().len() == 1).await;
        app.reload_with(&without_orders()).await.expect(200);
        release.notify_one();
    };
    let (reply, ()) = tokio::join!(alice.follow_orders_with(&receiver, json!({})), reload);
    assert_eq!(reply.error(-32023), json!({ "kind": "event" }));
    assert!(
        app.outpost
            .destinations(&app.tenant("alice"))
            .await
            .is_empty()
    );
}

#[tokio::test]
async fn a_mapping_that_changed_between_two_runs_updates_the_filters() {
    let mut app = TestApp::start().await;
    let receivers = webhooks(&app, &json!({ "currency": "USD" })).await;
    app.write_catalog(&remapped());
    app.restart().await;
    for destination in app.outpost.destinations(&app.tenant("alice")).await {
        assert!(
            destination["filter"].to_string().contains("note"),
            "{destination}"
        );
    }
    app.publish_all([noted("old", "USD", "EUR"), noted("new", "EUR", "USD")])
        .await;
    assert_each_got(&app, &receivers, &["new"]).await;
}

#[tokio::test]
async fn a_refresh_under_the_wrong_file_may_be_tried_again_and_a_new_subscribe_may_not() {
    let mut app = TestApp::start().await;
    let arguments = json!({ "currency": "USD" });
    let [subscribed, _] = webhooks(&app, &arguments).await;
    let unsubscribed = Receiver::start().await;
    for (wrong, code) in [(without_orders(), -32023), (changed(CURRENCY, ""), -32602)] {
        app.write_catalog(&wrong);
        app.restart().await;
        let alice = app.agent("alice");
        let ask = |receiver| alice.try_subscribe("order.created", arguments.clone(), receiver);
        assert_eq!(ask(&subscribed).await.error(-32603)["retryable"], true);
        ask(&unsubscribed).await.error(code);
    }
}

#[tokio::test]
async fn a_start_with_the_wrong_file_ends_nothing_and_loses_nothing() {
    for is_mended_by_reload in [false, true] {
        let mut app = TestApp::start().await;
        let receivers = webhooks(&app, &json!({ "currency": "USD" })).await;
        for wrong in [without_orders(), changed(NOTE, ""), changed(CURRENCY, "")] {
            app.write_catalog(&wrong);
            app.restart().await;
        }
        app.publish_all([order("meanwhile", 1, "USD"), order("unwanted", 1, "EUR")])
            .await;
        assert_each_got(&app, &receivers, &[]).await;

        if is_mended_by_reload {
            app.reload_with(TestApp::CATALOG).await.expect(200);
        } else {
            app.write_catalog(TestApp::CATALOG);
            app.restart().await;
        }
        app.publish(order("next", 1, "USD")).await;
        assert_each_got(&app, &receivers, &["meanwhile", "next"]).await;
    }
}

#[tokio::test]
async fn a_reload_ends_what_a_start_left_waiting_though_the_file_is_the_same() {
    let by_team = r#"{ field = "note", claim = "team" }"#;
    for (catalog, code) in [
        (without_orders(), -32023),
        (changed(CURRENCY, ""), -32026),
        (changed("audience", "delivery = ['poll']\naudience"), -32026),
        (changed(r#""authenticated""#, by_team), -32024),
    ] {
        let mut app = TestApp::start().await;
        let [told, _untold] = webhooks(&app, &json!({ "currency": "USD" })).await;
        let spared = Receiver::start().await;
        let bob = app.agent("bob");
        bob.subscribe("invoice.paid", json!({}), &spared).await;
        app.write_catalog(&catalog);
        app.restart().await;

        let rehearsed = app.post("/v1/catalog/reload?dry_run=true", "").await;
        let changes = rehearsed.expect(200)["changes"].take();
        assert_eq!(changes[0]["name"], "order.created", "{catalog}");
        assert_eq!(app.metric("subscriptions").await, 3.0);
        let reloaded = app.reload_with(&catalog).await.expect(200);
        assert_eq!(reloaded["changes"], changes);
        assert_eq!(reloaded["subscriptions_ended"], 2);
        assert_eq!(reloaded["revision"], 2);
        assert_eq!(told.wait_for(1).await[0].body["error"]["code"], code);
        assert_eq!(app.metric("subscriptions").await, 1.0);
        let again = app.reload_with(&catalog).await.expect(200);
        assert_eq!(again["changes"], json!([]));
    }
}

#[tokio::test]
async fn a_backlog_outlasts_a_start_without_its_event_type() {
    let mut app = TestApp::with_mock().await;
    let receivers = webhooks(&app, &json!({ "currency": "USD" })).await;
    app.fault(Fault::Outage);
    app.publish_all([order("owed", 1, "USD"), order("unwanted", 1, "EUR")])
        .await;
    app.stop().await;
    app.heal();
    app.write_catalog(&without_orders());
    app.start_again().await;
    assert_each_got(&app, &receivers, &[]).await;

    app.write_catalog(TestApp::CATALOG);
    app.restart().await;
    assert_each_got(&app, &receivers, &["owed"]).await;
}

#[tokio::test]
async fn a_dry_run_answers_as_the_reload_then_does_and_changes_nothing() {
    let app = TestApp::start().await;
    let receivers = webhooks(&app, &json!({})).await;
    let before = app.get("/v1/catalog").await.expect(200);
    assert_eq!(before["revision"], 1);
    assert_eq!(
        before["events"][1]["audience"],
        json!({ "field": "accountId", "claim": "org_id" })
    );
    app.write_catalog(&changed(NOTE, "").replace(r#""public""#, r#""listed""#));

    let mut rehearsed = app
        .post("/v1/catalog/reload?dry_run=true", "")
        .await
        .expect(200);
    assert_eq!(
        rehearsed["changes"],
        json!([
            { "name": "order.created", "changed": ["payload_schema"], "breaking": "data.note was removed", "ends": ["data.note was removed"], "subscriptions_ended": 2 },
            { "name": "status.changed", "changed": ["audience"], "ends": ["the audience was anyone, and is the principals that each publish lists"], "subscriptions_ended": 0 },
        ])
    );
    for (query, body) in [
        ("?dryRun=true", ""),
        ("?dry-run=true", ""),
        ("?dry_run", ""),
        ("?dry_run=1", ""),
        ("?dry_run=false&dry_run=true", ""),
        ("", "dry_run=true"),
        ("", r#"{"dryRun":true}"#),
    ] {
        app.post(&format!("/v1/catalog/reload{query}"), body)
            .await
            .problem(400);
    }
    app.get("/v1/catalog?revision=1").await.problem(400);
    assert_eq!(app.get("/v1/catalog").await.expect(200), before);
    app.publish(order("o1", 1, "USD")).await;
    assert_each_got(&app, &receivers, &["o1"]).await;

    rehearsed["dry_run"] = false.into();
    assert_eq!(
        app.post("/v1/catalog/reload", "").await.expect(200),
        rehearsed
    );
    assert_eq!(app.get("/v1/catalog").await.expect(200)["revision"], 2);
}

#[tokio::test]
async fn the_command_shows_the_changes_and_a_dry_run_makes_none() {
    let app = TestApp::start().await;
    let _receivers = webhooks(&app, &json!({})).await;
    app.write_catalog(&changed(NOTE, r#"note = { type = "number" }"#));
    for (flags, ending, subscriptions) in [
        (&["--dry-run"][..], "would end 2 webhook subscriptions", 2.0),
        (&[], "It ended 2 webhook subscriptions", 0.0),
    ] {
        let mut reload = command(app.directory.path());
        reload
            .args(["reload", "--server", &app.internal_url("")])
            .args(flags);
        let shown = String::from_utf8(reload.output().await.unwrap().stdout).unwrap();
        let change = "payload_schema (data.note was of type string, and is of type number)";
        assert!(shown.contains(change) && shown.contains(ending), "{shown}");
        assert_eq!(app.metric("subscriptions").await, subscriptions);
    }
}

#[tokio::test]
async fn a_reload_ends_more_subscriptions_than_one_edit_holds() {
    let app = TestApp::with_mock().await;
    let id = app
        .draft("alice")
        .follow_orders(&Receiver::start().await)
        .await;
    let store = &app.running().services.store;
    let row = app.lives_of(&id).await.remove(0);
    let copies = (0..450).map(|_| Subscription {
        life: Life::random(),
        ..row.clone()
    });
    let mut edit = store.subscriptions.edit().await.unwrap();
    edit.save(&copies.collect::<Vec<_>>());
    edit.commit().await.unwrap();
    app.fault(Fault::Outage);

    let reloaded = app.reload_with(&without_orders()).await.expect(200);
    assert_eq!(reloaded["subscriptions_ended"], 451);
    assert_eq!(app.metric("subscriptions").await, 0.0);
}

#[tokio::test]
async fn a_schema_is_held_once_for_all_the_types_and_revisions_that_have_it() {
    let app = TestApp::start().await;
    let services = &app.running().services;
    let schema_of = |name| services.catalog.loaded().get(name).unwrap().payload.clone();
    let (plain, invoice) = (schema_of("status.changed"), schema_of("invoice.paid"));
    assert!(Arc::ptr_eq(&plain, &schema_of("audit.logged")));

    let catalog = changed(NOTE, "").replace(r#"claim = "org_id""#, r#"claim = "team""#);
    app.reload_with(&catalog).await.expect(200);
    assert!(Arc::ptr_eq(&invoice, &schema_of("invoice.paid")));
    assert_eq!(
        services.store.catalogs.schema_hashes().await.unwrap().len(),
        3
    );
}

#[tokio::test]
async fn going_back_to_the_schema_that_a_webhook_was_made_under_spares_it() {
    let mut app = TestApp::start().await;
    let receivers = webhooks(&app, &json!({})).await;
    app.write_catalog(&changed(
        NOTE,
        &format!("{NOTE}\ncoupon = {{ type = 'string' }}"),
    ));
    app.restart().await;
    app.draft("bob")
        .follow_orders(&Receiver::start().await)
        .await;
    assert_eq!(
        app.reload_with(TestApp::CATALOG).await.expect(200)["subscriptions_ended"],
        1
    );
    app.publish(order("o1", 1, "USD")).await;
    assert_each_got(&app, &receivers, &["o1"]).await;
}

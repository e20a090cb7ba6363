use std::borrow::Cow;

use mcp_outpost::ingest::{Cause, Failure, Ingest, Offered};
use serde_json::value::to_raw_value;

use crate::harness::*;

const ISSUES: &str = "
[[events]]
name = 'issue'
audience = 'authenticated'
keep = ['n', 'body', 'labels.name', 'votes']
clip = { body = 4 }
payload_check = 'warn'
arguments.n.field = 'n'
[events.payload_schema]
required = ['n', 'token']
[events.payload_schema.properties]
n = { type = 'number' }
token = { type = 'string' }
body = { type = 'string' }
votes = { additionalProperties.type = 'number' }
labels = { type = 'array', items.properties = { name.type = 'string', color.type = 'string' } }
";

async fn start() -> TestApp {
    TestApp::builder().catalog(ISSUES).start().await
}

fn offered(id: &str, data: Value) -> Offered<'static> {
    Offered {
        name: "issue".into(),
        id: id.into(),
        timestamp: None,
        principals: None,
        data: Cow::Owned(to_raw_value(&data).unwrap()),
        traceparent: None,
        origin: Default::default(),
    }
}

#[tokio::test]
async fn only_what_is_kept_is_counted_listed_and_delivered() {
    let (app, receiver) = (start().await, Receiver::start().await);
    app.agent("alice")
        .subscribe("issue", json!({}), &receiver)
        .await;
    let data = json!({ "n": 1, "token": "x".repeat(300_000), "body": "héllo", "labels": [{ "name": "bug", "color": 7 }] });
    app.publish(json!({ "name": "issue", "data": data })).await;
    let kept = json!({ "n": 1, "body": "hél…", "labels": [{ "name": "bug" }] });
    assert_eq!(receiver.wait_for(1).await[0].body["data"], kept);
    let listed = app.get("/v1/catalog").await.text;
    assert!(listed.contains("labels") && !listed.contains("token") && !listed.contains("color"));
    assert_eq!(
        app.get("/v1/refusals").await.expect(200),
        json!({ "refusals": [] })
    );
}

#[tokio::test]
async fn drift_is_listed_without_its_payload_and_refused_where_it_is_tested() {
    let app = start().await;
    let event = |data| json!({ "name": "issue", "data": data });
    for _ in 0..2 {
        app.publish(event(json!({ "n": 1, "votes": { "hunter2": "hunter2" } })))
            .await;
    }
    app.post("/v1/events", event(json!({ "n": "hunter2" })))
        .await
        .problem(422);
    app.post("/v1/events/batch", "{hunter2").await.problem(400);
    let reply = app.get("/v1/refusals").await;
    assert!(!reply.text.contains("hunter2"), "{}", reply.text);
    let row = |one: &Value| json!([one["outcome"], one["pointer"], one["count"]]);
    let rows = Value::from_iter(reply.json["refusals"].as_array().unwrap().iter().map(row));
    assert_eq!(
        rows,
        json!([
            ["refused", null, 1],
            ["refused", "/data/n", 1],
            ["warned", "/data/votes/*", 2]
        ])
    );
    assert!(
        app.get("/metrics")
            .await
            .text
            .contains(r#"events_warned_total{event="issue"} 2"#)
    );
    app.get("/v1/refusals?x=1").await.problem(400);
}

#[tokio::test]
async fn strict_forbids_a_warning_in_place_of_a_refusal() {
    let app = TestApp::builder().set("server.strict", true).start().await;
    app.write_catalog(ISSUES);
    let problem = app.post("/v1/catalog/reload", "").await.problem(422);
    assert!(
        problem["detail"]
            .as_str()
            .unwrap()
            .contains("server.strict")
    );
}

#[tokio::test]
async fn each_event_has_its_own_outcome() {
    let app = start().await;
    let events = [
        ("a", json!(1)),
        ("b", json!("x")),
        ("a", json!(2)),
        ("a", json!(1)),
        ("c", json!(3)),
    ];
    let events = events.map(|(id, n)| offered(id, json!({ "n": n })));
    let ingest = Ingest::new(app.running().services.clone());
    let outcomes = ingest.accept_each(&events).await.unwrap().into_iter();
    let outcomes = outcomes.map(|one| {
        one.map(|appended| appended.duplicate)
            .map_err(|refusal| refusal.cause)
    });
    assert_eq!(
        Vec::from_iter(outcomes),
        [
            Ok(false),
            Err(Cause::Invalid),
            Err(Cause::Conflict),
            Ok(true),
            Ok(false)
        ]
    );
}

#[tokio::test]
async fn an_event_is_trimmed_by_the_catalog_in_force_at_its_commit() {
    let app = start().await;
    let (agent, ingest) = (
        app.agent("alice"),
        Ingest::new(app.running().services.clone()),
    );
    let mut poll = json!({ "name": "issue" });
    poll["cursor"] = agent.poll(poll.clone()).await.result()["cursor"].take();
    let accept_across_reload = async |id, token: String, clip| {
        let event = offered(id, json!({ "n": 1, "token": token, "body": "0123456789" }));
        let (app, event) = (&app, &event);
        let read = |catalog: std::sync::Arc<mcp_outpost::live_catalog::Revision>| async move {
            app.write_catalog(&ISSUES.replace("body = 4", clip));
            let reloaded = app.post("/v1/catalog/reload", "").await.expect(200);
            assert_eq!(reloaded["changes"][0]["changed"], json!(["clip"]));
            Ok(vec![event.clone().check(&catalog)?])
        };
        ingest.accept_all(read).await
    };
    accept_across_reload("small", String::new(), "body = 6")
        .await
        .unwrap();
    let large = accept_across_reload("large", "x".repeat(100_000), "body = 8").await;
    assert!(
        matches!(large, Err(Failure::Refused(refusal)) if refusal.cause == Cause::CatalogChanged)
    );
    assert_eq!(
        agent.poll(poll).await.result()["events"][0]["data"]["body"],
        "01234…"
    );
}

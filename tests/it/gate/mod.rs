//! Whatever leaves, by whatever way, is judged by the catalog in force when it leaves.

mod deliveries;
mod derived;
mod form;
mod model;
mod payloads;
mod property;

use std::time::Duration;

use crate::harness::*;

/// Two types of one schema. `@a` and `@b` stand for what each declares beside it.
const SOURCES: &str = r#"
[[events]]
name = "a"
payload_schema = @schema
@a
[[events]]
name = "b"
payload_schema = @schema
@b
"#;
const SCHEMA: &str = "{ type = 'object', properties = { n = { type = 'number' }, org = { type = ['string', 'number'] }, \
    team = { type = 'string' }, note = { type = 'string' }, secret = { type = 'string' }, \
    meta = { type = ['object', 'string'], properties = { plan = { type = 'string' }, token = { type = 'string' } } } } }";
const BY_ORG: &str = "audience = { field = 'org', claim = 'org_id' }";
const BY_ORG_AND_TEAM: &str = "audience = { all = [{ field = 'org', claim = 'org_id' }, { field = 'team', claim = 'team' }] }";
const REDACT: &str = "arguments.redact = { omit = ['secret'] }";

/// `derived` is what the type `d` declares, if there is one.
fn catalog(a: &str, b: &str, derived: &str) -> String {
    let sources = SOURCES.replace("@schema", SCHEMA);
    let sources = sources.replace("@a", a).replace("@b", b);
    match derived {
        "" => sources,
        _ => format!("{sources}[[events]]\nname = 'd'\n{derived}\n"),
    }
}

/// As `catalog`, where `b` is for any principal.
fn with(a: &[&str], derived: &str) -> String {
    catalog(&a.join("\n"), "audience = 'authenticated'", derived)
}

/// Its grants outlast all that a test does to the clock, and a delivery is soon missed.
fn builder(catalog: &str) -> TestAppBuilder {
    TestApp::builder()
        .catalog(catalog)
        .set("subscriptions.default_ttl", "24h")
        .set("retries.schedule", "['200ms', '200ms', '200ms']")
        .set("limits.subscribes_per_minute", 1_000_000)
        .set("retries.window", "12s")
}

/// An `a` of Alice's organisation, whose id is its number.
fn event(n: usize) -> Value {
    let data =
        json!({ "n": n, "org": "acme", "team": "red", "note": "a long note", "secret": "hush" });
    json!({ "name": "a", "id": n.to_string(), "data": data })
}

/// The payloads that a poll gives from `cursor` on, and whether it says that some are lost.
async fn polled(agent: &Agent, name: &str, arguments: Value, cursor: &Value) -> (Value, bool) {
    let params = json!({ "name": name, "arguments": arguments, "cursor": cursor });
    let page = agent.poll(params).await.result();
    let events = page["events"].as_array().unwrap().iter();
    let payloads = events.map(|event| event["data"].clone()).collect();
    (payloads, page["truncated"] == true)
}

/// The events that it answered with 200.
fn taken(receiver: &Receiver) -> Vec<Received> {
    let mut all = receiver.deliveries();
    all.retain(|one| one.status == 200 && one.body["data"].is_object());
    all.sort_by_key(|one| one.body["data"]["n"].as_u64());
    all
}

/// Lets time pass until `condition` holds.
async fn advance_until(app: &TestApp, what: &str, condition: impl AsyncFn() -> bool) {
    eventually(what, async || {
        let holds = condition().await;
        if !holds {
            app.advance_at_most(Duration::from_millis(250));
        }
        holds
    })
    .await;
}

/// More than that none is missed: a probe may have been superseded while its receiver was still down.
async fn has_no_open_delivery(app: &TestApp) -> bool {
    for state in ["missed", "unconfirmed", "failing", "missed"] {
        if app.metric(&format!("deliveries_{state}")).await > 0.0 {
            return false;
        }
    }
    true
}

async fn until_missed(app: &TestApp, count: usize) {
    let are_missed = async || app.metric("deliveries_missed").await == count as f64;
    advance_until(app, &format!("{count} missed deliveries"), are_missed).await;
}

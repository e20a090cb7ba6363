//! One tenant's trouble stays its own, and a receiver's outage loses nothing.

mod clock;
mod discarding;
mod fairness;
mod gaps;
mod ledger;
mod long_claims;
mod lost_data;
mod metrics;
mod mismatch;
mod naming;
mod outage;
mod overtaking;
mod refusals;
mod repeats;
mod subscribing;
mod throttle;

use std::collections::HashSet;
use std::time::Duration;

use futures_util::future::join_all;

use crate::harness::*;

const SECOND: Duration = Duration::from_secs(1);
const WINDOW: Duration = Duration::from_secs(12);
/// Of one delivery before its retries run out, in either mode.
const ATTEMPTS: usize = 4;

/// Its grants outlast all that a test does to the clock.
fn lasting() -> TestAppBuilder {
    TestApp::builder().set("subscriptions.default_ttl", "24h")
}

fn retrying(mode: &str) -> TestAppBuilder {
    lasting()
        .set("retries.mode", mode)
        .set("retries.schedule", "['200ms', '200ms', '200ms']")
        .set("retries.window", format!("{}s", WINDOW.as_secs()))
}

async fn in_both_modes(test: impl AsyncFn(TestAppBuilder)) {
    tokio::join!(test(retrying("outpost")), test(retrying("by-status")));
}

/// A publish whose body holds `text` gets `status`.
fn refusing(text: &str, status: u16) -> Rule {
    Rule::new(Fault::Status(status))
        .on("POST", "/publish")
        .containing(text)
}

async fn receivers<const N: usize>() -> [Receiver; N] {
    let started = join_all([(); N].map(|()| Receiver::start())).await;
    started.try_into().ok().unwrap()
}

/// Subscribes or refreshes Alice in each dialect, `draft` first.
async fn follow_in_both_dialects(
    app: &TestApp,
    [draft, by_the_book]: &[Receiver; 2],
) -> [Value; 2] {
    [
        app.draft("alice")
            .subscribe("order.created", json!({}), draft)
            .await,
        app.agent("alice")
            .subscribe("order.created", json!({}), by_the_book)
            .await,
    ]
}

/// A token is the name of its holder.
async fn with_many_tenants(builder: TestAppBuilder) -> (TestApp, Hook) {
    let hook = Hook::start().await;
    let builder = builder.set("auth.authenticate_url", &hook.url);
    let app = builder
        .set("callbacks.challenges_per_minute", 100_000)
        .start()
        .await;
    let suffix = app.principal("");
    hook.decide(move |header| {
        let name = header.as_str().unwrap().trim_start_matches("Bearer ");
        (200, json!({ "principal": name.replace("-token", &suffix) }))
    });
    (app, hook)
}

/// Only now, since subscribing under it would take minutes.
async fn impose_limit(app: &mut TestApp, per_minute: usize) {
    app.settings
        .insert("outpost.requests_per_minute".into(), per_minute.to_string());
    app.restart().await;
}

fn requests_to(app: &TestApp, path: &str) -> usize {
    let requests = app.requests().into_iter();
    requests.filter(|one| one.path == path).count()
}

/// The orders that it answered with 200, sorted.
fn taken(receiver: &Receiver) -> Vec<String> {
    let taken = receiver
        .deliveries()
        .into_iter()
        .filter(|one| one.status == 200);
    let mut orders: Vec<String> = taken
        .filter_map(|one| Some(one.body["data"]["orderId"].as_str()?.into()))
        .collect();
    orders.sort();
    orders
}

async fn until_taken(receiver: &Receiver, count: usize) {
    eventually(&format!("{count} orders to be taken"), async || {
        taken(receiver).len() >= count
    })
    .await;
}

fn webhook_ids(deliveries: &[Received]) -> HashSet<&str> {
    deliveries
        .iter()
        .map(|one| one.header("webhook-id"))
        .collect()
}

fn gaps(receiver: &Receiver) -> Vec<Received> {
    let mut all = receiver.deliveries();
    all.retain(|one| one.body["type"] == "gap");
    all
}

fn behind(reason: &str) -> String {
    format!(r#"lanes_behind{{reason="{reason}"}}"#)
}

fn given_up(cause: &str) -> String {
    format!(r#"events_given_up_total{{cause="{cause}"}}"#)
}

async fn until_metric(app: &TestApp, name: &str, value: usize) {
    eventually(&format!("{name} to be {value}"), async || {
        app.metric(name).await == value as f64
    })
    .await;
}

/// Lets time pass, a `step` at each look, until `condition` holds.
async fn advance_until(
    app: &TestApp,
    step: Duration,
    what: &str,
    condition: impl AsyncFn() -> bool,
) {
    eventually(what, async || {
        let holds = condition().await;
        if !holds {
            app.advance_at_most(step);
        }
        holds
    })
    .await;
}

async fn until_missed(app: &TestApp, count: usize) {
    let are_missed = async || app.metric("deliveries_missed").await == count as f64;
    advance_until(app, SECOND / 4, "deliveries to be missed", are_missed).await;
    app.settle_for_now().await;
}

/// What `explain` says of an order, as `OUTCOME: DETAIL` for each of a principal's subscriptions.
async fn explained(app: &TestApp, name: &str, id: &str) -> Vec<String> {
    let path = format!(
        "/v1/explanation?name=order.created&id={id}&principal={}",
        app.principal(name)
    );
    let explanation = app.get(&path).await.expect(200);
    let fates = explanation["subscriptions"].as_array().unwrap();
    assert!(!fates.is_empty());
    let line = |fate: &Value| format!("{}: {}", fate["outcome"].as_str().unwrap(), fate["detail"]);
    fates.iter().map(line).collect()
}

#[track_caller]
fn assert_all_say(lines: &[String], outcome: &str, words: &str) {
    assert!(
        lines
            .iter()
            .all(|line| line.starts_with(outcome) && line.contains(words)),
        "{lines:?}"
    );
}

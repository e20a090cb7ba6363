//! Whatever bytes arrive, the binary answers, blames the request, and does not panic.

use std::collections::BTreeSet;

use mcp_outpost::clock::Timestamp;
use mcp_outpost::protocol::{Cursor, Position};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use reqwest::RequestBuilder;

use crate::harness::*;

const CASES: usize = 300;
/// Stands for the receiver's URL until the damage is done, so that no other address is ever called.
const CALLBACK: &str = "@";
/// Marks the place of a token that no `Value` can hold.
const HOLE: &str = "hole";
const ODD_TOKENS: &str = r#"null true 0 -0 -1 0.5 1e308 -1e308 1e999 1e-999 9223372036854775807 -9223372036854775808
    18446744073709551616 "" "\u0000" "\ud800" "\r\n" "é😀\u2028" "whsec_" "c1_" "0000-01-01T00:00:00+23:59"
    "9999-12-31T23:59:60-23:59" [] [[]] [null] [""] {} {"":{}} {"$exist":true} {"a":1,"a":2}"#;

fn cases<T>(strategy: impl Strategy<Value = T>) -> Vec<T> {
    let mut runner = TestRunner::deterministic();
    let case = |_| strategy.new_tree(&mut runner).unwrap().current();
    (0..CASES).map(case).collect()
}

fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(all) => all
            .iter()
            .map(|(key, one)| (key.replace('/', "~1"), one))
            .collect(),
        Value::Array(all) => all
            .iter()
            .enumerate()
            .map(|(n, one)| (n.to_string(), one))
            .collect(),
        _ => Vec::new(),
    };
    let below = |(step, child)| {
        pointers(child)
            .into_iter()
            .map(move |rest| format!("/{step}{rest}"))
    };
    children
        .into_iter()
        .flat_map(below)
        .chain([String::new()])
        .collect()
}

/// Noise, sound bodies with a stretch of bytes replaced, and sound bodies with one odd value.
fn damaged(sound: Vec<Value>) -> impl Strategy<Value = Vec<u8>> {
    let spliced = (
        select(sound.clone()),
        any::<Index>(),
        0..6_usize,
        vec(any::<u8>(), 0..4),
    )
        .prop_map(|(body, at, length, noise)| {
            let mut bytes = body.to_string().into_bytes();
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + length), noise);
            bytes
        });
    let token = prop_oneof![
        4 => select(Vec::from_iter(ODD_TOKENS.split_whitespace())).prop_map(String::from),
        1 => any::<String>().prop_map(|text| json!(text).to_string()),
    ];
    let odd = (select(sound), any::<Index>(), token).prop_map(|(mut body, at, token)| {
        *body.pointer_mut(&at.get(&pointers(&body)).clone()).unwrap() = HOLE.into();
        let text = body.to_string().replace(&json!(HOLE).to_string(), &token);
        text.into_bytes()
    });
    prop_oneof![1 => vec(any::<u8>(), 0..200), 3 => spliced, 6 => odd]
}

async fn unlimited() -> (TestApp, Served) {
    let builder = TestApp::builder()
        .mock_with(|outpost| outpost.max_destinations = CASES)
        .set("subscriptions.max_per_principal", CASES)
        .set("limits.subscribes_per_minute", CASES)
        .set("limits.streams_per_principal", CASES);
    let app = builder.prepare().await;
    let served = app.serve().await;
    served.publish(order("o1", 1, "USD")).await;
    (app, served)
}

/// Sends each, and gives the statuses that came back.
async fn survive(served: &Served, requests: impl Iterator<Item = RequestBuilder>) -> BTreeSet<u16> {
    let mut statuses = BTreeSet::new();
    for request in requests {
        let (client, request) = request.build_split();
        let request = request.unwrap();
        let sent = request
            .body()
            .unwrap()
            .as_bytes()
            .unwrap()
            .escape_ascii()
            .to_string();
        let (status, start) = within_patience(&sent, async {
            let mut response = client.execute(request).await.expect(&sent);
            // Only the start, since a stream has no end.
            let start = response.chunk().await.expect(&sent).unwrap_or_default();
            (response.status().as_u16(), start.escape_ascii().to_string())
        })
        .await;
        assert!(
            status < 500 && !start.contains("-32603"),
            "{sent}: {status} {start}"
        );
        statuses.insert(status);
    }
    assert!(!served.log().contains("panicked"), "{}", served.log());
    statuses
}

#[tokio::test]
async fn no_bytes_on_mcp_cause_a_panic_or_a_500() {
    let ((_app, served), receiver) = (unlimited().await, Receiver::start().await);
    let alice = served.draft("alice");
    let interest = json!({
        "name": "order.created",
        "arguments": { "minTotal": 1, "currencies": ["USD"], "shop": "a/b", "redact": true },
        "delivery": { "mode": "webhook", "url": CALLBACK, "secret": format!("whsec_{}", "A".repeat(32)) },
        "cursor": alice.cursor_now().await, "maxAgeMs": 1, "ttlMs": 1, "maxEvents": 1, "heartbeatMs": 1,
    });
    let tools = alice.call("tools/list", json!({})).await.result();
    let client = json!({ "name": "agent", "version": "1" });
    let calls = [
        ("events/subscribe", interest.clone()),
        ("events/unsubscribe", interest.clone()),
        ("events/poll", interest.clone()),
        ("events/stream", interest.clone()),
        ("events/list", json!({ "cursor": null })),
        (
            "subscriptions/listen",
            json!({ "notifications": { "eventsListChanged": true } }),
        ),
        (
            "tools/call",
            json!({ "name": tools["tools"][0]["name"], "arguments": { "name": "order.created", "cursor": null } }),
        ),
        (
            "initialize",
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client }),
        ),
    ];
    for era in [Era::Modern, Era::Legacy] {
        // With no `Mcp-Method`, which would stop most bodies at the door.
        let agent = served.draft(if era == Era::Modern { "alice" } else { "bob" });
        let agent = agent.era(era).header("mcp-method", "");
        let sound = calls.iter().map(|(method, params)| {
            let request = agent.request(method, params.clone()).build().unwrap();
            serde_json::from_slice(request.body().unwrap().as_bytes().unwrap()).unwrap()
        });
        let requests = cases(damaged(sound.collect())).into_iter().map(|bytes| {
            let parts = Vec::from_iter(bytes.split(|byte| *byte == CALLBACK.as_bytes()[0]));
            agent
                .request("", json!({}))
                .body(parts.join(receiver.url.as_bytes()))
        });
        let statuses = survive(&served, requests).await;
        assert!(statuses.is_superset(&[200, 400].into()), "{statuses:?}");
    }
    assert!(!receiver.challenges().is_empty(), "no subscribe got far");
}

#[tokio::test]
async fn no_bytes_on_the_internal_api_cause_a_panic_or_a_500() {
    let ((app, served), receiver) = (unlimited().await, Receiver::start().await);
    // So that the relay matches and rewrites whatever is accepted.
    let arguments = json!({ "minTotal": 0, "tag": "a", "redact": true });
    served
        .draft("alice")
        .subscribe("order.created", arguments, &receiver)
        .await;
    let data = json!({ "orderId": "o", "total": 1, "currency": "USD", "tags": ["a"], "customer": { "email": "e" }, "more": 1 });
    let time = "2026-12-25T09:30:00Z";
    let event = json!({ "name": "order.created", "timestamp": time, "data": data, "principals": [app.principal("alice")] });
    let cloud_event = json!({ "specversion": "1.0", "type": "order.created", "id": "c", "time": time, "data": data });
    let revocation = json!({ "principal": "p", "name": "order.created", "arguments": { "tag": "a" }, "reason": "r" });
    let client = http();
    for (path, sound, success) in [
        ("events", vec![event.clone(), cloud_event], 202),
        ("events/batch", vec![json!([event, event]), event], 202),
        ("revocations", vec![revocation], 200),
    ] {
        let url = format!("{}/v1/{path}", served.internal_url);
        let bodies = cases(damaged(sound)).into_iter();
        let statuses = survive(&served, bodies.map(|body| client.post(&url).body(body))).await;
        assert!(
            statuses.is_superset(&[success, 400, 422].into()),
            "{statuses:?}"
        );
    }
    receiver.wait_for(1).await;
}

#[tokio::test]
async fn no_cursor_causes_a_panic_or_a_500() {
    let ((_app, served), receiver) = (unlimited().await, Receiver::start().await);
    let agent = served.draft("alice").by_the_book();
    let real: Cursor = agent.cursor_now().await.as_str().unwrap().parse().unwrap();
    let field = |real| {
        prop_oneof![
            Just(real),
            select(vec![i64::MIN, -1, 0, 2, i64::MAX]),
            any::<i64>()
        ]
    };
    let forged = (
        field(real.position.0),
        field(real.tag),
        field(real.accepted_at.0),
    );
    let forged = forged.prop_map(|(position, tag, at)| {
        Cursor {
            position: Position(position),
            tag,
            accepted_at: Timestamp(at),
        }
        .to_string()
    });
    let cursor = prop_oneof![4 => forged, 1 => "c1_[A-Za-z0-9_=-]{0,40}", 1 => any::<String>()];
    let method = select(vec![
        "events/poll",
        "events/stream",
        "events/subscribe",
        "events/unsubscribe",
        "events/list",
    ]);
    let max_age = proptest::option::of(field(1000));
    let requests = cases((method, cursor, max_age))
        .into_iter()
        .map(|(method, cursor, max_age)| {
            let mut params = receiver.params("order.created", json!({}));
            (params["cursor"], params["maxAgeMs"]) = (cursor.into(), max_age.into());
            agent.request(method, params)
        });
    survive(&served, requests).await;
    assert!(!receiver.challenges().is_empty(), "no subscribe got far");
}

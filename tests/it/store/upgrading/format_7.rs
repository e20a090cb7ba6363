//! The stores in `tests/data/format-7`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::recording::{self, Database, Poll, events_as_sent, spelling, subject, text};
use crate::harness::*;

/// What the released server gave out.
#[derive(Deserialize)]
struct Given {
    failed_publishes: Vec<Value>,
    listed: Vec<Value>,
    accepted: Vec<Box<RawValue>>,
    trimmed: Value,
    webhook: Webhook,
    polls: Vec<Poll>,
}

#[derive(Deserialize)]
struct Webhook {
    headers: BTreeMap<String, String>,
    body: String,
}

type Upgraded = recording::Upgraded<Given>;

async fn start(database: Database) -> Upgraded {
    let mut upgraded = Upgraded::prepare(7, database).await;
    upgraded.fail_again(&upgraded.given.failed_publishes).await;
    upgraded.app.start_again().await;
    upgraded
}

on_both_databases!(
    cursors_give_the_same_events_and_windows_that_fell_due_close,
    open_windows_go_on_from_where_they_were,
    an_id_is_a_duplicate_from_any_origin_unless_it_was_trimmed,
    live_and_ended_subscriptions_are_listed_as_they_were,
    what_was_owed_arrives_under_the_same_id_and_nothing_else,
);

async fn cursors_give_the_same_events_and_windows_that_fell_due_close(upgraded: Upgraded) {
    for poll in &upgraded.given.polls {
        let agent = upgraded.agent(poll.agent.as_deref()).by_the_book();
        let (later, about) = (spelling(&poll.later), &poll.about);
        let mut from_then = poll.params.clone();
        from_then["cursor"] = poll.cursor.clone();
        let reply = until(about, async || {
            let reply = agent.poll(from_then.clone()).await;
            (events_as_sent(&reply).len() >= later.len()).then_some(reply)
        });
        let reply = reply.await;
        assert_eq!(events_as_sent(&reply), later, "{about}");
        assert_eq!(reply.result()["truncated"], false, "{about}");

        let reply = agent.poll(poll.params.clone()).await;
        let all = [spelling(&poll.events), later].concat();
        assert_eq!(events_as_sent(&reply), all, "{about}");
        assert_eq!(reply.result()["truncated"], poll.truncated, "{about}");
    }
}

/// Organisation 42 has two tickets. Each had three updates within the hour, of which the last was `solved`.
async fn open_windows_go_on_from_where_they_were(upgraded: Upgraded) {
    let (app, bob) = (&upgraded.app, upgraded.app.agent("bob"));
    let cursor = app.newest_cursor().await;
    let update = |id: &str, number: u32, status: &str| {
        let data = json!({ "ref": id, "org": 42, "number": number, "status": status });
        json!({ "name": "ticket.updated", "id": id, "data": data })
    };
    let updates = [update("same", 1, "solved"), update("first", 9, "open")];
    app.publish_all(updates).await;
    app.advance(HOUR);
    let given = async |name: &str| {
        until(name, async || {
            let events = read_since(&bob, name, &cursor).await;
            (events != json!([])).then_some(events)
        })
        .await
    };
    assert_eq!(event_ids(&given("ticket.moved").await), ["first"]);
    assert_eq!(event_ids(&given("ticket.touched").await), ["first"]);
    assert_eq!(given("ticket.spike").await[0]["data"]["count"], 4);
    let summary = given("ticket.hourly").await[0]["data"].take();
    let held = summary["events"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(held.map(|event| text(&event["ref"]))),
        ["t1", "t2", "t3", "t4", "t5", "t6", "same", "first"]
    );
    assert_eq!(summary["count"], 8);
}

async fn an_id_is_a_duplicate_from_any_origin_unless_it_was_trimmed(upgraded: Upgraded) {
    let Upgraded { app, given, .. } = &upgraded;
    for event in &given.accepted {
        let answer = app.post("/v1/events", event).await.expect(202);
        assert_eq!(answer["duplicate"], true, "{event}");
    }
    let from_the_outbox = json!({ "ref": "row", "shop": "z" });
    let event = json!({ "name": "order.created", "id": "row", "data": from_the_outbox });
    let answer = app.post("/v1/events", event).await.expect(202);
    assert_eq!(answer, json!({ "id": "row", "duplicate": true }));
    let other = json!({ "specversion": "1.0", "type": "order.created", "source": "/other", "id": "cloud", "data": {} });
    app.post("/v1/events", other).await.problem(409);

    let mut request = http().post(app.mcp_url().replace("/mcp", "/sources/github"));
    for (name, value) in &given.webhook.headers {
        request = request.header(name, value);
    }
    let answer = Reply::of(request.body(given.webhook.body.clone())).await;
    assert_eq!(answer.expect(202), json!({ "id": "1", "duplicate": true }));

    let answer = app.post("/v1/events", &given.trimmed).await.expect(202);
    assert_eq!(answer["duplicate"], false);
}

async fn live_and_ended_subscriptions_are_listed_as_they_were(upgraded: Upgraded) {
    let page = upgraded.app.get("/v1/subscriptions?state=all").await;
    let page = page.expect(200);
    let listed = page["subscriptions"].as_array().unwrap();
    assert_eq!(listed.len(), upgraded.given.listed.len());
    // These follow the work that the server has taken up again.
    let is_lasting =
        |field: &str| !["state", "health", "status", "lane", "ended_at"].contains(&field);
    for was in &upgraded.given.listed {
        let now = listed.iter().find(|now| now["id"] == was["id"]).unwrap();
        for (field, value) in was.as_object().unwrap() {
            let is_settled = is_lasting(field) && !value.is_null();
            assert!(
                !is_settled || now[field] == *value,
                "{field} of {was} in {now}"
            );
        }
        assert!(was["state"] != "ended" || now["state"] == "ended", "{now}");
    }
}

async fn what_was_owed_arrives_under_the_same_id_and_nothing_else(mut upgraded: Upgraded) {
    upgraded.reload_with_the_catalog_that_fits().await;
    for (label, subscriber) in &upgraded.subscribers {
        let is_live = |one: &Value| one["id"] == subscriber.id && one["state"] != "ended";
        // A reload had removed the type of `broken`, and had yet to end it.
        if label != "broken" && upgraded.given.listed.iter().any(is_live) {
            assert_eq!(upgraded.refresh(label).await["id"], subscriber.id);
        }
    }
    // To when the one scheduled retry is due.
    upgraded.app.advance(5 * MINUTE);
    for label in upgraded.subscribers.keys() {
        upgraded.until_it_has_what_was_owed(label).await;
    }
    upgraded.app.relayed().await;
    upgraded.app.stop().await;
    upgraded.app.outpost.drained().await;

    for (label, subscriber) in &upgraded.subscribers {
        for delivery in upgraded.arrived(label) {
            let subject = subject(&delivery);
            // The last retry window is published again, with what was refused or given up in it.
            if ["declined", "discarded", "rejected"].contains(&&**label) && subject.ends_with(label)
            {
                continue;
            }
            // What had arrived may be repeated, under the id that it had.
            let id = (subscriber.owed.get(subject).map(String::as_str))
                .or(subscriber.delivered[subject].as_str());
            let id = id.unwrap_or_else(|| panic!("{subject} was not for {label}"));
            assert!(delivery.verified, "{subject} at {label}");
            assert_eq!(delivery.header("x-mcp-subscription-id"), subscriber.id);
            // A second gap does no harm, and a window that closes makes a new event.
            if subject != "gap" && !["digest", "settled"].contains(&label.as_str()) {
                assert_eq!(delivery.header("webhook-id"), id, "{subject} at {label}");
            }
            let redacts = ["transform", "digest"].contains(&label.as_str());
            assert!(!redacts || !delivery.text.contains("email"), "{label}");
        }
    }
}

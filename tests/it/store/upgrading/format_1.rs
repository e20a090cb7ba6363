//! The stores in `tests/data/format-1`.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::recording::{self, Database, Poll, events_as_sent, spelling, subject, text};
use crate::harness::*;

const SUSPENDED: [&str; 2] = ["suspended-direct", "suspended-shared"];
const UNFIT: [&str; 2] = ["unfit-direct", "unfit-shared"];
/// The `ref` of the events that are published after the upgrade.
const NEW: &str = "new";

/// What the released server gave out.
#[derive(Deserialize)]
struct Given {
    publish_to_retry: Value,
    listed: Vec<Value>,
    accepted: Vec<Box<RawValue>>,
    trimmed: Value,
    polls: Vec<Poll>,
}

type Upgraded = recording::Upgraded<Given>;

async fn start(database: Database) -> Upgraded {
    let mut upgraded = Upgraded::prepare(1, database).await;
    let failed = upgraded.given.publish_to_retry.clone();
    upgraded.fail_again(std::slice::from_ref(&failed)).await;
    let (event, id) = (&failed["data"]["data"]["ref"], &failed["id"]);
    let owed = &mut upgraded.subscribers.get_mut("retry").unwrap().owed;
    owed.insert(text(event).into(), text(id).into());
    upgraded.app.start_again().await;
    upgraded
}

on_both_databases!(
    cursors_give_the_same_events_and_revocations_still_hide,
    the_index_is_filled_and_gives_the_same_events,
    an_id_is_a_duplicate_unless_it_was_trimmed,
    subscriptions_are_listed_as_they_were_and_refresh_to_the_same_ids,
    what_was_owed_arrives_once_under_the_same_id_and_nothing_else,
);

async fn cursors_give_the_same_events_and_revocations_still_hide(upgraded: Upgraded) {
    for poll in &upgraded.given.polls {
        let agent = upgraded.agent(poll.agent.as_deref()).by_the_book();
        let reply = agent.call("events/poll", poll.params.clone()).await;
        let (events, result, about) = (events_as_sent(&reply), reply.result(), &poll.about);
        assert_eq!(events, spelling(&poll.events), "{about}");
        assert_eq!(result["truncated"], poll.truncated, "{about}");
        assert_eq!(result["cursor"], poll.cursor, "{about}");
    }
}

async fn the_index_is_filled_and_gives_the_same_events(upgraded: Upgraded) {
    let Upgraded { app, given, .. } = &upgraded;
    // Enough to be worth a look-up, of a type that the recording does not poll.
    let added =
        "\n[[events]]\nname = 'filler'\naudience = 'public'\npayload_schema.type = 'object'\n";
    let file = std::fs::read_to_string(app.config_file()).unwrap();
    app.write_catalog(&(file + added));
    app.post("/v1/catalog/reload", "").await.expect(200);
    app.publish_all((0..300).map(|_| json!({ "name": "filler", "data": {} })))
        .await;
    app.indexed().await;
    for poll in &given.polls {
        let agent = upgraded.agent(poll.agent.as_deref()).by_the_book();
        let result = agent
            .call("events/poll", poll.params.clone())
            .await
            .result();
        let recorded = serde_json::to_value(&poll.events).unwrap();
        assert_eq!(result["events"], recorded, "{}", poll.about);
    }
}

async fn an_id_is_a_duplicate_unless_it_was_trimmed(upgraded: Upgraded) {
    let Upgraded { app, given, .. } = &upgraded;
    for event in &given.accepted {
        let answer = app.post("/v1/events", event).await.expect(202);
        assert_eq!(answer["duplicate"], true, "{event}");

        let mut changed: Value = serde_json::from_str(event.get()).unwrap();
        changed["data"]["ref"] = "another".into();
        app.post("/v1/events", changed).await.problem(409);
    }
    let answer = app.post("/v1/events", &given.trimmed).await.expect(202);
    assert_eq!(answer["duplicate"], false);
}

async fn subscriptions_are_listed_as_they_were_and_refresh_to_the_same_ids(upgraded: Upgraded) {
    let Upgraded { app, given, .. } = &upgraded;
    let list = async || {
        let mut page = app.get("/v1/subscriptions").await.expect(200);
        let listed: Vec<Value> = serde_json::from_value(page["subscriptions"].take()).unwrap();
        assert_eq!(listed.len(), given.listed.len());
        listed
    };
    // By field, since a later version may list more of them.
    let assert_listed = |listed: &[Value], was: &Value, field: &str| {
        let now = listed.iter().find(|now| now["id"] == was["id"]);
        assert_eq!(
            now.map(|now| &now[field]),
            Some(&was[field]),
            "{field} of {was}"
        );
    };

    let listed = list().await;
    for was in &given.listed {
        // An event is waiting for it, and it is held back in its direct lane.
        let moves = was["id"] == upgraded.subscribers["suspended-shared"].id;
        let fields = was.as_object().unwrap().keys();
        for field in fields.filter(|field| !moves || *field != "lane") {
            assert_listed(&listed, was, field);
        }
    }

    upgraded.reload_with_the_catalog_that_fits().await;
    for (label, subscriber) in &upgraded.subscribers {
        if upgraded.is_live(label) {
            assert_eq!(
                upgraded.refresh(label).await["id"],
                subscriber.id,
                "{label}"
            );
        }
    }
    let listed = list().await;
    assert!(listed.iter().all(|now| now["status"] == "active"));
    // A subscription that had begun anew would differ in these.
    for was in &given.listed {
        assert_listed(&listed, was, "created_at");
        assert_listed(&listed, was, "destination_id");
    }
}

async fn what_was_owed_arrives_once_under_the_same_id_and_nothing_else(mut upgraded: Upgraded) {
    let labels = Vec::from_iter(upgraded.receivers.keys().cloned());
    let is_held = |label: &str| SUSPENDED.contains(&label) || UNFIT.contains(&label);
    for label in labels.iter().filter(|label| !is_held(label)) {
        upgraded.until_it_has_what_was_owed(label).await;
    }
    upgraded.app.relayed().await;

    upgraded.assert_nothing_reached(SUSPENDED).await;
    for label in SUSPENDED {
        upgraded.refresh(label).await;
        upgraded.until_it_has_what_was_owed(label).await;
    }
    upgraded.assert_nothing_reached(UNFIT).await;
    upgraded.reload_with_the_catalog_that_fits().await;
    for label in UNFIT {
        upgraded.until_it_has_what_was_owed(label).await;
    }

    // A second start must not owe it all again. The new events give anything more the time to show.
    upgraded.app.restart().await;
    upgraded.app.publish_all(one_new_event_for_everyone()).await;
    for label in labels.iter().filter(|label| upgraded.is_live(label)) {
        upgraded.until_it_has(label, NEW).await;
    }
    upgraded.app.stop().await;
    upgraded.app.outpost.drained().await;

    for label in &labels {
        upgraded.assert_it_got_only_its_due(label);
    }
    let redacted = upgraded.receivers["transform"].deliveries();
    assert!(redacted.iter().all(|one| !one.text.contains("email")));
}

fn one_new_event_for_everyone() -> impl Iterator<Item = Value> {
    let event = |name, shop| {
        let data = json!({ "ref": NEW, "shop": shop, "total": 150, "accountId": "globex" });
        json!({ "name": name, "data": data })
    };
    let orders = ["a", "g", "q", "r", "s", "t", "u"].map(|shop| event("order.created", shop));
    let others = ["invoice.paid", "status.changed"].map(|name| event(name, ""));
    orders.into_iter().chain(others)
}

impl Upgraded {
    fn is_live(&self, label: &str) -> bool {
        let id = &self.subscribers[label].id;
        self.given.listed.iter().any(|listed| listed["id"] == *id)
    }

    async fn assert_nothing_reached(&self, labels: [&str; 2]) {
        self.app.outpost.drained().await;
        for label in labels {
            let arrived = self.arrived(label);
            assert!(arrived.is_empty(), "{label}: {arrived:?}");
        }
    }

    fn assert_it_got_only_its_due(&self, label: &str) {
        let (subscriber, mut arrived) = (&self.subscribers[label], self.arrived(label));
        // The last retry window is published again, with what was given up in it.
        let earlier = subscriber.delivered.as_array().unwrap();
        let is_repeat =
            |subject: &str| earlier.contains(&subject.into()) || subject.starts_with("lost-");
        arrived
            .retain(|one| subscriber.owed.contains_key(subject(one)) || !is_repeat(subject(one)));
        let mut subjects = Vec::from_iter(arrived.iter().map(subject));
        let mut due = Vec::from_iter(subscriber.owed.keys().map(String::as_str));
        due.extend(self.is_live(label).then_some(NEW));
        subjects.sort_unstable();
        due.sort_unstable();
        assert_eq!(subjects, due, "{label}");

        for delivery in &arrived {
            let subject = subject(delivery);
            assert!(delivery.verified, "{subject} at {label}");
            assert_eq!(delivery.header("x-mcp-subscription-id"), subscriber.id);
            // A second gap does no harm, so its id is free to change.
            if ![NEW, "gap"].contains(&subject) {
                assert_eq!(
                    delivery.header("webhook-id"),
                    subscriber.owed[subject],
                    "{subject} at {label}"
                );
            }
        }
    }
}

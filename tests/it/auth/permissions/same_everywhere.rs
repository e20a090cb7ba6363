//! Random rules, claims and events, against a plain reading of the rule.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;

const VALUES: [&str; 3] = ["x", "y", "z"];
const FIELDS: [&str; 3] = ["org", "project", "watchers"];
const CLAIMS: [&str; 3] = ["teams", "o.id", "https://example.com/roles"];
const RULES_PER_SERVER: usize = 5;
const CALLERS: usize = 3;
const EVENTS: usize = 12;

enum Audience {
    Shares(&'static str, &'static str),
    Has(&'static str, &'static str),
    All(Vec<Audience>),
    Any(Vec<Audience>),
}

/// What a caller or an event has under each name.
type Holdings = std::collections::HashMap<&'static str, Vec<&'static str>>;

impl Audience {
    fn random(random: &mut StdRng, depth: u32) -> Self {
        let mut pick = |from: &[&'static str]| *from.choose(random).unwrap();
        let (field, claim, value) = (pick(&FIELDS), pick(&CLAIMS), pick(&VALUES));
        let kind = match depth {
            0 => random.random_range(2..4),
            1 => random.random_range(1..4),
            _ => random.random_range(0..2),
        };
        let mut parts = || {
            let count = random.random_range(1..4);
            Vec::from_iter((0..count).map(|_| Self::random(random, depth + 1)))
        };
        match kind {
            2 => Self::All(parts()),
            3 => Self::Any(parts()),
            _ if random.random_bool(0.25) => Self::Has(claim, value),
            _ => Self::Shares(field, claim),
        }
    }

    fn toml(&self) -> String {
        let each = |parts: &[Self]| Vec::from_iter(parts.iter().map(Self::toml)).join(", ");
        match self {
            Self::Shares(field, claim) => format!("{{ field = '{field}', claim = '{claim}' }}"),
            Self::Has(claim, value) => format!("{{ claim = '{claim}', has = '{value}' }}"),
            Self::All(parts) => format!("{{ all = [{}] }}", each(parts)),
            Self::Any(parts) => format!("{{ any = [{}] }}", each(parts)),
        }
    }

    fn admits(&self, claims: &Holdings, event: &Holdings) -> bool {
        match self {
            Self::Shares(field, claim) => {
                event[field].iter().any(|one| claims[claim].contains(one))
            }
            Self::Has(claim, value) => claims[claim].contains(value),
            Self::All(parts) => parts.iter().all(|part| part.admits(claims, event)),
            Self::Any(parts) => parts.iter().any(|part| part.admits(claims, event)),
        }
    }
}

fn some_values(random: &mut StdRng, most: usize) -> Vec<&'static str> {
    let count = random.random_range(1..=most) * usize::from(random.random_bool(0.85));
    VALUES.sample(random, count).copied().collect()
}

/// Each claim is written in one of the ways that providers have.
fn random_claims(random: &mut StdRng) -> (Holdings, Value) {
    let held = Holdings::from(CLAIMS.map(|name| (name, some_values(random, 2))));
    let mut written = |name| match (&held[name][..], random.random_range(0..3)) {
        ([], 0) => Value::Null,
        ([one], 0) => json!(one),
        (all, 1) => all.iter().map(|one| (*one, json!({}))).collect(),
        (all, _) => json!(all),
    };
    let [teams, org, roles] = CLAIMS.map(&mut written);
    let token = json!({ "teams": teams, "o": { "id": org }, CLAIMS[2]: roles });
    (held, token)
}

fn random_event(random: &mut StdRng) -> (Holdings, Value) {
    let most = |field| if field == "watchers" { 2 } else { 1 };
    let held = Holdings::from(FIELDS.map(|field| (field, some_values(random, most(field)))));
    let mut data = json!({ "watchers": held["watchers"] });
    for field in ["org", "project"] {
        if let [one] = held[field][..] {
            data[field] = one.into();
        }
    }
    (held, data)
}

async fn assert_refused_everywhere(agent: &Agent, name: &str) {
    let (params, receiver) = (json!({ "name": name }), Receiver::start().await);
    for reply in [
        agent.try_subscribe(name, json!({}), &receiver).await,
        agent.poll(params.clone()).await,
        agent.call("events/stream", params.clone()).await,
    ] {
        assert_eq!(reply.json["error"]["message"], "Forbidden");
    }
    assert_eq!(agent.try_get_events(params).await["isError"], true);
}

/// The subscriptions that `explain` says the event was for.
async fn explained_for(app: &TestApp, name: &str, id: &str) -> Vec<Value> {
    let report = app
        .get(&format!("/v1/explanation?name={name}&id={id}"))
        .await;
    let mut found = report.expect(200)["subscriptions"].take();
    let found = found.as_array_mut().unwrap();
    found.retain(|one| match one["outcome"].as_str().unwrap() {
        "delivered" | "handed_over" => true,
        "not_in_audience" => false,
        other => panic!("{other}: {one}"),
    });
    found.iter().map(|one| one["id"].clone()).collect()
}

/// Gives how many times an event was admitted, and how many times it was not.
async fn check_one_server(seed: u64) -> (usize, usize) {
    let random = &mut StdRng::seed_from_u64(seed);
    let rules = (0..RULES_PER_SERVER).map(|n| (format!("rule.{n}"), Audience::random(random, 0)));
    let rules = Vec::from_iter(rules);
    let callers = Vec::from_iter((0..CALLERS).map(|_| random_claims(random)));
    let events = Vec::from_iter((0..EVENTS).map(|n| (format!("{n:02}"), random_event(random))));
    let declared = rules
        .iter()
        .map(|(name, rule)| tasks_for(&rule.toml()).replace(TASK, name));
    let issuer = Issuer::start().await;
    let app = TestApp::builder().catalog(String::from_iter(declared));
    let app = app.trusting(&issuer).start().await;
    let everything = Holdings::from(FIELDS.map(|field| (field, VALUES.into())));

    let mut followers = Vec::new();
    for (name, rule) in &rules {
        for (number, (claims, token)) in callers.iter().enumerate() {
            println!("seed {seed}: {name} is {} for {token}", rule.toml());
            let draft = issuer.agent(&app, &format!("user{number}"), token.clone());
            let is_open = rule.admits(claims, &everything);
            assert_eq!(is_listed(&draft, name).await, is_open);
            if !is_open {
                assert_refused_everywhere(&draft, name).await;
                continue;
            }
            let by_draft = Receiver::start().await;
            let id = draft.subscribe(name, json!({}), &by_draft).await["id"].take();
            let live = Everywhere::follow(draft, name, json!({})).await;
            let admitted = events
                .iter()
                .filter(|(_, (event, _))| rule.admits(claims, event));
            let expected = Vec::from_iter(admitted.map(|(id, _)| id.as_str()));
            followers.push((name, id, by_draft, live, expected));
        }
    }

    for (name, _) in &rules {
        let events = events.iter();
        app.publish_all(events.map(|(id, (_, data))| named(name, id, data.clone())))
            .await;
    }
    app.settle().await;
    for (name, _) in &rules {
        for (event, _) in &events {
            let explained = explained_for(&app, name, event).await;
            for (_, id, _, _, expected) in followers.iter().filter(|one| one.0 == name) {
                let is_expected = expected.contains(&event.as_str());
                assert_eq!(explained.contains(id), is_expected, "{name} {event}");
            }
        }
    }
    app.indexed().await;
    let admitted = followers.iter().map(|one| one.4.len()).sum();
    let checks = followers
        .iter_mut()
        .map(async |(name, _, by_draft, live, expected)| {
            assert_eq!(delivered(by_draft), *expected, "{name}");
            live.assert_got(&app, expected).await;
            let mut replayed = Everywhere::resume(live.agent.clone(), live.params.clone()).await;
            replayed.assert_got(&app, expected).await;
        });
    futures_util::future::join_all(checks).await;
    (admitted, followers.len() * EVENTS - admitted)
}

#[tokio::test]
async fn the_list_every_mode_replay_and_explain_follow_the_same_rule() {
    let (mut admitted, mut withheld) = (0, 0);
    for seed in 0..4 {
        let counts = check_one_server(seed).await;
        (admitted, withheld) = (admitted + counts.0, withheld + counts.1);
    }
    assert!(admitted > 100 && withheld > 100, "{admitted} {withheld}");
}

/// A tenant's subscriptions share one publish, which Outpost's filters alone divide among them.
#[tokio::test]
async fn outposts_filter_follows_the_rule_too() {
    let random = &mut StdRng::seed_from_u64(3415);
    let rules = Vec::from_iter((0..12).map(|n| (format!("rule.{n}"), Audience::random(random, 0))));
    let declared = rules
        .iter()
        .map(|(name, rule)| tasks_for(&rule.toml()).replace(TASK, name));
    let issuer = Issuer::start().await;
    let app = TestApp::builder().catalog(String::from_iter(declared));
    let app = app.trusting(&issuer).start().await;
    let events = Vec::from_iter((0..EVENTS).map(|n| (format!("{n:02}"), random_event(random))));
    let everything = Holdings::from(CLAIMS.map(|claim| (claim, VALUES.into())));
    let all_claims = json!({ "teams": VALUES, "o": { "id": VALUES }, CLAIMS[2]: VALUES });

    let mut followers = Vec::new();
    for (number, (name, rule)) in rules.iter().enumerate() {
        for (claims, token) in [
            (everything.clone(), all_claims.clone()),
            random_claims(random),
        ] {
            let agent = issuer.agent(&app, &format!("user{number}"), token);
            let receiver = Receiver::start().await;
            agent.try_subscribe(name, json!({}), &receiver).await;
            let admitted = events
                .iter()
                .filter(|(_, (event, _))| rule.admits(&claims, event));
            let expected = Vec::from_iter(admitted.map(|(id, _)| id.as_str()));
            followers.push((rule.toml(), receiver, expected));
        }
        let events = events.iter();
        app.publish_all(events.map(|(id, (_, data))| named(name, id, data.clone())))
            .await;
    }
    app.settle().await;
    for (rule, receiver, expected) in &followers {
        assert_eq!(delivered(receiver), *expected, "{rule}");
    }
    let mut pairs = followers.chunks(2);
    assert!(pairs.any(|pair| (1..pair[0].2.len()).contains(&pair[1].2.len())));
}

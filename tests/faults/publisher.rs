//! The application. It sends an event again, under the same id, until it has its 202.

use std::sync::Arc;

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};

use crate::model::Event;
use crate::run::{World, pause};

/// With their organisations. Two share one, so that an event can be for several tenants.
pub const PRINCIPALS: [(&str, &str); 4] = [
    ("alice", "acme"),
    ("bob", "acme"),
    ("carol", "globex"),
    ("dave", "initech"),
];
const ORGS: [&str; 3] = ["acme", "globex", "initech"];
const LARGEST_BATCH: usize = 16;

pub async fn publish(world: Arc<World>, mut rng: StdRng) {
    while let Ok(first) = world.events_allowed.acquire().await {
        first.forget();
        let more = rng.random_range(0..LARGEST_BATCH);
        let count = 1 + world.events_allowed.forget_permits(more);
        publish_batch(&world, (0..count).map(|_| invent(&mut rng)).collect()).await;
        pause(&mut rng, 0..20).await;
    }
}

/// Gives the events' numbers.
pub async fn publish_batch(world: &World, events: Vec<Event>) -> Vec<usize> {
    let (numbers, bodies): (Vec<usize>, Vec<Value>) =
        events.into_iter().map(|event| note(world, event)).unzip();
    let (path, body) = match &bodies[..] {
        [one] => ("/v1/events", one.clone()),
        _ => ("/v1/events/batch", bodies.into()),
    };
    world.insist("a 202", || send(world, path, &body)).await;
    let accepted = world.now();
    for &number in &numbers {
        world.history.lock().events[number].accepted = Some(accepted);
    }
    numbers
}

/// One that most of an organisation's subscriptions select.
pub fn wanted_by(org: &'static str) -> Event {
    Event {
        org,
        total: 99,
        shop: 0,
        ..Event::default()
    }
}

pub fn invent(rng: &mut StdRng) -> Event {
    Event {
        org: ORGS.choose(rng).unwrap(),
        total: rng.random_range(0..100),
        shop: rng.random_range(0..8),
        only_for: rng.random_bool(0.1).then_some(PRINCIPALS[0].0),
        ..Event::default()
    }
}

pub fn note(world: &World, event: Event) -> (usize, Value) {
    let mut history = world.history.lock();
    let number = history.events.len();
    let body = json!({
        "name": "order.created",
        "id": number.to_string(),
        "principals": event.only_for.map(|principal| [principal]),
        "data": { "number": number, "org": event.org, "total": event.total, "shop": event.shop, "email": "a@example.com" },
    });
    history.events.push(Event {
        sent: world.now(),
        ..event
    });
    (number, body)
}

async fn send(world: &World, path: &str, body: &Value) -> Option<()> {
    let url = world.cluster.pick().await.internal_url + path;
    let response = world.http.post(url).json(body).send().await.ok()?;
    let status = response.status().as_u16();
    assert!(matches!(status, 202 | 503), "{:?}", response.text().await);
    (status == 202).then_some(())
}

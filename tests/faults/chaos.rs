//! Rounds of trouble. In each, Outpost misbehaves in one way, and the leader is killed in the thick of it.
//! In every other round Postgres is killed too, where there is one.

use std::time::Duration;

use mock_outpost::{Fault, Faults, Rule};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use crate::cluster::Replica;
use crate::run::{Plan, World, pause};

/// In an outage the relay may be held up at a delete, and never come to a publish.
const FOR_A_FAULT_TO_BE_MET: Duration = Duration::from_secs(5);

fn troubles() -> [Rule; 7] {
    let throttled = Fault::RateLimited {
        retry_after_secs: 1,
    };
    [
        Rule::new(Fault::Outage),
        Rule::new(throttled).one_in(5),
        Rule::new(Fault::Status(409)).one_in(2),
        Rule::new(Fault::Status(500)),
        Rule::new(Fault::LostReply).one_in(2),
        Rule::new(Fault::NoMatch).one_in(2),
        Rule::new(Fault::Slow { millis: 20 }).on("POST", "/publish"),
    ]
}

pub async fn run(world: &World, plan: &Plan, mut rng: StdRng) {
    let mut deck = Vec::new();
    let third = plan.events.div_ceil(3 * plan.kills);
    for round in 0..plan.kills {
        if deck.is_empty() {
            deck.extend(troubles());
            deck.shuffle(&mut rng);
        }
        world.events_allowed.add_permits(third);
        pause(&mut rng, 100..400).await;

        let trouble = deck.pop().unwrap();
        let period = u64::from(trouble.one_in.unwrap_or(1));
        world.outpost.set_faults(trouble.into()).await;
        let before = world.outpost.state().await.publish_count;
        world.events_allowed.add_permits(third);
        if let Some(postgres) = plan.postgres.as_ref().filter(|_| round % 2 == 0) {
            let mut postgres = postgres.lock().await;
            pause(&mut rng, 0..200).await;
            postgres.kill();
            *world.history.lock().kills_of_postgres.get_or_insert(0) += 1;
            pause(&mut rng, 0..500).await;
            postgres.start_again().await;
        }
        let is_met = || async { world.outpost.state().await.publish_count >= before + period };
        let met = tokio::time::timeout(FOR_A_FAULT_TO_BE_MET, world.wait_for(is_met)).await;
        world.history.lock().faults_met += usize::from(met.is_ok());
        pause(&mut rng, 100..600).await;

        let victim = world.insist("a leader", || leader(world)).await;
        world.events_allowed.add_permits(third);
        pause(&mut rng, 0..50).await;
        world.cluster.kill(victim).await;
        world.history.lock().kills += 1;
        pause(&mut rng, 0..200).await;
        world.cluster.start_replica(victim).await;
        pause(&mut rng, 0..300).await;

        world.outpost.set_faults(Faults::default()).await;
        // A backlog may reach into the next round, but must not grow from round to round.
        let keeps_up = || async {
            world.events_allowed.available_permits() == 0
                && relay_lag(world).await.is_some_and(|lag| lag <= third)
        };
        assert!(world.wait_for(keeps_up).await, "the relay is stuck");
    }
}

async fn relay_lag(world: &World) -> Option<usize> {
    gauge(world, &world.cluster.pick().await, "relay_lag_events").await
}

async fn leader(world: &World) -> Option<usize> {
    for (index, replica) in world.cluster.all() {
        if gauge(world, &replica, "leader").await == Some(1) {
            return Some(index);
        }
    }
    None
}

async fn gauge(world: &World, replica: &Replica, name: &str) -> Option<usize> {
    let url = format!("{}/metrics", replica.internal_url);
    let metrics = world.http.get(url).send().await.ok()?.text().await.ok()?;
    let prefix = format!("mcp_outpost_{name} ");
    let mut lines = metrics.lines();
    lines.find_map(|line| line.strip_prefix(&prefix)?.parse().ok())
}

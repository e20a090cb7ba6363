//! Rounds of trouble. In each, Outpost misbehaves in one way, and the leader is killed in the thick of it.
//! In every other round Postgres is killed too, where there is one.

use mock_outpost::{Fault, Rule};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;

use crate::audience::{self, Audience};
use crate::model::Event;
use crate::publisher::{PRINCIPALS, publish_batch, wanted_by};
use crate::run::{Plan, World, pause};

fn troubles() -> [Rule; 8] {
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
        Rule::new(Fault::Status(403))
            .on("POST", "/publish")
            .containing(r#""shop":1"#),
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
        let trouble = deck.pop().filter(|_| !world.outpost.is_real());
        let is = |test: fn(&Rule) -> bool| trouble.as_ref().is_some_and(test);
        let stops_everything = is(|one| matches!(one.fault, Fault::Outage | Fault::Status(500)));
        let refuses_payloads = is(|one| one.body_contains.is_some());
        let is_loosened = stops_everything || round % 3 == 0;
        let loosened = world.now();
        if is_loosened {
            audience::loosen(world).await;
        }
        world.events_allowed.add_permits(third);
        pause(&mut rng, 100..400).await;

        world.outpost.set_fault(trouble.clone()).await;
        let troubled = world.now();
        world.events_allowed.add_permits(third);
        if let Some(postgres) = plan.postgres.as_ref().filter(|_| round % 2 == 0) {
            let mut postgres = postgres.lock().await;
            pause(&mut rng, 0..200).await;
            postgres.kill();
            *world.history.lock().kills_of_postgres.get_or_insert(0) += 1;
            pause(&mut rng, 0..500).await;
            postgres.start_again().await;
        }
        if let Some(trouble) = &trouble {
            meet(world, trouble, stops_everything).await;
        }
        pause(&mut rng, 100..600).await;

        if is_loosened {
            audience::reload(world, Audience::Tight).await;
            // What was sent after Outpost stopped taking anything cannot have left under the loose audience.
            let until = if stops_everything {
                troubled
            } else {
                world.now()
            };
            world.history.lock().loosened.push(loosened..until);
        }

        let victim = world.insist("a leader", || leader(world)).await;
        world.events_allowed.add_permits(third);
        pause(&mut rng, 0..50).await;
        world.cluster.kill(victim).await;
        world.history.lock().kills += 1;
        pause(&mut rng, 0..200).await;
        audience::start_with_old_file(world, victim).await;
        pause(&mut rng, 0..300).await;

        if refuses_payloads {
            let parked = world
                .insist("the relay to pass a refused payload", || {
                    parked_and_passed(world)
                })
                .await;
            world.history.lock().refused += parked;
        }
        world.outpost.set_fault(None).await;
        // A backlog may reach into the next round, but must not grow from round to round.
        let keeps_up = || async {
            world.events_allowed.available_permits() == 0
                && world
                    .gauge("relay_lag_events")
                    .await
                    .is_some_and(|lag| lag <= third)
        };
        assert!(
            world.wait_for("the relay", keeps_up).await,
            "the relay is stuck"
        );
    }
}

/// Returns once the relay has run into the trouble.
async fn meet(world: &World, trouble: &Rule, stops_everything: bool) {
    let enough = world.outpost.publish_count().await + u64::from(trouble.one_in.unwrap_or(1));
    let is_met = || async {
        publish_batch(world, vec![wanted_by(PRINCIPALS[0].1)]).await;
        // In an outage the relay may be held up at another request, and never come to a publish.
        world.outpost.publish_count().await >= enough
            || (stops_everything && world.gauge("relay_lag_seconds").await > Some(0))
    };
    let was_met = world.wait_for("a fault to be met", is_met).await;
    world.history.lock().faults_met += usize::from(was_met);
}

/// How many publishes are parked, once some are and the relay has gone past them.
async fn parked_and_passed(world: &World) -> Option<usize> {
    world
        .gauge("relay_lag_events")
        .await
        .filter(|&lag| lag == 0)?;
    let parked = world.gauge("publishes_parked").await?;
    if parked == 0 {
        // On a starved machine the publishers may not have come to one yet.
        let refused = Event {
            shop: 1,
            ..wanted_by(PRINCIPALS[0].1)
        };
        publish_batch(world, vec![refused]).await;
    }
    (parked > 0).then_some(parked)
}

async fn leader(world: &World) -> Option<usize> {
    for (index, replica) in world.cluster.all() {
        if world.gauge_of(&replica, "leader").await == Some(1) {
            return Some(index);
        }
    }
    None
}

//! Under a request limit, one tenant has far more events than Outpost takes.

use crate::publisher::{PRINCIPALS, publish_batch, wanted_by};
use crate::run::World;

const REQUESTS_PER_MINUTE: u32 = 1200;
/// At that limit they take a minute or more.
const BACKLOG: usize = 1000;

/// The limit is lifted by kills, while the greedy tenant's lanes are behind.
pub async fn run(world: &World) {
    let [(_, modest), .., (greedy, greedy_org)] = PRINCIPALS;
    world.cluster.restart_all(Some(REQUESTS_PER_MINUTE)).await;
    let backlog = publish_batch(world, vec![wanted_by(greedy_org); BACKLOG]).await;
    let later = publish_batch(world, vec![wanted_by(modest)]).await[0];

    let has_come = |number, is_greedy: bool| {
        let history = world.history.lock();
        let mut theirs = history
            .subscriptions
            .iter()
            .filter(|one| (one.principal == greedy) == is_greedy);
        theirs.any(|one| history.has_come(&one.id, number))
    };
    let is_behind =
        || async { world.gauge(r#"lanes_behind{reason="over_share"}"#).await > Some(0) };
    let has_overtaken = world
        .wait_for("the modest tenant's event", || async {
            has_come(later, false)
        })
        .await
        && !has_come(backlog[BACKLOG / 2], true)
        && world
            .wait_for("the greedy lane to fall behind", is_behind)
            .await;
    world.history.lock().overtakings += usize::from(has_overtaken);
    world.cluster.restart_all(None).await;
}

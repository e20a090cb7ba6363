//! One principal's callbacks go down until Outpost's retries have run out, and come back.

use std::sync::atomic::Ordering;
use std::time::Duration;

use crate::publisher::{PRINCIPALS, publish_batch, wanted_by};
use crate::run::{Plan, World};

/// With its organisation.
pub const PRINCIPAL: (&str, &str) = PRINCIPALS[2];
/// Enough to put a lane behind.
const MISSES: usize = 25;
const KILLS_PER_DOWNTIME: usize = 8;

pub fn is_down(world: &World, path: &str) -> bool {
    world.is_down.load(Ordering::Relaxed) && path.split('/').nth(1) == Some(PRINCIPAL.0)
}

/// Beside the rounds, so that kills and Outpost's faults fall into it.
pub async fn run(world: &World, plan: &Plan) {
    for after_kills in (1..plan.kills).step_by(KILLS_PER_DOWNTIME) {
        while world.history.lock().kills < after_kills {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        world.is_down.store(true, Ordering::Relaxed);
        publish_batch(world, vec![wanted_by(PRINCIPAL.1); MISSES]).await;
        // Not until a lane is behind, since each refresh resumes it and no look might catch it.
        world
            .wait_for("deliveries to be missed", || async {
                world.gauge("deliveries_missed").await >= Some(MISSES)
            })
            .await;
        world.is_down.store(false, Ordering::Relaxed);
    }
}

//! Reloads that open the event type to every organisation, and close it again.

use crate::publisher::{PRINCIPALS, publish_batch, wanted_by};
use crate::run::World;

#[derive(Clone, Copy)]
pub enum Audience {
    Tight,
    Loose,
}

/// On any replica. Returns after a 200.
pub async fn reload(world: &World, audience: Audience) {
    world.cluster.write_file(audience);
    let reload = || async {
        let url = world.cluster.pick().await.internal_url + "/v1/catalog/reload";
        let status = world.http.post(url).send().await.ok()?.status().as_u16();
        assert!(matches!(status, 200 | 503), "{status}");
        (status == 200).then_some(())
    };
    world.insist("a reload", reload).await;
}

/// Returns once an event has reached another organisation, so that the next reload has something to stop.
pub async fn loosen(world: &World) {
    reload(world, Audience::Loose).await;
    let (org, first) = (PRINCIPALS[3].1, world.history.lock().events.len());
    let has_crossed = || {
        let history = world.history.lock();
        let mut own =
            (first..history.events.len()).filter(|&number| history.events[number].org == org);
        let others = || history.subscriptions.iter().filter(|one| one.org != org);
        own.any(|number| others().any(|one| history.has_come(&one.id, number)))
    };
    // Again and again, since at first nobody may have subscribed yet.
    let cross = || async {
        publish_batch(world, vec![wanted_by(org)]).await;
        has_crossed().then_some(())
    };
    world
        .insist("the loose audience to take effect", cross)
        .await;
}

/// Beside other replicas, which must keep the tight audience in force. Alone, it starts with the current file.
pub async fn start_with_old_file(world: &World, replica: usize) {
    if let Some(restarts) = &mut world.history.lock().restarts_with_old_file {
        *restarts += 1;
        world.cluster.write_file(Audience::Loose);
    }
    world.cluster.start_replica(replica).await;
    world.cluster.write_file(Audience::Tight);
}

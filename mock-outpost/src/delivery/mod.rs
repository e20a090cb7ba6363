//! From the queue to the receiver and the attempt log.

mod courier;
mod failure;
mod queue;
mod signer;

use std::{sync::Arc, time::Duration};

use tokio::sync::{Semaphore, mpsc::UnboundedReceiver};

pub use courier::Courier;
pub use queue::{Delivery, Queue, Queued};

use crate::{attempts::Attempt, project::Project};

const WAIT_FOR_SAME_ATTEMPT: Duration = Duration::from_millis(20);

pub async fn dispatch(
    project: Arc<Project>,
    mut deliveries: UnboundedReceiver<Queued>,
    concurrency: usize,
) {
    let slots = Arc::new(Semaphore::new(concurrency.clamp(1, Semaphore::MAX_PERMITS)));
    while let Some(queued) = deliveries.recv().await
        && let Ok(slot) = slots.clone().acquire_owned().await
    {
        project.queue.released().await;
        let shared = project.clone();
        project.tasks.spawn(async move {
            attempt(&shared, &queued.delivery).await;
            drop((queued, slot));
        });
    }
}

async fn attempt(project: &Project, delivery: &Delivery) {
    let event = &delivery.event;
    // Looked up only now, by id and without its filter: a delete drops the delivery, and a new destination under
    // the same id inherits it.
    let destination = project
        .tenants
        .read()
        .destination(&event.tenant_id, &delivery.destination_id);
    let Some(destination) = destination.filter(|found| found.disabled_at.is_none()) else {
        return;
    };
    // Of several requests for one numbered attempt, each is made in turn until one succeeds.
    let key = format!("{}:{}", delivery.key(), delivery.number);
    let _claim = loop {
        match project.attempt_keys.claim(&key) {
            Some(claim) => break claim,
            None => tokio::time::sleep(WAIT_FOR_SAME_ATTEMPT).await,
        }
    };
    if project.attempt_keys.done.lock().contains(&key) {
        return;
    }

    let standard_mode = project.settings.read().standard_mode;
    let outcome = project
        .courier
        .send(&destination, event, standard_mode)
        .await;
    tracing::debug!(
        event = event.id,
        destination = destination.id,
        code = outcome.code,
        "attempted a delivery"
    );

    // Nothing can ask for a first attempt again.
    if outcome.success && delivery.number > 1 {
        project.attempt_keys.done.lock().insert(&key);
    }
    let delay = project
        .settings
        .read()
        .retry_schedule
        .get(delivery.number - 1)
        .copied();
    match delay {
        Some(delay) if !outcome.success && event.eligible_for_retry => {
            project
                .queue
                .schedule_retry(&project.tasks, delivery, delay);
        }
        _ if delivery.manual => project.queue.cancel_retry(delivery),
        _ => {}
    }
    project
        .attempts
        .lock()
        .record(Attempt::new(delivery.clone(), outcome));
}

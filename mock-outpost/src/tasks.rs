use tokio::task::JoinHandle;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// Every task of one stand-in, so that none outlives it.
#[derive(Default)]
pub struct Tasks {
    tracker: TaskTracker,
    stop: CancellationToken,
}

impl Tasks {
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<Option<T>> {
        self.tracker
            .spawn(self.stop.clone().run_until_cancelled_owned(work))
    }

    pub fn stop(&self) {
        self.stop.cancel();
        self.tracker.close();
    }

    pub async fn stopped(&self) {
        self.tracker.wait().await;
    }
}

//! The tasks that must run for as long as the server does.

use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

#[derive(Clone, Default)]
pub struct Background {
    first_ended: watch::Sender<Option<&'static str>>,
}

/// Reports its task when that returns, panics or is dropped.
struct Sentinel(Background, &'static str);

impl Background {
    pub fn spawn<T: Send + 'static>(
        &self,
        name: &'static str,
        task: impl Future<Output = T> + Send + 'static,
    ) -> AbortOnDropHandle<T> {
        let sentinel = Sentinel(self.clone(), name);
        AbortOnDropHandle::new(tokio::spawn(async move {
            let _sentinel = sentinel;
            task.await
        }))
    }

    /// The name of the first task to end.
    pub async fn first_ended(&self) -> &'static str {
        let mut ended = self.first_ended.subscribe();
        let name = ended.wait_for(Option::is_some).await;
        name.ok().and_then(|name| *name).unwrap_or_default()
    }
}

impl Drop for Sentinel {
    fn drop(&mut self) {
        let Self(background, name) = self;
        (background.first_ended).send_modify(|first| *first = first.or(Some(name)));
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_task_that_panics_is_named_and_one_that_runs_is_not() {
        let background = Background::default();
        let _running = background.spawn("running", std::future::pending::<()>());
        tokio::task::yield_now().await;
        assert_eq!(background.first_ended().now_or_never(), None);
        let _broken = background.spawn("broken", async { "x".parse::<u8>().unwrap() });
        assert_eq!(background.first_ended().await, "broken");
    }
}

//! Calls that arrive while earlier ones are being served are served together.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};

use crate::host::Interrupted;

pub struct Batcher<Input, Output>(Arc<Queue<Input, Output>>);

struct Queue<Input, Output> {
    /// One task is on its way for each `batch_size` of these, or part of it.
    waiting: Mutex<VecDeque<(Input, oneshot::Sender<Output>)>>,
    batch_size: usize,
    turns: Semaphore,
}

impl<Input: Send + 'static, Output: Clone + Send + 'static> Batcher<Input, Output> {
    pub fn new(batch_size: usize, batches_at_once: usize) -> Self {
        Self(Arc::new(Queue {
            waiting: Mutex::default(),
            batch_size,
            turns: Semaphore::new(batches_at_once),
        }))
    }

    /// Gives the output of a batch that has `input`, and so began after this call. Any caller's `serve` may be the one that runs.
    pub async fn call<Serving: Future<Output = Output> + Send + 'static>(
        &self,
        input: Input,
        serve: impl FnOnce(Vec<Input>) -> Serving + Send + 'static,
    ) -> Result<Output, Interrupted> {
        let (reply, output) = oneshot::channel();
        let begins_a_batch = {
            let mut waiting = self.0.waiting.lock();
            waiting.push_back((input, reply));
            (waiting.len() - 1).is_multiple_of(self.0.batch_size)
        };
        if begins_a_batch {
            // A task of its own, so that a caller who gives up fails nobody else.
            tokio::spawn(self.0.clone().serve_next(serve));
        }
        output.await.map_err(|_| Interrupted)
    }
}

impl<Input, Output: Clone> Queue<Input, Output> {
    async fn serve_next<Serving: Future<Output = Output>>(
        self: Arc<Self>,
        serve: impl FnOnce(Vec<Input>) -> Serving,
    ) {
        let _turn = self.turns.acquire().await;
        let (inputs, replies): (Vec<_>, Vec<_>) = {
            let mut waiting = self.waiting.lock();
            let count = waiting.len().min(self.batch_size);
            waiting.drain(..count).unzip()
        };
        let output = serve(inputs).await;
        for reply in replies {
            reply.send(output.clone()).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use futures_util::{FutureExt, poll};

    use super::*;

    #[tokio::test]
    async fn calls_at_once_share_batches_of_the_size_and_outlast_one_that_gives_up() {
        let batcher = Batcher::new(3, 1);
        let call = |number: u8| batcher.call(number, async |batch| batch);
        assert!(call(0).now_or_never().is_none());
        let batches = join_all((1..7).map(call)).await;
        let batches = Vec::from_iter(batches.into_iter().flatten());
        let (first, second) = (&[0, 1, 2][..], &[3, 4, 5][..]);
        assert_eq!(batches, [first, first, second, second, second, &[6]]);
    }

    #[tokio::test]
    async fn a_call_never_joins_a_batch_that_has_begun() {
        let (batcher, (finish, finished)) = (Batcher::new(10, 1), oneshot::channel::<()>());
        let (begin, begun) = oneshot::channel();
        let mut early = Box::pin(batcher.call(1, async |batch| {
            begin.send(()).unwrap();
            finished.await.ok();
            batch
        }));
        assert!(poll!(&mut early).is_pending());
        begun.await.unwrap();
        let mut late = Box::pin(batcher.call(2, async |batch| batch));
        assert!(poll!(&mut late).is_pending());
        drop(finish);
        assert_eq!([early.await.unwrap(), late.await.unwrap()], [[1], [2]]);
    }
}

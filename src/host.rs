//! What the server takes from its machine: the time, randomness, threads and the network.
//!
//! A simulation puts its own on its thread, and runs the whole server there. For one seed to give one run, code
//! above this uses `tokio`'s `Instant`, marks each `select!` as `biased`, and never acts in the order of a `HashMap`.

use std::cell::RefCell;
use std::sync::Arc;

use async_trait::async_trait;
use chrono::Utc;
use rand::distr::uniform::{SampleRange, SampleUniform};
use rand::distr::{Distribution, StandardUniform};
use rand::rngs::StdRng;
use rand::{Rng, RngCore, SeedableRng};

#[async_trait]
pub trait Simulation: Send + Sync {
    /// Milliseconds since the Unix epoch.
    fn now(&self) -> i64;

    async fn send(&self, request: reqwest::Request) -> reqwest::Response;

    /// Stands for the wait for another thread. False once the server has crashed, which ends all its work.
    async fn wait_for_thread(&self) -> bool;

    /// The store is about to commit, or just has. False crashes it there.
    fn survives_commit_boundary(&self) -> bool;
}

thread_local! {
    static SIMULATED: RefCell<Option<(Arc<dyn Simulation>, StdRng)>> = const { RefCell::new(None) };
}

tokio::task_local! {
    static MAY_BLOCK: ();
}

#[derive(Debug, thiserror::Error)]
#[error("work on another thread was interrupted")]
pub struct Interrupted;

/// From now on, on this thread.
pub fn simulate(simulation: Arc<dyn Simulation>, seed: u64) {
    SIMULATED.set(Some((simulation, StdRng::seed_from_u64(seed))));
}

fn simulation() -> Option<Arc<dyn Simulation>> {
    SIMULATED.with_borrow(|simulated| Some(simulated.as_ref()?.0.clone()))
}

pub fn is_simulated() -> bool {
    simulation().is_some()
}

/// Milliseconds since the Unix epoch. `Clock` is the way to read it.
pub fn now() -> i64 {
    simulation().map_or_else(|| Utc::now().timestamp_millis(), |one| one.now())
}

fn with_rng<T>(draw: impl FnOnce(&mut dyn RngCore) -> T) -> T {
    SIMULATED.with_borrow_mut(|simulated| match simulated {
        Some((_, rng)) => draw(rng),
        None => draw(&mut rand::rng()),
    })
}

/// Fit for secrets.
pub fn random<T>() -> T
where
    StandardUniform: Distribution<T>,
{
    with_rng(|rng| rng.random())
}

pub fn random_range<T: SampleUniform>(range: impl SampleRange<T>) -> T {
    with_rng(|rng| rng.random_range(range))
}

/// Runs work that would hold up other tasks.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Interrupted> {
    match simulation() {
        None if MAY_BLOCK.try_with(|()| ()).is_ok() => Ok(work()),
        None => tokio::task::spawn_blocking(work)
            .await
            .map_err(|_| Interrupted),
        Some(one) => one.wait_for_thread().await.then(work).ok_or(Interrupted),
    }
}

/// Runs `work` on a thread that may block, so that its calls of `blocking` need no other.
pub async fn on_one_thread<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> Result<T, Interrupted> {
    if is_simulated() {
        return Ok(work.await);
    }
    let runtime = tokio::runtime::Handle::current();
    blocking(move || runtime.block_on(MAY_BLOCK.scope((), work))).await
}

pub fn commit_boundary() -> Result<(), Interrupted> {
    let survives = simulation().is_none_or(|one| one.survives_commit_boundary());
    survives.then_some(()).ok_or(Interrupted)
}

pub async fn send(request: reqwest::RequestBuilder) -> reqwest::Result<reqwest::Response> {
    match simulation() {
        None => request.send().await,
        Some(one) => Ok(one.send(request.build()?).await),
    }
}

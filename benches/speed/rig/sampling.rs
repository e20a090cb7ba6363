//! How much work is measured, and how repeats become one figure.

use std::time::{Duration, Instant};

use anyhow::Context;

/// The two sides of a line take turns this often, and each side's median counts.
pub const ROUNDS: usize = 5;
const PATIENCE: Duration = Duration::from_mins(2);

#[derive(Clone, Copy)]
pub struct Scale {
    divisor: usize,
}

#[derive(Default)]
pub struct Samples(Vec<f64>);

impl Scale {
    pub fn new(is_quick: bool) -> Self {
        Self {
            divisor: if is_quick { 20 } else { 1 },
        }
    }

    pub fn of(self, full: usize) -> usize {
        full.div_ceil(self.divisor)
    }
}

impl Samples {
    pub fn push(&mut self, sample: f64) {
        self.0
            .insert(self.0.partition_point(|&x| x < sample), sample);
    }

    pub fn push_millis(&mut self, took: Duration) {
        self.push(took.as_secs_f64() * 1e3);
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }

    pub fn percentile(&self, rank: usize) -> f64 {
        let index = (self.0.len() * rank).div_ceil(100).saturating_sub(1);
        self.0.get(index).copied().unwrap_or(f64::NAN)
    }
}

/// Up to `most` rounds, of which none begins after `seconds`. So a slow build costs samples and not time.
pub fn rounds_within(most: usize, seconds: u64) -> impl Iterator<Item = usize> {
    let end = Instant::now() + Duration::from_secs(seconds);
    (0..most).take_while(move |_| Instant::now() < end)
}

pub async fn millis(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<f64> {
    let began = Instant::now();
    work.await?;
    Ok(began.elapsed().as_secs_f64() * 1e3)
}

pub async fn per_second(
    count: usize,
    work: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<f64> {
    let began = Instant::now();
    work.await?;
    Ok(count as f64 / began.elapsed().as_secs_f64())
}

pub async fn within_patience<T>(what: &str, wait: impl Future<Output = T>) -> anyhow::Result<T> {
    tokio::time::timeout(PATIENCE, wait)
        .await
        .with_context(|| format!("gave up waiting for {what}"))
}

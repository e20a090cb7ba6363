//! Shares Outpost's request limit: half is reserved for the relay, subscribes come next, the rest use what is left.

use std::num::NonZeroU32;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::OutpostError;

const MINUTE: Duration = Duration::from_mins(1);
/// A subscriber is waiting for an answer, and would rather hear "try again".
const SUBSCRIBE_PATIENCE: Duration = Duration::from_secs(5);
/// A 429 after fewer requests than this says nothing about a limit per minute.
const SMALLEST_CREDIBLE_LIMIT: u32 = 60;
const LEARNED_LIMIT_LASTS: Duration = Duration::from_mins(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// The lanes, which take turns among themselves. Waits as long as it takes.
    Relay,
    /// Jobs, repairs and sweeps. However many wait, together they take turns with the lanes.
    Background,
    /// Subscribes and unsubscribes. Goes ahead of the relay, up to half of the limit.
    Subscribe,
    /// Nice to have. Never waits, and goes only when there is plenty.
    Spare,
}

pub struct Budget {
    state: Mutex<State>,
    /// First come, first served.
    line: tokio::sync::Mutex<()>,
    /// Only the one at the front of this has a place in `line`.
    background_line: tokio::sync::Mutex<()>,
}

struct State {
    limit: Option<Limit>,
    /// When a limit that a 429 showed is forgotten. `None` for one that is configured.
    learned_until: Option<Instant>,
    paused_until: Instant,
    /// Requests in each of the last sixty seconds, by second since `began`.
    recent: [(u64, u32); 60],
    began: Instant,
}

struct Limit {
    all: Bucket,
    /// The half that everything but the relay shares.
    others: Bucket,
    probes: Bucket,
}

/// A token bucket whose burst and refill add up to its limit, so that no minute exceeds it.
struct Bucket {
    tokens: f64,
    burst: f64,
    per_second: f64,
    at: Instant,
}

enum Turn {
    /// The request is paid for, and may go after this long.
    After(Duration),
    AskAgainIn(Duration),
}

impl Budget {
    pub fn new(requests_per_minute: Option<NonZeroU32>) -> Self {
        let now = Instant::now();
        let state = Mutex::new(State {
            limit: requests_per_minute.map(|limit| Limit::new(limit.get(), now)),
            learned_until: None,
            paused_until: now,
            recent: [(0, 0); 60],
            began: now,
        });
        Self {
            state,
            line: tokio::sync::Mutex::default(),
            background_line: tokio::sync::Mutex::default(),
        }
    }

    pub async fn spend(&self, priority: Priority) -> Result<(), OutpostError> {
        let _front = match priority {
            Priority::Background => Some(self.background_line.lock().await),
            _ => None,
        };
        let _place = match priority {
            Priority::Relay | Priority::Background => Some(self.line.lock().await),
            Priority::Subscribe | Priority::Spare => None,
        };
        loop {
            let turn = self.state.lock().turn(priority, Instant::now())?;
            match turn {
                Turn::After(Duration::ZERO) => return Ok(()),
                Turn::After(wait) => {
                    tokio::time::sleep(wait).await;
                    return Ok(());
                }
                Turn::AskAgainIn(wait) => tokio::time::sleep(wait).await,
            }
        }
    }

    pub async fn spend_probe_share(&self) {
        let wait = {
            let (mut state, now) = (self.state.lock(), Instant::now());
            let Some(Limit { probes, .. }) = state.limit(now) else {
                return;
            };
            let wait = probes.wait_for(1.0, now);
            probes.tokens -= 1.0;
            wait
        };
        tokio::time::sleep(wait).await;
    }

    pub fn is_limited(&self) -> bool {
        self.state.lock().limit(Instant::now()).is_some()
    }

    /// Outpost answered 429.
    pub fn throttled(&self, retry_after: Duration) {
        let now = Instant::now();
        let mut state = self.state.lock();
        let in_same_pause = state.paused_until > now;
        state.paused_until = state.paused_until.max(now + retry_after);
        let second = (now - state.began).as_secs();
        let sent = state
            .recent
            .iter()
            .filter(|(at, _)| at + 60 > second)
            .map(|(_, count)| count)
            .sum();
        let configured = state.limit.is_some() && state.learned_until.is_none();
        if !configured && !in_same_pause && sent >= SMALLEST_CREDIBLE_LIMIT {
            state.limit = Some(Limit::new(sent, now));
            state.learned_until = Some(state.paused_until + LEARNED_LIMIT_LASTS);
        }
    }
}

impl State {
    fn limit(&mut self, now: Instant) -> Option<&mut Limit> {
        if self.learned_until.take_if(|until| *until <= now).is_some() {
            self.limit = None;
        }
        self.limit.as_mut()
    }

    fn turn(&mut self, priority: Priority, now: Instant) -> Result<Turn, OutpostError> {
        let paused = self.paused_until - now;
        let wait = paused.max(
            self.limit(now)
                .map_or(Duration::ZERO, |limit| limit.wait(priority, now)),
        );
        match priority {
            Priority::Spare if !wait.is_zero() => return Err(OutpostError::Throttled(wait)),
            Priority::Subscribe if wait > SUBSCRIBE_PATIENCE => {
                return Err(OutpostError::Throttled(wait));
            }
            Priority::Relay | Priority::Background if !wait.is_zero() => {
                return Ok(Turn::AskAgainIn(wait));
            }
            _ => {}
        }
        if let Some(Limit { all, others, .. }) = &mut self.limit {
            all.tokens -= 1.0;
            if matches!(priority, Priority::Subscribe | Priority::Spare) {
                others.tokens -= 1.0;
            }
        }
        let second = (now - self.began).as_secs();
        let slot = &mut self.recent[(second % 60) as usize];
        *slot = (second, if slot.0 == second { slot.1 + 1 } else { 1 });
        Ok(Turn::After(wait))
    }
}

impl Limit {
    fn new(per_minute: u32, now: Instant) -> Self {
        let per_minute = f64::from(per_minute);
        Self {
            all: Bucket::new(per_minute, now),
            others: Bucket::new(per_minute / 2.0, now),
            // With the lookups that they cause, that is a tenth.
            probes: Bucket::new(per_minute / 12.0, now),
        }
    }

    fn wait(&mut self, priority: Priority, now: Instant) -> Duration {
        let Self { all, others, .. } = self;
        match priority {
            Priority::Relay | Priority::Background => all.wait_for(1.0, now),
            Priority::Subscribe => all.wait_for(1.0, now).max(others.wait_for(1.0, now)),
            Priority::Spare => all
                .wait_for(all.burst / 2.0, now)
                .max(others.wait_for(others.burst / 2.0, now)),
        }
    }
}

impl Bucket {
    fn new(per_minute: f64, now: Instant) -> Self {
        let burst = (per_minute / 10.0).max(2.0);
        let per_second = (per_minute - burst).max(1.0) / MINUTE.as_secs_f64();
        Self {
            tokens: burst,
            burst,
            per_second,
            at: now,
        }
    }

    fn wait_for(&mut self, tokens: f64, now: Instant) -> Duration {
        self.tokens =
            (self.tokens + (now - self.at).as_secs_f64() * self.per_second).min(self.burst);
        self.at = now;
        Duration::from_millis(((tokens - self.tokens) / self.per_second * 1000.0).ceil() as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many requests one who never stops asking gets in a minute.
    async fn greedy(budget: &Budget, priority: Priority) -> u32 {
        let mut granted = 0;
        let asking = async {
            loop {
                match budget.spend(priority).await {
                    Ok(()) => granted += 1,
                    Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
                }
            }
        };
        tokio::time::timeout(MINUTE, asking).await.unwrap_err();
        granted
    }

    #[tokio::test(start_paused = true)]
    async fn under_pressure_the_relay_keeps_half_and_subscribes_get_the_rest() {
        let budget = Budget::new(NonZeroU32::new(240));
        let (subscribes, relay, spare) = tokio::join!(biased; greedy(&budget, Priority::Subscribe), greedy(&budget, Priority::Relay), greedy(&budget, Priority::Spare));
        assert!(
            relay >= 118 && subscribes >= 110 && spare == 0,
            "{relay} {subscribes} {spare}"
        );
        assert!(relay + subscribes <= 240);
    }

    #[tokio::test(start_paused = true)]
    async fn the_relay_alone_may_use_everything() {
        let granted = greedy(&Budget::new(NonZeroU32::new(240)), Priority::Relay).await;
        assert!((238..=240).contains(&granted), "{granted}");
    }

    #[tokio::test(start_paused = true)]
    async fn any_number_of_background_tasks_take_turns_with_the_lanes() {
        let budget = Budget::new(NonZeroU32::new(240));
        greedy(&budget, Priority::Relay).await;
        let background = futures_util::future::join_all(
            [Priority::Background; 8].map(|priority| greedy(&budget, priority)),
        );
        let (background, relay) = tokio::join!(background, greedy(&budget, Priority::Relay));
        let background: u32 = background.iter().sum();
        assert!(background >= 100 && relay >= 100, "{background} {relay}");
    }

    #[tokio::test(start_paused = true)]
    async fn probes_get_a_twelfth() {
        let (budget, mut granted) = (Budget::new(NonZeroU32::new(240)), 0);
        let probing = async {
            loop {
                budget.spend_probe_share().await;
                granted += 1;
            }
        };
        tokio::time::timeout(MINUTE, probing).await.unwrap_err();
        assert!((19..=20).contains(&granted), "{granted}");
    }

    #[tokio::test(start_paused = true)]
    async fn a_429_pauses_everyone_and_shows_the_limit() {
        let budget = Budget::new(None);
        for _ in 0..240 {
            budget.spend(Priority::Relay).await.unwrap();
        }
        budget.throttled(Duration::from_secs(30));
        assert!(budget.spend(Priority::Subscribe).await.is_err());
        let asked = Instant::now();
        budget.spend(Priority::Relay).await.unwrap();
        assert_eq!(asked.elapsed(), Duration::from_secs(30));
        let granted = greedy(&budget, Priority::Relay).await;
        assert!((230..=240).contains(&granted), "{granted}");
    }
}

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

use super::{Fault, Faults, Rule};
use crate::api::is_publish;

const MINUTE: Duration = Duration::from_secs(60);

/// Decides which fault, if any, each request suffers.
#[derive(Default)]
pub struct Injector {
    rules: Vec<CountedRule>,
    limit: Option<MinuteLimit>,
    /// Each held request has a receiver, which learns when this is dropped.
    holding: watch::Sender<()>,
}

impl From<Faults> for Injector {
    fn from(faults: Faults) -> Self {
        let counted = |rule| CountedRule { rule, fitted: 0 };
        let limit = |allowed| MinuteLimit {
            allowed,
            used: 0,
            since: Instant::now(),
        };
        Self {
            rules: faults.rules.into_iter().map(counted).collect(),
            limit: faults.requests_per_minute.map(limit),
            holding: watch::Sender::default(),
        }
    }
}

impl Injector {
    /// Resolves when other faults take the place of these.
    pub fn hold(&self) -> impl Future<Output = ()> + use<> {
        let mut replaced = self.holding.subscribe();
        async move {
            replaced.changed().await.ok();
        }
    }

    pub fn held(&self) -> usize {
        self.holding.receiver_count()
    }

    pub fn fault_for(&mut self, method: &str, path: &str, body: &[u8]) -> Option<Fault> {
        let limited = self.limit.as_mut().and_then(MinuteLimit::count);
        limited.or_else(|| {
            self.rules
                .iter_mut()
                .find_map(|rule| rule.count(method, path, body))
        })
    }
}

struct CountedRule {
    rule: Rule,
    fitted: u64,
}

impl CountedRule {
    fn count(&mut self, method: &str, path: &str, body: &[u8]) -> Option<Fault> {
        let rule = &self.rule;
        let fits = rule
            .method
            .as_ref()
            .is_none_or(|wanted| wanted.eq_ignore_ascii_case(method))
            && rule
                .path_contains
                .as_ref()
                .is_none_or(|part| path.contains(part))
            && rule
                .body_contains
                .as_ref()
                .is_none_or(|part| String::from_utf8_lossy(body).contains(part))
            && (!matches!(rule.fault, Fault::NoMatch | Fault::NeverAttempted)
                || is_publish(method, path));
        if !fits {
            return None;
        }
        self.fitted += 1;
        let period = u64::from(rule.one_in.unwrap_or(1));
        let due = self.fitted.is_multiple_of(period)
            && rule
                .times
                .is_none_or(|times| self.fitted <= period * u64::from(times));
        due.then_some(rule.fault)
    }
}

struct MinuteLimit {
    allowed: u32,
    used: u32,
    since: Instant,
}

impl MinuteLimit {
    fn count(&mut self) -> Option<Fault> {
        if self.since.elapsed() >= MINUTE {
            (self.since, self.used) = (Instant::now(), 0);
        }
        if self.used < self.allowed {
            self.used += 1;
            return None;
        }
        let retry_after_secs = MINUTE
            .as_secs()
            .saturating_sub(self.since.elapsed().as_secs());
        Some(Fault::RateLimited { retry_after_secs })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_limit_lifts_when_retry_after_says() {
        let mut injector = Injector::from(Faults {
            requests_per_minute: Some(1),
            ..Faults::default()
        });
        assert_eq!(injector.fault_for("GET", "/topics", b""), None);
        tokio::time::advance(Duration::from_millis(20_500)).await;
        let limited = Fault::RateLimited {
            retry_after_secs: 40,
        };
        assert_eq!(injector.fault_for("GET", "/topics", b""), Some(limited));
        tokio::time::advance(Duration::from_secs(40)).await;
        assert_eq!(injector.fault_for("GET", "/topics", b""), None);
    }
}

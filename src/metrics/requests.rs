//! Requests that we answer or make: how many had each outcome, and how long they took.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use tokio::time::Instant;
use tracing::Instrument;

use crate::traces;

type Labels = Vec<(&'static str, &'static str)>;

/// Those that have a label of their own. Any other is `other`.
const MCP_METHODS: [&str; 10] = [
    "initialize",
    "server/discover",
    "tools/list",
    "tools/call",
    "subscriptions/listen",
    "events/list",
    "events/subscribe",
    "events/unsubscribe",
    "events/poll",
    "events/stream",
];

/// What became of a request that we answered.
#[derive(Clone, Copy)]
pub enum Answer {
    Ok,
    Refused,
    Unavailable,
}

pub struct Requests {
    methods: [Series<3>; MCP_METHODS.len()],
    other_methods: Series<3>,
    sign_ins: [Counter; 3],
    pub authenticate_hook: Calls,
    pub claims_hook: Calls,
    pub authorize_hook: Calls,
    pub upstream: Calls,
}

/// The requests that we make to one peer.
#[derive(Clone)]
pub struct Calls(Series<2>);

/// One counter for each outcome. All exist from the start, so an alert sees the first count.
#[derive(Clone)]
struct Series<const OUTCOMES: usize> {
    name: &'static str,
    counts: [Counter; OUTCOMES],
    seconds: Histogram,
}

struct Families {
    counts: Family<Labels, Counter>,
    seconds: Family<Labels, Histogram>,
}

pub(super) fn latency_histogram() -> Histogram {
    Histogram::new(exponential_buckets(0.001, 2.5, 11))
}

impl Requests {
    pub(super) fn new(registry: &mut Registry) -> Self {
        let mcp = Families::new(registry, "mcp", "MCP requests that were answered here");
        let hooks = Families::new(registry, "hook", "Requests to the application's hooks");
        let upstream = Families::new(registry, "upstream", "Requests to server.upstream");
        let sign_ins = Family::<Labels, Counter>::default();
        registry.register(
            "sign_ins",
            "Checks of a caller's credential",
            sign_ins.clone(),
        );
        let method = |name| mcp.series(Some("method"), name, ["ok", "refused", "unavailable"]);
        let hook = |name| Calls(hooks.series(Some("hook"), name, Calls::OUTCOMES));
        Self {
            methods: MCP_METHODS.map(method),
            other_methods: method("other"),
            sign_ins: ["accepted", "refused", "unavailable"]
                .map(|outcome| sign_ins.get_or_create(&vec![("outcome", outcome)]).clone()),
            authenticate_hook: hook("authenticate"),
            claims_hook: hook("claims"),
            authorize_hook: hook("authorize"),
            upstream: Calls(upstream.series(None, "upstream", Calls::OUTCOMES)),
        }
    }

    /// As its label has it, and so never a client's own text.
    pub fn method_name(&self, method: &str) -> &'static str {
        self.of_method(method).name
    }

    pub fn count_mcp(&self, method: &str, answer: Answer, took: Duration) {
        let series = self.of_method(method);
        series.counts[answer as usize].inc();
        series.seconds.observe(took.as_secs_f64());
    }

    pub fn count_sign_in(&self, answer: Answer) {
        self.sign_ins[answer as usize].inc();
    }

    fn of_method(&self, method: &str) -> &Series<3> {
        let own = self.methods.iter().find(|series| series.name == method);
        own.unwrap_or(&self.other_methods)
    }
}

impl Calls {
    const OUTCOMES: [&str; 2] = ["answered", "failed"];

    /// Counts and traces `call`, unless it is given up before its end.
    pub async fn measure<T>(
        &self,
        call: impl Future<Output = T>,
        has_failed: impl Fn(&T) -> bool,
    ) -> T {
        let (span, began) = (traces::calling("call", self.0.name), Instant::now());
        let outcome = call.instrument(span.clone()).await;
        self.0.seconds.observe(began.elapsed().as_secs_f64());
        if has_failed(&outcome) {
            traces::mark_failed(&span, "failed");
            self.count_failure();
        } else {
            let [answered, _] = &self.0.counts;
            answered.inc();
        }
        outcome
    }

    pub fn count_failure(&self) {
        let [_, failed] = &self.0.counts;
        failed.inc();
    }
}

impl Families {
    fn new(registry: &mut Registry, kind: &str, help: &str) -> Self {
        let (counts, seconds) = (
            Family::default(),
            Family::new_with_constructor(latency_histogram as _),
        );
        registry.register(format!("{kind}_requests"), help, counts.clone());
        let help = "How long they took, up to the head of the answer";
        registry.register(format!("{kind}_request_seconds"), help, seconds.clone());
        Self { counts, seconds }
    }

    fn series<const OUTCOMES: usize>(
        &self,
        label: Option<&'static str>,
        name: &'static str,
        outcomes: [&'static str; OUTCOMES],
    ) -> Series<OUTCOMES> {
        let labels = Labels::from_iter(label.map(|label| (label, name)));
        let count = |outcome| {
            let labels = [&labels[..], &[("outcome", outcome)]].concat();
            self.counts.get_or_create(&labels).clone()
        };
        Series {
            counts: outcomes.map(count),
            seconds: self.seconds.get_or_create(&labels).clone(),
            name,
        }
    }
}
